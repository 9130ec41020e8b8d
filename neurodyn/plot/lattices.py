"""Values drawn where their cells lie."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from neurodyn.errors import InputError, suggest
from neurodyn.model.geometry import Geometry
from neurodyn.plot.style import colour_scale, given_or_new, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run


def draw_cells(ax: Axes, geometry: Geometry, values: Any, *, cmap: Any, vmin: float, vmax: float) -> Any:
    """Colour each cell of a layer, and return the artist."""
    if geometry.kind != "hexagon":
        whole_ticks(ax.xaxis, ax.yaxis)
        image = np.reshape(values, (geometry.rows, geometry.cols))
        slender = max(image.shape) > 8 * min(image.shape) or geometry.rows == 1
        return ax.imshow(image, cmap=cmap, vmin=vmin, vmax=vmax, aspect="auto" if slender else "equal")
    corners = np.radians(np.arange(30, 390, 60))
    outline = np.column_stack([np.cos(corners), np.sin(corners)]) / np.sqrt(3)
    tiles: Any = np.column_stack(geometry.positions)[:, None] + outline
    cells = PolyCollection(
        tiles, array=np.ravel(values), cmap=cmap, edgecolors="white", linewidths=0.5 * (geometry.size < 2000)
    )
    cells.set_clim(vmin, vmax)
    ax.add_collection(cells)
    ax.margins(0.01)
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()
    return cells


def geometry_of(run: Run, variable: str) -> Geometry:
    """Where a variable's values lie; a scalar, or weights, have no place."""
    setup = run.job.setup
    placed = variable in setup.system.owner and setup.shapes[variable]
    return setup.values.geometry[setup.system.owner[variable]] if placed else Geometry()


def recorded(group: Any, variable: str, what: str) -> Any:
    """A variable of some results, which may go without its layer where that is unambiguous."""
    names = [str(key) for key in group.data_vars]
    found = [variable] if variable in names else [key for key in names if key.endswith(f".{variable}")]
    if len(found) != 1:
        remedy = suggest(str(variable), found or names) if names else "ask for it under 'record'"
        if str(variable).endswith(".w") and what in ("trace", "record"):
            remedy = "weights are kept along the way only if 'record: {variables: ...}' names them"
        raise InputError(f"the run has no {what} of '{variable}'; {remedy}")
    return group[found[0]]


def trace_of(run: Run, variable: str, trial: int) -> Any:
    """A variable's trace in one trial, up to its end. A negative trial counts back among those traced."""
    run.require_single("a plot of traces")
    array = recorded(run.traces, variable, "trace")
    traced = array.trial.values.tolist()
    if trial not in traced and not -len(traced) <= trial < 0:
        raise InputError(f"trial {trial} was not traced; ask for it under 'record: {{trials: ...}}'")
    array = array.isel(trial=trial) if trial < 0 else array.sel(trial=trial)
    if "end_time" in run.trials:
        array = array.sel(time=slice(None, float(run.trials["end_time"].sel(trial=array.trial))))
    return array


def draw_layer(
    ax: Axes, geometry: Geometry, values: np.ndarray, label: str, among: Any = None, colorbar: bool = True
) -> Any:
    """A sheet in colour, or a row of cells as a curve, on a scale that fits `among`; and the artist."""
    scale = colour_scale(values if among is None else among)
    if geometry.rows > 1 < geometry.cols:
        cells = draw_cells(ax, geometry, values, **scale)
        ax.set(xlabel="column", ylabel="row")
        if colorbar:
            ax.figure.colorbar(cells, ax=ax, label=label)
        return cells
    (line,) = ax.plot(np.ravel(values), marker="o" if np.size(values) <= 40 else None, markersize=4)
    ax.update_datalim([(0, 0), (0, scale["vmin"]), (0, scale["vmax"])])
    ax.autoscale_view()
    ax.set(xlabel="cell", ylabel=label)
    whole_ticks(ax.xaxis)
    return line


def lattice(
    run: Run,
    variable: str,
    *,
    time: float | None = None,
    trial: int | None = None,
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A variable over its layer: at the end of the run or of a `trial`, or at a `time` in a traced trial."""
    run.require_single("lattice()")
    if time is not None:
        array = trace_of(run, variable, -1 if trial is None else trial)
        if not 0 <= time <= (end := float(array.time[-1])) * (1 + 1e-9):
            raise InputError(f"time {time:g} is outside the trace, which runs from 0 to {end:g}")
        array = array.sel(time=time, method="nearest")
        when = f"t = {float(array.time):.4g}"
    elif trial is not None:
        array = recorded(run.trials, variable, "record")
        if not -len(array) <= trial < len(array):
            raise InputError(f"there is no trial {trial}; the run has {len(array)}")
        array, when = array[trial], f"the end of trial {trial % len(array)}"
    else:
        array, when = recorded(run.final, variable, "final value"), "the end"
    ax = given_or_new(ax)
    draw_layer(ax, geometry_of(run, array.name), array.values, array.name, colorbar=colorbar)
    ax.set_title(f"{array.name} at {when}")
    return ax
