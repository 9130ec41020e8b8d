"""Each part of the study, end to end, on scikit-learn's digits and a made-up tale."""

import dataclasses
import itertools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from scripts.study import digit_clusters, digit_features, digit_reductions, grimm, instar, learning_rules, published
from scripts.study.clusterers import THRESHOLDED, labels_near_count
from scripts.study.data import Digits
from scripts.study.plan import QUICK, Study
from scripts.study.report import Report

SCRIPT = Path(__file__).parents[2] / "scripts" / "clustering_study.py"
# The two of a pair, and nobody else, do the same things.
DEEDS = {
    ("king", "queen"): "rules the wide realm from a golden throne",
    ("man", "woman"): "bakes brown bread in one small hut",
    ("prince", "princess"): "rides some white horse through dark woods all night long until dawn",
}
TALE = " ".join(f"{who} {deed} " * 8 for pair, deed in DEEDS.items() for who in pair)


@pytest.fixture(scope="module")
def study():
    images, labels = load_digits(return_X_y=True)
    parts = (Digits(images[start::3] / 16, labels[start::3]) for start in range(3))
    sizes = dict.fromkeys(("components", "projections", "clustered_components"), (12,))
    return Study(dataclasses.replace(QUICK, word_components=12, **sizes), *parts, TALE)


def written(part, study, folder):
    report = Report(folder, judged=False)
    part.run(study, report)
    page = report.save("Test", "").read_text(encoding="utf-8")
    assert sorted(re.findall(r"\((\S+\.png)\)", page)) == sorted(path.name for path in folder.glob("*.png"))
    assert not re.search(r"\bnan\b", page)
    return page


def cell(page, *keys):
    """The number that follows the keys, in the first row that starts with them."""
    return float(re.search(re.escape(f"| {' | '.join(map(str, keys))} | ") + r"([\d.]+)", page)[1])


def test_reductions(study, tmp_path):
    page = written(digit_reductions, study, tmp_path)
    variances = np.linalg.eigvalsh(np.cov(study.training.images.T, bias=True))
    assert cell(page, "PCA", 12) == pytest.approx(variances[:-12].sum() / 64, abs=5e-5)
    assert cell(page.partition("Variance kept")[2], "PCA", 1) == round(100 * variances[-1] / variances.sum(), 2)
    assert cell(page, "PCA", 12) < cell(page, "ICA", 12) < cell(page, "Random projection", 12)


def test_clusters(study, tmp_path):
    page = written(digit_clusters, study, tmp_path)
    # Ten clusters drawn by chance would score about 15: ask for twice that.
    for method in (*digit_clusters.BATCH, "Competitive learning", "Leader"):
        assert cell(page, method, 10) > 30
    assert cell(page, "PCA", 12) == pytest.approx(cell(page, "k-means", 10), abs=8)


@pytest.mark.parametrize("method", THRESHOLDED)
def test_a_threshold_is_found_for_the_count_sought(study, method):
    _, labels = labels_near_count(method, study.training.images, 100)
    assert len(np.unique(labels)) == pytest.approx(100, abs=10)


def test_features(study, tmp_path):
    page = written(digit_features, study, tmp_path)
    assert cell(page, "Pixels", "") > 90
    assert 70 < cell(page, "k-means codes", "10, 30") < cell(page, "Pixels", "")


def test_words(study, tmp_path):
    page = written(grimm, study, tmp_path)
    assert cell(page, "Words in the vocabulary") == len(set(TALE.split()))
    assert "| L2 rows | 1 | 1 | 1 |" in page


def test_instar(study, tmp_path):
    page = written(instar, study, tmp_path)
    assert cell(page, "Network, τ = 0.0001") == cell(page, "Limit") > 30


def test_rules(study, tmp_path):
    page = written(learning_rules, study, tmp_path)
    assert cell(page, "Mixtures") < 0.8 < 0.95 < cell(page, "Outputs")


def run_script(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *map(str, arguments)], capture_output=True, text=True)


def test_bad_input_is_named_and_nothing_is_written(tmp_path):
    for arguments, cause in [([], "t10k-images-idx3-ubyte.gz"), (["--only", "word"], "did you mean 'words'")]:
        result = run_script("--data", tmp_path, "--out", tmp_path / "out", *arguments)
        assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_published_errors_and_variances_are_reproduced(data_folder, tmp_path):
    result = run_script("--data", data_folder, "--out", tmp_path, "--only", "reductions")
    figures = itertools.chain(published.DIGIT_ERRORS.values(), published.VARIANCE.values())
    count = sum(figure.tolerance is not None for figure in figures)
    assert result.returncode == 0
    assert f"{count} of {count} criteria are met" in result.stdout
