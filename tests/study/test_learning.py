"""The models oja, sanger and ica, and the instar network."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import neurodyn as nd
from scripts.study import instar, learning_rules
from scripts.study.plan import FULL

DIGITS = load_digits().data / 16


def test_ojas_rule_follows_its_closed_form_on_one_pattern():
    x, w, eta, halving, duration = np.array([1.0, 2.0, -1.0]), np.array([0.3, 0.1, 0.2]), 0.1, 2, 10
    run = nd.simulate(
        "oja",
        parameters={"n": 3, "eta": eta, "halving": halving},
        patterns={"input.x": [x]},
        protocol={"duration": duration},
        start={"afferent.w": w},
    )
    # With C = x xᵀ and s the integral of the rate, w(s) = exp(Cs) w / sqrt(|exp(Cs) w|² + 1 - |w|²).
    s = eta * halving * np.log1p(duration / halving)
    grown = w + np.expm1(x @ x * s) * x * (x @ w) / (x @ x)
    assert np.abs(run.final["afferent.w"].values - grown / np.sqrt(grown @ grown + 1 - w @ w)).max() < 1e-7


@pytest.mark.parametrize(("model", "axes"), [("oja", np.full(8, 8**-0.5)), ("sanger", np.eye(3, 8))])
def test_the_shipped_examples_end_where_their_files_say(model, axes):
    assert np.abs(np.abs(nd.simulate(model).final["afferent.w"].values) - axes).max() < 0.15


@pytest.mark.parametrize("rule", [learning_rules.oja, learning_rules.sanger])
@pytest.mark.slow
def test_hebbian_learning_finds_five_unit_principal_components_of_the_digits(rule):
    weights = rule(DIGITS - DIGITS.mean(axis=0), 5, FULL.learning_epochs, seed=0)
    lengths = np.linalg.norm(weights, axis=1)
    assert np.abs(lengths - 1).max() < 0.01
    assert (np.abs(np.sum(weights * PCA(5).fit(DIGITS).components_, axis=1)) / lengths).min() > 0.99


@pytest.mark.parametrize("seed", range(5))
def test_the_natural_gradient_separates_the_sources(seed):
    run = nd.simulate("ica", seed=seed)
    sources, mixtures, outputs = (run.traces[name].values[-1] for name in ("sources.s", "sensors.x", "output.y"))
    assert learning_rules.recovery(sources, mixtures).max() < 0.8
    assert learning_rules.recovery(sources, outputs).min() > 0.95
    # At the rule's fixed point the mean of f(y) yᵀ is the identity.
    assert np.abs(np.mean(outputs**4, axis=0) - 1).max() < 0.1


def test_one_signal_cannot_stand_for_two_sources():
    first, second, other = np.random.default_rng(0).normal(size=(3, 5000))
    found = learning_rules.recovery(np.c_[first, first + 0.1 * second], np.c_[other, -first])
    assert found.min() < 0.1 < 0.99 < found.max()


def test_the_instar_network_tends_to_competitive_learning():
    images, start = DIGITS[:300], DIGITS[:10]
    centres, winners = instar.limit(images, start)
    runs = [instar.network(images, start, tau) for tau in (1e-2, 1e-4, 1e-6)]
    slow, middling, fast = (np.abs(weights - centres).max() for weights, _ in runs)
    assert slow > 10 * middling > 100 * fast
    assert fast < 1e-4
    assert (runs[-1][1] == winners).all()
