"""The command line. Commands import the heavy libraries when they run, so that help is instant."""

from __future__ import annotations

import gc
import io
import os
import sys

import typer

from neurodyn.cli import analyse, cluster, describe, run, sweep
from neurodyn.errors import InputError, NeurodynError

INTERRUPTED = 130

app = typer.Typer(
    help="Simulate rate networks that are written as their equations.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(run.run)
app.command()(sweep.sweep)
app.command()(analyse.accuracy)
app.command()(analyse.equilibria)
app.command()(analyse.phase_plane)
app.command()(analyse.continuation)
app.command()(analyse.fit)
app.command()(describe.check)
app.command()(describe.show)
app.command("list")(describe.list_models)
app.command()(describe.schema)
app.command()(cluster.cluster)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits with status 2 and a failed run with 1."""
    os.environ.setdefault("MPLBACKEND", "agg")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot take a name such as τ.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="neurodyn")
    except NeurodynError as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


def launch(arguments: list[str] | None = None) -> None:
    """`main` as a whole process, which may set what a library must not."""
    # Importing the libraries makes a great many objects and no garbage; searching them costs a fifth of a short run.
    gc.set_threshold(500_000)
    try:
        main(arguments)
    except SystemExit as leaving:
        if leaving.code != INTERRUPTED:
            raise
        # All that is finished is on disk, and a normal exit would wait for the work under way.
        print("Interrupted.", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(INTERRUPTED)
    finally:
        gc.freeze()
