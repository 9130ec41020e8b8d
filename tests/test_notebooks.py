"""To refresh a notebook's outputs: jupyter execute --inplace notebooks/NAME.ipynb"""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
each_notebook = pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def figures(notebook):
    return sum("image/png" in output.get("data", ()) for output in outputs(notebook))


@each_notebook
def test_a_notebook_is_stored_small_and_with_clean_outputs(path):
    notebook = nbformat.read(path, 4)
    assert path.stat().st_size < 400_000
    assert figures(notebook) >= 3
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        text = output.get("text") or output.data.get("text/plain", "")
        assert not re.search(r"/(home|tmp|Users|work|root)/|[A-Z]:\\", text)


def test_the_first_notebook_shows_a_typeset_model():
    shown = outputs(nbformat.read(ROOT / "notebooks/1_first_model.ipynb", 4))
    assert any(r"\frac{dx}{dt}" in output.get("data", {}).get("text/markdown", "") for output in shown)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_draws_each_figure_once(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    stored = figures(notebook)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert figures(notebook) == stored
