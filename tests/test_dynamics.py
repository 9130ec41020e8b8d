"""Noise, delays, events, stiffness, sparse wiring and sampled inputs, under default settings."""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.linalg import expm

import neurodyn as nd
from tests.helpers import largest_error, one_layer

CELLS = 20_000
# Four standard errors of a variance, as a share of it.
SAMPLING = 4 * math.sqrt(2 / CELLS)


@pytest.mark.parametrize(("tau", "duration"), [(1, 0.7), (0.001, 0.1)])
def test_additive_noise_has_the_ornstein_uhlenbeck_variance(tau, duration):
    parameters = {"tau": tau, "T": duration}
    model = one_layer(
        "tau * dx/dt = -x",
        size=CELLS,
        parameters=parameters,
        noise={"x": 0.5},
        duration="T",
        protocol={"record": {"samples": 0}},
    )
    x = nd.simulate(model).final["F.x"].values
    variance = 0.25 * tau / 2 * (1 - math.exp(-2 * duration / tau))
    assert abs(x.var() / variance - 1) < SAMPLING
    assert abs(x.mean()) < 4 * math.sqrt(variance / CELLS)


def test_multiplicative_noise_is_ito_s():
    model = one_layer(
        "dx/dt = 0.5*x", size=CELLS, noise={"x": "x"}, initial={"x": 1}, protocol={"record": {"samples": 0}}
    )
    logs = np.log(nd.simulate(model).final["F.x"].values)
    assert abs(logs.mean()) < 4 / math.sqrt(CELLS)  # Stratonovich would give 0.5.
    assert abs(logs.var() - 1) < SAMPLING


def test_noise_follows_the_seed_alike_in_a_sweep_and_differs_between_trials_and_variables():
    noisy = {"noise": {"x": 1, "y": 1}, "protocol": {"trials": 2, "reset": ["F"]}, "parameters": {"k": 1}}
    model = one_layer("dx/dt = -k*x\ndy/dt = -k*y", size=3, **noisy)
    runs = nd.sweep(model, {"k": [1, 100], "seed": [0, 1]})
    for k, seed in ((1, 0), (100, 1)):
        single = nd.simulate(model, parameters={"k": k}, seed=seed)
        assert largest_error(runs.trials["F.x"].sel(k=k, seed=seed), single.trials["F.x"]) < 1e-9
    assert len(np.unique([runs.trials["F.x"], runs.trials["F.y"]])) == 2 * 24


def delayed_decay(t, lag):
    """The solution of dx/dt = -x(t - lag) with x = 1 before the start."""
    return sum((-1) ** n * max(t - (n - 1) * lag, 0) ** n / math.factorial(n) for n in range(int(t / lag) + 2))


@pytest.fixture(scope="module")
def lagging():
    return one_layer("dx/dt = -delay(x, d)", parameters={"d": 1}, initial={"x": 1}, duration=6)


def test_a_linear_delay_equation_matches_its_closed_form(lagging):
    x = nd.simulate(lagging).traces["F.x"][0]
    assert largest_error(x, [delayed_decay(t, 1) for t in x.time.values]) < 1e-7
    assert largest_error(nd.simulate(lagging, parameters={"d": 0}).final["F.x"], math.exp(-6)) < 1e-8


def test_delays_can_be_swept_and_sit_on_projections():
    loop = {"back": {"from": "F.x", "to": "F", "kernel": "distance == 0", "delay": "d"}}
    model = one_layer(
        "dx/dt = -back", hexagon=1, parameters={"d": 1}, initial={"x": "index"}, duration=4, projections=loop
    )
    lags = [0.3, 0.77, 1.5, 5]
    runs = nd.sweep(model, {"d": lags})
    assert largest_error(runs.final["F.x"], np.outer([delayed_decay(4, lag) for lag in lags], range(7))) < 1e-6


