"""A saved run opens whole and can be repeated from what it holds, in this release and in later ones."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import xarray as xr

import neurodyn as nd
from neurodyn.model.catalogue import shipped
from neurodyn.results.files import to_json
from tests.helpers import largest_error, one_layer

FIXTURES = Path(__file__).parent / "fixtures"
SPARSE = scipy.sparse.csr_array([[0, 0.5, 0], [0, 0, -0.25], [0.125, 0, 0]])
PATTERNS = np.array([[1, 0, 0.1], [0, 1, 1 / 3]])
SIGNAL = np.array([0, 1, -1, 0.5])
TEXT = """
name: Réseau <1>
parameters: {τ: 2, gain: [1, 2, 3], bias: "normal(0, 0.1)"}
functions:
  f(x): tanh(x)
layers:
  Z:
    size: 3
    inputs: [I]
    equations: |
      τ * dx/dt = -x + gain*I + wired + delay(A.J, 0.3) + bias
      rate = f(x)
  A:
    inputs: [J]
    equations: dy/dt = -y + learnt
projections:
  wired: {from: Z.rate, to: Z, weights: {file: data/wired.npz}}
  learnt: {from: Z.rate, to: A, weights: "uniform(0, 1)", use: oja, with: {target: post.y}}
protocol:
  patterns: {Z.I: {file: data/patterns.csv}}
  order: shuffle
  epochs: 2
  record: {samples: 11}
  phases:
    - {name: show, duration: 1, inputs: {A.J: {series: {file: data/signal.npy}, interval: 0.5}}}
    - {name: after, duration: 0.5, inputs: {A.J: "uniform(0, 1)"}}
