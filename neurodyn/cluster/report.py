"""Cluster a table that was read from a file, and write down what was found."""

from __future__ import annotations

import csv
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from neurodyn import cluster
from neurodyn.cluster.validation import DomainError
from neurodyn.errors import InputError, suggest
from neurodyn.storage import atomic_write
from neurodyn.tables import NUMBER, Table

FORMAT_VERSION = 1


def build_estimator(name: str, settings: dict[str, Any], seed: int) -> Any:
    """The estimator of that class name, with checked parameter names."""
    estimator = getattr(cluster, name)()
    known = estimator.get_params().keys() - {"random_state"}
    for unknown in settings.keys() - known:
        raise InputError(f"--set {unknown}: {name} has no such parameter; {suggest(unknown, known)}")
    seeded = {"random_state": seed} if "random_state" in estimator.get_params() else {}
    return estimator.set_params(**settings, **seeded)


def fit_table(estimator: Any, table: Table, path: Path) -> dict[str, Any]:
    """Fit, and return a summary. A refused value is named by its place in the file."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            labels = estimator.fit(table.values).labels_
        except DomainError as error:
            name = table.columns[error.column]
            column = name if name.startswith("column ") else f"column '{name}'"
            raise InputError(f"{path}: row {table.rows[error.row]}, {column}: {error.cause}") from error
    summary = {
        "format_version": FORMAT_VERSION,
        "data": str(path),
        "method": type(estimator).__name__,
        "parameters": estimator.get_params(),
        "samples": len(labels),
        "features": list(table.columns),
        "clusters": estimator.n_clusters_,
        "sizes": np.bincount(labels[labels >= 0], minlength=estimator.n_clusters_).tolist(),
        "not_coded": int((labels < 0).sum()),
        "warnings": [*_doubts(table), *(str(warning.message) for warning in caught)],
    }
    if np.isfinite(getattr(estimator, "inertia_", np.inf)):
        summary["inertia"] = estimator.inertia_
    if table.labels is not None:
        summary["purity"] = cluster.purity(np.unique(table.labels, return_inverse=True)[1], labels)
    return summary


def _doubts(table: Table) -> list[str]:
    first = table.values[:, 0]
    if len(first) >= 10 and len(table.columns) > 1 and (np.diff(first.astype(float)) == 1).all():
        return [f"'{table.columns[0]}' counts the rows but was used as a feature; --ignore leaves it out"]
    return []


def _as_text(value: object) -> object:
    """A user's word, which a spreadsheet must not run as a formula."""
    is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with atomic_write(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, header))
        writer.writerows(rows)


def write_tables(estimator: Any, table: Table, summary: dict[str, Any], folder: Path) -> None:
    """labels.csv, prototypes.csv and summary.json."""
    columns = {"row": table.rows.tolist(), "cluster": estimator.labels_.tolist()}
    if table.labels is not None:
        columns["label"] = map(_as_text, table.labels.tolist())
    _write_csv(folder / "labels.csv", list(columns), zip(*columns.values(), strict=True))
    _write_csv(folder / "prototypes.csv", table.columns, estimator.cluster_centers_.tolist())
    with atomic_write(folder / "summary.json") as partial:
        partial.write_text(json.dumps(summary, indent=2, default=str) + "\n")
