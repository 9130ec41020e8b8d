"""Protocols, recording and continuing, against closed forms."""

import pickle

import jax
import numpy as np
import pytest
from scipy.linalg import expm

import neurodyn as nd
from tests.helpers import largest_error, one_layer


@pytest.fixture(scope="module")
def leaky():
    return one_layer(
        "tau * dx/dt = -x + I\ntotal = sum(x)",
        size=3,
        inputs=["I"],
        parameters={"tau": 2, "gain": 1, "x0": "gain - 1"},
        initial={"x": "x0"},
        duration=4,
        protocol={"inputs": {"F.I": "gain * (index + 1)"}},
    )


def test_traces_follow_the_closed_form(leaky):
    run = nd.simulate(leaky)
    x = run.traces["F.x"]
    assert x.dims == ("trial", "time", "F")
    exact = (1 - np.exp(-x.time.values[:, None] / 2)) * [1, 2, 3]
    assert largest_error(x[0], exact) < 1e-7
    assert largest_error(run.traces["F.total"][0], exact.sum(axis=1)) < 1e-6
    assert largest_error(run.final["F.x"], exact[-1]) < 1e-8
    assert float(x.sel(time=0.3)[0, 0]) == pytest.approx(1 - np.exp(-0.15))


def test_values_are_worked_out_again_after_an_override(leaky):
    run = nd.simulate(leaky, parameters={"gain": 3})
    target = np.array([3, 6, 9])
    assert largest_error(run.final["F.x"], target + (2 - target) * np.exp(-2)) < 1e-7
    assert run.parameters == {"tau": 2, "gain": 3, "x0": 2}
    assert nd.simulate(leaky, parameters={"gain": 3, "x0": 0}).traces["F.x"][0, 0, 0] == 0
    assert nd.simulate(leaky, parameters={"x0": "2 * tau"}).traces["F.x"][0, 0, 0] == 4


def test_new_values_seeds_and_copies_compile_nothing(compilations):
    def build():
        lateral = {"from": "F.x", "to": "F", "kernel": "p * (distance <= reach)"}
        parameters = {"p": 0, "reach": 1, "T": 1}
        return one_layer(
            "dx/dt = -x + near",
            ring=9,
            parameters=parameters,
            duration="T",
            initial={"x": "uniform(0, 1)"},
            projections={"near": lateral},
        )

    nd.simulate(build())
    before = compilations()
    model = build()
    run = nd.simulate(model, parameters={"p": 0.1, "reach": 3, "T": 2}, seed=5, solver=nd.Solver(rtol=1e-9))
    assert before > 0
    assert compilations() == before
    exact = expm(2 * (run.weights("near") - np.eye(9))) @ run.traces["F.x"].values[0, 0]
    assert run.weights("near").sum() == pytest.approx(9 * 7 * 0.1)
    assert largest_error(run.final["F.x"], exact) < 1e-8


def test_phases_start_from_zero_then_the_pattern_then_their_own_inputs():
    phases = [
        {"name": "show", "duration": 2},
        {"name": "own", "duration": 1, "inputs": {"F.I": 10, "F.J": "t"}},
        {"duration": 0.5},
    ]
    protocol = {"phases": phases, "patterns": {"F.I": [1, 2, 3]}, "order": [2, 0], "epochs": 2, "reset": ["F"]}
    run = nd.simulate(one_layer("dx/dt = I\ndy/dt = J", inputs=["I", "J"], protocol=protocol, initial={"y": 1}))
    shown = np.array([3, 1, 3, 1])
    assert largest_error(run.phases["show"]["F.x"], 2 * shown) < 1e-12
    assert largest_error(run.phases["own"]["F.x"], 2 * shown + 10) < 1e-12
    assert largest_error(run.trials["F.x"], 2.5 * shown + 10) < 1e-12
    assert largest_error(run.trials["F.y"], 3.5) < 1e-12
    assert run.trials.pattern.values.tolist() == [2, 0, 2, 0]
    assert run.trials.epoch.values.tolist() == [0, 0, 1, 1]


def test_state_carries_across_trials_and_record_chooses_what_is_kept():
    record = {"variables": ["F.x"], "samples": 3, "trials": [0, -1]}
    run = nd.simulate(one_layer("dx/dt = 1\ny = 2*x", protocol={"trials": 5, "record": record}))
    assert largest_error(run.trials["F.x"], [1, 2, 3, 4, 5]) < 1e-12
    assert list(run.traces) == ["F.x"]
    assert run.traces.trial.values.tolist() == [0, 4]
    assert largest_error(run.traces["F.x"], [[0, 0.5, 1], [4, 4.5, 5]]) < 1e-12


