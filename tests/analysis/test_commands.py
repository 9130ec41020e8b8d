import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from neurodyn.cli import main
from tests.analysis.test_fit import wilson_cowan


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("neurodyn.compilation.use_disk_cache", lambda: None)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("accuracy wilson_cowan --within 1e-5", "E.x"),
        ("equilibria wilson_cowan --set P=1 --bounds E.x=0:0.5", "3 equilibria found, 1 stable"),
        ("phase-plane wilson_cowan I.x E.x --from 0.1,0.2", "unstable focus"),
        ("continuation wilson_cowan --over P=1.5:3 --oscillations 5 --variable I.x", "Hopf point  P = 1.879"),
    ],
)
def test_each_analysis_prints_and_writes_a_table_and_a_figure(command, tmp_path, line, printed):
    status, output = command(f"{line} --out here")
    assert (status, printed in output) == (0, True)
    table, figure = sorted((tmp_path / "here").iterdir())
    assert len(pd.read_csv(table)) > 1
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_fit_reads_a_csv_file(command, tmp_path):
    times = np.linspace(0, 120, 400)
    pd.DataFrame(dict(zip(["time", "E.x", "I.x"], [times, *wilson_cowan(times)], strict=True))).to_csv("data.csv")
    status, _ = command("fit wilson_cowan data.csv --free tau=9 --free c1 --free P=1.3 --bounds tau=0:")
    table = pd.read_csv(tmp_path / "results/wilson_cowan-fit/fit.csv")
    assert status == 0
    assert list(table["fitted"]) == pytest.approx([8, 16, 1.25], abs=1e-5)
    assert (tmp_path / "results/wilson_cowan-fit/fit.png").exists()


def test_a_model_file_asks_for_analyses_and_figures(command, tmp_path):
    status, output = command("run wilson_cowan --out here")
    assert (status, "unstable focus" in output) == (0, True)
    assert {"phase_plane.png", "bifurcation_diagram.png"} < {path.name for path in (tmp_path / "here").iterdir()}


@pytest.mark.parametrize(
    ("line", "expected", "message"),
    [
        ("accuracy wilson_cowan --solver rtol=1e-3 --within 1e-6 --no-figure", 1, "not accurate"),
        ("continuation wilson_cowan --over P=1", 2, "expected two numbers"),
        ("continuation wilson_cowan --over p=0:1", 2, "did you mean 'P'"),
        ("phase-plane wilson_cowan --duration -1", 2, "positive"),
        ("equilibria wilson_cowan --hold E.x --hold I.x=0.1", 2, "nothing is left"),
    ],
)
def test_failures_have_their_exit_status(command, line, expected, message):
    status, output = command(line)
    assert (status, message in output) == (expected, True)


def test_importing_the_package_of_analyses_is_light():
    code = "import sys, neurodyn.analysis; sys.exit(bool({'jax', 'scipy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
