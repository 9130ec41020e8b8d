"""Figures of a clustering: the samples by cluster, the prototypes and the clusters' sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neurodyn.plot.style import COLOURS, SEQUENTIAL, given_or_new, new_figure, plain

MOST_POINTS = 5000
MOST_PICTURES = 100
MOST_NAMED = 20


def _colours(labels: np.ndarray) -> np.ndarray:
    """Black is kept for the prototypes, and grey for samples without a cluster."""
    return np.array(COLOURS)[np.where(labels < 0, -1, labels % (len(COLOURS) - 2))]


def _name(text: str) -> str:
    return plain(text if len(text) <= 30 else text[:29] + "…")


def plot_samples(
    X: np.ndarray,
    labels: np.ndarray,
    prototypes: np.ndarray,
    features: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Samples coloured by cluster, with the prototypes. Beyond two features, on the principal components."""
    ax = given_or_new(ax)
    shown = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_POINTS])
    points, numbers = np.asarray(X)[shown].astype(float), np.arange(len(prototypes))
    names = [_name(name) for name in features or ("feature 1", "feature 2")[: points.shape[1]]]
    if points.shape[1] == 1:
        points, prototypes = np.column_stack([points, labels[shown]]), np.column_stack([prototypes, numbers])
        names.append("cluster")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    elif points.shape[1] > 2:
        from sklearn.utils.extmath import randomized_svd

        mean = (points / len(points)).sum(axis=0)
        centred = points - mean
        axes = randomized_svd(centred / (np.abs(centred).max() or 1), 2, random_state=0)[2][[0, -1]].T
        points, prototypes = centred @ axes, (prototypes - mean) @ axes
        names = ["principal component 1", "principal component 2"]
    size = 14 if len(points) < 1000 else 4
    ax.scatter(points[:, 0], points[:, 1], c=_colours(labels[shown]), s=size, linewidths=0, alpha=0.7)
    x, y = prototypes[:MOST_POINTS].T
    ax.scatter(x, y, c="black", marker="+", s=50 if len(numbers) <= MOST_NAMED else 12)
    for number in numbers if len(numbers) <= MOST_NAMED else ():
        ax.annotate(str(number), tuple(prototypes[number]), (4, 4), textcoords="offset points", weight="bold")
    title = "Samples" if len(shown) == len(X) else f"{len(shown):,} of {len(X):,} samples"
    ax.set(xlabel=names[0], ylabel=names[1], title=f"{title} and prototypes (+)")
    return ax


def plot_prototypes(prototypes: np.ndarray, features: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """One row per prototype or, with a square number of features from 25 on, one picture each."""
    ax = given_or_new(ax)
    count, width = prototypes.shape
    side, picture = math.isqrt(width), prototypes
    ax.set_title("Prototypes")
    if not count:
        ax.set_axis_off()
        return ax
    if as_pictures := side >= 5 and side * side == width:
        shown = min(count, MOST_PICTURES)
        columns = math.ceil(math.sqrt(shown))
        tiles = np.full((-(-shown // columns) * columns, side + 1, side + 1), np.nan)
        tiles[:shown, :side, :side] = prototypes[:shown].reshape(-1, side, side)
        picture = tiles.reshape(-1, columns, side + 1, side + 1).swapaxes(1, 2).reshape(-1, columns * (side + 1))
        ax.set_title(f"Prototypes 0 to {shown - 1}, as {side} × {side} pictures")
        ax.set_axis_off()
    image = ax.imshow(picture, cmap=SEQUENTIAL, aspect="equal" if as_pictures else "auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="value")
    if not as_pictures:
        ax.set(xlabel="feature", ylabel="cluster")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if features and width <= MOST_NAMED:
            ax.set_xticks(range(width), list(map(_name, features)), rotation=30, ha="right")
    return ax


def plot_sizes(labels: np.ndarray, *, ax: Axes | None = None) -> Axes:
    """How many samples each cluster has."""
    ax = given_or_new(ax)
    sizes = np.bincount(labels[labels >= 0], minlength=1)
    numbers = np.arange(len(sizes))
    if len(sizes) <= MOST_PICTURES:
        ax.bar(numbers, sizes, color=_colours(numbers))
    else:
        ax.plot(numbers, sizes, drawstyle="steps-mid", linewidth=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="cluster", ylabel="samples", title="Sizes", ylim=(0, None))
    return ax


def plot_clustering(
    X: np.ndarray, labels: np.ndarray, prototypes: np.ndarray, features: Sequence[str] | None = None
) -> Figure:
    """The three views side by side."""
    figure, axes = new_figure(1, 3, size=(4.6, 4.0))
    if max(float(np.max(X)), -float(np.min(X))) > 1e300:  # the span of an axis would overflow
        X, prototypes = X / 1e300, prototypes / 1e300
        figure.suptitle("Values in units of 1e300")
    plot_samples(X, labels, prototypes, features, ax=axes[0, 0])
    plot_prototypes(prototypes, features, ax=axes[0, 1])
    plot_sizes(labels, ax=axes[0, 2])
    return figure
