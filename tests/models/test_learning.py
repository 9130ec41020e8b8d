"""Instars, outstars, and the two together."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import neurodyn as nd
from neurodyn import plot
from neurodyn.analysis import winners
from neurodyn.analysis.coding import winners_report
from tests.helpers import largest_error

INSTAR, RESONANCE = nd.load("grossberg1976"), nd.load("art1976")
SIX = 5 * np.array([[2, 1, 0], [0, 1, 2], [1, 2, 0], [1, 0, 2], [0, 2, 1], [2, 0, 1]])
PASSES = {"epochs": 200}


def recoded(run):
    """How many inputs changed their winner, in each of the last fifty passes."""
    table = winners(run, "F2.y")
    assert (table >= 0).all()
    return (table[-50:] != table[-51:-1]).sum(axis=1)


def test_six_inputs_are_recoded_on_every_pass():
    run = nd.simulate(INSTAR, protocol=PASSES)
    assert winners(run, "F2.y").tolist() == [[0, 1, 0, 1, 0, 1], [1, 0, 1, 0, 1, 0]] * 100
    y, w = np.sort(run.trials["F2.y"].values), run.trials["bottom_up.w"].values
    assert largest_error(y[:, 1], 0.95) < 0.01
    assert y[:, 0].max() < 0.02
    assert largest_error(w[-12:], w[-24:-12]) < 1e-6
    assert largest_error(w[-1], w[-7]) > 0.3
    assert winners_report(run, "F2.y").endswith("199        6  1 0 1 0 1 0")


def test_the_instar_network_agrees_with_scipy():
    def slopes(_, state, I):
        x, y, w = state[:3], state[3:5], state[5:].reshape(2, 3)
        f = 20 * y**2
        dy = -y + (1 - y) * (f + w @ x) - y * f[::-1]
        return np.r_[I - x * (1 + I.sum()), dy, (y[:, None] * (x - w) / 2).ravel()]

    w = [0.5, 0.3, 0.2, 0.2, 0.3, 0.5]
    for I in np.tile(SIX, (2, 1)):
        w = solve_ivp(slopes, (0, 5), np.r_[np.zeros(5), w], "DOP853", args=(I,), rtol=1e-11, atol=1e-13).y[5:, -1]
    assert largest_error(nd.simulate(INSTAR, protocol={"epochs": 2}).weights("bottom_up").ravel(), w) < 1e-6


@pytest.mark.parametrize("eta", [0.3, 1, 2])
def test_recoding_holds_over_a_range_of_rates_and_starts(eta):
    w0 = np.random.default_rng(0).dirichlet(np.ones(3), 2)
    assert (recoded(nd.simulate(INSTAR, parameters={"eta": eta, "w0": w0}, protocol=PASSES)) == 6).all()


def test_the_controls_are_stable():
    slow = nd.simulate(INSTAR, parameters={"eta": 0.1}, protocol=PASSES)
    sparse = nd.simulate(INSTAR, protocol={**PASSES, "order": [0, 1]})
    for run in (slow, sparse):
        assert not recoded(run).any()
        assert set(winners(run, "F2.y")[-1]) == {0, 1}


def test_without_a_reset_one_node_wins_everything():
    assert (winners(nd.simulate(INSTAR, protocol={"reset": []}), "F2.y") == 0).all()


def test_separate_clusters_get_a_node_each_and_weights_normalise_themselves():
    rng = np.random.default_rng(0)
    truth, centres = np.arange(30) % 3, np.kron(np.eye(3), [0.5, 0.5])
    shares = centres[truth] + rng.uniform(0, 0.1, (30, 6))
    shares /= shares.sum(axis=1, keepdims=True)
    run = nd.simulate(
        INSTAR,
        parameters={"M": 6, "N": 3, "eta": 0.05, "w0": rng.uniform(0.3, 0.9, (3, 6))},
        patterns={"F1.I": 15 * shares},
        protocol={"epochs": 10, "order": "shuffle"},
    )
    labels, w = winners(run, "F2.y")[-1], run.weights("bottom_up")
    assert sorted(labels[:3]) == [0, 1, 2]
    assert (labels == labels[:3][truth]).all()
    assert largest_error(w.sum(axis=1), 15 / 16) < 1e-3
    means = [shares[labels == node].mean(axis=0) for node in range(3)]
    assert largest_error(w, 15 / 16 * np.array(means)) < 0.03
    assert plot.weight_paths(run, "bottom_up").get_xlabel() == "first principal component"


def test_weight_paths_end_at_the_weights_shares():
    run = nd.simulate(INSTAR)
    w, path = run.weights("bottom_up")[0], plot.weight_paths(run, "bottom_up").lines[1].get_xydata()
    assert len(path) == 61
    assert largest_error(path[-1], np.array([w[1] / 2 + w[2], w[1] * 3**0.5 / 2]) / w.sum()) < 1e-12
    with pytest.raises(nd.InputError, match="2 values a row"):
        plot.weight_paths(run, "bottom_up", inputs="F2.y")


@pytest.mark.parametrize("practice", [5, 20, 100])
def test_an_outstars_departure_from_the_pattern_decays_as_theory_says(practice):
    """Whatever the input's intensity does, what is not the pattern in x and w obeys a linear system."""
    run = nd.simulate("outstar", parameters={"practice": practice})
    pattern, w0 = run.parameters["pattern"], run.parameters["w0"].ravel()
    w = run.phases["practice"]["readout.w"].values.ravel()
    left = expm(practice * np.array([[-1, 0.5], [0.5, -0.5]]))[1, 1]
    assert largest_error(w - w.sum() * pattern, left * (w0 - w0.sum() * pattern)) < 1e-6


