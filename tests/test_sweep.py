"""A sweep's members against single runs, and its failures, summaries and checkpoints."""

import os
import signal
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import neurodyn as nd
from tests.helpers import largest_error, one_layer

EVERYTHING = """
parameters: {a: 1, width: 1, x0: 0.5, drive: 1, T: 1, eta: 0.1, twice: 2 * a}
layers:
  In: {size: 3, inputs: [I, J]}
  H:
    hexagon: 1
    equations: |
      dx/dt = -twice*x/2 + near + up + 0.1*far
      rate = tanh(x)
    initial: {x: "x0 * uniform(0, 1)"}
projections:
  near: {from: H.rate, to: H, kernel: "0.1 * exp(-distance / width) * (distance <= 1)"}
  far: {from: H.rate, to: H, weights: "normal(0, 1)", probability: 0.5}
  up:
    from: In.I
    to: H
    weights: uniform(0, 1)
    learn: dw/dt = eta * post.rate * (pre.I + pre.J - w)
    after_trial: w = normalize(w, 1)
protocol:
  patterns:
    In.I: drive * uniform(0, 1, 3, 3)
  order: shuffle
  epochs: 2
  phases:
    - {name: show, duration: T, inputs: {In.J: "normal(0, 0.1) * sin(t)"}}
    - {duration: 0.5, inputs: {In.I: drive}}
  record: {samples: 4}
"""


@pytest.fixture(scope="module")
def decay():
    return one_layer("dx/dt = -k*x", size=2, parameters={"k": 1, "x0": 1}, initial={"x": "x0 * (1 + index)"})


@pytest.mark.parametrize("solver", [None, nd.Solver(step=0.05)], ids=["adaptive", "fixed"])
def test_each_member_equals_its_single_run(solver):
    model = nd.loads(EVERYTHING)
    names = ("a", "width", "x0", "drive", "T", "eta")
    rows = np.random.default_rng(0).uniform(0.5, 1.5, (3, len(names)))
    runs = nd.sweep(model, {names: rows, "seed": [0, 7]}, solver=solver)
    assert runs.final["up.w"].dims == ("run", "seed", "H", "In_pre")
    for place, row in enumerate(rows):
        for seed in (0, 7):
            single = nd.simulate(model, parameters=dict(zip(names, row, strict=True)), seed=seed, solver=solver)
            member = runs.sel(run=place, seed=seed)
            assert largest_error(member.final["up.w"], single.final["up.w"]) < 1e-7
            assert largest_error(member.phases["show"]["H.rate"], single.phases["show"]["H.rate"]) < 1e-7
            assert largest_error(member.traces["H.x"], single.traces["H.x"]) < 1e-7
            assert largest_error(member.traces.time, single.traces.time) < 1e-12
            assert member.trials.pattern.values.tolist() == single.trials.pattern.values.tolist()
            assert np.array_equal(member.weights("far"), single.weights("far"))


@pytest.mark.parametrize(("workers", "chunk_size"), [(1, None), (2, 7), (3, 100)])
def test_chunks_and_workers_do_not_change_the_result(decay, workers, chunk_size):
    k, x0 = np.linspace(0.1, 3, 30), np.linspace(1, 2, 11)
    runs = nd.sweep(decay, {"k": k, "x0": x0}, workers=workers, chunk_size=chunk_size)
    assert largest_error(runs.final["F.x"], np.exp(-k)[:, None, None] * x0[:, None] * [1, 2]) < 1e-8
    assert (runs.status == "ok").all()
    assert not runs.traces


def test_one_compilation_serves_other_values_and_sizes(decay, compilations):
    before = compilations()
    nd.sweep(decay, {"k": np.linspace(1, 2, 5000)}, summaries={"least": "amin(x)"})
    assert compilations() == before + 1
    runs = nd.sweep(decay, {"k": np.linspace(2, 3, 9000)}, summaries={"least": "amin(x)"}, parameters={"x0": 3})
    assert compilations() == before + 1
    assert largest_error(runs.summary["least"], 3 * np.exp(-runs.summary.k)) < 1e-8
    assert not runs.final


