import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import neurodyn as nd
from neurodyn.cli.sweep import parse_values
from neurodyn.model.catalogue import shipped
from neurodyn.storage import output_folder
from tests.helpers import largest_error

ROOT = Path(__file__).parents[1]
DECAY = """
name: Decay
parameters: {p: 1, level: [1, 2]}
constraints: [p > 0]
layers:
  F:
    size: 2
    equations: dx/dt = -p*x + loop
    initial: {x: level}
projections:
  loop: {from: F.x, to: F, weights: 0}
protocol: {duration: 1}
"""


@pytest.fixture(autouse=True)
def model_file(tmp_path):
    (tmp_path / "decay.yaml").write_text(DECAY)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_run_prints_a_summary_and_writes_the_run_and_figures(cli):
    status, out, _ = cli("run decay.yaml --set p=2 --set level=[3,4] --seed 7 --solver rtol=1e-9")
    assert status == 0
    run = nd.open_run("results/decay/run.nc")
    assert largest_error(run.final["F.x"], np.exp(-2) * np.array([3, 4])) < 1e-8
    assert (run.seed, run.solver.rtol) == (7, 1e-9)
    assert f"{4 * np.exp(-2):.5g}" in out
    assert "run.nc, overview.png, weights.png" in out
    assert Path("results/decay/overview.png").read_bytes().startswith(b"\x89PNG")


def test_an_earlier_run_is_never_replaced(cli):
    assert cli("run decay.yaml --no-figures").status == 0
    first = contents("results/decay")
    assert "decay-2" in cli("run decay.yaml --no-figures --set p=2").out
    assert nd.open_run("results/decay-2").parameters["p"] == 2
    for command in ("run decay.yaml", "sweep decay.yaml --over p=1,2"):
        for out in ("results/decay", "results/decay/run.nc"):
            assert cli(command, "--out", out).status == 2
    assert contents("results/decay") == first


def test_runs_started_side_by_side_get_a_folder_each(cli):
    assert [output_folder(None, "m").name for _ in range(3)] == ["m", "m-2", "m-3"]


def test_a_run_goes_on_from_a_saved_one_with_its_seed(cli):
    cli("run decay.yaml --no-figures --seed 5 --out one")
    assert cli("run decay.yaml --no-figures --start one/run.nc --out two").status == 0
    run = nd.open_run("two")
    assert largest_error(run.final["F.x"], np.exp(-2) * np.array([1, 2])) < 1e-7
    assert run.seed == 5


def test_a_setting_may_be_an_expression_or_a_file(cli):
    Path("level.csv").write_text("5\n6\n")
    assert cli("run decay.yaml --no-figures", "--set=p=max(2, 3)", "--set=level=file: level.csv").status == 0
    parameters = nd.open_run("results/decay").parameters
    assert (parameters["p"], parameters["level"].tolist()) == (3, [5, 6])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --set p", "expected NAME=VALUE"),
        ("run --set P=1", "no parameter 'P'; did you mean 'p'?"),
        ("run --set p=1 --set p=2", "given twice"),
        ("run --set p=[1", "--set p: cannot read the value"),
        ("run --set p=null", "found nothing"),
        ("run --set p=-1", "decay.yaml:4:15: constraints.0.require: the constraint p > 0 fails with p = -1"),
        ("run --solver rtl=1", "did you mean 'rtol'?"),
        ("run --solver step", "--solver step: expected NAME=VALUE"),
        ("run --solver method=rk4", "give 'step' too"),
        ("run --seed -1", "--seed"),
        ("run --device abacus", "no 'abacus' device"),
        ("run --start nowhere.nc", "nowhere.nc: No such file"),
        ("run --start decay.yaml", "not netCDF"),
        ("run --out decay.yaml/inside", "cannot write to"),
        ("check --set level=[1,2,3]", "shape mismatch"),
        ("sweep", "--over"),
        ("sweep --over q=1,2", "no parameter 'q'"),
        ("sweep --over p=1,2 --set p=3", "both --over and --set"),
        ("sweep --over seed=0.5,1", "whole numbers"),
        ("sweep --over p=1,2 --over seed=0:2 --paired", "equal lengths"),
        ("sweep --over p=1,2 --summary top=amax(F.y)", "unknown name 'F.y'"),
        ("sweep --over p=1,2 --summary p=amax(F.x)", "'p' already labels"),
        ("sweep --over p=1,2 --summary status=amax(F.x)", "'status' already labels"),
        ("sweep --over p=1:2:100000 --over seed=0:100000", "more than the limit"),
    ],
)
def test_a_bad_option_gives_its_cause_and_leaves_nothing(cli, command, message):
    status, out, err = cli(command, "decay.yaml")
    assert (status, out) == (2, "")
    assert message in err
    assert not list(Path().glob("results/*"))


@pytest.mark.parametrize("name", ["status", "code", "time"])
def test_a_parameter_named_like_a_label_of_the_results_is_not_swept(cli, name):
    Path("decay.yaml").write_text(DECAY.replace("level", name))
    status, _, err = cli(f"sweep decay.yaml --over {name}=1,2")
    assert (status, "rename the parameter" in err) == (2, True)


