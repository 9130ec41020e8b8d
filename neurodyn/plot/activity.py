"""Variables over time and over trials."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurodyn.errors import InputError, suggest
from neurodyn.model.resolve import find_variable
from neurodyn.plot.lattices import geometry_of, lattice, recorded, trace_of
from neurodyn.plot.style import (
    COLOURS,
    SEQUENTIAL,
    colour_scale,
    evenly_chosen,
    given_or_new,
    legend_beside,
    panels,
    plain,
    whole_ticks,
)

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MOST_LINES = 200
MOST_PANELS = 12
Variables = str | Sequence[str]


def _listed(variables: Variables) -> list[str]:
    names = [variables] if isinstance(variables, str) else list(variables)
    if not names:
        raise InputError("name at least one variable to draw")
    return names


def _cells(array: Any, cells: int | Sequence[int] | None) -> np.ndarray:
    size = array.size // len(array)
    chosen = evenly_chosen(size, MOST_LINES) if cells is None else np.ravel(cells)
    if chosen.dtype.kind not in "iu" or not ((-size <= chosen) & (chosen < size)).all():
        raise InputError(f"cells: {array.name} has cells 0 to {size - 1}; give a list of some of those")
    return chosen % size


def _lines(ax: Axes, arrays: list[Any], cells: int | Sequence[int] | None) -> None:
    """Few lines have a colour each. Many are coloured by their variable or, if there is but one, by cell."""
    choices = [_cells(array, cells) for array in arrays]
    count = sum(map(len, choices))
    for array, chosen in zip(arrays, choices, strict=True):
        x, values = array[array.dims[0]].values, array.values.reshape(len(array), -1)
        names = [array.name] * (len(arrays) > 1 or values.shape[1] == 1)
        labels = [", ".join(names + [f"cell {cell}"] * (values.shape[1] > 1)) for cell in chosen]
        style: dict[str, Any] = {"marker": "." if len(x) <= 30 else None}
        style["linewidth"] = 1.5 if count <= 24 else 0.7
        if count <= len(COLOURS):
            for line, label in zip(ax.plot(x, values[:, chosen], **style), labels, strict=True):
                line.set_label(label)
        elif len(arrays) > 1:
            (first,) = ax.plot(x, values[:, chosen[0]], label=array.name, **style)
            ax.plot(x, values[:, chosen[1:]], color=first.get_color(), **style)
        else:
            shades = colormaps[SEQUENTIAL](np.linspace(0, 0.9, count))
            keyed = evenly_chosen(count, 10 if count <= 10 else 5)
            for place, (cell, shade) in enumerate(zip(chosen, shades, strict=True)):
                label = labels[place] if place in keyed else "_"
                ax.plot(x, values[:, cell], color=shade, label=label, **style)
    if count > 1:
        legend_beside(ax)


def _mark_phases(ax: Axes, run: Run, trial: int) -> None:
    """A faint line where each phase ends, and the names of those wide enough to hold one."""
    setup, ends = run.job.setup, [0.0]
    for place, stage in enumerate(setup.system.stages):
        if stage.until is None:
            ends.append(ends[-1] + float(setup.values.arrays[f"duration:{place}"]))
        elif stage.name in run.phases:
            ends.append(float(run.phases[stage.name]["end_time"].sel(trial=trial)))
        else:
            break
    for end in ends[1 : len(setup.system.stages)]:
        ax.axvline(end, color="0.8", linewidth=0.8, zorder=0)
    for stage, start, end in zip(setup.system.stages, ends, ends[1:], strict=False):
        if stage.name and end - start > 0.02 * len(stage.name) * ends[-1]:
            where, frame = ((start + end) / 2, 0.99), ax.get_xaxis_transform()
            ax.text(*where, stage.name, transform=frame, ha="center", va="top", size="small", color="0.4")
            ax.margins(y=0.1)


def _time_label(run: Run, array: Any) -> str:
    return "time" + (f" in trial {int(array.trial)}" if run.job.setup.trials > 1 else "")


def _value_label(arrays: list[Any]) -> str:
    return ", ".join(array.name for array in arrays) if len(arrays) < 4 else "value"


def traces(
    run: Run, variables: Variables, *, trial: int = -1, cells: int | Sequence[int] | None = None, ax: Axes | None = None
) -> Axes:
    """One or more variables over time, with a line for each cell: the given `cells`, or up to 200."""
    arrays, ax = [trace_of(run, name, trial) for name in _listed(variables)], given_or_new(ax)
    _lines(ax, arrays, cells)
    _mark_phases(ax, run, int(arrays[0].trial))
    ax.set(xlabel=_time_label(run, arrays[0]), ylabel=_value_label(arrays))
    return ax


def space_time(run: Run, variable: str, *, trial: int = -1, ax: Axes | None = None) -> Axes:
    """An image with a row for each cell and time running across."""
    array, ax = trace_of(run, variable, trial), given_or_new(ax)
    values = array.values.reshape(len(array), -1).T
    extent = (0, float(array.time[-1]) or 1, -0.5, len(values) - 0.5)
    image = ax.imshow(values, origin="lower", aspect="auto", extent=extent, **colour_scale(values))
    image.set_interpolation("nearest" if len(values) <= MOST_LINES else "antialiased")
    ax.set(xlabel=_time_label(run, array), ylabel="cell")
    whole_ticks(ax.yaxis)
    ax.figure.colorbar(image, ax=ax, label=array.name)
    return ax


def over_trials(
    run: Run,
    variables: Variables,
    *,
    phase: str | None = None,
    cells: int | Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A line for each cell's value at the end of every trial, or of a named `phase` in it."""
    run.require_single("over_trials()")
    if phase is not None and phase not in run.phases:
        raise InputError(f"the run has no phase '{phase}'; {suggest(phase, run.phases)}")
    group = run.trials if phase is None else run.phases[phase]
    arrays, ax = [recorded(group, name, "record") for name in _listed(variables)], given_or_new(ax)
    _lines(ax, arrays, cells)
    ax.set(xlabel="trial", ylabel=f"{_value_label(arrays)} after {phase or 'the trial'}")
    whole_ticks(ax.xaxis)
    return ax


