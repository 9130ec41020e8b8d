import numpy as np
import pytest
from scipy.special import lambertw

import neurodyn as nd
from neurodyn.analysis import Flow, equilibria, phase_plane
from tests.helpers import largest_error, one_layer


def competitive_field(size):
    field = nd.Layer(size=size, use="competitive_field", with_={"signal": "x^2"})
    return nd.Model(parameters={"A": 1, "B": 3}, layers={"F": field}, protocol={"duration": 10})


def test_every_equilibrium_of_the_competitive_field_is_found():
    low, high = (3 - 5**0.5) / 2, (3 + 5**0.5) / 2
    found = equilibria(competitive_field(2))
    expected = [[0, 0], [0, low], [0, high], [low, 0], [0.5, 0.5], [1, 1], [high, 0]]
    assert largest_error(found.states["F.x"], expected) < 1e-10
    assert [one.stable for one in found] == [True, False, True, False, False, False, True]
    assert [found[place].kind for place in (0, 1, 4)] == ["stable node", "saddle", "unstable node"]
    assert largest_error(found[2].eigenvalues, [-1 + 6 * high - 3 * high**2, -1 - high**2]) < 1e-9
    assert len(equilibria(competitive_field(2), bounds={"F.x": (0.4, 2)})) == 2
    resting = nd.simulate(competitive_field(2), start=found[2].state)
    assert largest_error(resting.final["F.x"], [0, high]) < 1e-8


def test_phase_pattern_inputs_and_held_values_choose_the_dynamics():
    protocol = {
        "patterns": {"F.I": [[1, 2], [3, 4]]},
        "phases": [
            {"name": "show", "duration": 1},
            {"duration": 1, "inputs": {"F.I": "sin(t)"}},
            {"duration": 1, "inputs": {"F.I": 7}},
        ],
    }
    model = one_layer("dx/dt = I - x + z\ndz/dt = -z", size=2, inputs=["I"], noise={"x": 1}, protocol=protocol)
    for options, expected in [
        ({}, [7, 7]),
        ({"phase": "show", "pattern": 1}, [3, 4]),
        ({"phase": 1, "inputs": {"I": 5}}, [5, 5]),
        ({"hold": {"F.z[1]": 2}}, [7, 9]),
    ]:
        [only] = equilibria(model, **options)
        assert largest_error(only.state["F.x"], expected) < 1e-10
    with pytest.raises(nd.InputError, match=r"F\.I changes during this phase"):
        equilibria(model, phase=1)


def test_a_run_lends_its_learnt_weights():
    loop = {"from": "F.x", "to": "F", "weights": 0, "after_trial": "w = w + 0.25"}
    model = one_layer("dx/dt = 1 - x + loop", projections={"loop": loop}, protocol={"trials": 2})
    assert largest_error(equilibria(model).points, 1) < 1e-10
    assert largest_error(equilibria(nd.simulate(model)).points, 2) < 1e-10


def test_a_hexagon_has_the_eigenvalues_of_its_weight_matrix():
    near = {"from": "F.x", "to": "F", "kernel": "0.1 * (distance == 1)"}
    model = one_layer("dx/dt = index - x + near", hexagon=2, projections={"near": near})
    matrix = model.weights("near") - np.eye(19)
    [only] = equilibria(model, search=0)
    assert largest_error(only.state["F.x"], np.linalg.solve(matrix, -np.arange(19))) < 1e-9
    assert largest_error(only.eigenvalues, np.linalg.eigvalsh(matrix)[::-1]) < 1e-12


@pytest.mark.parametrize("d", [0.2, 1, 8])
def test_a_delay_gives_the_roots_of_the_characteristic_equation(d):
    [only] = equilibria(one_layer("dx/dt = -x - 2*delay(x, d)", parameters={"d": d}), search=0)
    root = lambertw(-2 * d * np.exp(d)) / d - 1
    assert abs(only.eigenvalues[0] - root) < 1e-9
    assert only.stable == (d < 1.2092)


@pytest.mark.parametrize(
    ("rate", "kinds"), [("x^2", ["marginal"]), ("x^2 + 1e-9", []), ("1e-12", []), ("1e8*(2000 - x)", ["stable node"])]
)
def test_a_small_rate_is_not_taken_for_a_root_nor_a_large_one_missed(rate, kinds):
    assert [one.kind for one in equilibria(one_layer(f"dx/dt = {rate}", solver={"bound": 1e4}))] == kinds


def test_nullclines_and_trajectories_match_closed_forms():
    model = one_layer("dx/dt = 1 - x\ndy/dt = x^2 - y", duration=3)
    plane = phase_plane(model, "y", "x", bounds={"x": (-1, 2), "y": (-1, 3)}, starts=[(2, 0)])
    assert plane.names == ("F.y", "F.x")
    [parabola], [line] = plane.nullclines["F.y"], plane.nullclines["F.x"]
    assert largest_error(parabola[:, 0], parabola[:, 1] ** 2) < 1e-4
    assert largest_error(line[:, 1], 1) < 1e-12
    t = np.linspace(0, 3, len(plane.trajectories[0]))
    exact = [1 - 2 * t * np.exp(-t) - np.exp(-2 * t) + 2 * np.exp(-t), 1 - np.exp(-t)]
    assert largest_error(plane.trajectories[0].T, exact) < 1e-6
    assert plane.plot().get_xlabel() == "F.y"


def test_a_plane_of_a_larger_model_holds_the_other_cells():
    plane = phase_plane(competitive_field(3), "F.x[0]", "F.x[2]", hold={"F.x[1]": 0.5}, starts=[])
    assert plane.held
    assert largest_error(plane.points.max(axis=0), (3 + (9 - 4 * 1.25) ** 0.5) / 2) < 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phase": "cue"}, "no phase 'cue'"),
        ({"pattern": 2}, "no pattern 2"),
        ({"hold": "F.x"}, "nothing is left"),
        ({"hold": {"F.x[0]": "high"}}, "needs a number"),
        ({"bounds": {"F.x[2]": (0, 1)}}, "numbered 0 to 1"),
        ({"bounds": {"F.y": (0, 1)}}, r"did you mean 'F\.x'"),
        ({"bounds": {"F.x": (1, 1)}}, "two different"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(nd.InputError, match=message):
        equilibria(competitive_field(2), **options)


def test_what_has_no_fixed_or_no_small_flow_is_refused():
    with pytest.raises(nd.InputError, match="use t"):
        Flow(one_layer("dx/dt = drive - x\ndrive = sin(t)"))
    with pytest.raises(nd.InputError, match="limited to 3000"):
        Flow(competitive_field(3001))
    with pytest.raises(nd.InputError, match="needs two variables"):
        phase_plane(competitive_field(3))
