"""What all figures share: colours, plain text, new axes and saving."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.storage import atomic_write

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
CYCLIC = "twilight"


def plain(text: object) -> str:
    """A user's text, made safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.8, 3.2), **options: Any
) -> Any:
    """A figure and its two-dimensional array of axes, each `size` inches."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(
        rows,
        columns,
        figsize=(size[0] * columns, size[1] * rows),
        layout="constrained",
        squeeze=False,
        **options,
    )
    for ax in axes.flat:
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def given_or_new(ax: Axes | None) -> Axes:
    return ax if ax is not None else new_figure()[1][0, 0]


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a figure atomically and free it."""
    import matplotlib.pyplot as plt

    with atomic_write(path) as partial:
        figure.savefig(partial, dpi=150)
    plt.close(figure)
