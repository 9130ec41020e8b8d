"""Figures that set a run beside something else: a finer run, or data."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from neurodyn.errors import InputError
from neurodyn.plot.style import COLOURS, panels, whole_ticks

if TYPE_CHECKING:
    from neurodyn.analysis.fitting import Fit
    from neurodyn.analysis.refinement import Accuracy

MOST_PANELS = 6


def errors(check: Accuracy) -> Figure:
    """Each variable's largest error over time and, if there are several trials, at the end of each."""
    shown = {"time": check.over_time.max("trial")} if check.over_time.data_vars else {}
    if check.over_trials.data_vars and (check.over_trials.sizes["trial"] > 1 or not shown):
        shown["trial"] = check.over_trials
    if not shown:
        raise InputError("the run recorded no variable to draw; name some under 'record'")
    figure, axes = panels(len(shown))
    for (dim, misses), ax in zip(shown.items(), axes, strict=True):
        worst = sorted(misses, key=lambda key: -check.variables[str(key)].error)[: len(COLOURS)]
        for key in (key for key in misses if key in worst and misses[key].max() > 0):
            values = misses[key].where(misses[key] > 0)
            ax.semilogy(misses[dim], values, linewidth=0.9, marker="." if values.size < 50 else "", label=key)
        if ax.lines:
            ax.legend(frameon=False, fontsize="small", ncols=2)
        else:
            ax.text(0.5, 0.5, "no error", ha="center", transform=ax.transAxes)
        ax.set(xlabel=dim, ylabel="largest error" + " at the trial's end" * (dim == "trial"))
        if dim == "trial":
            whole_ticks(ax.xaxis)
    return figure  # type: ignore[no-any-return]


def fitted_traces(result: Fit) -> Figure:
    """The data as dots and the fit as lines: a panel for each variable, with up to eight traces."""
    names = list(dict.fromkeys(one.variable for one in result.recordings))[:MOST_PANELS]
    figure, axes = panels(len(names), most_columns=2)
    for name, ax in zip(names, axes, strict=True):
        parts = zip(result.recordings, result.fitted, strict=True)
        rows = np.vstack([np.column_stack([*one[1:], fitted]) for one, fitted in parts if one.variable == name])
        trials, times, cells, data, model = rows[rows[:, 1].argsort()].T
        traces = np.unique(np.column_stack([trials, cells]), axis=0).astype(int)
        for (trial, cell), colour in zip(traces[:: -(-len(traces) // len(COLOURS))], COLOURS, strict=False):
            own = (trials == trial) & (cells == cell)
            label = ", ".join([f"trial {trial}"] * bool(np.ptp(trials)) + [f"cell {cell}"] * bool(np.ptp(cells)))
            ax.plot(times[own], data[own], ".", color=colour, alpha=0.35, markersize=3, label=None if label else "data")
            ax.plot(times[own], model[own], color=colour, label=label or "fit")
        ax.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
        ax.set(xlabel="time", ylabel=name)
    return figure  # type: ignore[no-any-return]
