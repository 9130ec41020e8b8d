"""Weights, kernels and receptive fields."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError
from neurodyn.model.geometry import Geometry
from neurodyn.plot.lattices import draw_cells
from neurodyn.plot.style import colour_scale, given_or_new, panels, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

LARGEST_IMAGE = 16_000_000


def _draw_kernel(ax: Axes, geometry: Geometry, table: np.ndarray) -> None:
    offsets = geometry.table_offsets()
    spread = (
        offsets["distance"]
        if geometry.kind == "hexagon"
        else np.maximum(abs(offsets["drow"]), abs(offsets["dcol"]))
    )
    reach = int(spread[abs(table) > 1e-3 * abs(table).max()].max(initial=0)) + 1
    if geometry.rows == 1:
        near = spread[0] <= reach
        ax.plot(offsets["dcol"][0, near], table[0, near], marker="." if near.sum() < 50 else None)
        ax.set(xlabel="offset (cells)", ylabel="weight")
        return
    window = Geometry(geometry.kind, 2 * reach + 1, 2 * reach + 1)
    shift = reach * (geometry.kind != "hexagon")
    rows, cols = (
        window.coordinates[key] - shift + centre + reach
        for key, centre in zip(("row", "col"), geometry.centre, strict=True)
    )
    values = np.pad(table, reach + 1)[rows + 1, cols + 1]
    cells = draw_cells(ax, window, values, **colour_scale(values))
    if geometry.kind != "hexagon":
        cells.set_extent((-reach - 0.5, reach + 0.5, reach + 0.5, -reach - 0.5))
    ax.set(xlabel="column offset", ylabel="row offset")
    ax.figure.colorbar(cells, ax=ax, label="weight")


def weights(run: Run, projection: str, *, final: bool = True, ax: Axes | None = None) -> Axes:
    """A projection's kernel, its matrix at the end or the start of the run, or if that is huge a histogram."""
    run.require_single("weights()")
    run.job.model.require_projection(projection)
    ax, values = given_or_new(ax), run.job.setup.values
    connection, (target, source) = values.system.connections[projection], values.ends(projection)
    ax.set_title(projection + ((" at the end" if final else " at the start") if connection.adaptive else ""))
    if connection.form == "kernel":
        _draw_kernel(ax, target, values.arrays[f"kernel:{projection}"])
    elif target.size * source.size > LARGEST_IMAGE:
        stored = values.arrays.get(f"weights:{projection}", values.arrays.get(f"initial:{projection}.w"))
        stored = run.final[f"{projection}.w"].values if final and connection.adaptive else stored
        ax.hist(stored[stored != 0], bins=50)
        ax.set(xlabel="weight", ylabel="connections")
    else:
        matrix = run.weights(projection, final=final)
        image = ax.imshow(matrix, aspect="auto", **colour_scale(matrix))
        ax.set(
            xlabel=f"source cell in {connection.source_layer}",
            ylabel=f"target cell in {connection.target_layer}",
        )
        whole_ticks(ax.xaxis, ax.yaxis)
        ax.figure.colorbar(image, ax=ax, label="weight")
    return ax


def all_weights(run: Run) -> Figure:
    """Every projection, with the adaptive ones before and after."""
    connections = run.job.model.system.connections
    wanted = [
        (key, final) for key, c in connections.items() for final in ((False, True) if c.adaptive else (True,))
    ][:12]
    if not wanted:
        raise InputError("the model has no projections to draw")
    figure, axes = panels(len(wanted), (4.2, 3.2), most_columns=2 if len(wanted) < 5 else 3)
    for (key, final), ax in zip(wanted, axes, strict=True):
        weights(run, key, final=final, ax=ax)
    figure.suptitle(plain(run.job.model.name))
    return figure  # type: ignore[no-any-return]


def receptive_fields(run: Run, projection: str, *, cells: int = 24) -> Figure:
    """The final weights onto some evenly chosen target cells, each drawn over the source layer."""
    matrix = run.weights(projection)
    source = run.job.setup.values.ends(projection)[1]
    chosen = np.unique(np.linspace(0, len(matrix) - 1, min(cells, 200)).round().astype(int))
    figure, axes = panels(len(chosen), (1.25, 1.3), most_columns=8)
    scale = colour_scale(matrix[chosen])
    for cell, ax in zip(chosen, axes, strict=True):
        image = draw_cells(ax, source, matrix[cell], **scale)
        ax.set_axis_off()
        ax.set_title(f"cell {cell}", fontsize="small")
    figure.colorbar(image, ax=axes, label="weight", shrink=0.8)
    figure.suptitle(f"Receptive fields: {projection}")
    return figure  # type: ignore[no-any-return]