def test_the_past_carries_over_trials_and_saved_runs_but_not_a_reset(lagging, tmp_path):
    pieces = {"duration": 1.5, "trials": 2}
    nd.simulate(lagging, protocol=pieces).save(tmp_path / "half.nc")
    rest = nd.simulate(lagging, protocol=pieces, start=nd.open_run(tmp_path / "half.nc"))
    assert largest_error(rest.trials["F.x"], [delayed_decay(4.5, 1), delayed_decay(6, 1)]) < 1e-7
    again = nd.simulate(lagging, protocol=pieces | {"reset": ["F"]})
    assert largest_error(again.trials["F.x"], delayed_decay(1.5, 1)) < 1e-7


def test_a_long_delay_of_a_fast_signal_and_a_brief_pulse_arrive_whole():
    phases = [{"duration": 1}, {"duration": 0.01, "inputs": {"F.I": 100}}, {"duration": 18.99}]
    equations = "du/dt = 30*v; dv/dt = -30*u; late = delay(u, 15); dx/dt = delay(I, 15)"
    final = nd.simulate(one_layer(equations, inputs=["I"], initial={"u": 1}, protocol={"phases": phases})).final
    assert largest_error(final["F.late"], math.cos(150)) < 1e-5
    quiet = nd.simulate(one_layer("dx/dt = delay(I, 15)", inputs=["I"], protocol={"phases": phases})).final
    assert largest_error([final["F.x"], quiet["F.x"]], 1) < 1e-6


@pytest.fixture(scope="module")
def rising():
    phases = [{"name": "rise", "duration": 10, "until": "F.x > level", "inputs": {"F.I": 1}}, {"duration": 1}]
    return one_layer("dx/dt = I - x", inputs=["I"], parameters={"level": 0.5}, protocol={"phases": phases})


@pytest.mark.parametrize(
    "solver", [None, nd.Solver(step=0.01), nd.Solver(method="stiff")], ids=["default", "fixed", "stiff"]
)
def test_a_crossing_is_located_and_its_time_recorded(rising, solver):
    run = nd.simulate(rising, solver=solver)
    assert largest_error(run.phases["rise"]["duration"], math.log(2)) < 1e-7
    assert largest_error(run.phases["rise"]["F.x"], 0.5) < 1e-9
    assert largest_error(run.final["F.x"], 0.5 / math.e) < 1e-7
    x = run.traces["F.x"][0]
    assert np.array_equal(np.isnan(x), x.time > 1 + math.log(2))


def test_crossings_in_a_sweep_include_at_once_and_never(rising):
    runs = nd.sweep(rising, {"level": [-1, 0.1, 0.9, 2]}, summaries={"took": "rise.duration", "end": "t"})
    exact = np.array([0, -math.log(0.9), -math.log(0.1), 10])
    assert largest_error(runs.summary["took"], exact) < 1e-7
    assert largest_error(runs.summary["end"], exact + 1) < 1e-7


def test_first_passage_under_noise_has_the_known_mean():
    model = one_layer("dx/dt = 1", noise={"x": 0.5}, duration=10, protocol={"until": "x > 1"})
    times = nd.sweep(model, {"seed": range(2000)}, summaries={"time": "t"}).summary["time"]
    assert abs(times.mean() - 1) < 4 * 0.5 / math.sqrt(2000)


def test_a_noisy_crossing_is_not_seen_late():
    model = one_layer("dx/dt = 0", noise={"x": 1}, duration=100, protocol={"until": "x > 1 or x < -1"})
    runs = nd.sweep(model, {"seed": range(20_000)}, summaries={"time": "t", "beyond": "abs(x) - 1"}).summary
    assert abs(runs["time"].mean() - 1) < 4 * math.sqrt(2 / 3 / 20_000)  # With even steps it would be 13% late.
    assert 0 < runs["beyond"].min() < runs["beyond"].mean() < 0.005


def test_the_stiff_method_matches_radau_on_van_der_pol():
    model = one_layer(
        "dx/dt = y\ndy/dt = 1000*(1 - x^2)*y - x", initial={"x": 2}, duration=1000, solver={"method": "stiff"}
    )
    x = nd.simulate(model).traces["F.x"][0]
    exact = solve_ivp(
        lambda t, s: [s[1], 1000 * (1 - s[0] ** 2) * s[1] - s[0]],
        (0, 1000),
        [2, 0],
        "Radau",
        x.time.values,
        rtol=1e-11,
        atol=1e-11,
    )
    assert largest_error(x, exact.y[0]) < 1e-4


