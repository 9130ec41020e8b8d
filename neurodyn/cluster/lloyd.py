"""Lloyd's algorithm: the limit of competitive learning that is slow beside a pass over the samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from neurodyn.cluster.nearest import Points

# A sample this close to its centre, relative to its own size, is on it but for rounding.
ON_CENTRE = 1e-12


class Solution(NamedTuple):
    centres: np.ndarray
    labels: np.ndarray
    error: float
    iterations: int
    converged: bool


class Partition:
    """Labels, with the clusters' sums kept up to date from the samples that move."""

    def __init__(self, points: Points, labels: np.ndarray) -> None:
        self.points, self.labels = points, labels.astype(np.int64)
        self._add_up()

    def _add_up(self) -> None:
        points, k = self.points, self.points.n_clusters
        # Every sample comes from an extra cluster, k.
        empty, everyone = np.zeros((k + 1, len(points.origin))), np.arange(points.count)
        self._sums = points.transfer(empty, everyone, np.full(points.count, k), self.labels)
        self.sizes = np.bincount(self.labels, minlength=k)
        self._mass, self._mass_gone = np.bincount(self.labels, points.norms, k), np.zeros(k)

    def move(self, rows: np.ndarray, targets: np.ndarray) -> None:
        sources, norms, k = self.labels[rows], self.points.norms[rows], len(self.sizes)
        self.labels[rows] = targets
        self._sums = self.points.transfer(self._sums, rows, sources, targets)
        self.sizes += np.bincount(targets, minlength=k) - np.bincount(sources, minlength=k)
        self._mass += np.bincount(targets, norms, k)
        self._mass_gone += np.bincount(sources, norms, k)
        # When nearly all that was ever added to a sum has left it, what remains is mostly rounding error.
        if (self._mass_gone > 0.999 * self._mass).any():
            self._add_up()

    def means(self, otherwise: np.ndarray) -> np.ndarray:
        means = self._sums[:-1] * (1 / np.maximum(self.sizes, 1))[:, None]
        means[self.sizes == 0] = otherwise[self.sizes == 0]
        return means

    def fill_empty_clusters(self, centres: np.ndarray) -> np.ndarray:
        """Give each empty cluster one of the samples that lie farthest from their centres. Returns them."""
        empty = np.flatnonzero(self.sizes == 0)
        if not len(empty):
            return empty
        errors = self.points.squared_errors(centres, self.labels)
        movable = np.flatnonzero(
            (errors > (ON_CENTRE * self.points.norms) ** 2) & (self.sizes[self.labels] > 1)
        )
        rows = movable[np.argsort(-errors[movable], kind="stable")[: len(empty)]]
        self.move(rows, empty[: len(rows)])
        return rows


def lloyd(points: Points, centres: np.ndarray, max_iter: int, tolerance: float) -> Solution:
    """Assign and average in turn, until nothing moves or the centres' squared shift is within `tolerance`.

    A sample is measured again only when the centres have drifted far enough to use up its margins.
    """
    labels, rivals, rival_margins, other_margins = points.rank(centres, np.arange(points.count))
    partition, rivals = Partition(points, labels), rivals.astype(np.int64)
    labels = partition.labels
    iteration, converged = 0, False
    while iteration < max_iter and not converged:
        iteration += 1
        rival_margins[partition.fill_empty_clusters(centres)] = -np.inf
        centres, previous = partition.means(centres), centres
        shift = centres - previous
        shift = np.einsum("kf,kf->k", shift, shift)
        drift = np.sqrt(np.minimum(shift, 1e60)).astype(np.float32) * np.float32(1.0001)
        own_drift = drift.take(labels)
        rival_margins -= own_drift + drift.take(rivals)
        other_margins -= own_drift + drift.max()
        rows = np.flatnonzero(np.minimum(rival_margins, other_margins) <= 0)
        moved = rows
        if len(rows):
            found, rivals[rows], rival_margins[rows], other_margins[rows] = points.rank(centres, rows)
            moved = np.flatnonzero(found != labels[rows])
            partition.move(rows[moved], found[moved])
        converged = shift.sum() <= tolerance
        if not converged and not len(moved) and partition.sizes.all():
            # The next round could only confirm this one. It is counted, as scikit-learn counts it.
            iteration, converged = min(iteration + 1, max_iter), True
    return Solution(centres, labels, points.squared_errors(centres, labels).sum(), iteration, converged)
