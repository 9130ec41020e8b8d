"""neurodyn run"""

from __future__ import annotations

import pkgutil
import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurodyn.cli.options import Device, ModelName, Out, Settings, SolverSettings, job_from_options

if TYPE_CHECKING:
    from neurodyn.results.run import Run


def run(
    model: ModelName,
    settings: Settings = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Seed of every random draw. Default: 0, or that of --start.")
    ] = None,
    solver: SolverSettings = None,
    out: Out = None,
    start: Annotated[Path | None, typer.Option(metavar="RUN.nc", help="Go on from a saved run.")] = None,
    device: Device = None,
    figures: Annotated[bool, typer.Option(help="Draw the figures.")] = True,
) -> None:
    """Run a model. Prints a summary, and writes run.nc and figures."""
    job = job_from_options(model, settings, seed, solver, start)
    from neurodyn.api import run_job
    from neurodyn.model.requests import ANALYSES
    from neurodyn.storage import results_folder

    with results_folder(out, Path(model).stem) as folder:
        began = time.perf_counter()
        result = run_job(job, device, progress=True)
        seconds = time.perf_counter() - began
        result.save(folder / "run.nc")
    print(f"{job.model.name}: {job.setup.trials} trial(s) in {seconds:.1f} s ({result.describe()[0][1]})")
    print(final_values(result))
    names = ["run.nc"]
    try:
        for request in job.model.analyses:
            print(_fulfil(ANALYSES, request, result))
        names += draw_figures(result, folder) if figures else ()
    finally:  # The run is safe, even if something asked of it cannot be done.
        print(f"Wrote {folder}: {', '.join(names)}")


def _fulfil(offers: Any, request: dict[str, Any], result: Run) -> Any:
    options = dict(request)
    return pkgutil.resolve_name(offers[options.pop("kind")].function)(result, **options)


def final_values(result: Run) -> str:
    width = max([10, *(len(str(key)) for key in result.final)])
    lines = [f"{'At the end':<{width + 2}}{'least':>12}{'mean':>12}{'greatest':>12}"]
    for key, array in result.final.items():
        values = array.values
        lines.append(f"  {key!s:<{width}}{values.min():12.5g}{values.mean():12.5g}{values.max():12.5g}")
    return "\n".join(lines)


def draw_figures(result: Run, folder: Path) -> list[str]:
    from neurodyn.model.requests import FIGURES
    from neurodyn.plot.style import save_figure

    model = result.job.model
    shown = {"overview": model.system.recorded, "weights": model.projections}
    defaults = [{"kind": kind} for kind, subjects in shown.items() if subjects]
    names: list[str] = []
    drawn: Counter[str] = Counter()
    for request in model.figures or defaults:
        kind = request["kind"]
        drawn[kind] += 1
        names.append(f"{kind}.png" if drawn[kind] == 1 else f"{kind}-{drawn[kind]}.png")
        picture = _fulfil(FIGURES, request, result)
        save_figure(picture.figure, folder / names[-1])
    return names
