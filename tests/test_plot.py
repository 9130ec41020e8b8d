import io
import warnings
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import neurodyn as nd
from neurodyn import plot
from tests.helpers import largest_error, one_layer

SHAPES = {
    "cell": {},
    "line": {"size": 5},
    "ring": {"ring": 40},
    "grid": {"grid": [3, 4]},
    "column": {"grid": [30, 1]},
    "hexagon": {"hexagon": 2},
    "torus": {"grid": [20, 20], "periodic": True},
}


@pytest.fixture(autouse=True)
def _no_layout_warnings():
    with warnings.catch_warnings(action="error", category=UserWarning):
        yield


@cache
def relaxing(shape):
    """Cell k rises to k + 1 for one time unit, and then decays."""
    phases = [{"name": "cue", "duration": 1, "inputs": {"F.I": "index + 1"}}, {"duration": 1}]
    model = one_layer(
        "dx/dt = -x + I",
        inputs=["I"],
        projections={"near": {"from": "F.x", "to": "F", "kernel": "exp(-distance)"}},
        protocol={"phases": phases, "record": {"samples": 21}},
        **SHAPES[shape],
    )
    return nd.simulate(model.replace(name="$costs \\oops$"))


def exact(size, t):
    t = np.asarray(t)[..., None]
    return (np.arange(size) + 1) * (1 - np.exp(-np.minimum(t, 1))) * np.exp(-np.maximum(t - 1, 0))


def shown(ax):
    artists = ax.images or ax.collections
    return np.ravel(
        artists[0].get_array() if artists else max((line.get_ydata() for line in ax.lines[::-1]), key=np.max)
    )


@cache
def learning(**source):
    """Every weight gains 1 a trial."""
    return nd.simulate(
        nd.Model(
            layers={"A": {"inputs": ["I"], **source}, "B": {"size": 2, "equations": "dy/dt = 1"}},
            projections={"p": {"from": "A.I", "to": "B", "weights": 0, "after_trial": "w = w + 1"}},
            protocol={"duration": 1, "trials": 4, "record": {"variables": ["B.y", "p.w"], "samples": 0}},
        )
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_every_geometry_shows_the_right_numbers(shape):
    run = relaxing(shape)
    size = run.final["F.x"].size
    assert largest_error(shown(plot.lattice(run, "x", time=0.5)), exact(size, 0.5)) < 1e-5
    assert largest_error(shown(plot.lattice(run, "F.x")), exact(size, 2)) < 1e-5
    assert largest_error(shown(plot.space_time(run, "F.x")), exact(size, run.traces.time).T.ravel()) < 1e-5
    line = plot.traces(run, "F.x", cells=[-1]).lines[0]
    assert largest_error(line.get_ydata(), exact(size, line.get_xdata())[:, -1]) < 1e-5
    assert shown(plot.weights(run, "near")).max() == 1
    figure = run.plot()
    figure.canvas.draw()  # The model's name is not valid mathematics.
    assert all(ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes[:2])


def test_a_given_axes_is_drawn_on_and_returned():
    ax = plt.subplots()[1]
    assert plot.traces(relaxing("cell"), ["F.x", "F.I"], ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().texts] == ["F.x", "F.I"]
    assert [text.get_text() for text in ax.texts] == ["cue"]
    assert plt.get_fignums() == [ax.figure.number]


def test_a_sheets_input_is_shown_while_it_is_on():
    assert largest_error(shown(relaxing("grid").plot("F.I").axes[0]), np.arange(12) + 1) == 0


def test_traces_stop_where_the_trial_did():
    run = nd.simulate(one_layer("dx/dt = 1", duration=50, protocol={"until": "x > 2.01"}))
    assert run.plot().axes[0].lines[0].get_xdata()[-1] == 2


def test_a_run_without_traces_is_drawn_over_trials():
    run = learning(size=3)
    assert largest_error(shown(run.plot().axes[0]), [1, 2, 3, 4]) < 1e-9
    assert largest_error(shown(plot.lattice(run, "B.y", trial=1)), 2) < 1e-9


def test_weights_before_and_after_share_a_scale():
    before, after = plot.all_weights(learning(size=3)).axes[:2]
    assert (set(shown(before)), set(shown(after))) == ({0}, {4})
    assert before.images[0].get_clim() == after.images[0].get_clim() == (0, 4)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda run: plot.traces(run, "F.y"), "no trace of 'F.y'; did you mean"),
        (lambda run: plot.traces(run, "F.x", cells=[5]), "has cells 0 to 4"),
        (lambda run: plot.traces(run, "F.x", trial=3), "trial 3 was not traced"),
        (lambda run: plot.lattice(run, "F.x", time=9), "outside the trace"),
        (lambda run: plot.lattice(run, "F.x", trial=1), "no trial 1"),
        (lambda run: plot.over_trials(run, "F.x", phase="que"), "did you mean 'cue'"),
        (lambda run: plot.animate(run, "near.w"), "names them"),
        (lambda run: plot.animate(run, "F.x", fps=0), "'fps'"),
        (plot.sweep, "not a sweep"),
    ],
)
def test_mistakes_are_explained(draw, message):
    with pytest.raises(nd.InputError, match=message):
        draw(relaxing("line"))