def test_an_outstars_source_alone_recalls_the_pattern():
    run, untrained = (nd.simulate("outstar", parameters={"practice": time}) for time in (60, 1e-6))
    pattern = run.parameters["pattern"]
    assert run.phases["rest"]["border.x"].max() < 1e-6 < 0.01 < run.phases["recall"]["border.x"].min()
    assert largest_error(run.phases["recall"]["border.share"], pattern) < 1e-5
    assert largest_error(untrained.phases["recall"]["border.share"], pattern) > 0.3
    assert largest_error(run.phases["rest"]["readout.w"], run.phases["practice"]["readout.w"]) == 0


def test_resonance_outlasts_the_input_and_needs_the_loop():
    run, cut = (nd.simulate(RESONANCE, parameters={"feedback": gain}) for gain in (4, 0))
    assert winners(run, "F2.y").tolist() == [[0, 1]] * 3
    assert run.trials["F1.x"].sum("F1").min() > 0.7
    assert run.trials["F1.x"].argmax("F1").values.tolist() == [0, 2] * 3
    assert cut.phases["show"]["F2.y"].max("F2").min() > 0.5
    assert max(cut.trials["F1.x"].max(), cut.trials["F2.y"].max()) < 1e-3


def test_equal_weights_stay_equal():
    run = nd.simulate(RESONANCE)
    assert largest_error(run.weights("bottom_up"), run.weights("bottom_up", final=False)) > 0.1
    assert largest_error(run.weights("bottom_up"), run.weights("top_down").T) < 1e-12
    twins = nd.simulate(RESONANCE, parameters={"w0": [[0.5, 0.3, 0.2]] * 2}).weights("bottom_up")
    assert largest_error(twins[0], [0.5, 0.3, 0.2]) > 0.1
    assert largest_error(twins[0], twins[1]) < 1e-12


@pytest.mark.parametrize(("eta", "feedback", "changes"), [(0.5, 0, 6), (0.5, 32, 6), (0.5, 64, 0), (1, 256, 6)])
def test_strong_feedback_stops_recoding_only_while_learning_is_slow(eta, feedback, changes):
    run = nd.simulate(
        RESONANCE,
        parameters={"gain": 20, "eta": eta, "feedback": feedback},
        patterns={"F1.I": SIX},
        protocol={"phases": [{"duration": 5}], **PASSES},
    )
    assert (recoded(run) == changes).all()
