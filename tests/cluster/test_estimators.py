"""What holds for every estimator."""

import pickle
import tracemalloc

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_clustering, check_estimator

from neurodyn.cluster import ART1, CompetitiveLearning, DistributedART, FuzzyART, FuzzyCMeans, KMeans, Leader, purity
from neurodyn.cluster.validation import DomainError
from neurodyn.errors import InputError

ONLINE = [
    Leader(1.2),
    CompetitiveLearning(3, schedule="decaying"),
    CompetitiveLearning(3, width=0.3),
    ART1(),
    FuzzyART(beta=0.5),
    DistributedART(0.5),
]
BATCH = [
    KMeans(3, random_state=0),
    KMeans(3, algorithm="hartigan", random_state=0),
    FuzzyCMeans(3, m=1.2, random_state=0),
]
BITS = np.random.default_rng(0).random((150, 6)) < 0.4
BLOBS = make_blobs(150, 6, centers=3, cluster_std=3, random_state=0)[0]


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


@each([*BATCH, *ONLINE[:3], ART1(0.9, binarize=-0.1), FuzzyART(bounds=(-200, 200)), DistributedART(bounds=(-200, 200))])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(model):
    # One check wants three tight clusters, which bounds wide enough for all the others would merge.
    apart = {"check_clustering": "run below"} if isinstance(model, FuzzyART) else None
    check_estimator(model, expected_failed_checks=apart)
    if apart:
        check_clustering(type(model).__name__, clone(model).set_params(bounds=(-3, 3)))


@each([ART1(), FuzzyART()])
@pytest.mark.filterwarnings("ignore")
def test_only_the_domain_rules_checks_out(model):
    for result in check_estimator(model, on_fail=None):
        if result["status"] == "failed":
            error = result["exception"]
            assert isinstance(error.__cause__ or error, DomainError), result["check_name"]


@each(ONLINE)
def test_partial_fit_equals_fit_and_predict_never_learns(model):
    X = BITS if isinstance(model, ART1) else np.random.default_rng(0).random((150, 6)) ** 0.5
    whole, pieces, labels = clone(model).fit(X), clone(model), []
    for piece in np.split(X, [1, 2, 70]):
        pieces.partial_fit(piece).predict(X)
        labels.extend(getattr(pieces, "winners_", pieces.labels_))
        pieces = pickle.loads(pickle.dumps(pieces))
    np.testing.assert_array_equal(pieces.cluster_centers_, whole.cluster_centers_)
    np.testing.assert_array_equal(labels, getattr(whole, "winners_", whole.labels_))


@each(ONLINE + BATCH)
def test_types_of_input_give_one_answer(model):
    expected = clone(model).fit(BITS.astype(float))
    frame = pd.DataFrame(BITS.astype(int), columns=list("abcdef"))
    for X in (BITS, BITS.astype(np.uint8), BITS.astype(int, order="F"), BITS.astype(np.float16), BITS.tolist()):
        np.testing.assert_array_equal(clone(model).fit(X).labels_, expected.labels_)
        np.testing.assert_array_equal(expected.predict(X), expected.predict(BITS.astype(np.float32)))
    pipeline = make_pipeline(MinMaxScaler(), clone(model)).set_output(transform="pandas")
    np.testing.assert_array_equal(pipeline.fit_predict(frame), expected.labels_)
    with pytest.raises(ValueError, match="feature names"):
        clone(model).fit(frame).predict(frame[list("fedcba")])
    assert not jax.config.jax_enable_x64


@each([*BATCH, Leader(9), CompetitiveLearning(3), CompetitiveLearning(3, width=2), FuzzyART(bounds="data")])
@pytest.mark.parametrize(
    ("scale", "offset", "dtype"),
    [(2.0**1018, 0, float), (2.0**-900, 0, float), (2.0**122, 0, "f4"), (2.0**-100, 0, "f4"), (1, 2.0**19, "f4")],
)
def test_magnitude_and_offset_do_not_change_the_clusters(model, scale, offset, dtype):
    X = np.round(BLOBS * 16) / 16
    lengths = {name: value * scale for name, value in model.get_params().items() if name in ("radius", "width")}
    expected, moved = clone(model).fit(X), (X * scale + offset).astype(dtype)
    found = clone(model).set_params(**lengths).fit(moved)
    np.testing.assert_array_equal(found.labels_, expected.labels_)
    np.testing.assert_array_equal(found.predict(moved), expected.predict(X))
    assert np.abs((found.cluster_centers_ - offset) / scale - expected.cluster_centers_).max() < 1e-8


@each(ONLINE + BATCH)
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_refused_sample_is_named_and_changes_nothing(model, value):
    model, X = clone(model).fit(BITS), BITS.astype(float)
    before, X[7, 2] = pickle.dumps(model), value
    for method in (model.predict, getattr(model, "partial_fit", model.fit), lambda X: model.fit(X[:, :4])):
        with pytest.raises(InputError, match=r"row 7, column 2.*(NaN|inf)"):
            method(X)
    assert pickle.dumps(model) == before


@each(ONLINE + BATCH)
def test_bad_parameters_are_refused_by_name(model):
    for name in model.get_params().keys() - {"random_state"}:
        for value in (np.nan, "many", [1]):
            with pytest.raises(InputError, match=name):
                clone(model).set_params(**{name: value}).fit(BITS)


@each(ONLINE + BATCH)
def test_new_sample_counts_compile_nothing(model, caplog):
    clone(model).fit(BITS).predict(BITS)
    with jax.log_compiles():
        for count in (20, 77, 149):
            clone(model).fit(BITS[:count]).predict(BITS[: count // 2])
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(0)
        assert "Compiling" in caplog.text


@pytest.mark.filterwarnings("ignore:not converged")
@each([Leader(0.02), KMeans(1000, init="random", n_init=1, max_iter=2), FuzzyART(0.98)])
def test_memory_does_not_grow_with_samples_times_categories(model):
    X = np.random.default_rng(0).random((50_000, 2))
    model.fit(X)
    tracemalloc.start()
    model.fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * model.n_clusters_ / 3


def test_purity():
    assert purity(list("aabbc"), [5, 5, 5, 1, 1]) == 3 / 5
    assert purity([0, 0, 1, 1], [0, 0, -1, -1]) == 0.5
    assert purity([0], [-1]) == 0
    with pytest.raises(InputError, match="one length"):
        purity([0, 1], [0])
