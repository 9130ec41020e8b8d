"""neurodyn accuracy, equilibria, phase-plane, continuation and fit"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from neurodyn import analysis
from neurodyn.cli.options import (
    ModelName,
    Out,
    Seed,
    Settings,
    SolverSettings,
    job_from_options,
    parse_settings,
    split_assignments,
)
from neurodyn.errors import InputError, SimulationError


def _repeated(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} May be repeated.")


Start = Annotated[Path | None, typer.Option(metavar="RUN.nc", help="Take state and weights from a saved run.")]
PhaseName = Annotated[str | None, typer.Option(metavar="NAME", help="A phase's name or number. Default: the last.")]
Pattern = Annotated[int, typer.Option(min=0, help="The row of the patterns to present.")]
Inputs = Annotated[list[str] | None, _repeated("--input", "NAME=VALUE", "Give an input a steady value.")]
Held = Annotated[list[str] | None, _repeated("--hold", "NAME[=VALUE]", "Keep a variable or a cell still.")]
Bounds = Annotated[list[str] | None, _repeated("--bounds", "NAME=LOW:HIGH", "Look only in this range.")]
Search = Annotated[int | None, typer.Option(min=0, max=10**6, help="The number of random starts.")]
Draw = Annotated[bool, typer.Option(help="Draw the figure.")]


def _pair(text: str, separator: str, option: str, open_ended: bool = False) -> tuple[Any, Any]:
    try:
        first, second = (None if open_ended and not end.strip() else float(end) for end in text.split(separator))
    except ValueError:
        raise InputError(f"{option}: expected two numbers, as in 0{separator}1, found '{text[:80]}'") from None
    return first, second


def _ranges(assignments: list[str] | None, option: str, open_ended: bool = False) -> dict[str, Any]:
    pairs = split_assignments(assignments, option).items()
    return {name: _pair(text, ":", f"{option} {name}", open_ended) for name, text in pairs}


def _with_optional_values(entries: list[str] | None) -> dict[str, Any]:
    names = dict.fromkeys(entry.partition("=")[0].strip() for entry in entries or ())
    return names | parse_settings([entry for entry in entries or () if "=" in entry])


def _subject(model: str, settings: Any, seed: int, solver: Any = None, start: Path | None = None) -> dict[str, Any]:
    job = job_from_options(model, settings, seed, solver, start)
    return {"model": job.model.with_solver(job.solver), "seed": seed, "start": job.start}


def _steady(phase: str | None, pattern: int, inputs: Any, hold: Any, bounds: Any) -> dict[str, Any]:
    chosen = {"phase": phase, "pattern": pattern, "inputs": parse_settings(inputs)}
    return chosen | {"hold": _with_optional_values(hold), "bounds": _ranges(bounds, "--bounds")}


def _deliver(kind: str, model: str, out: Path | None, figure: bool, options: dict[str, Any], **drawing: Any) -> Any:
    """Do an analysis, print it, and write its table and figure."""
    from neurodyn.storage import atomic_write, output_folder

    name = f"{Path(model).stem}-{kind}"
    if out:
        output_folder(out, name)  # A folder that is taken is found out before the work, not after.
    result = getattr(analysis, kind)(**options)
    print(result)
    picture = result.plot(**drawing).figure if figure else None
    folder = output_folder(out, name)
    with atomic_write(folder / f"{kind}.csv") as partial:
        result.to_frame().to_csv(partial, index=False)
    if picture:
        from neurodyn.plot.style import save_figure

        save_figure(picture, folder / f"{kind}.png")
    print(f"Wrote {folder}: {kind}.csv" + f", {kind}.png" * figure)
    return result


def accuracy(
    model: ModelName,
    settings: Settings = None,
    seed: Seed = 0,
    solver: SolverSettings = None,
    start: Start = None,
    within: Annotated[float | None, typer.Option(min=0, help="Exit with status 1 unless surely this accurate.")] = None,
    out: Out = None,
    figure: Draw = True,
) -> None:
    """Measure each variable's real error against finer runs."""
    result = _deliver("accuracy", model, out, figure, _subject(model, settings, seed, solver, start))
    if within is not None and any(max(one.error, one.doubt) > within for one in result.variables.values()):
        raise SimulationError(f"the run is not accurate to within {within:g}")


