"""A sweep's summaries against what was varied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError, suggest
from neurodyn.plot.lattices import recorded
from neurodyn.plot.style import colour_scale, given_or_new, legend_beside, panels, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_LINES = 6
MOST_PANELS = 9
_CROSS: dict[str, Any] = {"marker": "x", "linestyle": "", "markersize": 5, "label": "failed"}


def _quantities(runs: Run) -> Any:
    if not runs.is_sweep:
        raise InputError("this is a single run, not a sweep; draw it with its plot()")
    return runs.summary if runs.summary.data_vars else runs.final


def _is_geometric(values: Any) -> bool:
    """Whether the values span a wide range, and lie more evenly on a logarithmic axis than a linear one."""
    values = np.unique(values)
    if len(values) < 3 or values[0] <= 0 or values[-1] < 20 * values[0]:
        return False
    linear, logarithmic = (np.diff(v).std() / np.ptp(v) for v in (values, np.log(values)))
    return bool(logarithmic < linear)


def _edges(values: np.ndarray) -> np.ndarray:
    """The borders of a heat map's tiles, halfway between the values as the axis will space them."""
    logarithmic = _is_geometric(values)
    centres = np.log(values) if logarithmic else values.astype(float)
    halves = np.diff(centres) / 2
    edges = np.r_[centres[0] - halves[0], centres[:-1] + halves, centres[-1] + halves[-1]]
    return np.exp(edges) if logarithmic else edges  # type: ignore[no-any-return]


def _choose_axes(status: Any, x: str | None, y: str | None) -> tuple[str, str | None]:
    """By default the first two parameters. If one has few enough values for a line each, it comes second."""
    paired = {status[key].dims[0] for key in status.coords if key not in status.dims and status[key].ndim}
    names = [str(key) for key in status.coords if status[key].ndim and key not in paired]
    names.sort(key=lambda key: (key == "seed", status.dims.index(status[key].dims[0])))
    varied = [key for key in names if status[key].size > 1] or names[:1]
    for key in {x, y} - {None, *varied}:
        raise InputError(f"the sweep does not vary '{key}'; {suggest(str(key), varied)}")
    others = [key for key in varied if key != y]
    if x == y is not None or not others:
        raise InputError(f"'{y}' cannot be both x and y; leave y out, or name another parameter")
    first = x or others[0]
    second = y or next((key for key in varied if key not in (first, "seed")), None)
    if second and not x and not y and status[first].size <= MOST_LINES < status[second].size:
        return second, first
    return first, second


def _draw_points(ax: Axes, mean: Any, x: str, y: str | None, label: str) -> None:
    xs, ys, values = (np.ravel(part.broadcast_like(mean)) for part in (mean[x], mean[y] if y else mean, mean))
    if not y:
        ax.plot(xs, values, "o", markersize=4)
        return
    points = ax.scatter(xs, ys, s=22 if len(xs) < 500 else 6, c=values, **colour_scale(values))
    ax.figure.colorbar(points, ax=ax, label=label)


def _draw_map(ax: Axes, mean: Any, x: str, y: str, label: str) -> None:
    scale = colour_scale(mean.values)
    scale["cmap"] = colormaps[scale["cmap"]].with_extremes(bad="0.85")
    edges = _edges(mean[x].values), _edges(mean[y].values)
    mesh = ax.pcolormesh(*edges, mean.transpose(y, x), rasterized=True, **scale)
    ax.figure.colorbar(mesh, ax=ax, label=label)


def _draw_lines(ax: Axes, mean: Any, spread: Any, failed: Any, x: str, y: str | None) -> None:
    for place in range(mean.sizes[y] if y else 1):
        pick = {y: place} if y else {}
        line = mean.isel(pick)
        label = f"{y} = {line[y].item():g}" if y else None
        colour = ax.plot(line[x], line, marker="." if line.size <= 40 else None, label=label)[0].get_color()
        if spread is not None:
            band = spread.isel(pick)
            ax.fill_between(line[x], line - band, line + band, color=colour, alpha=0.2, linewidth=0)
        _mark_failures(ax, line[x].values[failed.isel(pick).values], colour, place)
    if y:
        legend_beside(ax)


