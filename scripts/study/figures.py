"""The kinds of figure that the report uses."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.plot.style import DIVERGING, new_figure

from .report import Measured


def image_rows(rows: Mapping[str, np.ndarray], signed: bool = False) -> Figure:
    """A named strip of square images per row: ink on white or, if `signed`, each on its own scale."""
    width = max(map(len, rows.values()))
    side = math.isqrt(next(iter(rows.values())).shape[1])
    pitch = side + 1  # leaves a blank line between images
    sheet = np.full((len(rows), width, pitch, pitch), np.nan)
    for strip, images in zip(sheet, rows.values(), strict=True):
        scale = np.abs(images).max(axis=1, keepdims=True) if signed else 1
        strip[: len(images), :side, :side] = (images / scale).reshape(-1, side, side)
    figure, ((ax,),) = new_figure(size=(2.6 + 0.55 * width, 0.2 + 0.55 * len(rows)))
    colours = {"cmap": DIVERGING, "vmin": -1} if signed else {"cmap": "gray_r", "vmin": 0}
    ax.imshow(sheet.swapaxes(1, 2).reshape(len(rows) * pitch, -1), vmax=1, interpolation="nearest", **colours)
    ax.set(xticks=[], frame_on=False)
    ax.set_yticks(pitch * np.arange(len(rows)) + (side - 1) / 2, list(rows))
    ax.tick_params(length=0)
    figure.set_layout_engine("compressed")
    return figure


def plot_by_method(ax: Axes, measured: Measured, xlabel: str, ylabel: str) -> None:
    """One line per method through the means of values keyed by (method, size)."""
    for method in dict.fromkeys(method for method, _ in measured):
        points = [(size, np.mean(np.asarray(measured[name, size]))) for name, size in measured if name == method]
        ax.plot(*np.transpose(points), "o-", markersize=4, label=method)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.legend(frameon=False, fontsize="small")


def word_map(ax: Axes, points: np.ndarray, vocabulary: Sequence[str], pairs: Sequence[Sequence[str]]) -> None:
    """All words in grey, and each pair of keywords joined by a line. Labels on the map would collide."""
    ax.scatter(points[:, 0], points[:, 1], s=4, color="0.8", linewidths=0)
    for first, second in pairs:
        ends = points[[vocabulary.index(first), vocabulary.index(second)]]
        (line,) = ax.plot(*ends.T, "o-", markersize=6, linewidth=1, label=f"● {first}, ○ {second}")
        ax.plot(*ends[1], "o", markersize=6, color=line.get_color(), markerfacecolor="white")
    ax.set(xticks=[], yticks=[])
