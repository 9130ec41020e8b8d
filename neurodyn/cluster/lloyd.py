"""Lloyd's algorithm: the limit of competitive learning that is slow beside a pass over the samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from neurodyn.cluster.nearest import Points, Ranking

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

    def __init__(self, points: Points, ranking: Ranking) -> None:
        self.points, self.labels = points, ranking.labels
        self.sizes = np.bincount(self.labels, minlength=points.n_clusters)
        self._start_from(ranking.sums)

    def _start_from(self, sums: np.ndarray) -> None:
        self._sums, k = sums.copy(), len(self.sizes)
        self._mass, self._mass_gone = np.bincount(self.labels, self.points.norms, k), np.zeros(k)

    def move(self, rows: np.ndarray, targets: np.ndarray, change: np.ndarray | None = None) -> None:
        """Move rows to other clusters. `change` is what that does to the sums, if it is known already."""
        if not len(rows):
            return
        points, sources, k = self.points, self.labels[rows], len(self.sizes)
        self.labels[rows] = targets
        self._sums += points.transfer(rows, sources, targets) if change is None else change
        self.sizes += np.bincount(targets, minlength=k) - np.bincount(sources, minlength=k)
        self._mass += np.bincount(targets, points.norms[rows], k)
        self._mass_gone += np.bincount(sources, points.norms[rows], k)
        # When nearly all that was ever added to a sum has left it, what remains is mostly rounding error.
        if (self._mass_gone > 0.999 * self._mass).any():
            self._start_from(points.transfer(np.arange(points.count), np.full(points.count, k), self.labels))

    def means(self, otherwise: np.ndarray) -> np.ndarray:
        means = self._sums[:-1] / np.maximum(self.sizes, 1.0)[:, None]
        return means if self.sizes.all() else np.where(self.sizes[:, None] > 0, means, otherwise)

    def fill_empty_clusters(self, centres: np.ndarray) -> np.ndarray:
        """Give each empty cluster one of the samples that lie farthest from their centres. Returns them."""
        empty = np.flatnonzero(self.sizes == 0)
        if not len(empty):
            return empty
        errors = self.points.squared_errors(centres, self.labels)
        movable = np.flatnonzero((errors > (ON_CENTRE * self.points.norms) ** 2) & (self.sizes[self.labels] > 1))
        rows = movable[np.argsort(-errors[movable], kind="stable")[: len(empty)]]
        self.move(rows, empty[: len(rows)])
        return rows


def lloyd(points: Points, centres: np.ndarray, max_iter: int, tol: float) -> Solution:
    """Assign and average in turn, until nothing moves or the centres' squared shift is within `tol`.

    A sample is measured again only when the centres have drifted far enough to use up its margins.
    """
    ranking = points.rank(centres)
    partition, (labels, rivals, rival_margins, other_margins, _) = Partition(points, ranking), ranking
    tolerance = tol and tol * points.variance(ranking.sums[:-1].sum(axis=0))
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
        rows = np.flatnonzero(~(np.minimum(rival_margins, other_margins) > 0))
        moved = rows
        if len(rows):
            old = labels[rows]
            new, rivals[rows], rival_margins[rows], other_margins[rows], change = points.rank(centres, rows, old)
            moved = np.flatnonzero(new != old)
            partition.move(rows[moved], new[moved], change)
        converged = shift.sum() <= tolerance
        if not converged and not len(moved) and partition.sizes.all():
            # The next round could only confirm this one. It is counted, as scikit-learn counts it.
            iteration, converged = min(iteration + 1, max_iter), True
    return Solution(centres, labels, points.squared_errors(centres, labels).sum(), iteration, converged)
