"""One search of an adaptive resonance network, and the templates that it has learnt."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from neurodyn.errors import InputError, suggest
from neurodyn.plot.lattices import trace_of
from neurodyn.plot.style import COLOURS, colour_scale, legend_beside, new_figure, panels, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_TEMPLATES = 100


def search(
    run: Run,
    *,
    trial: int = -1,
    features: str = "F1.x",
    activity: str = "F2.y",
    match: str = "orienting.match",
    reset: str = "orienting.r",
    resonance: str = "orienting.resonance",
    vigilance: str = "rho",
) -> Figure:
    """A traced trial: the features, the competing nodes, the match against vigilance, resets and resonance.

    `vigilance` names a parameter, and the other options name variables.
    """
    x, y, matched, bursts, gate = (trace_of(run, key, trial) for key in (features, activity, match, reset, resonance))
    if vigilance not in run.parameters:
        raise InputError(f"the model has no parameter '{vigilance}'; {suggest(vigilance, run.parameters)}")
    figure, axes = new_figure(4, 1, (7.5, 1.5), sharex=True, height_ratios=(3, 3, 2, 2))
    top, nodes, matching, orienting = axes[:, 0]
    time, cells = x.time.values, x.values.reshape(len(x), -1).T
    extent = (0, time[-1] or 1, len(cells) - 0.5, -0.5)
    image = top.imshow(cells, aspect="auto", extent=extent, interpolation="nearest", **colour_scale(cells))
    figure.colorbar(image, cax=top.inset_axes((1.02, 0, 0.02, 1)), label=features)
    top.set(ylabel="feature", title=f"Search in trial {int(x.trial)}")
    whole_ticks(top.yaxis)
    _draw_nodes(nodes, time, y.values.reshape(len(y), -1))
    nodes.set(ylabel=activity)
    matching.plot(time, matched, color="black")
    matching.axhline(run.parameters[vigilance], color=COLOURS[1], linestyle="--", label="vigilance")
    matching.set(ylabel="match", ylim=(-0.05, 1.05))
    orienting.plot(time, bursts, color=COLOURS[1], label="reset")
    orienting.fill_between(time, gate, color=COLOURS[2], alpha=0.35, linewidth=0, label="resonance")
    orienting.set(xlabel="time", ylabel="signal", ylim=(0, 1.05))
    for ax in (matching, orienting):
        legend_beside(ax)
    return figure  # type: ignore[no-any-return]


def _draw_nodes(ax: Any, time: np.ndarray, y: np.ndarray) -> None:
    """Nodes that lead the competition for a while are coloured and numbered; the rest are grey."""
    leads = y > max(0.7 * y.max(), 1e-3)
    ax.plot(time, y[:, ~leads.any(axis=0)], color="0.8", linewidth=0.7)
    for node in np.flatnonzero(leads.any(axis=0)):
        colour = ax.plot(time, y[:, node])[0].get_color()
        ax.annotate(
            str(node),
            (time[leads[:, node]].mean(), y.max()),
            (0, 3),
            textcoords="offset points",
            ha="center",
            color=colour,
        )
    ax.margins(y=0.15)


def templates(run: Run, projection: str, *, width: int | None = None) -> Figure:
    """The weights from each source cell whose weights have changed, drawn over the target layer.

    A one-dimensional target is folded into rows of `width` cells; by default, into a square if it makes one.
    """
    matrix = run.weights(projection).T
    values = run.job.setup.values
    used = np.flatnonzero((matrix != values.dense_weights(projection, None).T).any(axis=1))
    shown = used[:MOST_TEMPLATES] if len(used) else np.arange(len(matrix))[:MOST_TEMPLATES]
    target, side = values.ends(projection)[0], math.isqrt(matrix.shape[1])
    width = width or (
        target.cols if target.kind == "grid" else side if side**2 == target.size else min(target.size, 32)
    )
    padded = np.pad(matrix, ((0, 0), (0, -target.size % width)), constant_values=np.nan)
    figure, axes = panels(len(shown), (1.1, 1.4), most_columns=10)
    figure.set_figwidth(max(figure.get_figwidth(), 4))
    for node, ax in zip(shown, axes, strict=True):
        ax.imshow(padded[node].reshape(-1, width), cmap="Greys", vmin=min(matrix.min(), 0), vmax=matrix.max())
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set(visible=True, color="0.8")
        ax.set_title(f"node {node}", fontsize="small")
    cut = f" (the first {len(shown)})" * (len(used) > len(shown))
    figure.suptitle(f"{plain(run.job.model.name)}: {len(used)} of {len(matrix)} nodes have learnt{cut}")
    return figure  # type: ignore[no-any-return]
