import numpy as np
import pytest

import neurodyn as nd
from neurodyn.analysis import accuracy
from tests.helpers import largest_error, one_layer

OSCILLATOR = one_layer("dx/dt = y\ndy/dt = -x", initial={"y": 1}, duration=100)


@pytest.mark.parametrize("solver", [{}, {"rtol": 1e-3}, {"step": 0.2}, {"method": "euler", "step": 0.01}])
def test_the_reported_error_is_the_true_one(solver):
    run = nd.simulate(OSCILLATOR, solver=solver)
    check = accuracy(run)
    true = largest_error(run.traces["F.x"][0], np.sin(run.traces["time"]))
    assert check.errors["F.x"] == pytest.approx(true, rel=0.01)
    assert check.certain


def test_chaos_is_told_from_a_known_error():
    lorenz = "dx/dt = 10*(y - x)\ndy/dt = x*(28 - z) - y\ndz/dt = x*y - 8/3*z"
    model = one_layer(lorenz, initial={"x": 1})
    assert accuracy(model, protocol={"duration": 5}).certain
    check = accuracy(model, protocol={"duration": 80})
    assert check.largest > 10
    assert not check.certain
    assert "chaotic" in str(check)


def test_weights_that_float32_cannot_move_are_caught():
    loop = {"from": "F.x", "to": "F", "weights": 1, "after_trial": "w = w + 1e-8"}
    model = one_layer("dx/dt = 0", projections={"loop": loop}, protocol={"trials": 1000})
    assert accuracy(model, solver={"precision": "float32"}).errors["loop.w"] == pytest.approx(1e-5)


def test_noise_is_refused():
    with pytest.raises(nd.InputError, match="sweep over seeds"):
        accuracy("decision")