def test_a_stiff_run_says_so_and_still_finishes():
    model = one_layer("1e-6 * dx/dt = y - x\ndy/dt = -y", initial={"y": 1}, duration=3)
    with pytest.warns(nd.SlowRunWarning, match="stiff.*method: stiff"):
        assert largest_error(nd.simulate(model).final["F.y"], math.exp(-3)) < 1e-8


@pytest.mark.filterwarnings("error")
def test_a_long_run_has_no_step_limit_and_is_not_called_stiff():
    model = one_layer(
        "dx/dt = y\ndy/dt = -x", initial={"x": 1}, duration=100_000, solver={"rtol": 1e-11, "atol": 1e-12}
    )
    assert largest_error(nd.simulate(model).final["F.x"], math.cos(100_000)) < 1e-5


def hub_matrix():
    matrix = sparse.random_array((300, 300), density=0.01, rng=0, format="lil")
    matrix[7] = 0.01
    return matrix


@pytest.mark.parametrize(
    "wiring",
    [
        {"weights": "normal(0, 0.3)", "fan_in": 5},
        {"weights": "normalize(uniform(0, 1) * (pre.index != post.index), 0.5)", "probability": 0.02},
        {"weights": sparse.random_array((300, 300), density=0.02, rng=1)},
        {"weights": hub_matrix()},
    ],
    ids=["fan_in", "probability", "scipy", "hub"],
)
def test_sparse_wiring_equals_its_dense_matrix(wiring):
    projections = {"mix": {"from": "F.x", "to": "F", **wiring}}
    model = one_layer("dx/dt = -x + mix", size=300, initial={"x": "sin(index)"}, projections=projections)
    matrix = model.weights("mix")
    if "fan_in" in wiring:
        assert ((matrix != 0).sum(axis=1) == 5).all()
    elif "probability" in wiring:
        assert abs((matrix != 0).sum() - 1794) < 4 * 42
        assert set(matrix.sum(axis=1).round(12)) <= {0, 0.5}
    else:
        assert np.array_equal(matrix, wiring["weights"].toarray())
    assert largest_error(nd.simulate(model).final["F.x"], expm(matrix - np.eye(300)) @ np.sin(np.arange(300))) < 1e-7


def test_sparse_weights_learn_only_where_there_is_a_connection():
    rule = {
        "from": "F.x",
        "to": "F",
        "weights": 1,
        "probability": 0.2,
        "learn": "dw/dt = pre.x * post.x",
        "after_trial": "w = w / mean(w)",
    }
    run = nd.simulate(one_layer("x = 1 + index", size=40, projections={"mix": rule}))
    wired, x = run.weights("mix", final=False), 1.0 + np.arange(40)
    grown = wired * (1 + np.outer(x, x))
    assert (
        largest_error(run.weights("mix"), grown * wired.sum(axis=1, keepdims=True) / grown.sum(axis=1, keepdims=True))
        < 1e-10
    )


