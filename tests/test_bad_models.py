"""A bad model gets its file, line and column, the cause and a remedy, and status 2."""

from pathlib import Path

import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import one_layer

GOOD = """\
name: Good
parameters:
  tau: 2
  gain: [1, 2, 3]
functions:
  f(x): max(x, 0)
layers:
  E:
    size: 3
    inputs: [I]
    equations: |
      tau * dx/dt = -x + I + drive   # leaky
      rate = gain * f(x)
    initial: {x: 0.5}
  G:
    ring: 4
    equations: dy/dt = -y + mean(E.rate)
projections:
  drive:
    from: G.y
    to: E
    weights: 0.1
protocol:
  duration: 1
  patterns:
    E.I: [[1, 0, 1], [0, 1, 1]]
"""
ONE_LINE = "equations: dy/dt = -y + mean(E.rate)"
WEIGHTS = "weights: 0.1"
PATTERNS = "[[1, 0, 1], [0, 1, 1]]"
DURATION = "duration: 1"

# What to replace in GOOD, its replacement with § where the message must point, the cause, and the remedy.
MISTAKES = {
    "typo": ("tau * dx", "§tua * dx", "unknown name 'tua'", "did you mean 'tau'?"),
    "typo on a later line": ("gain * f", "2 *  §gian * f", "unknown name 'gian'", "did you mean 'gain'?"),
    "typo in a function": ("* f(x)", "* §tahn(x)", "unknown function 'tahn'", "did you mean 'tanh'?"),
    "typo after a dot": ("(E.rate)", "(§E.rat)", "unknown name 'E.rat'", "did you mean 'E.rate'?"),
    "missing layer name": ("(E.rate)", "(§rate)", "unknown name 'rate'", "did you mean 'E.rate'?"),
    "typo in quotes": (ONE_LINE, "equations: 'dy/dt = -§yy'", "unknown name 'yy'", "did you mean 'y'?"),
    "typo after an escape": (ONE_LINE, r'equations: "dy/dt = -y\nz = 2*§yy"', "'yy'", "did you mean"),
    "typo in a list of equations": (
        ONE_LINE,
        "equations:\n      - dy/dt = -y\n      - z = 1\n      - u = 2*§yy",
        "unknown name 'yy'",
        "did you mean 'y'?",
    ),
    "typo in a folded line": (ONE_LINE, "equations: dy/dt = -y +\n       2*§yy", "'yy'", "did you mean"),
    "typo in a source": ("G.y\n", "§G.z\n", "'G.z' is not a Layer.variable", "did you mean 'G.y'?"),
    "typo in a target": ("to: E", "to: §e", "unknown layer 'e'", "did you mean 'E'?"),
    "typo in an input": ("E.I:", "§E.J:", "'E.J' does not name an input", "did you mean 'E.I'?"),
    "typo in initial": ("{x: 0.5}", "{§X: 0.5}", "'X' has no differential equation", "did you mean 'x'?"),
    "typo in reset": (DURATION, f"{DURATION}\n  reset: [E, §g]", "unknown layer 'g'", "did you mean 'G'?"),
    "typo in a method": ("name: Good", "solver: {method: §rk45}", "unknown choice", "did you mean 'rk4'?"),
    "typo in a template": (ONE_LINE, "use: §shunt", "the library has no 'shunt'", "did you mean 'shunting'?"),
    "unknown key": ("parameters:", "§paramters:", "unknown key 'paramters'", "did you mean 'parameters'?"),
    "unknown inner key": (WEIGHTS, "§weight: 0.1", "unknown key 'weight'", "did you mean 'weights'?"),
    "duplicate key": ("tau: 2", "tau: 2\n  §tau: 3", "duplicate key 'tau', first given on line 3", "remove"),
    "duplicate variable": ("rate = gain", "§x = gain", "'x' is defined twice", "rename"),
    "duplicate input": (PATTERNS, f"{PATTERNS}\n    §I: 1", "are the same input", "remove one"),
    "missing key": ("  drive:\n    from: G.y\n", "  §drive:\n", "'from' is missing", "Give the source"),
    "no weights": (f"drive:\n    from: G.y\n    to: E\n    {WEIGHTS}", "§drive: {from: G.y, to: E}", "no", "give"),
    "no duration": (f"protocol:\n  {DURATION}", "§protocol:", "say how long to run", "'duration'"),
    "shadowing": ("rate = gain", "§tau = gain", "would shadow the parameter", "rename"),
    "reserved name": ("tau: 2", "tau: 2\n  §t: 1", "'t' is reserved", "choose another"),
    "name of an axis": ("  G:", "  §E_pre: {inputs: [J]}\n  G:", "labels an axis of E", "rename"),
    "two shapes": ("ring: 4", "size: 4\n    §ring: 4", "a layer has one shape", "remove one"),
    "fractional size": ("ring: 4", "ring: §4.5", "expected a whole number", "found 4.5"),
    "negative duration": (DURATION, "duration: §-1", "must be positive", "is -1"),
    "division by zero": ("tau: 2", "tau: §1/0", "not finite", "division by zero"),
    "layers of two sizes": ("mean(E.rate)", "§E.rate", "shape mismatch: 'E.rate' has 3 values", "sum()"),
    "parameter's shape": ("-y +", "-y*§gain +", "'gain' has 3 values, but G is a ring of 4", "match"),
    "weights' shape": (WEIGHTS, "weights: §[[1, 2], [3, 4]]", "expected 3 x 4 values", "one row per target"),
    "patterns' shape": (PATTERNS, "§[[1, 0], [0, 1]]", "expected 3 values in each row", "one row per pattern"),
    "ragged rows": (PATTERNS, "§[[1, 0, 1], [0, 1]]", "differ in length", "make them equal"),
    "kernel between shapes": (WEIGHTS, "kernel: §distance < 2", "layers of one shape", "use 'weights'"),
    "cycle": ("rate = gain * f(x)", "rate = §f(z)\n      z = rate", "E.rate needs E.z needs E.rate", "break"),
    "cycle of parameters": ("tau: 2", "tau: §b\n  b: tau", "cycle: tau needs b needs tau", "break the loop"),
    "recursion": ("max(x, 0)", "§f(x - 1)", "cycle: f needs f", "break the loop"),
    "missing file": (WEIGHTS, "weights: {file: §w.csv}", "w.csv: no such file", ""),
    "attribute": ("-y +", "-y.real§.imag +", "unexpected character '.'", "as in E.x"),
    "attribute of a call": ("mean(E.rate)", "mean(E.rate)§.real", "unexpected character '.'", "as in E.x"),
    "import": ("-y +", "§__import__('os') +", "unexpected character '_'", "names start with a letter"),
    "string": ("-y +", "open(§'file') +", 'unexpected character "\'"', "there are no strings"),
    "call of a builtin": ("-y +", "§eval(y) +", "unknown function 'eval'", ""),
    "indexing": ("mean(E.rate)", "E.rate§[0]", "found '['", "there is no indexing"),
    "conditional": ("-y +", "y §if y else 0 +", "found 'if'", ""),
    "python tag": ("tau: 2", "tau: §!!python/name:os.getcwd ''", "tags are not supported", "remove"),
    "alias": ("tau: 2", "tau: &a 2\n  b: §*a", "aliases are not supported", "'parameters'"),
    "implied product": ("gain * f", "2§gain * f", "found 'gain'", "write '*' to multiply"),
    "decimal comma": ("tau: 2", "tau: 2§,5", "found ','", "write decimals with a point"),
    "open bracket": ("f(x)\n    init", "f§(x\n    init", "'(' is never closed", "quote it"),
    "count of arguments": ("mean(E.rate)", "§max(E.rate)", "max() takes at least 2", "amax(x)"),
    "left side": ("rate = gain", "§2 * rate = gain", "the left side must be", "'tau * dx/dt'"),
    "random equation": ("-y +", "§normal(0, 1) +", "is random", "use 'noise'"),
    "variable in a value": (WEIGHTS, "weights: 2 * §G.y", "changes during a run", "use parameters"),
    "split at a comma": ("{x: 0.5}", "{x: max(1, §2)}", "splits text at commas", "quote it"),
    "tab": ("    size: 3", "§\tsize: 3", "not valid YAML", "use spaces"),
    "indentation": ("    inputs: [I]", "   §inputs: [I]", "not valid YAML", "check the indentation"),
    "no space after a colon": ("inputs: [I]", "§inputs:[I]", "not valid YAML", "a space after the colon"),
    "open list": ("[1, 2, 3]\nfunctions", "[1, 2, 3\nfunctions§", "not valid YAML", "opens at 4:9"),
    "two documents": ("protocol:", "§---\nprotocol:", "a file holds one model", "remove the '---'"),
    "half a character": ("Good", r'§"\ud800"', "half a character", "write the character"),
    "deep lists": ("tau: 2", "tau: " + "[" * 19 + "§" + "[" * 5000, "nested more than 20", "fewer"),
    "deep brackets": ("-y +", "(" * 151 + "§" + "(" * 50 + "y" + ")" * 201 + "+", "more than 150", "split it"),
    "huge layer": ("ring: 4", "ring: §1e12", "more than the limit of 20,000,000", "use fewer"),
    "huge file": ("name: Good", "§name: " + "x" * 500_000, "larger than 500 kB", "'file:'"),
    "constraint": ("name: Good", "constraints: [§tau < 1]", "tau < 1 fails with tau = 2", "change"),
    "constraint on patterns": (
        PATTERNS,
        f"§{PATTERNS}\nconstraints: [amax(E.I * gain) + E.I < 4 or sum(E.I * gain) == 4]",
        "row 1 breaks the constraint",
        "change the input",
    ),
}


