import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_iris

from neurodyn.cluster import ART1, DistributedART, FuzzyART
from neurodyn.errors import InputError
from tests.art1_oracle import art1

CASES = Path(__file__).parents[3] / "shared" / "cases"


def assert_equals_oracle(X, vigilance, L=2, z0=None):
    expected = art1(X, vigilance, L=L, z0=z0)
    model = ART1(vigilance, L=L, z0=z0 and float(Fraction(z0))).fit(X)
    assert model.labels_.tolist() == expected.categories
    assert model.templates_.tolist() == expected.templates
    return model


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    arrays(bool, st.tuples(st.integers(1, 25), st.integers(1, 12)), fill=st.nothing()),
    st.integers(0, 20),
    st.sampled_from([2, 3, 1.1, 1.5, 10]),
    st.sampled_from(["default", "highest", "tiny"]),
)
def test_art1_equals_the_exact_oracle(X, twentieths, L, z0):
    highest = Fraction(str(L)) / (Fraction(str(L)) - 1 + X.shape[1])
    z0 = {"default": None, "highest": highest, "tiny": Fraction(1, 10**9)}[z0]
    assert_equals_oracle(X, twentieths / 20, L, z0)


def test_art1_equals_the_oracle_over_many_words_and_categories():
    X = np.random.default_rng(0).random((200, 130)) < 0.3
    assert assert_equals_oracle(X, 0.45).n_clusters_ > 64


def test_art1_recruits_without_limit():
    X = (np.arange(1, 5001)[:, None] >> np.arange(13)) & 1
    X = np.hstack([X, 1 - X])
    model = ART1(vigilance=1).fit(np.vstack([X, X]))
    np.testing.assert_array_equal(model.labels_, np.tile(np.arange(5000), 2))
    np.testing.assert_array_equal(model.templates_, X)


@pytest.mark.skipif(not CASES.is_dir(), reason="needs shared/cases beside the checkout")
@pytest.mark.parametrize("name", ["abcad_stable", "fausett_low", "freeman_skapura"])
def test_art1_reproduces_the_worked_examples(name):
    case = json.loads((CASES / f"art1_{name}.json").read_text())
    model = assert_equals_oracle(case["inputs"], case["rho"], case["L"], case["z0"])
    assert (model.labels_.tolist(), model.templates_.tolist()) == (case["categories"], case["templates"])


def test_the_oracle_reports_searches_zero_inputs_and_a_full_memory():
    outcome = art1([[1, 1, 0], [0, 0, 0], [0, 1, 1], [1, 0, 1]], 0.9, nodes=2)
    assert outcome.searches == [[0], [], [0, 1], [0, 1]]
    assert outcome.resets == [[], [], [0], [0, 1]]
    assert outcome.status == ["coded", "zero input", "coded", "memory full"]
    assert outcome.bottom_up[0] == [Fraction(2, 3), Fraction(2, 3), 0]


def test_an_uncommitted_node_can_beat_a_category_that_matches():
    X = [[1] * 7 + [0] * 3, [0] * 6 + [1] * 4]
    assert ART1(0.2).fit(X).labels_.tolist() == [0, 1]
    assert ART1(0.2, z0=0.001).fit(X).labels_.tolist() == [0, 0]


@pytest.mark.parametrize("model", [ART1(), FuzzyART(complement=False), DistributedART(complement=False)])
def test_zero_rows_are_not_coded_and_teach_nothing(model):
    model.fit([[0, 0], [1, 0], [0, 0]])
    assert (model.labels_.tolist(), model.templates_.tolist()) == ([-1, 0, -1], [[1, 0]])
    assert model.predict([[0, 0], [0, 1], [1, 0]]).tolist() == [-1, -1, 0]
    assert model.fit([[0, 0]]).cluster_centers_.shape == (0, 2)


def exact_fuzzy_art(X, vigilance, beta):
    templates, labels, alpha = [], [], Fraction(1, 1000)
    for row in X:
        x = np.concatenate([row, 1 - row])
        nodes = [*templates, np.ones_like(x)]
        overlaps = [np.minimum(x, w) for w in nodes]
        order = sorted(range(len(nodes)), key=lambda j: -overlaps[j].sum() / (alpha + nodes[j].sum()))
        j = next(j for j in order if overlaps[j].sum() >= vigilance * x.sum())
        templates[j : j + 1] = [x if j == len(templates) else beta * overlaps[j] + (1 - beta) * nodes[j]]
        labels.append(j)
    return labels, np.array(templates, float)


