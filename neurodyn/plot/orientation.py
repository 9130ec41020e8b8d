"""Orientation maps and tuning curves."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from neurodyn.analysis.selectivity import Tuning, tuning
from neurodyn.plot.lattices import draw_cells
from neurodyn.plot.style import COLOURS, CYCLIC, evenly_chosen, given_or_new, new_figure, panels
from neurodyn.results.run import Run

_STAGES = (("before learning", False), ("after learning", True))
_TICKS = (0, 45, 90, 135, 180)


def orientation_map(cells: Tuning, *, ax: Axes | None = None) -> Axes:
    """Colour is preferred orientation, which a bar repeats. Multimodal cells have a dot; silent are blank."""
    ax, geometry, preferred = given_or_new(ax), cells.geometry, cells.preferred
    colours = colormaps[CYCLIC].with_extremes(bad="white")
    draw_cells(ax, geometry, preferred, cmap=colours, vmin=0, vmax=180)
    if geometry.size <= 2000:
        flat = geometry.kind != "hexagon"  # An image's rows run downward.
        centres = np.column_stack(
            [geometry.coordinates[key].ravel() for key in ("col", "row")] if flat else geometry.positions
        )
        angles, unimodal = np.radians(preferred), cells.kinds == "unimodal"
        halves = 0.36 * np.column_stack([np.cos(angles), np.sin(angles) * (-1 if flat else 1)])
        ink = np.where(colours(preferred / 180)[:, :3] @ [0.3, 0.6, 0.1] > 0.5, "black", "white")
        bars = list(np.stack([centres - halves, centres + halves], axis=1)[unimodal])
        ax.add_collection(LineCollection(bars, colors=ink[unimodal], linewidths=1.4, capstyle="round"))
        several = cells.kinds == "multimodal"
        ax.scatter(centres[several, 0], centres[several, 1], s=7, c=ink[several], linewidths=0)
    return ax


def orientation_maps(run: Run, response: str) -> Figure:
    """The map before and after learning."""
    figure, axes = new_figure(1, 2, (4.8, 4.5))
    for ax, (label, trained) in zip(axes.flat, _STAGES, strict=True):
        cells = tuning(run, response, trained=trained)
        orientation_map(cells, ax=ax)
        counts = ", ".join(f"{count} {kind}" for kind, count in cells.counts.items())
        ax.set_title(f"{label.capitalize()}\n{counts}", fontsize="medium")
    shown = (ax.images or ax.collections)[0]
    figure.colorbar(shown, ax=axes, label="preferred orientation (°)", ticks=_TICKS, shrink=0.7)
    figure.supxlabel("bar: unimodal cell      dot: multimodal cell      blank: silent cell", fontsize="small")
    return figure  # type: ignore[no-any-return]


def tuning_curves(run: Run, response: str, *, cells: int = 12) -> Figure:
    """The responses of some evenly chosen cells to each orientation, before and after learning."""
    stages = {label: tuning(run, response, trained=trained) for label, trained in _STAGES}
    size = stages["after learning"].geometry.size
    chosen = evenly_chosen(size, min(max(cells, 1), 100))
    figure, axes = panels(len(chosen), (2.1, 1.7), most_columns=4, sharex=True, sharey=True)
    for cell, ax in zip(chosen, axes, strict=True):
        for (label, stage), colour in zip(stages.items(), (COLOURS[-1], COLOURS[0]), strict=True):
            ax.plot(stage.angles, stage.responses[:, cell], marker="o", markersize=3, color=colour, label=label)
        ax.set(xticks=_TICKS, xlim=(0, 180))
        ax.set_title(f"cell {cell}", fontsize="small")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel("orientation of the bar (°)", fontsize="medium")
    figure.supylabel(response, fontsize="medium")
    return figure  # type: ignore[no-any-return]
