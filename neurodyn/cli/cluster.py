"""neurodyn cluster: run one of the estimators on a file."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from neurodyn.cli.options import Out, Seed, Settings, parse_settings
from neurodyn.errors import InputError, suggest

METHODS = {
    "kmeans": "KMeans",
    "fuzzy-cmeans": "FuzzyCMeans",
    "leader": "Leader",
    "competitive": "CompetitiveLearning",
    "art1": "ART1",
    "fuzzy-art": "FuzzyART",
    "distributed-art": "DistributedART",
}


def _class_name(method: str) -> str:
    """k-means, fuzzy_art and FuzzyART are understood too."""
    spelling = method.lower().replace("-", "").replace("_", "")
    for short, name in METHODS.items():
        if spelling in (short.replace("-", ""), name.lower()):
            return name
    raise InputError(f"--method {method}: no such method; {suggest(method, METHODS)}")


def _listed(items: list[Any], most: int) -> str:
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)


def _print_summary(summary: dict[str, Any]) -> None:
    features = summary["features"]
    lines = {
        "samples": summary["samples"],
        "features": f"{len(features)} ({_listed(features, 6)})",
        "clusters": summary["clusters"],
        "sizes": _listed(summary["sizes"], 20),
    }
    if summary["not_coded"]:
        lines["not coded"] = f"{summary['not_coded']} all-zero rows, labelled -1"
    lines |= {name: f"{summary[name]:.6g}" for name in ("inertia", "purity") if name in summary}
    print("\n".join(f"  {name:<10} {value}" for name, value in lines.items()))
    for warning in summary["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)


def cluster(
    data: Annotated[Path, typer.Argument(help="A .csv or .npy file with one sample a row.")],
    method: Annotated[str, typer.Option(metavar="NAME", help=", ".join(METHODS) + ".")] = "kmeans",
    settings: Settings = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Known classes, for purity: a name, or a number from 1 (-1: last)."),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. May be repeated.")
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    figure: Annotated[bool, typer.Option(help="Draw clusters.png.")] = True,
) -> None:
    """Cluster the rows of a table.

    Writes labels.csv, prototypes.csv, summary.json and clusters.png. Example:

    neurodyn cluster iris.csv --method leader --set radius=2 --label species
    """
    from neurodyn.storage import output_folder
    from neurodyn.tables import TextColumnError, read_table

    name, values = _class_name(method), parse_settings(settings)
    try:
        table = read_table(data, label, ignore or ())
    except TextColumnError as error:
        raise InputError(f"{error}; name a column of text with --label or --ignore") from error

    from neurodyn.cluster import report
    from neurodyn.compilation import use_disk_cache

    use_disk_cache()
    estimator = report.build_estimator(name, values, seed)
    folder = output_folder(out, f"{data.stem}-{name.lower()}")
    summary = report.fit_table(estimator, table, data)
    report.write_tables(estimator, table, summary, folder)
    print(f"{name} on {data}")
    _print_summary(summary)
    if figure:
        from neurodyn.plot.clusters import plot_clustering
        from neurodyn.plot.style import save_figure

        drawn = plot_clustering(table.values, estimator.labels_, estimator.cluster_centers_, table.columns)
        save_figure(drawn, folder / "clusters.png")
    print(f"Saved in {folder}")
