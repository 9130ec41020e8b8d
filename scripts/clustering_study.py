"""Rerun Pitis's "Unsupervised Learning" study. Its extra libraries come with `pip install ".[study]"`."""

import importlib.util
import os
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from neurodyn.cli.options import Out
from neurodyn.errors import InputError, NeurodynError, suggest
from neurodyn.storage import output_folder

# The modules of scripts/study that write the report, in its order.
PARTS = {
    "reductions": "digit_reductions",
    "clusters": "digit_clusters",
    "features": "digit_features",
    "words": "grimm",
    "instar": "instar",
    "rules": "learning_rules",
}


def main(
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder of the data files. Default: download and cache.")
    ] = None,
    out: Out = None,
    quick: Annotated[bool, typer.Option("--quick", help="A small run, whose figures are not judged.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PART", help=f"One of {', '.join(PARTS)}. May be repeated.")
    ] = None,
) -> None:
    """Write a report of the study's figures beside ours. Exits with status 1 if a criterion is missed."""
    for part in set(only or ()) - set(PARTS):
        raise InputError(f"--only {part}: no such part; {suggest(part, PARTS)}")
    if not importlib.util.find_spec("optax"):
        raise InputError('the study needs optax; install it with: pip install ".[study]"')
    started = time.perf_counter()
    from study.plan import FULL, QUICK, Study
    from study.report import Report

    study = Study.load(QUICK if quick else FULL, data)
    report = Report(output_folder(out, "clustering-study"), judged=not quick)
    parts = [part for part in PARTS if part in (only or PARTS)]
    for part in parts:
        importlib.import_module(f"study.{PARTS[part]}").run(study, report)

    libraries = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "jax", "optax"))
    timing = f"{time.perf_counter() - started:.0f} s ({time.process_time():.0f} s of processor time)"
    path = report.save(
        "Clustering and dimensionality reduction: MNIST and Grimm",
        f"""A rerun of Silviu Pitis's "Unsupervised Learning" study (parts: {", ".join(parts)}). """
        f"Cells give the mean and, in brackets, the range over {len(study.plan.seeds)} seed(s), and a "
        f"tolerance judges the mean. The run took {timing} on {os.cpu_count()} cores, with {libraries}.",
    )
    print(f"{report.verdict}\nWrote {path} in {timing}.")
    raise typer.Exit(1 if report.missed else 0)


if __name__ == "__main__":
    os.environ.setdefault("MPLBACKEND", "agg")
    try:
        typer.run(main)
    except NeurodynError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
