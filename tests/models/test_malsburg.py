"""Von der Malsburg's orientation map: accuracy against SciPy, and the published experiments."""

import dataclasses

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.stats import entropy

import neurodyn as nd
from neurodyn.analysis import Tuning, tuning
from neurodyn.model.geometry import Geometry
from tests.helpers import largest_error

SEEDS = range(8)


@pytest.fixture(scope="module")
def model():
    return nd.load("malsburg1973")


def train(model, **options):
    """With the step at which the criteria were set."""
    runs = nd.sweep(model, {"seed": SEEDS}, solver=nd.Solver(step=0.1), **options)
    return [runs.sel(seed=seed) for seed in SEEDS]


@pytest.fixture(scope="module")
def trained(model):
    return train(model)


def hexagon(radius):
    span = range(-radius, radius + 1)
    return np.array([(a, b) for a in span for b in span if abs(a + b) <= radius])


def bars():
    cells = hexagon(2) @ np.array([[1, 0], [0.5, 0.75**0.5]])
    patterns = np.zeros((9, 19))
    for k, angle in enumerate(np.radians(20 * np.arange(9) + 5)):
        ranks = [(round(abs(x * np.sin(angle) - y * np.cos(angle)), 9), round(np.hypot(x, y), 9)) for x, y in cells]
        patterns[k, sorted(range(19), key=ranks.__getitem__)[:7]] = 1
    return patterns


def exact_trial(afferent):
    steps = hexagon(7)[:, None] - hexagon(7)
    distance = np.maximum(abs(steps).max(axis=-1), abs(steps.sum(axis=-1)))
    excite, drive, inhibit = 0.4 * (distance == 1), 0.286 * (distance <= 1), 0.3 * (distance == 2)

    def slope(t, state):
        E, I = np.maximum(state - 1, 0).reshape(2, -1)
        return np.concatenate([excite @ E - inhibit @ I + afferent, drive @ E]) - state

    return solve_ivp(slope, (0, 20), np.zeros(338), "DOP853", [20], rtol=1e-10, atol=1e-10).y[:, 0]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SEEDS[1:])])
def test_a_trial_matches_scipy_with_the_default_and_the_shipped_solver(model, seed):
    exact = np.array([exact_trial(model.weights("afferent", seed) @ bar) for bar in bars()])
    errors = []
    for solver in (nd.Solver(), model.solver):
        trials = nd.simulate(model.with_solver(solver), seed=seed, patterns=model.protocol.patterns, learn=False).trials
        assert np.array_equal(trials["retina.R"], bars())
        errors.append(largest_error(np.hstack([trials["E.x"], trials["I.x"]]), exact))
    assert errors[0] < 1e-4
    assert errors[1] < 1e-3


def test_the_untrained_map(trained):
    for run in trained:
        assert tuning(run, "E.rate", trained=False).counts["multimodal"] >= 40
        assert tuning(run, "afferent", trained=False).roughness >= 0.9


def test_after_twenty_passes(model):
    for run in train(model, protocol={"epochs": 20}):
        counts = tuning(run, "E.rate").counts
        assert counts["unimodal"] >= 130
        assert counts["multimodal"] <= 20


def test_after_a_hundred_passes(trained):
    for run in trained:
        cells = tuning(run, "E.rate")
        assert cells.counts["unimodal"] >= 140
        assert cells.counts["multimodal"] <= 15
        assert max(cells.roughness, tuning(run, "afferent").roughness) <= 0.75
        assert cells.wins.min() >= 5


def test_without_lateral_connections_cells_are_tuned_but_there_is_no_map(model):
    for run in train(model, parameters={"p": 0, "q": 0, "r": 0}):
        cells = tuning(run, "E.rate")
        assert cells.counts["unimodal"] >= 120
        assert cells.roughness >= 0.9


def test_without_inhibition_the_run_is_reported_as_diverged(model):
    with pytest.raises(nd.SimulationError, match=r"[EI]\.x diverged"):
        nd.simulate(model, parameters={"q": 0})


@pytest.mark.slow
def test_the_response_grows_with_a_pattern_s_likeness_to_a_bar(model, trained):
    pool = np.random.default_rng(0).permuted(np.tile(np.arange(19) < 7, (20_000, 1)), axis=1) * 1.0
    overlap = (pool @ bars().T).max(axis=1)
    patterns = {
        "retina.R": np.concatenate([*(pool[overlap == k][:144] for k in (3, 4, 5, 6)), np.tile(bars(), (16, 1))])
    }

    def responses(**options):
        rates = nd.simulate(model, patterns=patterns, learn=False, **options).trials["E.rate"]
        return rates.values.reshape(5, -1).mean(axis=1)

    after = np.array([responses(start=run) for run in trained])
    before = np.array([responses(seed=seed) for seed in SEEDS])
    assert (np.diff(after) > 0).all()
    assert largest_error(before.mean(axis=0), 0.29) < 0.05


@pytest.mark.slow
def test_learning_makes_firing_reliable_under_noise(model):
    layer = dataclasses.replace(
        model.layers["E"],
        inputs=["extra"],
        equations=model.layers["E"].equations.replace("afferent", "afferent + extra"),
    )
    noisy = model.replace(
        layers=model.layers | {"E": layer},
        parameters={"total": 1.6625, "h": 0.1},
        protocol={"inputs": {"E.extra": "uniform(0, 0.525)"}, "epochs": 20},
    )

    def bits(**options):
        fires = (nd.simulate(noisy, learn=False, **options).trials["E.rate"] > 0).groupby("pattern").mean().values
        return entropy([fires, 1 - fires], base=2).mean()

    before, after = np.array([(bits(seed=run.seed), bits(start=run)) for run in train(noisy)]).T
    assert before.min() > 0.65
    assert after.max() < 0.15


def test_training_repairs_damaged_weights_on_average(model, trained):
    sums, model = [], model.replace(solver={"step": 0.1})
    for run in trained:
        weights = run.weights("afferent")
        chosen = np.unravel_index(
            np.random.default_rng(run.seed).choice(weights.size, 12, replace=False), weights.shape
        )
        damaged = weights.copy()
        damaged[chosen] *= 3
        damaged *= 2.375 / damaged.sum(axis=1, keepdims=True)
        repaired = nd.simulate(model, start={"afferent.w": damaged}, parameters={"h": 0.1}, protocol={"epochs": 40})
        sums.append([w[chosen].sum() for w in (weights, damaged, repaired.weights("afferent"))])
    intact, damaged, repaired = np.mean(sums, axis=0)
    assert damaged > 2 * intact
    assert repaired - intact < (damaged - intact) / 3


def test_the_tuning_measures_on_made_up_responses():
    responses = np.zeros((6, 4))
    responses[[5, 0], 1] = responses[[1, 3], 2] = responses[2, 3] = 1
    cells = Tuning(responses, Geometry("line", 1, 4))
    assert cells.kinds.tolist() == ["silent", "unimodal", "multimodal", "unimodal"]
    assert np.isnan(cells.preferred[0])
    assert largest_error(cells.preferred[1:], [172.5, 67.5, 67.5]) < 1e-12
    assert cells.roughness == pytest.approx((75 / 2) / (150 / 3))