solver: {step: 0.05}
"""


def built_in_python(wired=SPARSE):
    equations = "τ * dx/dt = -x + gain*I + wired + delay(A.J, 0.3) + bias\nrate = f(x)\n"
    phases = [
        nd.Phase(name="show", duration=1, inputs={"A.J": nd.Series(series=SIGNAL, interval=0.5)}),
        nd.Phase(name="after", duration=0.5, inputs={"A.J": "uniform(0, 1)"}),
    ]
    return nd.Model(
        name="Réseau <1>",
        parameters={"τ": 2, "gain": np.arange(1, 4), "bias": "normal(0, 0.1)"},
        functions={"f(x)": "tanh(x)"},
        layers={
            "Z": nd.Layer(size=3, inputs=["I"], equations=equations),
            "A": {"inputs": ["J"], "equations": "dy/dt = -y + learnt"},
        },
        projections={
            "wired": nd.Projection(from_="Z.rate", to="Z", weights=wired),
            "learnt": nd.Projection(
                from_="Z.rate", to="A", weights="uniform(0, 1)", use="oja", with_={"target": "post.y"}
            ),
        },
        protocol=nd.Protocol(
            patterns={"Z.I": PATTERNS}, order="shuffle", epochs=2, record=nd.Record(samples=11), phases=phases
        ),
        solver=nd.Solver(step=0.05),
    )


@pytest.fixture
def model(tmp_path):
    """Read from files that are then deleted, so that nothing can lean on them."""
    data = tmp_path / "model/data"
    data.mkdir(parents=True)
    scipy.sparse.save_npz(data / "wired.npz", SPARSE)
    np.savetxt(data / "patterns.csv", PATTERNS, delimiter=",")
    np.save(data / "signal.npy", SIGNAL)
    (data.parent / "model.yaml").write_text(TEXT, "utf-8")
    loaded = nd.load(data.parent / "model.yaml")
    shutil.rmtree(data.parent)
    return loaded


def description(model):
    text, arrays = to_json(model.to_dict())
    return text, [array.tolist() for array in arrays]


def assert_identical(run, other):
    assert list(run.phases) == list(other.phases)
    groups = [[each.traces, each.trials, each.final, each.summary, *each.phases.values()] for each in (run, other)]
    for ours, theirs in zip(*groups, strict=True):
        xr.testing.assert_identical(ours, theirs)
        assert [(key, array.dtype) for key, array in ours.items()] == [(k, a.dtype) for k, a in theirs.items()]
    xr.testing.assert_identical(run.status, other.status)


def reopened(run, tmp_path):
    run.save(tmp_path / "run.nc", overwrite=True)
    return nd.open_run(tmp_path / "run.nc")


def test_a_model_built_in_python_equals_the_file_s(model):
    assert description(built_in_python()) == description(model)
    assert_identical(nd.simulate(built_in_python()), nd.simulate(model))


def test_a_saved_run_opens_whole_and_repeats_and_continues_exactly(model, tmp_path):
    first = nd.simulate(model, seed=3, start={"Z.x": [1, 2, 3]})
    run = nd.simulate(
        model, start=first, seed=2**40, parameters={"gain": [0.1, 0.2, 1 / 7], "τ": 1.5}, solver={"step": 0.04}
    )
    opened = reopened(run, tmp_path)
    assert_identical(opened, run)
    assert (opened.seed, opened.solver, opened.versions) == (2**40, run.solver, run.versions)
    assert np.array_equal(opened.weights("wired"), SPARSE.toarray())
    assert_identical(nd.simulate(opened.model, seed=opened.seed, start=opened.job.start), run)
    assert_identical(nd.simulate(opened.model, start=opened), nd.simulate(run.model, start=run))
    assert_identical(reopened(opened, tmp_path), run)
    with xr.open_datatree(tmp_path / "run.nc") as tree:
        assert np.array_equal(tree["phases/show"]["Z.x"], run.phases["show"]["Z.x"])


@pytest.fixture
def decay():
    parameters = {"k": 1, "level": [1, 2]}
    return one_layer("dx/dt = -k*x", size=2, initial={"x": "level + uniform(0, 1)"}, parameters=parameters)


def test_a_saved_sweep_opens_whole_and_each_member_can_be_run_again(decay, tmp_path):
    with pytest.warns(nd.FailedRunsWarning):
        runs = nd.sweep(decay, {"k": [-50, 1, 2], "level": [[1, 2], [3, 4]], "seed": [4, 5]})
    opened = reopened(runs, tmp_path)
    assert_identical(opened, runs)
    member = reopened(opened.sel(k=2).sel(level=1, seed=5), tmp_path)
    assert (member.parameters["level"].tolist(), member.seed) == ([3, 4], 5)
    assert largest_error(nd.simulate(member.model, seed=member.seed).final["F.x"], member.final["F.x"]) < 1e-12
    with pytest.raises(nd.SimulationError, match=r"F\.x diverged"):
        opened.sel(k=-50, level=0, seed=4)


def test_a_saved_sweep_repeats_exactly_with_its_summaries(decay, tmp_path):
    runs = nd.sweep(decay, {"k": [1, 2]}, summaries={"top": "amax(F.x) * k"}, seed=9, parameters={"level": 3})
    opened = reopened(runs, tmp_path)
    over = {dim: opened.status[dim].values for dim in opened.status.dims}
    summaries = {key: array.attrs["expression"] for key, array in opened.summary.items()}
    assert_identical(nd.sweep(opened.model, over, summaries=summaries, seed=opened.seed), runs)
    with pytest.raises(nd.InputError, match="kept only summaries"):
        nd.simulate(decay, start=opened.sel(k=1))


def test_a_sweep_s_member_is_not_continued_without_its_past():
    model = one_layer("dx/dt = -k * delay(x, 0.5)", parameters={"k": 1}, initial={"x": 1})
    with pytest.raises(nd.InputError, match="past that delays need"):
        nd.simulate(model, start=nd.sweep(model, {"k": [1]}).sel(k=1))


def test_selecting_forgives_rounding_and_nothing_else(decay):
    values = np.arange(10) * 0.1 - 0.3
    assert not {0, 0.1, 0.3} & {*values}
    runs = nd.sweep(decay, {"k": values})
    assert runs.sel(k=0.3).parameters["k"] == values[6]
    assert runs.sel(k=[0, 0.6]).final["k"].values.tolist() == [values[3], values[9]]
    assert runs.sel(k=slice(0.1, 0.3)).final["k"].values.tolist() == values[4:7].tolist()
    for wanted in (0.3001, "0.3", [0.3, 7]):
        with pytest.raises(nd.InputError, match="no run with k = "):
            runs.sel(k=wanted)
    with pytest.raises(nd.InputError, match="did you mean 'k'"):
        runs.sel(K=0.3)


def test_a_file_is_replaced_only_when_asked(decay, tmp_path):
    (tmp_path / "run.nc").write_text("earlier")
    with pytest.raises(nd.InputError, match="already exists"):
        nd.simulate(decay).save(tmp_path / "run.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", shipped())
def test_to_yaml_round_trips_a_shipped_model(name):
    model = nd.load(name)
    assert description(nd.loads(model.to_yaml())) == description(model)


@pytest.mark.parametrize(
    "text", ["1e3", "null", "tRue", "no", "a: b # c", " a\n  b\n\n", "\ta\n", "a\r\nb", "é\x85\n", "w " * 99, "\0\n"]
)
def test_to_yaml_round_trips_arrays_and_awkward_text(text):
    model = built_in_python(SPARSE.toarray() / 3e7).replace(description=text)
    assert description(nd.loads(model.to_yaml())) == description(model)


def test_to_yaml_refuses_what_it_could_not_read_back():
    with pytest.raises(nd.ModelError, match="sparse matrix has no YAML form"):
        built_in_python().to_yaml()
    with pytest.raises(nd.ModelError, match="too large for a model file"):
        one_layer("dx/dt = -x", parameters={"a": np.ones((3000, 3000))}).to_yaml()


# The fixtures were written once, from fixtures/model.yaml, and must never be written again.


def test_a_run_of_format_1_opens_repeats_and_continues():
    run = nd.open_run(FIXTURES / "run-1.nc")
    assert (run.seed, run.parameters["k"], run.model.name) == (3, 0.5, "Stored")
    assert np.array_equal(run.weights("loop"), [[0, 0], [0.5, 0]])
    t = run.traces["time"].values
    exact = np.exp(-0.5 * t)[:, None] * np.column_stack([np.ones_like(t), 2 + t / 2])
    assert largest_error(run.traces["F.x"].sel(trial=0), exact) < 1e-7
    assert largest_error(run.phases["first"]["F.x"], exact[t == 1]) < 1e-7
    again = nd.simulate(run.model, seed=run.seed, start=run.job.start)
    for key in run.final:  # G.y is drawn from the seed.
        assert largest_error(again.final[key], run.final[key]) < 1e-7
    assert largest_error(nd.simulate(run.model, start=run).final["F.x"], np.exp(-2) * np.array([1, 4])) < 1e-7


def test_a_sweep_folder_of_format_1_resumes(tmp_path):
    folder = shutil.copytree(FIXTURES / "sweep-1", tmp_path / "sweep")
    stored = {path: path.stat().st_mtime_ns for path in folder.glob("chunks/*")}
    with pytest.warns(nd.FailedRunsWarning):
        runs = nd.sweep(FIXTURES / "model.yaml", {"k": [-50, 1, 2, 3, 4, 5]}, out=folder, chunk_size=6)
    assert stored == {path: path.stat().st_mtime_ns for path in stored}
    assert [path.name for path in {*folder.glob("chunks/*")} - {*stored}] == ["0000000002-0000000004.npz"]
    assert runs.status.values[0].startswith("F.x diverged")
    assert largest_error(runs.final["F.x"][1:, 0], np.exp(-2 * np.arange(1, 6))) < 1e-8
    assert largest_error(runs.phases["first"]["F.x"][1:, 0, 0], np.exp(-np.arange(1, 6))) < 1e-8
