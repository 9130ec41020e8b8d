"""Time neurodyn beside its peers at equal accuracy. The peers come with `pip install ".[benchmark]"`."""

import importlib
import pkgutil
from typing import Annotated

import benchmarks
import typer
from benchmarks.harness import describe_machine

WORKLOADS = sorted(
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "harness" and not module.ispkg
)


def main(workloads: Annotated[list[str] | None, typer.Argument(help=", ".join(WORKLOADS))] = None) -> None:
    """Run the named workloads, or all of them. Exits with status 1 if a target is missed."""
    for name in set(workloads or ()) - set(WORKLOADS):
        raise typer.BadParameter(f"no workload '{name}'; choose from {', '.join(WORKLOADS)}")
    print(describe_machine())
    met = True
    for name in workloads or WORKLOADS:
        for comparison in importlib.import_module(f"benchmarks.{name}").comparisons():
            print(f"\n{comparison}", flush=True)
            met &= comparison.met
    raise typer.Exit(0 if met else 1)


if __name__ == "__main__":
    typer.run(main)