def _mark_failures(ax: Axes, xs: np.ndarray, colour: Any, row: int = 0) -> None:
    if len(xs):
        heights = np.full(len(xs), 0.03 * (1 + row))
        ax.plot(xs, heights, transform=ax.get_xaxis_transform(), color=colour, **_CROSS)


def sweep(
    runs: Run,
    summary: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    band: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A summary (or a final value) as a line over one parameter, or over two as a few lines or a heat map.

    It is averaged over cells and any other dimension; over seeds, a `band` shows the standard deviation.
    Where any run failed there is a cross or a grey tile, and no mean. Paired values are drawn as points.
    """
    quantities, status = _quantities(runs), runs.status
    summary = summary or str(next(iter(quantities)))
    array = recorded(runs.final if summary in runs.final else quantities, summary, "summary or final value")
    x, y = _choose_axes(status, x, y)
    shown = [key for key in (x, y) if key]
    cells = [dim for dim in array.dims if dim not in status.dims]
    others = [dim for dim in status.dims if all(dim not in status[key].dims for key in shown)]
    gridded = x != "seed" and set(shown) <= set(status.dims)
    per_run, failed = array.mean(cells, skipna=False), (status != "ok").any(others)
    if gridded:
        per_run, failed = per_run.sortby(shown), failed.sortby(shown)
    mean = per_run.mean(others, skipna=False)
    averaged = [str(dim) for dim in others if status.sizes[dim] > 1]
    over = ", ".join(["cells"] * bool(cells) + averaged)
    label = plain(array.name) + f" (mean over {over})" * bool(over)
    ax, as_lines = given_or_new(ax), gridded and (not y or mean.sizes[y] <= MOST_LINES)
    if as_lines:
        _draw_lines(
            ax, mean, per_run.std(others, skipna=False) if band and averaged == ["seed"] else None, failed, x, y
        )
    elif gridded and y:
        _draw_map(ax, mean, x, y, label)
    else:
        _draw_points(ax, mean, x, y, label)
        lost = [np.ravel(failed[key].broadcast_like(failed))[np.ravel(failed)] for key in shown]
        if y and failed.any():
            ax.plot(lost[0], lost[1], color="0.5", **_CROSS)
        elif not y:
            _mark_failures(ax, lost[0], "0.5")
    ax.set(xlabel=x, ylabel=label if as_lines or not y else y)
    for key, axis, set_scale in [(x, ax.xaxis, ax.set_xscale), (y, ax.yaxis, ax.set_yscale)][: 2 - as_lines]:
        if key and _is_geometric(mean[key].values):
            set_scale("log")
        elif key and mean[key].dtype.kind == "i":
            whole_ticks(axis)
    if failed.any():
        mark = "grey" if gridded and not as_lines else "×"
        count = int((status != "ok").sum())
        ax.set_title(f"{mark}: {count} of {status.size} runs failed", loc="right", size="small", color="0.3")
    if as_lines and 0 < np.ptp(ax.get_ylim()) < 1e-8 * abs(middle := np.mean(ax.get_ylim())):
        ax.set_ylim(*sorted([0.95 * middle, 1.05 * middle]))  # Solver error is no effect of the parameter.
    return ax


def sweep_overview(runs: Run, summary: str | None = None, **options: Any) -> Figure:
    """A panel for each summary or, without any, for each differential variable's final value."""
    quantities, state = _quantities(runs), runs.job.model.system.state
    names = [str(key) for key in quantities if runs.summary.data_vars or key in state or not state]
    names = [summary] if summary else names[:MOST_PANELS]
    figure, axes = panels(len(names), (5, 3.6), most_columns=2 if len(names) == 4 else 3)
    for name, ax in zip(names, axes, strict=True):
        sweep(runs, name, ax=ax, **options)
    figure.suptitle(plain(runs.job.model.name))
    return figure  # type: ignore[no-any-return]
