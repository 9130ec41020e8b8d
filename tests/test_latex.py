import base64
import math
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import pytest
from hypothesis import assume, given, settings, strategies as st

import neurodyn as nd
from neurodyn.cli import main
from neurodyn.equations.functions import FUNCTIONS
from neurodyn.equations.latex import aligned, latex
from neurodyn.equations.parser import NAME, PRECEDENCE, parse_expression
from neurodyn.equations.tree import call, name, number
from neurodyn.model.catalogue import shipped
from neurodyn.model.diagram import DIRECT, arrows, diagram
from tests.helpers import one_layer

VALUES = {"x": 1.3, "y": 0.7, "tau": 2.1, "rate": 0.4}
AWKWARD = r"<img src=x onerror=f()> $a$ \(b\) **c** [d](e) 50% #1 `f` _g_"
EVERYTHING = """
parameters: {τ: 2, long_name: 1e-9, w0: [[1, -2], [3, 4]], N: 20, big: "normal(0, 1, N)"}
layers:
  a_b: {size: N, use: shunting, with: {excitation: "sigmoid_signal(u, 1)"}, inputs: [u], noise: {x: 1 + τ}}
  F2:
    size: N
    equations: (τ + 1) * dtheta/dt = where(not theta > 1 or t % 2, p, -q) * delay(a_b.x, 1)^2 + sum(r)
projections:
  p: {from: a_b.x, to: F2, weights: 1, fan_in: 3, use: bcm, delay: τ + 1}
  q: {from: F2.theta, to: F2, kernel: [1, 2, 1]}
  r: {from: F2.theta, to: F2, weights: 0, after_trial: w = transpose(w) @ w}
protocol: {duration: 1}
"""

arithmetic = st.recursive(
    st.sampled_from([*VALUES, "2", "0.5", "3e-7", "1e-5"]),
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*/^<"), inner),
        st.builds("({}({}))".format, st.sampled_from(["-", "sin"]), inner),
    ),
    max_leaves=10,
)


def as_python(text):
    """Read LaTeX as a person would, by the usual order of operations and with nothing from neurodyn."""
    text = re.sub(r"\\mathrm\{(\w+)\}", r"\1", text.replace("\\\\\n  &\\quad", ""))
    for old, new in [
        *((product, "*") for product in (r"\,", r"\cdot", r"\times")),
        *((nothing, "") for nothing in (r"\!", r"\left", r"\right")),
        ("^", "**"),
        ("[", "("),
        ("]", ")"),
    ]:
        text = text.replace(old, new)
    while "{" in text:
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", text)
        text = re.sub(r"\*\*\{([^{}]*)\}", r"**(\1)", text)
    return text.replace("\\", "")


def worked_out(python):
    return eval(re.sub(r"(?<![\d.e-])(\d+)(?![\d.e])", r"\1.0", python), {"sin": math.sin, **VALUES})


@settings(derandomize=True, max_examples=400, deadline=None)
@given(arithmetic)
def test_latex_means_what_was_written(text):
    try:
        expected = float(worked_out(text.replace("^", "**")))
    except (ArithmeticError, TypeError, ValueError):
        assume(False)
    tree = parse_expression(text)
    for written in (latex(tree), aligned("z", tree).removeprefix("z &= ")):
        assert worked_out(as_python(written)) == pytest.approx(expected, rel=1e-6, abs=0)


def any_call(inner):
    arities = {key: f.fewest for key, f in FUNCTIONS.items()}
    return st.sampled_from(sorted(arities)).flatmap(
        lambda key: st.tuples(*[inner] * arities[key]).map(lambda args: call(key, *args))
    )


names = st.from_regex(rf"{NAME}(\.{NAME})?", fullmatch=True, alphabet="xE1_.τΩοé").map(name)
trees = st.recursive(names | st.floats(-1e30, 1e30).map(number), any_call, max_leaves=6)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(trees)
def test_any_tree_gives_well_formed_latex(tree):
    text = latex(tree)
    depth = 0
    for character in text:
        depth += (character == "{") - (character == "}")
        assert depth >= 0
    assert depth == 0
    assert text.count(r"\left") == text.count(r"\right")
    assert not re.search(r"(?<!\\)_(?!\{)|[%$#]", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-A*x + (B - x)*I", r"-A\,x + \left(B - x\right)\,I"),
        ("((x + y)) + z", "x + y + z"),
        ("2*3", r"2 \cdot 3"),
        ("2*(1/2)", r"2 \cdot \frac{1}{2}"),
        ("gain*rate", r"\mathrm{gain} \cdot \mathrm{rate}"),
        ("E.x^2", r"\left(x^{(E)}\right)^{2}"),
        ("sum(x)*y", r"\left(\sum x\right)\,y"),
        ("sum(x + y) - z", r"\sum \left(x + y\right) - z"),
        ("λ + lambda + Ω", r"\lambda + \lambda + \Omega"),
        ("top_down", r"\mathrm{top\_down}"),
        ("p*(a < 1 and (b or c))", r"p\,\left[a < 1 \land \left(b \lor c\right)\right]"),
    ],
)
def test_notation(text, expected):
    assert latex(parse_expression(text)) == expected


def test_every_operator_is_typeset():
    for operator in PRECEDENCE:
        assert "mathrm" not in latex(call(operator, *[name("x")] * FUNCTIONS[operator].fewest))


def test_templates_are_written_out_with_the_defaults_in_force():
    model = one_layer(None, size=3, use="competitive_field", with_={"signal": "linear(x)"}, parameters={"B": 3})
    text = nd.to_latex(model)
    assert r"\left(B - x\right)\,\left(\mathrm{linear}\!\left(x\right) + I\right)" in text
    assert r"A &= 1, \quad I = 0" in text
    assert "B &= 3" in text
    assert r"\mathrm{linear}\!\left(x\right) &= x" in text
    assert "faster" not in text


def test_show_latex(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["show", "malsburg1973", "--latex"])
    assert r"\frac{dx}{dt} &= -a\,x + \mathrm{excitation}" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(tmp_path):
    models = [*shipped(), nd.loads(EVERYTHING).replace(name=AWKWARD + "\n\\undefined")]
    body = "\n\n".join(map(nd.to_latex, models))
    document = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n" + body + "\n\\end{document}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]


def test_a_notebook_shows_the_diagram_and_the_equations():
    page = nd.load("malsburg1973")._repr_markdown_()
    picture = ET.fromstring(base64.b64decode(re.search(r"base64,(.*)\)", page)[1]))
    labels = {element.text for element in picture.iter() if element.text}
    assert {"retina", "E", "I", "excitation", "drive", "inhibition", "afferent (learns)"} <= labels
    assert r"\frac{dx}{dt} &= -a\,x + \mathrm{drive}" in page


def test_the_diagram_shows_variables_read_across_layers():
    direct = [arrow[:3] for arrow in arrows(nd.loads(EVERYTHING)) if arrow.colour == DIRECT]
    assert direct == [("a_b", "F2", "x")]
    assert diagram(one_layer("dx/dt = -x")) is None


def test_users_text_stays_text_in_a_notebook():
    heading = one_layer("dx/dt = -x").replace(name=AWKWARD, description=AWKWARD)._repr_markdown_()
    heading = re.sub(r"</?(b|br|span)>|&#\d+;", "", heading.split("\n\n")[0])
    assert "onerror" in heading
    assert not set(heading) & set("<>$\\*[]`_#")
