"""Variables over time and over trials."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError
from neurodyn.model.resolve import find_variable
from neurodyn.plot.lattices import geometry_of, lattice, recorded
from neurodyn.plot.style import COLOURS, SEQUENTIAL, colour_scale, given_or_new, panels, plain, whole_ticks

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_LINES = 200
MOST_PANELS = 12


def trace_of(run: Run, variable: str, trial: int) -> Any:
    """A variable's trace in one trial, up to the trial's end. A negative trial counts back among those traced."""
    run.require_single("a plot of traces")
    array = recorded(run.traces, variable, "trace")
    traced = array.trial.values.tolist()
    if trial not in traced and not -len(traced) <= trial < 0:
        raise InputError(f"trial {trial} was not traced; ask for it under 'record: {{trials: ...}}'")
    array = array.isel(trial=trial) if trial < 0 else array.sel(trial=trial)
    if "end_time" in run.trials:
        array = array.sel(time=slice(None, float(run.trials["end_time"].sel(trial=array.trial))))
    return array


def _lines(ax: Axes, x: np.ndarray, values: np.ndarray, cells: Sequence[int] | None) -> None:
    values = values.reshape(len(x), -1)
    chosen = (
        np.unique(np.linspace(0, values.shape[1] - 1, MOST_LINES).round().astype(int))
        if cells is None
        else cells
    )
    if len(chosen) <= len(COLOURS):
        ax.plot(x, values[:, chosen], label=[f"cell {cell}" for cell in chosen] if len(chosen) > 1 else None)
        if len(chosen) > 1:
            ax.legend(frameon=False, fontsize="small", ncols=1 + (len(chosen) > 4))
        return
    shades = colormaps[SEQUENTIAL](np.linspace(0, 0.9, len(chosen)))
    for line, shade in zip(ax.plot(x, values[:, chosen], linewidth=0.7, alpha=0.8), shades, strict=True):
        line.set_color(shade)


def traces(
    run: Run, variable: str, *, trial: int = -1, cells: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """A line for each cell over time: all of them, up to 200 evenly chosen, or the given `cells`."""
    array, ax = trace_of(run, variable, trial), given_or_new(ax)
    _lines(ax, array.time.values, array.values, cells)
    ax.set(xlabel=_time_label(run, array), ylabel=variable)
    return ax


def _time_label(run: Run, array: Any) -> str:
    return "time" + (f" in trial {int(array.trial)}" if run.job.setup.trials > 1 else "")


def space_time(run: Run, variable: str, *, trial: int = -1, ax: Axes | None = None) -> Axes:
    """An image with a row for each cell and time running across."""
    array, ax = trace_of(run, variable, trial), given_or_new(ax)
    values = array.values.reshape(len(array), -1).T
    extent = (0, float(array.time[-1]) or 1, -0.5, len(values) - 0.5)
    image = ax.imshow(
        values, origin="lower", aspect="auto", extent=extent, interpolation="nearest", **colour_scale(values)
    )
    ax.set(xlabel=_time_label(run, array), ylabel="cell")
    whole_ticks(ax.yaxis)
    ax.figure.colorbar(image, ax=ax, label=variable)
    return ax


def over_trials(
    run: Run, variable: str, *, cells: Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """A line for each cell's value at the end of every trial."""
    run.require_single("over_trials()")
    array, ax = recorded(run.trials, variable, "record"), given_or_new(ax)
    _lines(ax, array.trial.values, array.values, cells)
    ax.set(xlabel="trial", ylabel=f"{variable} at the trial's end")
    whole_ticks(ax.xaxis)
    return ax


def overview(run: Run, variables: str | Sequence[str] | None = None, *, trial: int = -1) -> Figure:
    """A panel for each variable, in the form that suits its layer. By default, the differential ones and the inputs."""
    system, kept = run.job.model.system, list(run.trials.data_vars)
    if variables is None:
        main = [key for key in (*system.derivatives, *system.inputs) if key in kept]
        names = (main if system.derivatives.keys() & kept else []) or [
            key for key in system.recorded if key in kept
        ]
        names = names[:MOST_PANELS]
    else:
        names = [
            find_variable(system, text, ())
            for text in ([variables] if isinstance(variables, str) else variables)
        ]
    if not names:
        raise InputError("the run recorded no variable to draw; name some under 'record'")
    figure, axes = panels(len(names), most_columns=2 if len(names) < 5 else 3)
    for name, ax in zip(names, axes, strict=True):
        geometry = geometry_of(run, name)
        if geometry.rows > 1 and (geometry.size > MOST_LINES or name in system.inputs):
            lattice(run, name, ax=ax)
        elif name not in run.traces:
            (over_trials if run.job.setup.trials > 1 else lattice)(run, name, ax=ax)
        elif geometry.rows == 1 and geometry.size > 24:
            space_time(run, name, trial=trial, ax=ax)
        else:
            traces(run, name, trial=trial, ax=ax)
    figure.suptitle(plain(run.job.model.name))
    return figure  # type: ignore[no-any-return]