def test_the_model_that_the_mistakes_start_from_is_good(cli):
    Path("model.yaml").write_text(GOOD)
    assert cli("check model.yaml").status == 0


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_a_mistake_is_pointed_at_and_explained(cli, mistake, start, newline):
    old, new, cause, remedy = MISTAKES[mistake]
    assert GOOD.count(old) == 1
    before, after = GOOD.replace(old, new).split("§")
    Path("model.yaml").write_text(start + before + after, "utf-8", newline=newline)
    lines = before.split("\n")
    status, out, err = cli("run model.yaml")
    assert err.startswith(f"model.yaml:{len(lines)}:{len(lines[-1]) + 1}: ")
    assert cause in err
    assert remedy in err.partition(cause)[2]
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "model.yaml:1:1: this is not a model"),
        (b"1,2\n3,4\n", "model.yaml:1:1: this is not a model"),
        (b"name: a\n# caf\xe9\n", "model.yaml:2:1: the text is not UTF-8"),
        (b"name: a\x01\n", "model.yaml:1:8: not valid YAML"),
        (b'a: 1\nname: "\\UFFFFFFFF"\n', "model.yaml:2:1: not valid YAML"),
        (b"%YAML 1.9\n---\nname: a\n", "not valid YAML"),
    ],
)
def test_a_file_that_is_no_model_is_refused(cli, content, message):
    Path("model.yaml").write_bytes(content)
    status, _, err = cli("check model.yaml")
    assert status == 2
    assert message in err


