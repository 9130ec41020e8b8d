"""The shunting fields against their closed forms, with A = 1, B = 3 and four cells."""

import numpy as np
import pytest
from scipy.optimize import bisect

import neurodyn as nd
from neurodyn import plot
from tests.helpers import largest_error, one_layer

FIELD = nd.load("competitive_field")
START = np.array([0.1, 0.2, 0.3, 0.4])


def field(start, duration=60, **parameters):
    return nd.simulate(FIELD, parameters={"n": 4, "start": start, **parameters}, protocol={"duration": duration})


def test_a_feedforward_field_keeps_ratios_and_bounds_its_total():
    run, pattern = nd.simulate("shunting_field"), np.arange(1, 5)
    for phase, inputs in (("dim", pattern), ("bright", 100 * pattern)):
        assert largest_error(run.phases[phase]["F.x"], 3 * inputs / (1 + inputs.sum())) < 1e-6
    rising = run.traces["F.x"].isel(trial=0).sel(time=slice(0, 2))
    assert largest_error(rising, np.outer(1 - np.exp(-11 * rising.time), 3 * pattern / 11)) < 1e-6


@pytest.mark.parametrize("C", [1, 2, 0.2])
def test_a_linear_signal_keeps_ratios_while_the_total_moves_logistically(C):
    x = field(START, C=C).traces["linear.x"].isel(trial=0)
    limit = 3 - 1 / C  # If this is negative the pattern dies out.
    total = limit / (1 + (limit - 1) * np.exp(-C * limit * x.time))
    assert largest_error(x, np.outer(total, START)) < 1e-6


@pytest.mark.parametrize("D", [1, 0.5])
def test_a_slower_than_linear_signal_levels(D):
    assert largest_error(field(START, 200, D=D).final["slower_than_linear.x"], (3 - D) / 5) < 1e-6


@pytest.mark.parametrize(
    ("start", "end"),
    [(2 * START, [0, 0, 0, (3 + 5**0.5) / 2]), (START, 0), ([0.2, 0.4, 0.8, 0.8], [0, 0, 1, 1])],
    ids=["choice", "too weak", "tie"],
)
def test_a_faster_than_linear_signal_chooses(start, end):
    assert largest_error(field(start).final["faster_than_linear.x"], end) < 1e-6


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ([0.41, 0.45, 0.5, 0.64], [0.41, 0.45, 0.5, 0.64]),
        ([0.39, 0.45, 0.5, 0.66], np.array([0, 0.45, 0.5, 0.66]) * 2 / 1.61),
        ([0.205, 0.225, 0.25, 0.32], [0, 0, 0, 2]),
    ],
    ids=["stored", "quenched", "too little in all"],
)
def test_a_sigmoid_signal_quenches_the_weak_and_stores_the_rest(start, end):
    assert largest_error(field(start).final["sigmoid.x"], end) < 1e-6


def test_quenching_two_cells_can_lift_a_third_over_the_threshold():
    assert (field([0.2, 0.2, 0.39, 1.21]).final["sigmoid.x"].values > 1e-6).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("total", "theta", "C"), [(2, 0.4, 1), (3, 0.4, 1), (3, 0.3, 2)])
def test_bisection_finds_the_quenching_threshold(total, theta, C):
    def survival(share):
        start = total * np.array([share, *[(1 - share) / 3] * 3])
        return float(field(start, theta=theta, C=C).final["sigmoid.x"][0]) - 0.01

    assert abs(bisect(survival, 0.05, 0.24, xtol=1e-7) - theta / (3 - 1 / C)) < 1e-6


def test_a_smooth_sigmoid_levels_its_survivors():
    signal = {"B": 3, "signal": "sigmoid_signal(x, 0.5)"}
    model = one_layer(None, duration=100, size=4, use="competitive_field", with_=signal, initial={"x": START})
    level = (3 + np.sqrt(9 - 4 * 3 * 0.25)) / 6
    assert largest_error(nd.simulate(model).final["F.x"], [0, 0, level, level]) < 1e-6


def test_the_figure_shows_what_each_field_stores():
    run = field(2 * START)
    above = plot.stored_patterns(run).axes[:4]
    for ax, name in zip(above, ("linear", "slower_than_linear", "faster_than_linear", "sigmoid"), strict=True):
        assert ax.get_title() == f"{name}.x"
        assert largest_error([bar.get_height() for bar in ax.patches], run.final[f"{name}.x"]) < 1e-9
