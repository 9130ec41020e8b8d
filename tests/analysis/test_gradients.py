import jax
import jax.numpy as jnp
import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import largest_error, one_layer

TIGHT = {"rtol": 1e-12, "atol": 1e-13}
DECAY = one_layer("dx/dt = I - a*x", parameters={"a": 5, "I": 0}, duration=20)
LEARNER = nd.loads("""
parameters: {eta: 0.3, h: 0.1, gain: 0.4, width: 1.5, level: 0.2, T: 2, bias: [0.1, -0.2, 0.3, 0, 0.2]}
layers:
  S: {size: 2, inputs: [I]}
  F:
    ring: 5
    equations: dx/dt = -x + tanh(fast + slow + lateral + bias)
    initial: {x: level * index}
projections:
  fast: {from: S.I, to: F.x, weights: "uniform(0, 1)", use: oja}
  slow: {from: S.I, to: F, weights: level, after_trial: "w = normalize(w + h * pre.I * post.x^2)"}
  lateral: {from: F.x, to: F, kernel: gain * exp(-distance / width)}
protocol:
  patterns: {S.I: [[1, 0.2], [0.1, 0.8]]}
  epochs: 3
  reset: [F]
  phases: [{name: show, duration: T}, {duration: 1, inputs: {S.I: [0.1, 0.5]}}]
  record: {samples: 6}
""")


def differences(model, loss, parameters, **options):
    """Central differences of `simulate`, which shares none of the differentiation."""

    def at(key, shift):
        return float(loss(nd.simulate(model, parameters={key: parameters[key] + shift}, **options)))

    slopes = {}
    for key, value in parameters.items():
        shifts = 1e-5 * np.eye(value.size).reshape(-1, *value.shape)
        slopes[key] = np.reshape([(at(key, shift) - at(key, -shift)) / 2e-5 for shift in shifts], value.shape)
    return slopes


def largest_miss(model, loss, mode, **options):
    function = nd.differentiable(model, mode=mode)
    with jax.enable_x64(True):
        slopes = jax.grad(lambda values: loss(function(values)))(model.values())
    expected = differences(model, loss, model.values(), **options)
    assert all(abs(slope).max() > 1e-4 for slope in expected.values())
    return np.max([largest_error(slopes[key], expected[key]) for key in expected])


@pytest.mark.parametrize("mode", ["forward", pytest.param("reverse", marks=pytest.mark.slow)])
def test_gradients_through_learning_equal_finite_differences(mode):
    def loss(run):
        weights = (run.final["fast.w"] ** 2).sum() + (run.final["slow.w"] ** 3).sum()
        return weights + (run.traces["F.x"] ** 2).mean() + run.phases["show"]["F.x"][2, 1]

    assert largest_miss(LEARNER, loss, mode, solver=TIGHT) < 1e-6


def test_gradients_by_a_delay_equal_finite_differences_as_far_as_corners_allow():
    phases = [{"duration": "T", "inputs": {"F.I": 1}}, {"duration": 3}]
    loop = "dx/dt = I - x - 2*tanh(delay(x, d))"
    model = one_layer(loop, inputs=["I"], parameters={"d": 1, "T": 2}, protocol={"phases": phases})
    for d in (0.4, 0.9, 1.7):
        varied = model.replace(parameters={"d": d})
        assert largest_miss(varied, lambda run: run.final["F.x"], "forward", solver=TIGHT) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_the_stiff_method_is_differentiated(mode):
    model = one_layer("1e-4*dx/dt = a*y - x\ndy/dt = 1 - x", parameters={"a": 2}, solver={"method": "stiff"})
    assert largest_miss(model, lambda run: run.final["F.y"], mode) < 1e-5


@pytest.mark.slow
def test_noise_is_held_fixed_under_the_gradient():
    model = one_layer("dx/dt = 1 - a*x^3", parameters={"a": 1, "s": 0.3}, noise={"x": "s*x"})
    assert largest_miss(model, lambda run: run.final["F.x"], "forward") < 1e-7


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_run_at_rest_or_diverging_under_jit_and_vmap_without_x64(mode):
    function = nd.differentiable(DECAY, mode=mode)
    slope = jax.grad(lambda values: function(values).final["F.x"])
    slopes = jax.jit(jax.vmap(slope))({"a": jnp.array([5.0, 2.0, -5.0]), "I": jnp.array([0.0, 1.0, 1.0])})
    assert slopes["a"].dtype == np.float32
    assert largest_error(slopes["I"][:2], [0.2, 0.5]) < 1e-6
    assert largest_error(slopes["a"][:2], [0, -0.25]) < 1e-6
    assert np.isnan([slopes["a"][2], slopes["I"][2]]).all()


def test_samples_fall_at_the_times_asked_for_and_a_failed_run_is_nan():
    times = np.array([0, 0.013, 0.013, 0.4, 20])
    function = nd.differentiable(DECAY.replace(constraints=["I < 5"]), times=times)
    assert largest_error(function({"a": 2, "I": 1}).traces["F.x"][0], (1 - np.exp(-2 * times)) / 2) < 1e-7
    for values in ({"a": -5, "I": 1}, {"a": 1, "I": 6}):
        assert all(np.isnan(leaf).all() for leaf in jax.tree.leaves(function(values)))


@pytest.mark.parametrize(
    ("equations", "protocol"),
    [
        ("dx/dt = a - x", {"until": "F.x > 0.5"}),
        ("dx/dt = I - x", {"inputs": {"F.I": "t < a"}}),
        ("dx/dt = I - x", {"duration": "a", "inputs": {"F.I": "t < 0.5"}}),
        ("dx/dt = a - x\ndy/dt = step\nstep = heaviside(x - 0.5)", {}),
        ("dx/dt = delay(I, a) - x", {"inputs": {"F.I": 1}}),
    ],
)
def test_a_jump_that_a_parameter_moves_is_refused(equations, protocol):
    model = one_layer(equations, parameters={"a": 1}, inputs=["I"], protocol=protocol)
    with pytest.raises(nd.ModelError, match=r"would be wrong|cannot be differentiated"):
        nd.differentiable(model)({"a": 1.0})


def test_a_pulse_at_a_fixed_time_is_differentiated():
    model = one_layer("dx/dt = a*(3 < t < 4) - x", parameters={"a": 0}, duration=5)
    function = nd.differentiable(model)
    slope = jax.grad(lambda a: function({"a": a}).final["F.x"])(0.0)
    assert abs(slope - (np.exp(-1) - np.exp(-2))) < 1e-6


def test_bad_parameters_are_named():
    function = nd.differentiable(one_layer("dx/dt = a", size="N", parameters={"a": 1, "N": 2}))
    for values, message in [({"N": 2}, "sets a size"), ({"A": 1}, "did you mean"), ({"a": [1, 2]}, "'a' needs")]:
        with pytest.raises(nd.InputError, match=message):
            function(values)