def test_paired_lists_and_functions_as_summaries(decay):
    for scale in (1, 2):
        summaries = {"scaled": lambda final, scale=scale: scale * jnp.sort(-final["F.x"]), "rate": "k * sum(F.x)"}
        runs = nd.sweep(decay, {"k": [1, 2], "x0": [3, 4]}, paired=True, summaries=summaries)
        exact = np.array([3 * np.exp(-1), 4 * np.exp(-2)])
        assert largest_error(runs.summary["scaled"], -scale * exact[:, None] * [2, 1]) < 1e-7
    table = runs.to_frame()
    assert list(table) == ["run", "k", "x0", "status", "mean(scaled)", "rate"][:4] + list(table)[4:]
    assert largest_error(table["rate"], 3 * exact * [1, 2]) < 1e-7


def test_array_valued_parameters_can_be_swept(decay):
    runs = nd.sweep(decay, {"k": [[1, 2], [3, 4]]})
    assert largest_error(runs.final["F.x"], np.exp(-np.array([[1, 2], [3, 4]])) * [1, 2]) < 1e-8
    assert runs.sel(k=1).parameters["k"].tolist() == [3, 4]


@pytest.mark.parametrize("solver", [None, nd.Solver(step=0.01)], ids=["adaptive", "fixed"])
def test_failed_runs_are_nan_with_a_reason_and_spoil_nothing(solver):
    model = one_layer("dx/dt = k * x^2", parameters={"k": 0.1}, initial={"x": 1}).replace(constraints=["k != 0.3"])
    with pytest.warns(nd.FailedRunsWarning, match="3 of 5 runs failed"):
        runs = nd.sweep(model, {"k": [0.5, 5, np.nan, 0.3, -1]}, solver=solver)
    assert largest_error(runs.final["F.x"][[0, 4]], [2, 0.5]) < 1e-6
    assert np.isnan(runs.final["F.x"][1:4]).all()
    assert np.isnan(runs.trials["F.x"][1:4]).all()
    status = runs.status.values
    assert [status[0], status[2], status[3]] == ["ok", "parameters.k is not finite", "the constraint k != 0.3 fails"]
    assert "F.x" in status[1]
    with pytest.raises(nd.SimulationError):
        runs.sel(k=5)


def test_a_crawling_run_is_given_up():
    model = one_layer("tau * dx/dt = 1 - x", parameters={"tau": 1})
    with pytest.warns(nd.FailedRunsWarning, match="method: stiff"):
        runs = nd.sweep(model, {"tau": [1, 1e-12]})
    assert largest_error(runs.final["F.x"][0], 1 - np.exp(-1)) < 1e-8
    assert (
        largest_error(
            nd.sweep(model, {"tau": [1, 1e-12]}, solver={"method": "stiff"}).final["F.x"], [1 - np.exp(-1), 1]
        )
        < 1e-7
    )


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ({"N": [2, 3]}, "'N' decides the size of layer F"),
        ({"half": [1, 2]}, "'half' decides the size of layer F"),
        ({"kk": [1]}, "did you mean 'k'"),
        ({"k": []}, "one or more numbers"),
        ({"seed": [0.5]}, "whole numbers"),
        ({"k": range(10**5), "seed": range(10**5)}, "limit"),
        ({"k": range(10**4), "seed": range(10**4)}, "GiB.*summaries"),
    ],
)
def test_impossible_sweeps_are_refused(over, message):
    model = one_layer("dx/dt = -k*x", size="N", parameters={"N": "2 * half", "half": 500, "k": 1})
    with pytest.raises(nd.InputError, match=message):
        nd.sweep(model, over)


def test_a_sweep_resumes_from_its_folder_and_refuses_another_s(decay, tmp_path):
    over = {"k": np.linspace(1, 2, 40)}
    whole = nd.sweep(decay, over, out=tmp_path, chunk_size=10)
    chunks = sorted(tmp_path.glob("chunks/*"))
    chunks[1].unlink()
    chunks[2].write_bytes(chunks[2].read_bytes()[:200])
    written = chunks[0].stat().st_mtime_ns
    assert nd.sweep(decay, over, out=tmp_path, chunk_size=7).final.identical(whole.final)
    assert chunks[0].stat().st_mtime_ns == written
    with pytest.raises(nd.InputError, match="another grid"):
        nd.sweep(decay, {"k": np.linspace(1, 3, 40)}, out=tmp_path)
    with pytest.raises(nd.InputError, match="another model"):
        nd.sweep(decay, over, out=tmp_path, parameters={"x0": 2})
    with pytest.raises(nd.InputError, match="something other than a sweep"):
        nd.sweep(decay, over, out=tmp_path / "chunks")


