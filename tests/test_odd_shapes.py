"""Models at the edges of the format either run rightly or are refused."""

import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import largest_error, one_layer


@pytest.mark.parametrize(
    ("shape", "layer"),
    [((1, 7), {"size": 7}), ((7, 1), {"ring": 7}), ((7,), {"grid": [7, 1]}), ((1, 7), {"hexagon": 1})],
)
def test_axes_of_length_one_make_no_difference(shape, layer):
    rates = np.arange(7.0)
    model = one_layer(
        "dx/dt = one * rates; y = x + 0*near",
        parameters={"rates": rates.reshape(shape), "one": [[1]]},
        projections={"near": {"from": "F.x", "to": "F", "kernel": "distance == 1"}},
        **layer,
    )
    assert largest_error(nd.simulate(model).final["F.y"].values.ravel(), rates) < 1e-12


def test_a_scalar_stays_a_scalar_in_a_hexagon_of_one_cell():
    near = {"near": {"from": "F.x", "to": "F", "kernel": "1"}}
    model = one_layer("dx/dt = y + 0*near; y = 2*a", hexagon=0, parameters={"a": 1}, projections=near)
    assert largest_error(nd.simulate(model).final["F.x"], 2) < 1e-12


def test_a_rule_refuses_an_array_with_more_axes_than_the_weights():
    projections = {"p": {"from": "F.x", "to": "F", "weights": 1, "learn": "dw/dt = sum(q) * w"}}
    with pytest.raises(nd.ModelError, match="'q' has more axes than w"):
        one_layer("dx/dt = p", size=2, parameters={"q": [[[1]]]}, projections=projections)


def test_a_model_with_nothing_to_integrate_runs_under_the_implicit_solver():
    assert nd.simulate(one_layer("y = 2*t", solver={"method": "stiff"})).final["F.y"] == 2


@pytest.mark.filterwarnings("error")
def test_a_target_with_no_sources_upsets_no_mean():
    projections = {"p": {"from": "F.x", "to": "F", "weights": "mean(1)", "probability": 0}}
    weights = one_layer("dx/dt = p", size=8, projections=projections).weights("p")
    assert not weights.any()
