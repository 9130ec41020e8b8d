"""neurodyn sweep"""

from __future__ import annotations

import math
import sys
import time
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurodyn.cli.options import Device, ModelName, Seed, Settings, SolverSettings, job_from_options, split_assignments
from neurodyn.errors import FailedRunsWarning, InputError, SimulationError

if TYPE_CHECKING:
    from neurodyn.results.run import Run

MAX_VALUES = 10**8
_OVER = (
    "What to vary: a:b:n is n values with both ends, a:b the integers with both ends, or a list a,b,c. May be repeated."
)


def parse_values(name: str, text: str) -> Any:
    parts = text.split(":")
    with suppress(ValueError, OverflowError):
        if len(parts) == 2 and 0 < len(whole := range(int(parts[0]), int(parts[1]) + 1)) <= MAX_VALUES:
            return whole
        numbers = [float(part) for part in (parts[:2] if parts[1:] else text.strip("[]").split(","))]
        finite = all(abs(number) < 1e300 for number in numbers)
        if finite and len(parts) == 1:
            return numbers
        if finite and len(parts) == 3 and 0 < int(parts[2]) <= MAX_VALUES:
            return _evenly_spaced(numbers[0], numbers[1], int(parts[2]))
    forms = f"a:b:n (n from 1 to {MAX_VALUES:,} values), a:b (whole numbers, a <= b) or a,b,c"
    raise InputError(f"--over {name}={text[:80]}: expected {forms}")


def _evenly_spaced(first: float, last: float, count: int) -> Any:
    """Rounded to 12 digits, so that each value is the number that a user would type."""
    import numpy as np

    places = 12 - math.ceil(math.log10(max(abs(first), abs(last), 1e-290)))
    values = np.linspace(first, last, count)
    # NumPy rounds by scaling, which is exact only for the powers of ten that a float can hold.
    values = values.round(places) if abs(places) <= 22 else np.array([round(v, places) for v in values.tolist()])
    values[-1], values[0] = last, first
    return values + 0.0  # Not -0.0.


def _client(address: str | None) -> Any:
    if address is None:
        return nullcontext()
    try:
        from distributed import Client

        return Client(address, timeout=20)
    except ImportError:
        raise InputError("--scheduler needs Dask; install neurodyn[dask]") from None
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: cannot connect ({error})") from None


def sweep(
    model: ModelName,
    over: Annotated[list[str], typer.Option(metavar="NAME=VALUES", help=_OVER)],
    summary: Annotated[
        list[str] | None, typer.Option(metavar="NAME=EXPRESSION", help="Keep only this of each run. May be repeated.")
    ] = None,
    paired: Annotated[bool, typer.Option("--paired", help="Go through the lists together.")] = False,
    settings: Settings = None,
    seed: Seed = 0,
    solver: SolverSettings = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Output folder; the same command resumes there. Default: one under results/."),
    ] = None,
    device: Device = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one per core, or per GPU.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to spread the runs over.")
    ] = None,
    figures: Annotated[bool, typer.Option(help="Draw the figure.")] = True,
) -> None:
    """Run a model over many parameter values. Writes run.nc, sweep.csv and a figure."""
    values = {name: parse_values(name, text) for name, text in split_assignments(over, "--over").items()}
    for name in values.keys() & split_assignments(settings, "--set").keys():
        raise InputError(f"'{name}' is given to both --over and --set; give it once")
    summaries = split_assignments(summary, "--summary") or None
    job = job_from_options(model, settings, seed, solver)
    from neurodyn.api import plan_sweep, run_sweep
    from neurodyn.results.checkpoints import default_folder

    batch = plan_sweep(job, values, paired, summaries)
    folder = out or default_folder(Path(model).stem, batch)
    began = time.perf_counter()
    with _client(scheduler) as client, warnings.catch_warnings(action="ignore", category=FailedRunsWarning):
        runs = run_sweep(batch, folder, client, device, workers, None, True)
    print(f"{job.model.name}: {runs.describe()[1][1]}, in {time.perf_counter() - began:.1f} s")
    _report(runs, folder, figures)


def _report(runs: Run, folder: Path, figures: bool) -> None:
    """What the same sweep wrote here before is the same, and stays."""
    from neurodyn.results.files import open_run
    from neurodyn.storage import atomic_write

    try:
        open_run(folder / "run.nc")
    except InputError:  # Not there yet, or damaged since.
        runs.save(folder / "run.nc", overwrite=True)
    table = runs.to_frame()
    if not (folder / "sweep.csv").exists():
        with atomic_write(folder / "sweep.csv") as partial:
            table.to_csv(partial, index=False)
    failures = table["status"][table["status"] != "ok"].value_counts()
    for reason, count in failures.items():
        print(f"warning: {count} run(s) failed and are NaN: {reason}", file=sys.stderr)
    if failures.sum() == len(table):
        raise SimulationError(f"every run failed; {folder / 'sweep.csv'} lists them")
    results = table.iloc[:, table.columns.get_loc("status") + 1 :]
    figures = figures and not results.empty
    if not results.empty:
        print(results.agg(["min", "mean", "max"]).T.to_string(float_format="{:.5g}".format))
    if figures and not (folder / "sweep.png").exists():
        from neurodyn.plot.style import save_figure

        save_figure(runs.plot(), folder / "sweep.png")
    print(f"Wrote {folder}: run.nc, sweep.csv{', sweep.png' * figures}")