@pytest.mark.slow
def test_a_hundred_thousand_sparse_cells_fit_in_two_gigabytes():
    script = """
import re, neurodyn as nd
wiring = {"from": "F.x", "to": "F", "weights": "normalize(uniform(0, 1), 0.5)", "fan_in": 100}
layer = nd.Layer(size=100_000, equations="dx/dt = 1 - x + mix")
x = nd.simulate(nd.Model(layers={"F": layer}, projections={"mix": wiring}, protocol={"duration": 1})).final["F.x"]
print(float(abs(x - 2 + 2 * 2.718281828459045**-0.5).max()))
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    if sys.platform != "linux":
        pytest.skip("reads peak memory from /proc")
    error, kilobytes = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.split()
    assert float(error) < 1e-7
    assert int(kilobytes) < 2e6


def test_a_sampled_input_is_joined_by_lines_from_its_phase_s_start(tmp_path):
    samples = np.zeros((101, 2))
    samples[40, 0], samples[:, 1] = 5, np.linspace(0, 1, 101)
    np.savetxt(tmp_path / "input.csv", samples, delimiter=",")
    (tmp_path / "m.yaml").write_text("""
        parameters: {every: 0.1}
        layers:
          F: {size: 2, inputs: [I], equations: dx/dt = I}
        protocol:
          phases:
            - {duration: 3}
            - {duration: 10, inputs: {F.I: {series: {file: input.csv}, interval: every}}}
    """)
    model = nd.load(tmp_path / "m.yaml")
    assert largest_error(nd.simulate(model).final["F.x"], [0.5, 5]) < 1e-6
    with pytest.warns(nd.FailedRunsWarning, match="end before the phase"):
        runs = nd.sweep(model, {"every": [0.1, 0.2, 0.05]})
    assert largest_error(runs.final["F.x"][:2], [[0.5, 5], [1, 2.5]]) < 1e-6
    with pytest.raises(nd.ModelError, match="less than the phase"):
        nd.simulate(model, parameters={"every": 0.05})


def test_a_brief_pulse_is_not_lost_under_noise():
    model = one_layer("dx/dt = 100 * (50 < t < 50.01)", noise={"x": 1e-6}, duration=100)
    assert largest_error(nd.simulate(model).final["F.x"], 1) < 1e-4


COMBINED = """
parameters: {lag: 0.3, level: 0.8, sigma: 0.05}
layers:
  H:
    hexagon: 1
    inputs: [I]
    equations: dx/dt = -x + I + near + 0.1 * delay(mean(x), lag)
    NOISE
projections:
  near: {from: H.x, to: H, kernel: 0.05 * (distance == 1), delay: lag / 2}
protocol:
  trials: 2
  phases:
    - {name: rise, duration: 5, until: H.x > level, inputs: {H.I: (1 + index / 9) * (t > 0.1)}}
    - {duration: 1}
  record: {samples: 7, trials: all}
"""


@pytest.mark.parametrize(
    ("noise", "solver"),
    [
        ("", None),
        pytest.param("noise: {x: sigma * x}", None, marks=pytest.mark.slow),
        pytest.param("", {"method": "stiff"}, marks=pytest.mark.slow),
        pytest.param("", {"step": 0.01}, marks=pytest.mark.slow),
        pytest.param("noise: {x: sigma}", {"step": 0.01, "precision": "float32"}, marks=pytest.mark.slow),
    ],
)
def test_all_the_dynamics_together_are_the_same_side_by_side_as_alone(noise, solver):
    model = nd.loads(COMBINED.replace("NOISE", noise))
    over = {"lag": np.linspace(0.2, 0.5, 4), "level": [0.5, 0.8], "seed": range(4)}
    runs = nd.sweep(model, over, solver=solver, workers=1).sel(lag=0.5, level=0.8, seed=3)
    single = nd.simulate(model, parameters={"lag": 0.5}, seed=3, solver=solver)
    assert 0.1 < single.phases["rise"]["duration"].min() < 2
    assert largest_error(runs.trials["duration"], single.trials["duration"]) < 1e-6
    assert largest_error(runs.traces["H.x"].fillna(-1), single.traces["H.x"].fillna(-1)) < 1e-6


@pytest.mark.parametrize(
    ("shape", "wiring"),
    [
        ({"hexagon": 1}, {"kernel": "(distance == 0) / 2"}),
        ({"ring": 7}, {"kernel": "(distance == 0) / 2"}),
        ({"size": 7}, {"weights": sparse.eye_array(7) / 2}),
        ({"size": 7}, {"weights": np.eye(7) / 2}),
    ],
    ids=["hexagon", "ring", "sparse", "dense"],
)
def test_a_noisy_phase_can_end_on_a_projected_value(shape, wiring):
    model = nd.Model(
        layers={"F": {**shape, "equations": "dx/dt = 1; seen = half", "noise": {"x": 1e-6}}},
        projections={"half": {"from": "F.x", "to": "F", **wiring}},
        protocol={"duration": 2, "until": "F.seen > 0.35"},
    )
    assert largest_error(nd.simulate(model).trials["duration"], 0.7) < 1e-3
