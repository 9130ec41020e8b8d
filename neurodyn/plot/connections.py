"""Weights, kernels and receptive fields."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError
from neurodyn.model.geometry import Geometry
from neurodyn.plot.lattices import draw_cells, draw_layer
from neurodyn.plot.style import colour_scale, evenly_chosen, given_or_new, panels, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

LARGEST_IMAGE = 16_000_000


def _draw_kernel(ax: Axes, geometry: Geometry, table: np.ndarray) -> None:
    offsets = geometry.table_offsets()
    spread = (
        offsets["distance"] if geometry.kind == "hexagon" else np.maximum(abs(offsets["drow"]), abs(offsets["dcol"]))
    )
    reach = int(spread[abs(table) > 1e-3 * abs(table).max()].max(initial=0)) + 1
    if 1 in table.shape:
        near = spread <= reach
        ax.axhline(0, color="0.8", linewidth=0.8)
        ax.plot((offsets["dcol"] + offsets["drow"])[near], table[near], marker="." if near.sum() < 50 else None)
        whole_ticks(ax.xaxis)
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


def draw_matrix(ax: Axes, run: Run, projection: str, matrix: np.ndarray, among: Any) -> Any:
    """Weights on a scale that fits `among`. Those to or from a single cell are drawn over the other layer."""
    connection = run.job.model.system.connections[projection]
    target, source = run.job.setup.values.ends(projection)
    labels = {"xlabel": f"source cell in {connection.source_layer}"}
    labels["ylabel"] = f"target cell in {connection.target_layer}"
    if 1 in matrix.shape:
        geometry, label = (source, labels["xlabel"]) if target.size == 1 else (target, labels["ylabel"])
        artist = draw_layer(ax, geometry, matrix, "weight", among)
        ax.set_xlabel(label if ax.lines else ax.get_xlabel())
        return artist
    image = ax.imshow(matrix, aspect="auto", **colour_scale(among))
    ax.set(**labels)
    whole_ticks(ax.xaxis, ax.yaxis)
    ax.figure.colorbar(image, ax=ax, label="weight")
    return image


def weights(run: Run, projection: str, *, final: bool = True, ax: Axes | None = None) -> Axes:
    """A projection's kernel, its matrix at the end or the start of the run, or if huge a histogram."""
    run.require_single("weights()")
    run.job.model.require_projection(projection)
    ax, values = given_or_new(ax), run.job.setup.values
    connection, (target, source) = values.system.connections[projection], values.ends(projection)
    ax.set_title(projection + ((" at the end" if final else " at the start") if connection.adaptive else ""))
    if connection.form == "kernel":
        _draw_kernel(ax, target, values.arrays[f"kernel:{projection}"])
    elif target.size * source.size > LARGEST_IMAGE:
        stored: Any = values.arrays.get(f"weights:{projection}", values.arrays.get(f"initial:{projection}.w"))
        stored = run.final[f"{projection}.w"].values if final and connection.adaptive else stored
        ax.hist(stored[stored != 0], bins=50)
        ax.set(xlabel="weight", ylabel="connections")
    else:
        # Before and after share a scale, so that they can be compared.
        matrix = run.weights(projection, final=final)
        other = run.weights(projection, final=not final) if connection.adaptive else matrix
        draw_matrix(ax, run, projection, matrix, [matrix.min(), matrix.max(), other.min(), other.max()])
    return ax


def all_weights(run: Run) -> Figure:
    """Every projection, with the adaptive ones before and after."""
    connections = run.job.model.system.connections
    wanted = [(key, final) for key, c in connections.items() for final in ((False, True) if c.adaptive else (True,))][
        :12
    ]
    if not wanted:
        raise InputError("the model has no projections to draw")
    figure, axes = panels(len(wanted), (4.2, 3.2), most_columns=2 if len(wanted) < 5 else 3)
    for (key, final), ax in zip(wanted, axes, strict=True):
        weights(run, key, final=final, ax=ax)
    figure.suptitle(plain(run.job.model.name))
    return figure  # type: ignore[no-any-return]


def draw_fields(source: Geometry, cells: np.ndarray, rows: np.ndarray, among: Any) -> tuple[Figure, list[Any]]:
    """A small picture of the source layer for each of some target cells, and the artists."""
    figure, axes = panels(len(cells), (1.25, 1.3), most_columns=8)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), (3.6, 1.9)))
    scale, artists = colour_scale(among), []
    for cell, row, ax in zip(cells, rows, axes, strict=True):
        artists.append(draw_cells(ax, source, row, **scale))
        ax.set_axis_off()
        ax.set_title(f"cell {cell}", fontsize="small")
    figure.colorbar(artists[0], ax=axes, label="weight", shrink=0.8)
    return figure, artists


def receptive_fields(run: Run, projection: str, *, cells: int = 24) -> Figure:
    """The final weights onto some evenly chosen target cells, each drawn over the source layer."""
    matrix = run.weights(projection)
    chosen = evenly_chosen(len(matrix), min(max(cells, 1), 200))
    figure, _ = draw_fields(run.job.setup.values.ends(projection)[1], chosen, matrix[chosen], matrix[chosen])
    figure.suptitle(f"Receptive fields: {projection}")
    return figure