def _main_variables(run: Run) -> list[str]:
    system = run.job.model.system
    kept = [key for key in system.recorded if key in run.trials]
    main = [key for key in (*system.derivatives, *system.inputs) if key in kept and key in system.owner]
    if not kept:
        raise InputError("the run recorded no variable to draw; name some under 'record'")
    return (main if system.derivatives.keys() & main else kept)[:MOST_PANELS]


def _draw_suitably(run: Run, name: str, trial: int, ax: Axes) -> None:
    geometry, is_input = geometry_of(run, name), name in run.job.model.system.inputs
    sheet = min(geometry.rows, geometry.cols) > 1
    if name not in run.traces:
        many_trials = run.job.setup.trials > 1 and name in run.trials
        (over_trials if many_trials and not sheet else lattice)(run, name, ax=ax)
    elif sheet and is_input:
        # An input is often off when the trial ends, so show it at its strongest.
        array = trace_of(run, name, trial)
        strength = abs(array.values).reshape(len(array), -1).sum(axis=1)
        lattice(run, name, trial=trial, time=float(array.time[strength.argmax()]), ax=ax)
    elif sheet and geometry.size > MOST_LINES:
        lattice(run, name, trial=None if trial == -1 else trial, ax=ax)
    elif not sheet and geometry.size > 24:
        space_time(run, name, trial=trial, ax=ax)
    else:
        traces(run, name, trial=trial, ax=ax)


def overview(run: Run, variables: Variables | None = None, *, trial: int = -1) -> Figure:
    """A panel for each variable, as suits its layer. By default, the differential ones and the inputs."""
    run.require_single("overview()")
    texts = _main_variables(run) if variables is None else _listed(variables)
    names = [find_variable(run.job.model.system, text, ()) for text in texts]
    figure, axes = panels(len(names), most_columns=3 if len(names) == 3 or len(names) > 4 else 2)
    for name, ax in zip(names, axes, strict=True):
        _draw_suitably(run, name, trial, ax)
    figure.suptitle(plain(run.job.model.name))
    return figure  # type: ignore[no-any-return]
