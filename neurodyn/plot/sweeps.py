"""A sweep's summaries against what was varied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError, suggest
from neurodyn.plot.style import COLOURS, colour_scale, given_or_new, panels, plain

if TYPE_CHECKING:
    from neurodyn.results.run import Run


def _quantities(runs: Run) -> Any:
    return runs.summary if runs.summary.data_vars else runs.final


def _is_geometric(values: np.ndarray) -> bool:
    return (
        len(values) > 2
        and values.min() > 0
        and values.max() / values.min() > 50
        and np.ptp(np.diff(np.log(values))) < 0.9
    )


def sweep(
    runs: Run,
    summary: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A summary (or a final value) as a line over one parameter, or over two as a few lines or a heat map.

    It is averaged over cells and any other dimension; over seeds, a band shows the standard deviation.
    Failed runs leave gaps. Paired samples are drawn as points.
    """
    quantities, status = _quantities(runs), runs.status
    summary = summary or str(next(iter(quantities)))
    array = quantities.get(summary, runs.final.get(summary))
    if array is None:
        raise InputError(f"the sweep has no '{summary}'; {suggest(summary, map(str, quantities))}")
    varied = [
        str(key)
        for key in status.coords
        if status[key].size > 1 and not (key in status.dims and str(key).startswith("run"))
    ]
    varied.sort(key=lambda key: (key == "seed", status.dims.index(status[key].dims[0])))
    for key in {x, y} - {None, *varied}:
        raise InputError(f"the sweep does not vary '{key}'; {suggest(str(key), varied)}")
    x = x or next((key for key in varied if key != y), str(next(iter(status.coords))))
    y = y or next((key for key in varied if key not in (x, "seed")), None)
    shown = {status[key].dims[0] for key in (x, y) if key}
    cells = [dim for dim in array.dims if dim not in status.dims]
    others = [dim for dim in status.dims if dim not in shown]
    per_run = array.mean(cells, skipna=False)
    mean = per_run.mean(others)
    averaged = ["cells"] * bool(cells) + [str(dim) for dim in others if status.sizes[dim] > 1]
    label = plain(summary) + (f" (mean over {', '.join(averaged)})" if averaged else "")
    ax = given_or_new(ax)
    ax.set_xlabel(x)
    if x not in status.dims or (y and y not in status.dims):
        xs, ys, values = (
            np.ravel(part.broadcast_like(mean)) for part in (mean[x], mean[y] if y else mean, mean)
        )
        points = ax.scatter(xs, ys, s=12, **({"c": values, **colour_scale(values)} if y else {}))
        ax.set_ylabel(y or label)
        if y:
            ax.figure.colorbar(points, ax=ax, label=label)
        return ax
    mean = mean.sortby([key for key in (x, y) if key])
    if y and mean.sizes[y] > len(COLOURS) - 2:
        scale = colour_scale(mean.values)
        scale["cmap"] = colormaps[scale["cmap"]].with_extremes(bad="0.85")
        mesh = ax.pcolormesh(
            mean[x], mean[y], mean.transpose(y, x), shading="nearest", rasterized=True, **scale
        )
        ax.figure.colorbar(mesh, ax=ax, label=label)
        ax.set_ylabel(y)
    else:
        spread = per_run.std(others).sortby(x) if averaged[-1:] == ["seed"] and len(others) == 1 else None
        for value in mean[y].values if y else [None]:
            pick = {y: value} if y else {}
            line = mean.sel(pick)
            (drawn,) = ax.plot(
                line[x],
                line,
                marker="." if line.size <= 40 else None,
                label=f"{y} = {value:g}" if y else None,
            )
            if spread is not None:
                ax.fill_between(
                    line[x],
                    line - spread.sel(pick),
                    line + spread.sel(pick),
                    color=drawn.get_color(),
                    alpha=0.2,
                    lw=0,
                )
        ax.set_ylabel(label)
        if y:
            ax.legend(frameon=False, fontsize="small")
        if _is_geometric(mean[x].values):
            ax.set_xscale("log")
    return ax


def sweep_overview(runs: Run, summary: str | None = None, **options: Any) -> Figure:
    """A panel for each summary or, without any, for each differential variable's final value."""
    state = runs.job.model.system.state
    names = [str(key) for key in _quantities(runs) if runs.summary.data_vars or key in state or not state]
    names = [summary] if summary else names[:9]
    figure, axes = panels(len(names), (5, 3.6))
    for name, ax in zip(names, axes, strict=True):
        sweep(runs, name, ax=ax, **options)
    figure.suptitle(plain(runs.job.model.name))
    return figure  # type: ignore[no-any-return]
