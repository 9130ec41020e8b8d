"""Random models of odd shapes, alone and in a sweep, against NumPy and SciPy."""

import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import largest_error
from tests.random_models import RandomModel

SOLVERS = [{"rtol": 1e-10, "atol": 1e-11}, {"step": 0.001}]
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 50))]


def assert_agrees(run, random_model, a):
    ends, state = random_model.solve(a)
    assert set(run.trials) == {key for key in ends[0] if key[0] in random_model.layers}
    for key, found in run.trials.items():
        for trial, values in enumerate(ends):
            assert largest_error(found.values[trial].ravel(), np.ravel(values[key])) < 1e-6, (key, trial)
    for name in random_model.description["projections"]:
        assert largest_error(run.weights(name), state[f"{name}.w"]) < 1e-6, name


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model_agrees_with_scipy(seed):
    random_model = RandomModel(seed)
    model = nd.Model(**random_model.description, solver=SOLVERS[seed % 2])
    assert_agrees(nd.simulate(model), random_model, 0.7)
    runs = nd.sweep(model, {"a": np.linspace(0.4, 1.2, 9)}, workers=1)
    for a in (0.4, 1.1):
        assert_agrees(runs.sel(a=a), random_model, a)