OSCILLATOR = """
parameters: {w: 1}
layers:
  F: {equations: "dx/dt = w*y; dy/dt = -w*x", initial: {x: 1}}
protocol: {duration: 10}
solver: {step: 0.0001}
"""


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_the_same_command_resumes_after_being_stopped(tmp_path, stop):
    (tmp_path / "m.yaml").write_text(OSCILLATOR)
    # A shell's background jobs inherit an ignored Ctrl-C.
    launch = "import signal; signal.signal(2, signal.default_int_handler); import neurodyn.__main__"
    command = [
        sys.executable,
        "-c",
        launch,
        "sweep",
        tmp_path / "m.yaml",
        "--over",
        "w=1:2:6000",
        "--no-figures",
        "--out",
        tmp_path / "out",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not list(tmp_path.glob("out/chunks/0*")) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == (-9 if stop == signal.SIGKILL else 130)
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/chunks/0*")}
    subprocess.run(command, check=True, capture_output=True)
    final = nd.open_run(tmp_path / "out/run.nc").final
    assert largest_error(final["F.x"], np.cos(10 * final.w)) < 1e-9
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert len(list(tmp_path.glob("out/chunks/0*"))) > len(kept)


def test_several_devices_share_the_work():
    script = f"""
import jax, numpy as np, neurodyn as nd
from neurodyn.engine.batch import Batch
used, run = set(), Batch.run
Batch.run = lambda self, runs, device, workers: (used.add(device), run(self, runs, device, workers))[1]
model = nd.loads({OSCILLATOR!r})
final = nd.sweep(model, {{"w": np.linspace(1, 2, 90)}}, solver={{"step": 0.001}}, chunk_size=10).final
assert len(used) == len(jax.devices()) == 3
assert abs(final["F.x"] - np.cos(10 * final.w)).max(skipna=False) < 1e-9
"""
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "3"}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)


def test_a_cluster_gives_the_same_result_though_a_worker_dies(tmp_path):
    distributed = pytest.importorskip("distributed")
    import threading

    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )
    with cluster, distributed.Client(cluster) as client:
        victim, stored_then = next(iter(client.run(os.getpid).values())), []

        def kill_midway():
            while len(list(tmp_path.glob("chunks/0*"))) < 2:
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)
            stored_then.append(len(list(tmp_path.glob("chunks/0*"))))

        threading.Thread(target=kill_midway, daemon=True).start()
        runs = nd.sweep(
            nd.loads(OSCILLATOR), {"w": np.linspace(1, 2, 4000)}, client=client, out=tmp_path, chunk_size=100
        )
    assert 2 <= stored_then[0] < 40
    assert largest_error(runs.final["F.x"], np.cos(10 * runs.final.w)) < 1e-9


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu_in_float32():
    projections = {"mix": {"from": "F.x", "to": "F", "weights": "normal(0, g / 16)"}}
    model = one_layer("dx/dt = -x + tanh(mix) + 1", size=256, parameters={"g": 1}, projections=projections)
    options = {"solver": nd.Solver(step=0.05, precision="float32")}
    cpu, gpu = (nd.sweep(model, {"seed": range(64)}, device=device, **options) for device in ("cpu", "gpu"))
    assert largest_error(gpu.final["F.x"], cpu.final["F.x"]) < 1e-5
    assert largest_error(nd.simulate(model, device="gpu", **options).final["F.x"], cpu.final["F.x"][0]) < 1e-5


def test_summaries_over_time(decay):
    summaries = {
        "swing": "max_over_time(sum(x), 0.5) - min_over_time(sum(x))",
        "share": "mean_over_time(x * exp(k*t) / max_over_time(amax(x)))",
    }
    k = np.linspace(1, 2, 70)
    runs = nd.sweep(decay, {"k": k}, summaries=summaries)
    assert largest_error(runs.summary["swing"], 3 * (np.exp(-k / 2) - np.exp(-k))) < 1e-7
    assert largest_error(runs.summary["share"], [0.5, 1]) < 1e-7
    assert not runs.traces
    with pytest.raises(nd.ModelError, match="sweep's summaries"):
        one_layer("dx/dt = max_over_time(x)")
