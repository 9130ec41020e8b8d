import numpy as np
import pytest

import neurodyn as nd
from neurodyn.analysis import continuation
from tests.analysis.test_equilibria import competitive_field
from tests.helpers import largest_error, one_layer


def along_p(equations, between, **options):
    return continuation(one_layer(equations, parameters={"p": 0}), "p", between, **options)


@pytest.mark.parametrize("A", [1, 0.7])
def test_the_competitive_field_folds_where_b_squared_is_4a(A):
    result = continuation(competitive_field(2), "B", (1, 4), parameters={"A": A})
    assert largest_error([fold.value**2 for fold in result.points], [4 * A, 4 * A, 8 * A]) < 1e-9
    assert len(result.folds) == 3
    assert largest_error(np.sort(result.folds[0].state["F.x"]), [0, A**0.5]) < 1e-8
    winner = max(result.branches, key=lambda branch: float(branch["F.x"].max()))
    x, B = winner["F.x"].max("F").values, winner["B"].values
    assert largest_error(x * (B - x), A) < 1e-9
    clear = abs(x - B / 2) > 1e-5
    assert (winner["stable"].values == (x > B / 2))[clear].all()
    assert B[0] == B[-1] == 4


def test_the_hopf_point_of_two_populations_is_where_the_trace_vanishes():
    # The Jacobian is [[p - 1, -3], [2/tau, -1/tau]].
    model = one_layer("dE/dt = -E + tanh(p*E - 3*I)\ntau*dI/dt = -I + tanh(2*E)", parameters={"p": 1, "tau": 0.7})
    [hopf] = continuation(model, "p", (0, 3), oscillations=0).points
    assert hopf.kind == "hopf"
    assert abs(hopf.value - (1 + 1 / 0.7)) < 1e-9
    assert abs(hopf.period - 2 * np.pi / np.sqrt((6 - 1 / 0.7) / 0.7)) < 1e-8


def test_the_brusselator_has_its_hopf_point_on_a_moving_branch():
    [hopf] = along_p("dx/dt = 1.3 - (p + 1)*x + x^2*y\ndy/dt = p*x - x^2*y", (1, 4), oscillations=0).points
    assert abs(hopf.value - (1 + 1.3**2)) < 1e-9


def test_the_range_of_a_cycle_is_followed_back_through_hysteresis():
    result = along_p("g = p + x^2 + y^2 - (x^2 + y^2)^2\ndx/dt = g*x - 2*y\ndy/dt = g*y + 2*x", (-0.41, 0.59))
    [cycle] = result.oscillations
    p = cycle["p"].values
    assert -0.25 < p[0] < -0.22
    assert p[-1] == 0.59
    radius = np.sqrt(0.5 + np.sqrt(0.25 + p))
    assert largest_error(cycle["F.x"], np.outer(radius, [-1, 1])) < 1e-5
    assert largest_error(cycle["period"], np.pi) < 1e-5
    labels = {text.get_text() for text in result.plot().get_legend().get_texts()}
    assert labels == {"stable", "unstable", "oscillation", "Hopf point"}


def test_a_subcritical_hopf_point_that_leads_nowhere_shows_no_oscillation():
    result = along_p("g = p + x^2 + y^2\ndx/dt = g*x - y\ndy/dt = g*y + x", (-1, 1))
    assert [point.kind for point in result.points] == ["hopf"]
    assert result.oscillations == []


@pytest.mark.parametrize(
    ("rate", "branches", "expected"),
    [
        ("(p - 0.3)*x - x^3", 2, [("branch", 0.3)]),
        ("(p - 0.3)*x - x^2", 2, [("branch", 0.3)]),
        ("1 - p^2 - x^2", 1, [("fold", -1), ("fold", 1)]),
        ("clip(2*x + p, 0, 1) - x", 1, [("fold", -1), ("fold", 0)]),
        ("p + 1000*x - (1000*x)^3/3", 1, [("fold", -2 / 3), ("fold", 2 / 3)]),
        ("1 - p*x", 2, []),
    ],
)
def test_crossings_loops_corners_and_poles(rate, branches, expected):
    result = along_p(f"dx/dt = {rate}", (-2, 2))
    assert len(result.branches) == branches
    assert [(point.kind, round(point.value, 6)) for point in result.points] == [
        (kind, round(value, 6)) for kind, value in expected
    ]
    assert not result.caveats


def test_a_branch_that_ends_at_a_jump_says_so():
    result = along_p("dx/dt = heaviside(x + p) - x", (-2, 2))
    assert not result.points
    assert str(result).count("could not be followed") == 2


def test_a_ring_of_bumps_is_one_branch_born_where_the_gain_is_one():
    kernel = {"from": "F.r", "to": "F", "kernel": "J * cos(2*pi*dcol/24) / 24"}
    model = one_layer("dx/dt = k - x\nr = tanh(x)", ring=24, parameters={"J": 1}, projections={"k": kernel})
    result = continuation(model, "J", (1, 2.5), search=20)
    assert len(result.branches) == 2
    assert [(point.kind, round(point.value, 6)) for point in result.points] == [("branch", 2)]


def test_a_parameter_that_cannot_vary_is_refused():
    model = one_layer("dx/dt = v - delay(x, d)", size="N", parameters={"N": 2, "v": [1, 2], "d": 1})
    for name, message in [("N", "sets a size"), ("v", "is an array"), ("D", "did you mean"), ("d", "zero or more")]:
        with pytest.raises(nd.InputError, match=message):
            continuation(model, name, (-1, 3))
