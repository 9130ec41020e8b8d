"""The integration methods: their orders, their agreement with diffrax's own loop, and how they fail."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import neurodyn as nd
from neurodyn.engine.methods import UnrolledRungeKutta
from tests.helpers import largest_error, one_layer

W = np.random.default_rng(0).normal(0, 0.8, (5, 5))
X0 = np.linspace(-1, 1, 5)


def slope(t, x, args=None, xp=np):
    return -x + xp.tanh(W @ x) + xp.sin(2 * t)


@pytest.fixture(scope="module")
def coupled():
    projections = {"mix": {"from": "F.x", "to": "F", "weights": W}}
    model = one_layer(
        "dx/dt = -x + tanh(mix) + sin(2*t)", size=5, initial={"x": X0}, projections=projections, duration=2
    )
    return model, solve_ivp(slope, (0, 2), X0, "DOP853", rtol=1e-13, atol=1e-13, dense_output=True).sol


@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("heun", 2), ("rk4", 4), ("ralston4", 4)])
def test_each_fixed_step_method_shows_its_order(coupled, method, order):
    model, exact = coupled
    steps = [0.04, 0.02, 0.01, 0.005]
    errors = [
        largest_error(nd.simulate(model, solver=nd.Solver(method=method, step=h)).final["F.x"], exact(2)) for h in steps
    ]
    assert largest_error(-np.diff(np.log2(errors)), order) < 0.2


@pytest.mark.parametrize("method", ["tsit5", "dopri5", "bosh3", "stiff"])
def test_adaptive_traces_match_scipy(coupled, method):
    model, exact = coupled
    x = nd.simulate(model, solver=nd.Solver(method=method)).traces["F.x"][0]
    assert largest_error(x, exact(x.time.values).T) < 1e-7


@pytest.mark.parametrize(
    ("method", "solver"), [("tsit5", diffrax.Tsit5), ("heun", diffrax.Heun), ("euler", diffrax.Euler)]
)
def test_the_unrolled_step_is_diffrax_s(method, solver):
    with jax.enable_x64(True):
        term = diffrax.ODETerm(lambda t, x, args: slope(t, x, xp=jnp))
        ours, theirs = (
            diffrax.diffeqsolve(term, s, 0, 2, 0.25, jnp.array(X0)).ys for s in (UnrolledRungeKutta(method), solver())
        )
        assert largest_error(ours, theirs) < 1e-14


def test_quiet_cells_do_not_dilute_the_error():
    oscillator = "dx/dt = y * (index == 0)\ndy/dt = -x"
    options = {"initial": {"x": "index == 0"}, "duration": 50, "solver": {"rtol": 1e-5, "atol": 1e-7}}
    alone, crowded = (nd.simulate(one_layer(oscillator, size=n, **options)).final["F.x"][0] for n in (2, 5000))
    assert largest_error(alone, crowded) < 1e-12
    assert largest_error(crowded, np.cos(50)) < 1e-3


@pytest.mark.parametrize(
    "solver", [None, nd.Solver(step=0.001), nd.Solver(precision="float32")], ids=["default", "fixed", "float32"]
)
def test_divergence_names_the_variable_trial_and_time(solver):
    model = one_layer("da/dt = -a\ndx/dt = x^2", initial={"x": 0.4, "a": 1}, protocol={"trials": 5})
    with pytest.raises(nd.SimulationError, match=r"F\.x .* in trial 2 at t = 0\.[45]") as caught:
        nd.simulate(model, solver=solver)
    assert (caught.value.variable, caught.value.trial) == ("F.x", 2)
    assert caught.value.time == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("equations", "variable", "time"),
    [
        ("dx/dt = x", "F.x", np.log(1e9)),
        ("dx/dt = -1\ndy/dt = sqrt(x)", "F.y", 1),
        ("dx/dt = -1/x", "F.x", 0.5),
        ("dx/dt = -1\nreadout = log(x)", "F.readout", 30),
    ],
)
def test_growth_and_undefined_values_never_look_like_a_result(equations, variable, time):
    with pytest.raises(nd.SimulationError) as caught:
        nd.simulate(one_layer(equations, initial={"x": 1}, duration=30))
    assert caught.value.variable == variable
    assert caught.value.time == pytest.approx(time, rel=0.02)


def test_a_jump_in_the_equations_is_crossed():
    model = one_layer("dx/dt = 1\ndy/dt = 1000 * (x > 5000)", duration=10_000)
    assert largest_error(nd.simulate(model).final["F.y"] / 5e6, 1) < 1e-8


def test_solver_overrides_replace_only_what_conflicts():
    fixed = nd.Solver(method="rk4", step=0.1, precision="float32")
    assert fixed.overridden(nd.Solver(step=0.2)) == nd.Solver(method="rk4", step=0.2, precision="float32")
    assert fixed.overridden({"rtol": 1e-6}) == nd.Solver(rtol=1e-6, precision="float32")
    assert fixed.overridden({"method": "tsit5"}) == nd.Solver(method="tsit5", precision="float32")
    assert nd.Solver(rtol=1e-3).overridden({"step": 0.1}).settled(noisy=False).method == "rk4"
