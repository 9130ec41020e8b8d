"""Each classic model against a result that is known without it."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import lambertw, xlogy

import neurodyn as nd
from tests.analysis.test_fit import wilson_cowan
from tests.helpers import largest_error


def test_wilson_cowan_reaches_one_limit_cycle_from_inside_and_outside():
    model = nd.load("wilson_cowan")
    traces = nd.simulate(model).traces
    assert largest_error(traces["E.x"][0], wilson_cowan(traces["time"].values)[0]) < 1e-6
    [rest] = nd.analysis.equilibria(model)
    assert rest.kind == "unstable focus"
    ranges = []
    for start in ({key: value + 1e-3 for key, value in rest.state.items()}, {"E.x": 0.5, "I.x": 0}):
        settled = nd.simulate(model, start=start, protocol={"duration": 2000})
        cycle = nd.simulate(model, start=settled, protocol={"duration": 45}).traces["E.x"]
        ranges.append([cycle.min(), cycle.max()])
    assert largest_error(*ranges) < 1e-5
    assert np.ptp(ranges[0]) > 0.15


@pytest.mark.parametrize(("theta", "cue"), [(0.25, 1.2), (0.2, 4)])
def test_amari_bump_has_the_width_at_which_the_kernel_sums_to_the_threshold(theta, cue):
    final = nd.simulate("amari_field", parameters={"theta": theta, "cue": cue}).final
    assert abs(final["F.width"] + lambertw(-theta, -1).real) < 0.001


def test_amari_bump_narrower_than_the_unstable_width_dies():
    assert nd.simulate("amari_field", parameters={"cue": 0.25}).final["F.width"] < 1e-6


@pytest.mark.parametrize("angle", [-2.5, 0.3, 2])
def test_ring_holds_a_cosine_bump_at_the_angle_of_the_cue(angle):
    final = nd.simulate("ring_attractor", parameters={"angle": angle}).final
    half = brentq(lambda c: 6 * (c - np.sin(c) * np.cos(c)) - 2 * np.pi, 0, np.pi)
    height = 1 / (4 * (np.sin(half) - half * np.cos(half)) / np.pi - np.cos(half))
    bump = height * np.maximum(np.cos(final["F.preferred"] - final["F.heading"]) - np.cos(half), 0)
    assert abs(final["F.heading"] - angle) < np.pi / 180  # The cells pin it, within half their spacing.
    assert largest_error(final["F.r"], bump) < 1e-3


def test_ring_forgets_below_the_critical_coupling():
    assert largest_error(nd.simulate("ring_attractor", parameters={"J1": 1}).final["F.r"], 1 / 5) < 1e-7


@pytest.mark.parametrize("seed", range(5))
def test_hopfield_energy_falls_and_the_memory_is_recalled(seed):
    run = nd.simulate("hopfield", seed=seed)
    V, energy, memory = (run.traces["F.V"].values[0], run.traces["F.energy"].values[0], run.parameters["memory"])
    cost = (xlogy(1 + V, 1 + V) + xlogy(1 - V, 1 - V)).sum(axis=1) / (2 * 4)
    assert largest_error(energy, cost - np.einsum("ti,ij,tj->t", V, run.weights("recurrent"), V) / 2) < 1e-9
    assert np.diff(energy).max() < 1e-9
    assert (np.sign(V[0]) != memory).sum() > 20
    assert (np.sign(V[-1]) == memory).all()


def test_gated_dipole_overshoots_tires_and_rebounds():
    run = nd.simulate("gated_dipole")
    assert abs(run.phases["stimulus"]["ON.output"].item() - (2 / 3 - 1 / 2)) < 1e-7
    assert run.traces["ON.output"].max() > 2 / 6
    assert run.traces["OFF.output"].sel(time=slice(0, 350)).max() < 1e-8
    after = run.traces["OFF.output"].sel(time=slice(350, None))[0]
    t = after["time"].values - 350
    # The transmitter recovers from 1/3 to 1/2 at the rate 2/50, and the cell follows from 2/3 at 1.
    slow = 1 / 6 / (1 - 0.04)
    assert largest_error(after, np.maximum(slow * np.exp(-0.04 * t) - (slow + 1 / 6) * np.exp(-t), 0)) < 1e-6
    assert after.max() > 0.14


def test_bcm_cell_answers_one_pattern_with_the_number_of_patterns():
    model = nd.load("bcm")
    runs = nd.sweep(model, {"seed": range(8)}, protocol={"record": {"variables": []}})
    responses = runs.final["afferent.w"].values @ np.transpose(model.protocol.patterns["source.x"])
    assert largest_error(np.sort(responses), [0, 0, 0, 4]) < 0.005
    assert len(set(responses.argmax(axis=1))) > 1


def decisions(evidence, seeds):
    """The misses of accuracy and of mean time from those of a drifting random walk, in standard errors."""
    trials = nd.sweep("decision", {"evidence": evidence, "seed": range(seeds)}).trials.isel(trial=0)
    drift, variance = np.array(evidence), 2 * 0.5**2
    right, time = 1 / (1 + np.exp(-2 * drift / variance)), np.tanh(drift / variance) / drift
    observed = (trials["F.lead"] > 0).mean("seed").values, trials["duration"].mean("seed").values
    assert (np.diff(observed[0]) > 0).all()
    assert (np.diff(observed[1]) < 0).all()
    errors = np.sqrt(right * (1 - right) / seeds), trials["duration"].std("seed").values / np.sqrt(seeds)
    return np.subtract(observed, (right, time)) / errors


def test_decisions_grow_surer_and_faster_with_evidence():
    assert abs(decisions([0.1, 0.5, 1], 500)).max() < 4


def test_delayed_inhibition_starts_to_oscillate_at_the_critical_delay():
    model, critical = nd.load("delayed_inhibition"), np.arccos(-1 / 2) / np.sqrt(3)
    [hopf] = nd.analysis.continuation(model, "d", (0, 3), oscillations=0).points
    assert abs(hopf.value - critical) < 1e-9
    assert abs(hopf.period - 2 * np.pi / np.sqrt(3)) < 1e-9
    below, above = (
        nd.simulate(model, parameters={"d": share * critical}, protocol={"duration": 600}).traces["F.x"][0, -100:]
        for share in (0.95, 1.05)
    )
    assert abs(below).max() < 1e-4
    assert abs(above).max() > 0.2