@pytest.mark.parametrize("command", ["run", "check", "show", "sweep --over p=1,2"])
def test_a_misspelt_model_gets_a_suggestion(cli, command):
    assert cli(command, "malsberg1973") == (
        2,
        "",
        "malsberg1973: no such file or shipped model; did you mean 'malsburg1973'?\n",
    )


def test_a_model_built_in_python_gets_the_same_checks_with_its_keys():
    with pytest.raises(nd.ModelError, match=r"^layers\.F\.equations: unknown name 'tua'; did you mean 'tau'"):
        one_layer("dx/dt = -x / tua", parameters={"tau": 1})
    with pytest.raises(nd.ModelError, match=r"^parameters\.a: entry \[1\] is not a finite number"):
        one_layer("dx/dt = -x", parameters={"a": np.array([1, np.nan])})
    with pytest.raises(nd.ModelError, match=r"^parameters\.a: the array has masked entries"):
        one_layer("dx/dt = -x", parameters={"a": np.ma.array([1, 2], mask=[0, 1])})
    with pytest.raises(nd.ModelError, match=r"^parameters\.a\.1: unknown key '1'"):
        one_layer("dx/dt = -x", parameters={"a": {1: 2}})


def test_an_override_is_not_blamed_on_the_file_s_value(cli):
    Path("model.yaml").write_text(GOOD)
    assert cli("run model.yaml --set tau=2*gian").err.startswith("parameters.tau: unknown name 'gian'")
    assert cli("run model.yaml --set gain=[1,2]").err.startswith("model.yaml:13:14: layers.E.equations: shape")


GROWING = """
layers:
  calm: {size: 2, equations: dx/dt = -x}
  wild: {size: 2, equations: dv/dt = v, initial: {v: 1}}
protocol: {duration: 8, trials: 4}
"""


@pytest.mark.parametrize("solver", [{}, {"step": 0.01}], ids=["adaptive", "fixed"])
def test_divergence_names_the_variable_trial_and_time(cli, solver):
    with pytest.raises(nd.SimulationError) as caught:
        nd.simulate(nd.loads(GROWING), solver=solver)
    assert (caught.value.variable, caught.value.trial) == ("wild.v", 2)
    assert 0 <= caught.value.time - (np.log(1e9) - 16) < 0.2  # It is seen at the end of a step.

    Path("model.yaml").write_text(GROWING)
    status, out, err = cli("run model.yaml", *(f"--solver={key}={value}" for key, value in solver.items()))
    assert (status, out) == (1, "")
    assert f"wild.v diverged beyond 1e+09 in trial 2 at t = {caught.value.time:.6g};" in err
    assert not list(Path("results").iterdir())


def test_a_long_run_meets_no_limit_on_steps():
    model = one_layer("dx/dt = y; dy/dt = -x", initial={"x": 1}, duration=200_000)  # over a million steps
    assert abs(nd.simulate(model, progress=False).final["F.x"] - np.cos(200_000)) < 1e-3