def test_check_and_show(cli):
    status, out, _ = cli("check decay.yaml")
    assert (status, out.startswith("decay.yaml: ok"), "2 cell" in out) == (0, True, True)
    status, out, _ = cli("show decay.yaml")
    assert status == 0
    for line in ("p = 1", "F: line of 2 cells", "dx/dt = -p*x + loop", "loop: F.x -> F (2 x 2)"):
        assert line in out


def test_every_listed_model_is_described_and_checks_by_name(cli):
    status, out, _ = cli("list")
    described = dict(line.split(maxsplit=1) for line in out.splitlines())
    assert (status, list(described)) == (0, list(shipped()))
    assert "malsburg1973" in described
    assert [cli("check", name).status for name in described] == [0] * len(described)


def test_describing_a_model_imports_nothing_heavy(tmp_path):
    code = """
import contextlib, sys
from neurodyn.cli import main
for command in ("--help", "list", "check malsburg1973", "show malsburg1973", "run no-such-model"):
    with contextlib.suppress(SystemExit):
        main(command.split())
sys.exit(", ".join({"jax", "pandas", "sklearn", "matplotlib", "xarray"} & set(sys.modules)) or 0)
"""
    child = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr


def test_a_name_that_the_terminal_lacks_is_printed_as_an_escape(tmp_path):
    (tmp_path / "decay.yaml").write_text(DECAY.replace("level", "τ"), "utf-8")
    command = [sys.executable, "-m", "neurodyn", "show", tmp_path / "decay.yaml"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u03c4 = " in subprocess.check_output(command, cwd=ROOT, env=environment)


def test_a_figure_that_cannot_be_drawn_does_not_cost_the_run(cli):
    Path("decay.yaml").write_text(DECAY + "figures: [{kind: overview, trial: 5}]")
    status, out, _ = cli("run decay.yaml")
    assert (status, out.splitlines()[-1]) == (2, f"Wrote {Path('results/decay')}: run.nc")
    assert "F.x" in nd.open_run("results/decay").final


def test_the_script_is_neurodyn_run_from_any_folder(tmp_path):
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": ""}

    def script(*arguments):
        command = [sys.executable, ROOT / "scripts/simulate.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert script("decay.yaml", "--no-figures").returncode == 0
    assert largest_error(nd.open_run(tmp_path / "results/decay").final["F.x"][0], np.exp(-1)) < 1e-8
    refused = script("decay.yaml", "--set", "p=q")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)


def test_a_sweep_s_values_can_be_selected_as_they_are_written(cli):
    command = "sweep decay.yaml --over p=0.2:0.5:16 --over seed=0:1 --summary top=amax(F.x) --out swept"
    assert cli(command).status == 0
    runs = nd.open_run("swept/run.nc")
    assert largest_error(runs.summary["top"].sel(p=0.3), 2 * np.exp(-0.3)) < 1e-7
    assert runs.sel(p=0.3, seed=1).parameters["p"] == 0.3
    table = pd.read_csv("swept/sweep.csv")
    assert list(table) == ["p", "seed", "status", "top"]
    assert largest_error(table["top"], 2 * np.exp(-table["p"])) < 1e-7
    assert Path("swept/sweep.png").read_bytes().startswith(b"\x89PNG")

    written = contents("swept")
    assert cli(command).status == 0
    assert cli(command.replace("16", "17")).status == 2
    assert contents("swept") == written

    Path("swept/run.nc").write_bytes(written[Path("swept/run.nc")][:1000])
    assert cli(command).status == 0
    assert nd.open_run("swept").summary.identical(runs.summary)


def test_failed_members_are_reported_and_a_sweep_of_failures_fails(cli):
    status, _, err = cli("sweep decay.yaml --over p=-1,1 --no-figures")
    assert status == 0
    assert "1 run(s) failed and are NaN: the constraint p > 0 fails" in err
    status, _, err = cli("sweep decay.yaml --over p=-1,-2 --no-figures")
    assert (status, "every run failed" in err) == (1, True)
    assert len(list(Path("results").iterdir())) == 2


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0:3", [0, 1, 2, 3]),
        ("-1:1", [-1, 0, 1]),
        ("1:0:3", [1, 0.5, 0]),
        ("2:5:1", [2]),
        ("0.1", [0.1]),
        ("[1, 2e-3]", [1, 0.002]),
    ],
)
def test_the_forms_of_over(text, values):
    assert list(parse_values("p", text)) == values


@pytest.mark.parametrize(
    "text", ["0.1:0.5", "3:1", "0:1:0", "0:1:0.1", "0:1:", "1:2:3:4", "a,b", "1,,2", "nan", "0:inf:3", "0:1e30"]
)
def test_other_forms_are_refused(text):
    with pytest.raises(nd.InputError, match="expected a:b:n"):
        parse_values("p", text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(-999, 999), st.integers(1, 99), st.integers(2, 60), st.integers(-40, 40))
def test_evenly_spaced_values_are_the_decimals_a_user_would_type(first, step, count, power):
    decimals = [Decimal(first + n * step).scaleb(power) for n in range(count)]
    assert list(parse_values("p", f"{decimals[0]}:{decimals[-1]}:{count}")) == list(map(float, decimals))
