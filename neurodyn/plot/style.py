"""What all figures share: colours, plain text, new axes and saving."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import get_backend, rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neurodyn.storage import atomic_write

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
CYCLIC = "twilight"


def plain(text: object) -> str:
    """A user's text, made safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


class _ShownOnce(Figure):
    """A notebook would show a figure twice: as a cell's value, and again because pyplot holds it open."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        if "inline" in get_backend():
            released(self)
        return {}


def released(figure: Figure) -> Figure:
    """The figure, no longer kept or shown by pyplot."""
    import matplotlib.pyplot as plt

    plt.close(figure)
    return figure


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.8, 3.2), **options: Any) -> Any:
    """A figure and its two-dimensional array of axes, each `size` inches."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(
        rows,
        columns,
        figsize=(size[0] * columns, size[1] * rows),
        layout="constrained",
        squeeze=False,
        FigureClass=_ShownOnce,
        **options,
    )
    for ax in axes.flat:
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def given_or_new(ax: Axes | None) -> Axes:
    """Empty axes of the user's take the colour-blind palette, unless a style sheet has chosen another."""
    if ax is not None and not ax.has_data() and rcParams["axes.prop_cycle"] == rcParamsDefault["axes.prop_cycle"]:
        ax.set_prop_cycle(color=COLOURS)
    return ax if ax is not None else new_figure()[1][0, 0]


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure atomically and free it."""
    with atomic_write(path) as partial:
        released(figure).savefig(partial, dpi=150)


def colour_scale(values: Any) -> dict[str, Any]:
    """Colours for an image: diverging about zero if both signs matter, and sequential otherwise."""
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 1)
    if high - low <= 1e-9 * abs(high):  # All alike, but for rounding.
        low, high = min(low, 0), max(high, 0) or float(not low)
    if min(-low, high) > 0.05 * max(-low, high):
        return {"cmap": DIVERGING, "vmin": -max(-low, high), "vmax": max(-low, high)}
    return {"cmap": SEQUENTIAL, "vmin": low, "vmax": high}


def panels(count: int, size: tuple[float, float] = (4.8, 3.2), most_columns: int = 3, **options: Any) -> Any:
    """A figure and a flat list of `count` axes in tidy rows."""
    rows = math.ceil(count / most_columns)
    figure, axes = new_figure(rows, math.ceil(count / rows), size, **options)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def whole_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


def evenly_chosen(size: int, most: int) -> np.ndarray:
    """All indices below `size` or, if there are more than `most`, that many from first to last."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(int)


def legend_beside(ax: Axes) -> None:
    """A legend that covers no data, with each label once."""
    entries = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "borderaxespad": 0}
    ax.legend(entries.values(), entries, frameon=False, fontsize="small", handlelength=1.2, **place)
