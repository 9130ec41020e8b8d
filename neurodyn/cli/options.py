"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from neurodyn.errors import InputError, ModelError

if TYPE_CHECKING:
    from neurodyn.engine.job import Job

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or a name from 'neurodyn list'.")]
Device = Annotated[str | None, typer.Option(metavar="cpu|gpu", help="Default: a GPU if JAX finds one.")]
SolverSettings = Annotated[
    list[str] | None, typer.Option("--solver", metavar="FIELD=VALUE", help="Change the solver, as in step=0.1.")
]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a parameter. May be repeated.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed of every random draw.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Output folder. Default: a new one under results/.")]


def split_assignments(assignments: list[str] | None, option: str) -> dict[str, str]:
    """`["h=0.1"]` as `{"h": "0.1"}`."""
    found: dict[str, str] = {}
    for assignment in assignments or ():
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"{option} {assignment}: expected NAME=VALUE")
        if name in found:
            raise InputError(f"{option} {assignment}: '{name}' is given twice")
        found[name] = text
    return found


def parse_settings(settings: list[str] | None, option: str = "--set") -> dict[str, Any]:
    """The values of `--set`, read as in a model file: numbers, lists, booleans or text."""
    from neurodyn.model.reader import parse_value

    values = {}
    for name, text in split_assignments(settings, option).items():
        try:
            values[name] = parse_value(text, option)[0]
        except ModelError as error:
            raise InputError(f"{option} {name}: cannot read the value '{text[:80]}': {error.cause}") from error
    return values


def job_from_options(
    model: str, settings: list[str] | None, seed: int | None, solver: list[str] | None, start: Path | None = None
) -> Job:
    from neurodyn.model.catalogue import load

    # Checked before JAX is imported, so that a mistake is reported at once.
    loaded = load(model)
    loaded = loaded.replace(parameters=parse_settings(settings)) if settings else loaded
    overrides = parse_settings(solver, "--solver")
    loaded.solver.overridden(overrides).settled(noisy=bool(loaded.system.noise))
    from neurodyn.api import make_job
    from neurodyn.compilation import use_disk_cache
    from neurodyn.results.files import open_run

    use_disk_cache()
    return make_job(loaded, seed=seed, solver=overrides, start=open_run(start) if start else None)
