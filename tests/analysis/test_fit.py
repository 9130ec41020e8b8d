import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit
from scipy.special import expit

import neurodyn as nd
from tests.helpers import largest_error, one_layer

DECAY = one_layer("tau * dx/dt = gain*I - x", parameters={"tau": 1, "gain": 1, "I": 1}, duration=5)
TIMES = np.sort(np.random.default_rng(0).uniform(0, 5, 60))


def rise(t, tau, I):
    return I * (1 - np.exp(-t / tau))


DATA = rise(TIMES, 0.7, 2) + np.random.default_rng(1).normal(0, 0.05, 60)


def wilson_cowan(times):
    def rates(t, state):
        drive = np.array([[16, -12], [15, -3]]) @ state + [1.25, 0]
        a, theta = np.array([1.3, 2]), np.array([4, 3.7])
        return (-state + (expit(a * theta) - state) * (expit(a * (drive - theta)) - expit(-a * theta))) / 8

    return solve_ivp(rates, (0, times[-1]), [0, 0], "DOP853", times, rtol=1e-11, atol=1e-13).y


def test_three_parameters_are_recovered_from_noisy_traces():
    times, truth = np.linspace(0, 120, 400), {"tau": 8, "c1": 16, "P": 1.25}
    clean, model = wilson_cowan(times), nd.load("wilson_cowan")
    for seed in range(5):
        E, I = clean + np.random.default_rng(seed).normal(0, 0.01, clean.shape)
        fit = nd.fit(model, {"E.x": E, "I.x": I}, {"tau": 10, "c1": 14, "P": 1.5}, times=times)
        assert fit.converged
        assert abs(fit.rms - 0.01) < 1e-3
        for key, value in truth.items():
            assert abs(fit.parameters[key] - value) < min(0.02 * value, 4 * fit.errors[key])


def test_values_and_standard_errors_equal_those_of_a_closed_form_fit():
    expected, covariance = curve_fit(rise, TIMES, DATA, [1, 1], xtol=1e-13, ftol=1e-13)
    fit = nd.fit(DECAY, {"x": DATA}, ["tau", "I"], times=TIMES)
    assert largest_error(list(fit.parameters.values()), expected) < 1e-5
    assert largest_error(list(fit.errors.values()), np.sqrt(np.diag(covariance))) < 1e-6
    assert fit.model.parameters["tau"] == fit.parameters["tau"]


def test_a_file_in_any_order_gives_what_arrays_do(tmp_path):
    path = tmp_path / "traces.csv"
    np.savetxt(path, np.column_stack([DATA, TIMES])[::-1], delimiter=";", header="F.x;Time", comments="")
    from_file, direct = (nd.fit(DECAY, path, ["tau", "I"]), nd.fit(DECAY, {"x": DATA}, ["tau", "I"], times=TIMES))
    assert from_file.parameters == pytest.approx(direct.parameters, abs=1e-9)


def test_bounds_hold_and_an_early_stop_is_reported():
    fit = nd.fit(DECAY, {"x": DATA}, ["tau", "I"], times=TIMES, bounds={"tau": (0.9, None)})
    [best], _ = curve_fit(lambda t, I: rise(t, 0.9, I), TIMES, DATA)
    assert fit.parameters == pytest.approx({"tau": 0.9, "I": best}, abs=1e-5)
    assert fit.converged
    assert "at a bound" in str(fit)
    with pytest.warns(nd.FitWarning):
        assert not nd.fit(DECAY, {"x": DATA}, ["tau", "I"], times=TIMES, max_steps=1).converged


def test_parameters_that_the_data_cannot_separate_have_no_error_bar():
    errors = nd.fit(DECAY, {"x": DATA}, ["tau", "I", "gain"], times=TIMES).errors
    assert errors["I"] == errors["gain"] == np.inf
    assert errors["tau"] < 0.1


@pytest.mark.slow
def test_a_weight_matrix_is_recovered_from_labelled_trials_with_gaps():
    weights = np.array([[0.2, -0.9], [0.7, 0.1]])
    model = one_layer(
        "dx/dt = I - x + tanh(loop)",
        size=2,
        inputs=["I"],
        parameters={"W": weights},
        projections={"loop": {"from": "F.x", "to": "F", "weights": "W"}},
        protocol={"duration": 3, "patterns": {"F.I": np.eye(2)}, "record": {"trials": "all", "samples": 20}},
    )
    traces = nd.simulate(model).traces["F.x"]
    fit = nd.fit(model, traces.where(traces < 1).transpose("F", "time", "trial"), {"W": np.zeros((2, 2))})
    assert fit.converged
    assert largest_error(fit.parameters["W"], weights) < 1e-6


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": DATA}, {"times": None}, "times="),
        ({"x": DATA[1:]}, {}, "has shape"),
        ({"y": DATA}, {}, "does not name a variable"),
        ({"x": DATA * np.nan}, {}, "no value"),
        ({"x": DATA}, {"times": TIMES * 1000}, "a trial lasts from 0 to 5"),
        ({"x": DATA}, {"bounds": {"tau": (2, 3)}}, "starts outside"),
        ({"x": DATA}, {"bounds": {"gain": (0, 3)}}, "not being fitted"),
        ("missing.csv", {}, "no such file"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(nd.InputError, match=message):
        nd.fit(DECAY, data, ["tau", "I"], **{"times": TIMES} | options)


def test_a_start_that_diverges_raises():
    with pytest.raises(nd.SimulationError, match=r"F\.x"):
        nd.fit(DECAY, {"x": DATA}, {"tau": -0.1, "I": 1}, times=TIMES)
