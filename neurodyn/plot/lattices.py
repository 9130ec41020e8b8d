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
        return ax.imshow(
            image, cmap=cmap, vmin=vmin, vmax=vmax, aspect="equal" if geometry.rows > 1 else "auto"
        )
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
    if variable not in group.data_vars:
        raise InputError(
            f"the run has no {what} of '{variable}'; {suggest(variable, map(str, group.data_vars))}"
        )
    return group[variable]


def lattice(run: Run, variable: str, *, time: float | None = None, ax: Axes | None = None) -> Axes:
    """A variable over its layer, at the end of the run or at a `time` in the last traced trial."""
    run.require_single("lattice()")
    if time is None:
        values = recorded(run.final, variable, "final value")
    else:
        values = recorded(run.traces, variable, "trace").isel(trial=-1).sel(time=time, method="nearest")
    ax, geometry = given_or_new(ax), geometry_of(run, variable)
    cells = draw_cells(ax, geometry, values.values, **colour_scale(values.values))
    ax.set(xlabel="column" if geometry.rows > 1 else "cell", ylabel="row")
    ax.set_title(f"{variable} at " + ("the end" if time is None else f"t = {float(values.time):g}"))
    ax.figure.colorbar(cells, ax=ax, label=variable)
    return ax
