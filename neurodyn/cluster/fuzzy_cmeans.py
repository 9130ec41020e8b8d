"""Fuzzy c-means: k-means in which every sample belongs a little to every cluster."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike

from neurodyn.cluster.kernels import blocks, kernel
from neurodyn.cluster.kmeans import BatchClusterer
from neurodyn.cluster.lloyd import Solution
from neurodyn.cluster.nearest import Points
from neurodyn.cluster.validation import check_number
from neurodyn.padding import padded, power_of_two


@kernel
def _share(rows: Array, count: Array, centres: Array, m: Array) -> tuple[Array, Array, Array, Array]:
    """A block's memberships u, and its parts of the sums over samples of uᵐx, uᵐ and uᵐd²."""
    squares = ((rows - centres[:, None]) ** 2).sum(axis=2)
    least = squares.min(axis=0)
    ratios = jnp.where(squares == least, 1, least / squares)
    # Powers are most of the cost, so uᵐ is formed without a second one for every pair.
    closeness = lax.cond(m == 2, lambda: ratios, lambda: ratios ** (1 / (m - 1)))
    total = closeness.sum(axis=0)
    weights = closeness * ratios * jnp.where(jnp.arange(len(rows)) < count, total**-m, 0)
    return (closeness / total).T, weights @ rows, weights.sum(axis=1), (weights * squares).sum()


class FuzzyCMeans(BatchClusterer):
    """Centres that minimise Σ uᵐd², where a sample's memberships u ∝ d^(−2/(m−1)) sum to 1 (Bezdek).

    The fuzziness `m` is above 1, and the result nears `KMeans` as it falls to 1. The other parameters and
    the fitted attributes are those of `KMeans`, with `inertia_` the sum above. A sample's label is its
    largest membership, and `predict_proba` gives them all.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        m: float = 2.0,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-8,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("m", self.m, "(1, 20]")

    def _shares(self, points: Points, centres: np.ndarray) -> Any:
        size = power_of_two(2**20 / centres.size, 16, 1024)
        for block in blocks(points.count, size):
            count = block.stop - block.start
            memberships, *sums = _share(padded(points.rows(block), size), count, centres, float(self.m))
            yield np.asarray(memberships)[:count], *map(np.asarray, sums)

    def _refine(self, points: Points, centres: np.ndarray) -> Solution:
        tolerance = self.tol * points.variance(points.rank(centres).sums[:-1].sum(axis=0))
        iteration, converged = 0, False
        while iteration < self.max_iter and not converged:
            iteration += 1
            sums, weights = np.zeros_like(centres), np.zeros((len(centres), 1))
            for _, block_sums, block_weights, _ in self._shares(points, centres):
                sums += block_sums
                weights[:, 0] += block_weights
            centres, previous = np.divide(sums, weights, out=centres.copy(), where=weights > 0), centres
            converged = ((centres - previous) ** 2).sum() <= tolerance
        error = sum(share[-1] for share in self._shares(points, centres))
        labels = points.rank(centres).labels
        return Solution(centres, labels, error, iteration, converged)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The memberships, samples by clusters."""
        points = Points(self._validated(X), self.n_clusters_, like=self.cluster_centers_)
        return np.vstack([share[0] for share in self._shares(points, points.into_frame(self.cluster_centers_))])
