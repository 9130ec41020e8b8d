import json

import numpy as np
import pandas as pd
import pytest

from neurodyn.cli import main
from neurodyn.cli.cluster import METHODS
from neurodyn.plot.clusters import plot_clustering
from neurodyn.plot.style import save_figure

POINTS = "Survey\n=x,$y^$,kind\n0,0,=a\n\n0,1,=a\n9,9,b\n9,8,=a\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("neurodyn.compilation.use_disk_cache", lambda: None)  # it is global

    def run(text, options):
        (tmp_path / "data.csv").write_text(text)
        with pytest.raises(SystemExit) as stopped:
            main(["cluster", "data.csv", *options.split()])
        return stopped.value.code, "".join(capsys.readouterr())

    return run


def test_labels_prototypes_summary_and_figure(run, tmp_path):
    status, printed = run(POINTS, "--method leader --set radius=2 --label kind --out found")
    assert status == 0
    assert "purity     0.75" in printed
    folder = tmp_path / "found"
    assert (folder / "labels.csv").read_text() == "row,cluster,label\n3,0,'=a\n5,0,'=a\n6,1,b\n7,1,'=a\n"
    assert (folder / "prototypes.csv").read_text() == "'=x,$y^$\n0.0,0.0\n9.0,9.0\n"
    assert json.loads((folder / "summary.json").read_text())["sizes"] == [2, 2]
    assert (folder / "clusters.png").read_bytes().startswith(b"\x89PNG")

    status, printed = run(POINTS, "--method leader --ignore kind --out found")
    assert (status, "not an empty folder" in printed) == (2, True)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_separates_two_patterns(run, method):
    two = "--set n_clusters=2" * (method in ("kmeans", "fuzzy-cmeans", "competitive"))
    assert run("1,1,0,0,1,0\n0,0,1,1,0,1\n" * 3, f"--method {method} {two} --no-figure --out found")[0] == 0
    labels = pd.read_csv("found/labels.csv")["cluster"].tolist()
    assert labels in ([0, 1] * 3, [1, 0] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "data.csv: row 3, column 3: '=a' is not a finite number"),
        ("--method leeder", "did you mean 'leader'"),
        ("--label kind --method leader --set raduis=2", "did you mean 'radius'"),
        ("--label kind --method leader --set radius=-1", "radius must be a number in [0, inf)"),
        ("--label kind", "n_samples=4 is fewer than n_clusters=8"),
        ("--label kind --method art1", "data.csv: row 6, column '=x': 9.0 is not binary"),
    ],
)
def test_bad_input_exits_with_status_2_and_the_cause(run, tmp_path, options, message):
    status, printed = run(POINTS, options)
    assert status == 2
    assert message in printed
    assert not list(tmp_path.glob("results/*/*"))


def test_a_column_of_words_gets_a_remedy(run):
    assert "with --label or --ignore" in run("1,2,cat\n3,4,dog\n", "")[1]


def test_a_row_counter_among_the_features_is_pointed_out(run):
    text = "id,x\n" + "".join(f"{row},{row % 2}\n" for row in range(12))
    assert "'id' counts the rows" in run(text, "--method leader --no-figure")[1]


@pytest.mark.parametrize(("features", "clusters"), [(1, 2), (3, 0), (25, 150)])
def test_the_figure_shows_every_sample_and_prototype(tmp_path, features, clusters):
    X = np.random.default_rng(0).random((200, features))
    figure = plot_clustering(X, np.arange(200) % clusters if clusters else np.full(200, -1), X[:clusters])
    assert [len(marks.get_offsets()) for marks in figure.axes[0].collections] == [200, clusters]
    save_figure(figure, tmp_path / "figure.png")