@pytest.mark.parametrize("model", [FuzzyART(), DistributedART(n_active=1)])
@pytest.mark.parametrize(("vigilance", "beta"), [("0.2", "1"), ("0.7", "1"), ("0.9", "1"), ("0.8", "0.5")])
def test_fuzzy_art_equals_exact_fractions_on_a_grid_full_of_ties(model, vigilance, beta):
    tenths = np.random.default_rng(1).integers(0, 11, (120, 3))
    labels, templates = exact_fuzzy_art(tenths * Fraction(1, 10), Fraction(vigilance), Fraction(beta))
    model.set_params(vigilance=float(vigilance), beta=float(beta)).fit(tenths / 10)
    assert model.labels_.tolist() == labels
    assert np.abs(model.templates_ - templates).max() < 1e-14


def test_fuzzy_art_bounds_put_prototypes_in_the_units_of_the_data():
    model = FuzzyART(0.7, bounds=(0, [100, 10])).fit([[10, 1], [20, 3], [90, 9]])
    assert np.abs(model.cluster_centers_ - [[15, 2], [90, 9]]).max() < 1e-12
    X = load_iris().data
    by_hand = FuzzyART().fit((X - X.min(axis=0)) / np.ptp(X, axis=0))
    np.testing.assert_array_equal(FuzzyART(bounds="data").fit(X).labels_, by_hand.labels_)


def test_rounding_at_a_bound_is_not_refused():
    assert FuzzyART().fit([[1 + 2e-16, -1e-17]]).templates_.tolist() == [[1, 0, 0, 1]]
    X = np.array([[0.1], [7.9]])
    assert FuzzyART(bounds="data").fit(X).predict(X.astype(np.float32)).tolist() == [0, 1]
    assert FuzzyART(bounds="data").fit(X.astype(np.float32)).predict(X).tolist() == [0, 1]


def test_a_distributed_code_follows_the_threshold_laws():
    model = DistributedART(0.9, n_active=2, power=4).fit([[0.3], [0.5]])
    w, x = model.templates_, np.array([0.42, 0.58])
    y = np.minimum(x, w).sum(axis=1) ** 4
    y = (y / y.sum())[:, None]
    assert np.abs(model.transform([[0.42]]) - y.T).max() < 1e-12
    assert model.predict([[0.42]]).tolist() == [1]

    # Small thresholds and a small input, so that both nodes learn in both directions.
    model = DistributedART(1, n_active=2, power=1, complement=False, beta=0.5).fit([[1, 0.9, 0], [0.9, 1, 1]])
    tau, x = 1 - model.templates_, np.array([0.3, 0.1, 0.05])
    y = np.minimum(x, 1 - tau).sum(axis=1) / (0.001 + (1 - tau).sum(axis=1))
    y = (y / y.sum())[:, None]
    sent = np.maximum(y - tau, 0)
    sigma = sent.sum(axis=0)
    model.partial_fit([x])
    assert np.abs(model.bottom_up_thresholds_ - tau - np.maximum(y - tau - x, 0) / 2).max() < 1e-12
    assert np.abs(model.top_down_thresholds_ - tau - np.maximum(sigma - x, 0) * sent / sigma / 2).max() < 1e-12
    assert (model.top_down_thresholds_ > tau).any(axis=1).all()


def test_distributed_learning_is_stable():
    X = np.random.default_rng(0).random((300, 2))
    model = DistributedART(0.6, power=4).fit(X)
    assert ((model.transform(X) > 0).sum(axis=1) > 1).any()
    count, before = model.n_clusters_, model.top_down_thresholds_
    assert (model.partial_fit(X).top_down_thresholds_[:count] >= before).all()
    assert DistributedART(0.6, power=4, epochs=20).fit(X).n_clusters_ < 2 * count


@pytest.mark.parametrize(
    ("model", "value", "cause"),
    [(ART1(), 0.5, "0.5 is not binary"), (FuzzyART(), 1.5, "1.5 is outside"), (DistributedART(), -1, "-1")],
)
def test_values_outside_the_domain_are_refused_with_their_place(model, value, cause):
    X = np.ones((3, 2))
    model.fit(X)
    X[2, 1] = value
    for method in (model.fit, model.partial_fit, model.predict):
        with pytest.raises(InputError, match=f"row 2, column 1.*{cause}"):
            method(X)
