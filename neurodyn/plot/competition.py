"""What competitive fields store, and where competing weight vectors go."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError
from neurodyn.plot.activity import traces
from neurodyn.plot.lattices import recorded, trace_of
from neurodyn.plot.style import COLOURS, given_or_new, legend_beside, new_figure, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_FIELDS = 6
TRIANGLE = np.array([[0, 0], [0.5, 3**0.5 / 2], [1, 0]])


def stored_patterns(run: Run, variables: Sequence[str] | None = None, *, trial: int = -1) -> Figure:
    """For each variable, its pattern at the start and the end of a trial, above its course over time."""
    names = variables or [key for key in run.job.model.system.derivatives if key in run.traces][:MOST_FIELDS]
    if not names:
        raise InputError("the run has no traces to draw; name some variables under 'record'")
    figure, axes = new_figure(2, len(names), (2.6, 2.1), sharey=True)
    for name, (above, below) in zip(names, axes.T, strict=True):
        array = trace_of(run, name, trial)
        first, last = array.values[0].ravel(), array.values[-1].ravel()
        above.bar(range(len(last)), last, color=COLOURS[0], label="end")
        above.plot(first, "o", color=COLOURS[1], markersize=4, label="start")
        above.set(title=name, xlabel="cell")
        whole_ticks(above.xaxis)
        traces(run, name, trial=trial, ax=below).set(ylabel=None)
        if legend := below.get_legend():
            legend.remove()
    axes[0, 0].legend(frameon=False, fontsize="small")
    figure.supylabel("activity", fontsize="medium")
    return figure  # type: ignore[no-any-return]


def weight_paths(run: Run, projection: str, *, inputs: str | None = None, ax: Axes | None = None) -> Axes:
    """Each target cell's weight vector from trial to trial, among the inputs. Record `NAME.w` for this.

    `inputs` is a variable, by default the projection's source, or a parameter with a row for each input.
    Three weights that are never negative are drawn as shares in a triangle; otherwise more than two are
    projected on their first two principal components.
    """
    first = run.weights(projection, final=False)
    later = recorded(run.trials, f"{projection}.w", "record").values
    if later[0].size != first.size or first.shape[1] < 2:
        raise InputError(f"weight paths need dense weights from two or more cells, which '{projection}' lacks")
    paths = np.concatenate([first[None], later.reshape(-1, *first.shape)])
    inputs = inputs or run.job.model.system.connections[projection].source
    points = run.parameters[inputs] if inputs in run.parameters else recorded(run.trials, inputs, "record").values
    points = np.atleast_2d(points)
    if points[0].size != first.shape[1]:
        raise InputError(f"'{inputs}' has {points[0].size} values a row, but a weight vector has {first.shape[1]}")
    points, ax = points.reshape(len(points), -1), given_or_new(ax)
    flatten = _plane(ax, np.vstack([points, *paths]))
    ax.plot(*flatten(points).T, "o", color="0.65", markersize=4, label="inputs")
    for cell in np.flatnonzero(np.ptp(paths, axis=0).any(axis=1)):
        path = flatten(paths[:, cell])
        colour = ax.plot(*path.T, linewidth=0.9, alpha=0.8)[0].get_color()
        ax.plot(*path[0], "o", color=colour, markerfacecolor="white")
        ax.plot(*path[-1], "*", color=colour, markersize=11)
    ax.plot([], [], "o", color="black", markerfacecolor="white", label="start")
    ax.plot([], [], "*", color="black", markersize=9, label="end")
    legend_beside(ax)
    ax.set(aspect="equal", title=plain(run.job.model.name))
    return ax


def _plane(ax: Axes, vectors: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Label the axes for these vectors, and return the map onto them."""
    if vectors.shape[1] == 2:
        ax.set(xlabel="weight from cell 0", ylabel="weight from cell 1")
        return np.asarray
    if vectors.shape[1] == 3 and vectors.min() > -1e-9 and vectors.sum(axis=1).min() > 0:
        ax.fill(*TRIANGLE.T, facecolor="none", edgecolor="0.8")
        for cell, (x, y) in enumerate(TRIANGLE):
            ax.text(x, y + (0.02 if y else -0.06), f"cell {cell}", ha="center", fontsize="small")
        ax.margins(0.08)
        ax.set_axis_off()
        return lambda rows: rows / rows.sum(axis=1, keepdims=True) @ TRIANGLE
    centre = vectors.mean(axis=0)
    components = np.linalg.svd(vectors - centre, full_matrices=False)[2][:2]
    ax.set(xlabel="first principal component", ylabel="second principal component")
    return lambda rows: (rows - centre) @ components.T
