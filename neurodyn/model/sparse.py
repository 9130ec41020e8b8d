"""Sparse wiring, kept as a table of each target's sources. Unused places hold -1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def widest_fan_in(sources: int, probability: float) -> int:
    """A width that serves every seed: by Bernstein's bound a target needs more with a chance below 1e-13."""
    mean, variance = sources * probability, sources * probability * (1 - probability)
    return min(sources, math.ceil(mean + 10 + math.sqrt(100 + 60 * variance)))


def random_sources(
    rng: np.random.Generator, targets: int, sources: int, width: int, probability: float | None
) -> np.ndarray:
    """`width` distinct sources for each target, or a binomial number of them."""
    if width > sources // 4:
        table = rng.permuted(np.tile(np.arange(sources, dtype=np.int32), (targets, 1)), axis=1)[:, :width]
    else:
        table = rng.integers(sources, size=(targets, width), dtype=np.int32)
        unsettled = np.arange(targets)
        while len(unsettled):
            rows = np.sort(table[unsettled], axis=1)
            repeated = np.pad(rows[:, 1:] == rows[:, :-1], ((0, 0), (1, 0)))
            rows[repeated] = rng.integers(sources, size=repeated.sum(), dtype=np.int32)
            table[unsettled] = rows
            unsettled = unsettled[repeated.any(axis=1)]
    if probability is not None:
        counts = rng.binomial(sources, probability, (targets, 1))
        table = np.where(np.arange(width) < counts, rng.permuted(table, axis=1), -1)
    return np.sort(table, axis=1)


def tabulate(matrix: Any, split: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Sources and weights of a CSR matrix, and the target of each row if the rows had to be `split`.

    A few targets with very many sources would make the table nearly dense, so they get several rows.
    """
    counts = np.diff(matrix.indptr)
    width = max(int(counts.max()), 1)
    split = split and width * len(counts) > 3 * matrix.nnz + 10_000
    width = math.ceil(matrix.nnz / len(counts)) if split else width
    rows_per_target = np.maximum(-(-counts // width), 1)
    first_place = (np.cumsum(rows_per_target) - rows_per_target) * width
    places = np.arange(matrix.nnz) + np.repeat(first_place - matrix.indptr[:-1], counts)
    sources = np.full((rows_per_target.sum(), width), -1, np.int32)
    weights = np.zeros(sources.shape)
    sources.flat[places], weights.flat[places] = matrix.indices, matrix.data
    return (sources, weights, np.repeat(np.arange(len(counts), dtype=np.int32), rows_per_target) if split else None)