def equilibria(
    model: ModelName,
    settings: Settings = None,
    bounds: Bounds = None,
    search: Search = None,
    phase: PhaseName = None,
    pattern: Pattern = 0,
    inputs: Inputs = None,
    hold: Held = None,
    seed: Seed = 0,
    start: Start = None,
    out: Out = None,
    figure: Draw = True,
) -> None:
    """Find equilibria, with their eigenvalues and stability."""
    options = _steady(phase, pattern, inputs, hold, bounds) | _subject(model, settings, seed, None, start)
    _deliver("equilibria", model, out, figure, options | {"search": search})


def phase_plane(
    model: ModelName,
    x: Annotated[str | None, typer.Argument(help="A variable or a cell, as in 'F.x[0]'.")] = None,
    y: Annotated[str | None, typer.Argument(help="Another. A model with only two needs neither.")] = None,
    settings: Settings = None,
    bounds: Bounds = None,
    starts: Annotated[list[str] | None, _repeated("--from", "X,Y", "Follow a trajectory from here.")] = None,
    duration: Annotated[float | None, typer.Option(help="Of the trajectories. Default: the phase's.")] = None,
    phase: PhaseName = None,
    pattern: Pattern = 0,
    inputs: Inputs = None,
    hold: Held = None,
    seed: Seed = 0,
    start: Start = None,
    out: Out = None,
    figure: Draw = True,
) -> None:
    """Draw the flow of two variables, with their nullclines."""
    origins = [_pair(text, ",", "--from") for text in starts] if starts else None
    options = _steady(phase, pattern, inputs, hold, bounds) | _subject(model, settings, seed, None, start)
    _deliver("phase_plane", model, out, figure, options | {"x": x, "y": y, "starts": origins, "duration": duration})


def continuation(
    model: ModelName,
    over: Annotated[str, typer.Option(metavar="NAME=LOW:HIGH", help="The parameter to vary, and its ends.")],
    variable: Annotated[str | None, typer.Option(metavar="NAME", help="What to draw. Default: the first.")] = None,
    oscillations: Annotated[int, typer.Option(min=0, max=10**4, help="Values at which to measure cycles.")] = 41,
    settings: Settings = None,
    bounds: Bounds = None,
    search: Search = None,
    phase: PhaseName = None,
    pattern: Pattern = 0,
    inputs: Inputs = None,
    hold: Held = None,
    seed: Seed = 0,
    start: Start = None,
    out: Out = None,
    figure: Draw = True,
) -> None:
    """Follow equilibria along a parameter, through folds and Hopf points."""
    [(parameter, between)] = _ranges([over], "--over").items()
    options = _steady(phase, pattern, inputs, hold, bounds) | _subject(model, settings, seed, None, start)
    options |= {"parameter": parameter, "between": between, "search": search, "oscillations": oscillations}
    _deliver("continuation", model, out, figure, options, variable=variable)


def fit(
    model: ModelName,
    data: Annotated[Path, typer.Argument(help="A CSV file with columns such as time,E.x,F.x[0], or a saved run.")],
    free: Annotated[list[str], _repeated("--free", "NAME[=START]", "A parameter to fit.")],
    bounds: Annotated[list[str] | None, _repeated("--bounds", "NAME=LOW:HIGH", "Either end may be empty.")] = None,
    sigma: Annotated[list[str] | None, _repeated("--sigma", "NAME=VALUE", "A variable's noise level.")] = None,
    max_steps: Annotated[int, typer.Option(min=1, help="The most simulations to try.")] = 200,
    settings: Settings = None,
    seed: Seed = 0,
    solver: SolverSettings = None,
    start: Start = None,
    out: Out = None,
    figure: Draw = True,
) -> None:
    """Fit parameters to recorded traces."""
    starts = _with_optional_values(free)
    options: dict[str, Any] = {"bounds": _ranges(bounds, "--bounds", open_ended=True), "sigma": parse_settings(sigma)}
    options |= _subject(model, settings, seed, solver, start) | {"data": data, "max_steps": max_steps}
    options |= {"parameters": {key: value for key, value in starts.items() if value is not None}}
    if not _deliver("fit", model, out, figure, options | {"free": list(starts)}).converged:
        raise SimulationError("the fit did not converge; try other starting values, or more --max-steps")