@pytest.mark.parametrize(
    ("pulse", "area"),
    [
        ("50 < t < 50.01", 0.01),
        ("mod(t, 100) < 0.1", 1),
        ("abs(t - 700) < 0.001", 0.002),
        ("exp(-(t - 333)*(t - 333))", np.sqrt(np.pi)),
        ("exp(-((t - 333) / 0.01)^2)", 0.01 * np.sqrt(np.pi)),
    ],
)
def test_a_brief_pulse_is_not_stepped_over(pulse, area):
    model = one_layer("dx/dt = I", inputs=["I"], duration=999, protocol={"inputs": {"F.I": pulse}})
    assert largest_error(nd.simulate(model).final["F.x"], area) < 1e-7


@pytest.fixture(scope="module")
def learner():
    return nd.loads("""
        layers:
          A: {size: 2, inputs: [I, jitter]}
          B: {grid: [1, 3], equations: dx/dt = -x + up + 0.1 * fixed}
        projections:
          up:
            from: A.I
            to: B
            weights: uniform(0, 1)
            learn: dw/dt = 0.1 * post.x * (pre.I + pre.jitter - w)
            after_trial: w = normalize(w, 1)
          fixed: {from: B.x, to: B, weights: "normal(0, 1)"}
        protocol:
          patterns: {A.I: [[1, 0], [0, 1], [1, 1]]}
          order: shuffle
          epochs: 4
          duration: 1
          inputs: {A.jitter: "normal(0, 0.1)"}
    """)


def test_a_continued_run_equals_the_unbroken_one(learner):
    whole = nd.simulate(learner, seed=3)
    first = nd.simulate(learner, seed=3, protocol={"epochs": 1})
    rest = nd.simulate(learner, start=first, protocol={"epochs": 3})
    assert whole.final["up.w"].dims == ("B_row", "B_col", "A_pre")
    assert largest_error(rest.final["up.w"], whole.final["up.w"]) < 1e-14
    assert rest.trials.pattern.values.tolist() == whole.trials.pattern.values[3:].tolist()
    assert len({tuple(epoch) for epoch in whole.trials.pattern.values.reshape(4, 3)}) > 1
    assert len(np.unique(whole.trials["A.jitter"])) == 24


def test_a_new_seed_changes_a_continued_run_s_stimuli_but_not_its_network(learner):
    first = nd.simulate(learner, seed=3)
    same, other = (nd.simulate(learner, start=first, seed=seed) for seed in (3, 4))
    assert np.array_equal(other.weights("fixed"), first.weights("fixed"))
    assert largest_error(other.trials["A.jitter"], same.trials["A.jitter"]) > 0.01


def test_other_patterns_are_presented_once_in_order_and_learning_can_be_held(learner):
    run = nd.simulate(learner, patterns={"A.I": [[2, 0], [0, 3]]}, learn=False, start={"up.w": np.ones((3, 2))})
    assert run.trials["A.I"].values.tolist() == [[2, 0], [0, 3]]
    assert (run.final["up.w"] == 1).all()


def test_adding_a_layer_changes_no_other_draw(learner):
    extra = nd.Layer(size=4, equations="dx/dt = 0", initial={"x": "uniform(0, 1)"})
    larger = learner.replace(layers={"Z": extra, **learner.layers})
    assert np.array_equal(larger.weights("up", seed=2), learner.weights("up", seed=2))
    assert not np.array_equal(learner.weights("up", seed=1), learner.weights("up", seed=2))


def test_rules_all_read_the_state_as_the_trial_left_it():
    model = nd.loads("""
        layers:
          A: {equations: x = 1}
          B: {equations: y = one + two}
        projections:
          one: {from: A.x, to: B, weights: 1, after_trial: w = post.y}
          two: {from: A.x, to: B, weights: 2, after_trial: w = post.y}
        protocol: {duration: 1, trials: 3}
    """)
    run = nd.simulate(model)
    assert run.trials["B.y"].values.tolist() == [3, 6, 12]
    assert run.final["one.w"] == run.final["two.w"] == 12