def swept(over, **options):
    """x ends at a*b, plus a seeded number if c is 1; the run fails where a*b exceeds 1000."""
    model = one_layer(
        "dx/dt = a*b", parameters={"a": 1, "b": 1, "c": 0}, initial={"x": "c*uniform(0, 1)"}, solver={"bound": 1000}
    )
    with warnings.catch_warnings(action="ignore", category=nd.FailedRunsWarning):
        return nd.sweep(model, over, **options)


def test_a_line_is_sorted_and_marks_failures():
    ax = plot.sweep(swept({"a": [100, 1, 1e4, 10]}))
    line, crosses = ax.lines
    assert largest_error(line.get_ydata()[:3], [1, 10, 100]) < 1e-9
    assert np.isnan(line.get_ydata()[3])
    assert list(crosses.get_xdata()) == [1e4]
    assert (ax.get_xscale(), ax.get_title("right")) == ("log", "×: 1 of 4 runs failed")


def test_a_mean_does_not_hide_the_runs_that_failed():
    runs = swept({"a": [1, 999.5], "seed": range(8)}, parameters={"c": 1})
    assert 0 < (runs.status != "ok").sum() < 8
    ax = plot.sweep(runs)
    assert ax.lines[0].get_ydata()[0] == pytest.approx(runs.final["F.x"][0].values.mean())
    assert np.isnan(ax.lines[0].get_ydata()[1])


def test_the_axis_with_few_values_becomes_the_lines():
    ax = plot.sweep(swept({"b": [1, 2], "a": range(8)}))
    assert (ax.get_xlabel(), ax.lines[1].get_label()) == ("a", "b = 2")
    assert largest_error(ax.lines[1].get_ydata(), 2 * np.arange(8)) < 1e-9


def test_a_heat_map_centres_its_tiles_on_a_logarithmic_axis():
    a, b = np.geomspace(0.01, 10, 7), np.arange(1.0, 9)
    ax = plot.sweep(swept({"a": a, "b": b}))
    edges = ax.collections[0].get_coordinates()[0, :, 0]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")
    assert largest_error(np.sqrt(edges[1:] * edges[:-1]), a) < 1e-9
    assert largest_error(shown(ax), np.outer(b, a).ravel()) < 1e-9


def test_paired_values_are_points():
    ax = swept({"a": [1, 2, 50], "b": [3, 4, 50]}, paired=True).plot().axes[0]
    assert largest_error(shown(ax)[:2], [3, 8]) < 1e-9
    assert ax.lines[0].get_xydata().tolist() == [[50, 50]]


def test_part_of_a_sweep_can_be_drawn():
    ax = plot.sweep(swept({"b": [1, 2], "a": range(8)}).sel(a=3))
    assert ax.get_xlabel() == "b"
    assert largest_error(shown(ax), [3, 6]) < 1e-9


def frames_of(gif):
    """Each frame below its title, which changes by itself."""
    picture, frames = Image.open(io.BytesIO(gif)), []
    for place in range(picture.n_frames):
        picture.seek(place)
        frames.append(np.asarray(picture.convert("RGB"))[30:].tobytes())
    return frames


@pytest.mark.parametrize("shape", ["ring", "grid", "hexagon"])
def test_activity_is_animated(shape, tmp_path):
    path = tmp_path / "x.gif"
    animation = plot.animate(relaxing(shape), "F.x", path, frames=3)
    assert len(set(frames_of(path.read_bytes()))) == 3
    assert not plt.get_fignums()
    with pytest.raises(nd.InputError, match="already exists"):
        animation.save(path)


@pytest.mark.parametrize("source", [{"size": 3}, {"hexagon": 1}])
def test_learning_is_animated_over_trials(source):
    assert len(set(frames_of(plot.animate(learning(**source), "p.w").gif))) == 4


def growing():
    parameters = {"rate": 1, "n": 3, "twice": "2*rate"}
    return one_layer("dx/dt = twice*x", size="n", initial={"x": 1}, parameters=parameters)


def test_sliders_redraw_without_compiling(compilations):
    panel = nd.explore(growing())
    assert list(panel.sliders) == ["rate"]
    compiled, picture = compilations(), bytes(panel.children[-1].value)
    panel.sliders["rate"].value = 0.25
    assert largest_error(panel.run.final["F.x"], np.exp(0.5)) < 1e-7
    assert bytes(panel.children[-1].value) != picture
    assert compilations() == compiled
    assert not plt.get_fignums()


def test_a_failed_run_takes_the_picture_away():
    panel = nd.explore(growing(), {"rate": (0, 50)})
    _, message, picture = panel.children
    panel.sliders["rate"].value = 50
    assert (panel.run, picture.layout.visibility) == (None, "hidden")
    assert "F.x" in message.value
    panel.sliders["rate"].value = 1
    assert (message.value, picture.layout.visibility) == ("", "visible")


@pytest.mark.parametrize(
    ("sliders", "message"), [("n", "decides a shape"), (["rat"], "did you mean"), ({"rate": (2, 1)}, "least")]
)
def test_bad_sliders_are_explained(sliders, message):
    with pytest.raises(nd.InputError, match=message):
        nd.explore(growing(), sliders)