def test_matrix_functions_in_a_rule_match_numpy():
    w, x = np.arange(6.0).reshape(2, 3) / 10, np.array([1.0, 2, 4])
    rule = "w = post.y * (pre.x - cumsum(post.y * w)) + post.y @ (transpose(post.y) @ w) + sum(w) + amax(pre.x)"
    model = nd.Model(
        parameters={"x0": x},
        layers={"A": {"size": 3, "equations": "x = x0"}, "B": {"size": 2, "equations": "y = up"}},
        projections={"up": nd.Projection(from_="A.x", to="B", weights=w, after_trial=rule)},
        protocol={"duration": 1},
    )
    y = (w @ x)[:, None]
    exact = y * (x - np.cumsum(y * w, axis=0)) + y @ y.T @ w + w.sum(axis=1, keepdims=True) + 4
    assert largest_error(nd.simulate(model).final["up.w"], exact) < 1e-14


def test_reductions_and_other_layers_never_see_a_hexagon_s_gaps():
    model = nd.loads("""
        layers:
          H:
            hexagon: 2
            equations: |
              x = 1 + index + L.y
              mass = sum(x) + mean(near) + amin(x) + sum(1)
              share = normalize(x, 2)
          L: {size: 19, equations: "y = 2 * index; z = H.x; one = 1"}
          C: {equations: count = sum(L.one) + sum(H.x)}
        projections:
          near: {from: H.x, to: H, kernel: distance == 1}
        protocol: {duration: 1}
    """)
    final, x = nd.simulate(model).final, 1.0 + 3 * np.arange(19)
    assert largest_error(final["H.mass"], x.sum() + (model.weights("near") @ x).mean() + 1 + 19) < 1e-12
    assert largest_error(final["H.share"], 2 * x / x.sum()) < 1e-15
    assert largest_error(final["L.z"], x) == 0
    assert final["C.count"] == 19 + x.sum()


def test_the_standard_library_matches_its_closed_forms():
    model = nd.loads("""
        parameters: {B: 2, eta: 0.5}
        layers:
          In: {size: 2, equations: "s = 1 + index"}
          Add: {use: additive, with: {excitation: 3, A: 2}}
          Shunt: {size: 2, use: shunting, with: {excitation: In.s, inhibition: 1}}
          Field: {size: 2, use: competitive_field, with: {signal: linear(x)}, initial: {x: [0.1, 0.3]}}
          Out: {equations: y = 2}
        projections:
          instar: {from: In.s, to: Out, weights: 0, use: instar}
          outstar: {from: Out.y, to: In, weights: 0, use: outstar}
          hebb: {from: In.s, to: Out, weights: 0, use: hebb, with: {decay: 1}}
          oja: {from: In.s, to: Out, weights: 0, use: oja}
          bcm: {from: In.s, to: Out, weights: 0, use: bcm, with: {threshold: 1}}
        protocol: {duration: 40}
    """)
    final = nd.simulate(model).final
    exact = {"Add.x": 1.5, "Shunt.x": [2 / 3, 1], "Field.x": [0.25, 0.75], "instar.w": [1, 2], "outstar.w": [1, 2]}
    for key, value in (exact | {"hebb.w": [1, 2], "oja.w": [0.5, 1], "bcm.w": [40, 80]}).items():
        assert largest_error(final[key], value) < 1e-7, key


def test_float32_is_float32_and_no_global_setting_changes(leaky):
    run = nd.simulate(leaky, solver=nd.Solver(precision="float32"))
    assert run.final["F.x"].dtype == np.float32
    assert largest_error(run.final["F.x"], (1 - np.exp(-2)) * np.array([1, 2, 3])) < 1e-4
    assert not jax.config.jax_enable_x64


def test_runs_and_models_survive_pickling(leaky):
    run = pickle.loads(pickle.dumps(nd.simulate(leaky, parameters={"tau": 1})))
    assert nd.simulate(run.model).final.identical(run.final)


def test_epochs_set_through_a_parameter_apply_to_other_patterns():
    protocol = {"patterns": {"F.I": [1]}, "epochs": "passes"}
    model = one_layer("dx/dt = I", inputs=["I"], parameters={"passes": 5}, protocol=protocol)
    assert nd.simulate(model, patterns={"F.I": [1, 2]}).trials.sizes["trial"] == 2
    assert nd.simulate(model, patterns={"F.I": [1, 2]}, parameters={"passes": 3}).trials.sizes["trial"] == 6
