"""Find each sample's nearest centre: as fast as float32, and as right as float64.

A float32 matrix product screens all centres. Wherever its rounding error could have changed the winner,
the sample is measured again by float64 differences.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from neurodyn.cluster.kernels import blocks, kernel, loop_kernel, padded, power_of_two
from neurodyn.cluster.steps import put
from neurodyn.cluster.validation import safe_scale

TILE_VALUES = 2**16  # a tile of samples and its distances stay in a core's own cache
TILES_PER_CALL = 32
ROWS_PER_CALL = 4096
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Ranking(NamedTuple):
    """Per sample: the nearest centre, the next one, and at least how much farther that and all others are."""

    labels: np.ndarray
    rivals: np.ndarray
    rival_margins: np.ndarray
    other_margins: np.ndarray


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, "neurodyn-cluster")


def _side_by_side(work: Callable[[slice], Any], parts: list[slice]) -> list[Any]:
    """Each core takes whole tiles, which is faster than XLA's sharing of every small operation."""
    others = [_pool(os.getpid()).submit(work, part) for part in parts[1:]]
    return [*map(work, parts[:1]), *(other.result() for other in others)]


@kernel
def _screen(samples: Array, norms: Array, origin: Array, centres: Array, rows: Array, tiles: Array) -> tuple:
    lengths = (centres * centres).sum(axis=1, keepdims=True)
    index = jnp.arange(len(centres), dtype=jnp.int32)[:, None]
    # The rounding error of a squared distance d² is below this times (2|x| + d)².
    precision = (samples.shape[1] + 8) * 2.0**-24

    def rank(tile: Array, found: tuple) -> tuple:
        x = (samples.at[rows[tile]].get(mode="promise_in_bounds") - origin).astype(jnp.float32)
        norm = norms.at[rows[tile]].get(mode="promise_in_bounds")
        scores = lengths - 2 * jnp.einsum("kf,sf->ks", centres, x, precision="highest")
        nodes, distances = [], []
        for side in (1, -1, -1):
            least = scores.min(axis=0)
            nodes.append(jnp.where(scores == least, index, len(centres) - 1).min(axis=0))
            scores = jnp.where(index == nodes[-1], jnp.float32(1e36), scores)
            square = jnp.maximum(least + norm * norm, 0)
            error = precision * (2 * norm + jnp.sqrt(square)) ** 2 + 1e-30
            distances.append(jnp.sqrt(jnp.maximum(square + side * error, 0)))
        results = *nodes[:2], distances[1] - distances[0], distances[2] - distances[0]
        return tuple(put(array, tile, result) for array, result in zip(found, results, strict=True))

    empty = tuple(jnp.zeros(rows.shape, kind) for kind in ("int32", "int32", "float32", "float32"))
    return lax.fori_loop(0, tiles, rank, empty)


@loop_kernel
def _transfer(samples: Array, origin: Array, sums: Array, moves: Array, count: Array) -> Array:
    def move(at: Array, sums: Array) -> Array:
        row, source, target = moves[at]
        x = samples[row].astype(float) - origin
        sums = put(sums, source, sums[source] - x)
        return put(sums, target, sums[target] + x)

    return lax.fori_loop(0, count, move, sums)


@loop_kernel
def _measure(
    samples: Array, origin: Array, centres: Array, labels: Array, start: Array, count: Array
) -> Array:
    def measure(at: Array, squares: Array) -> Array:
        return put(
            squares, at, ((samples[start + at].astype(float) - origin - centres[labels[at]]) ** 2).sum()
        )

    return lax.fori_loop(0, count, measure, jnp.zeros(len(labels)))


def rescaled(X: np.ndarray, scale: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return X if scale == 1 else np.multiply(X, scale, dtype=float)


class Points:
    """Samples on the device. Centres are in its frame: scaled to a safe size, about a typical sample."""

    def __init__(self, X: np.ndarray, n_clusters: int, like: np.ndarray | None = None) -> None:
        """The frame is made to suit `like`, or else X."""
        self.count, self.n_clusters = len(X), n_clusters
        self.scale = safe_scale(X if like is None else like)
        X = rescaled(X, self.scale)
        self._host = padded(X, power_of_two(len(X), 256), np.result_type(X.dtype, np.float32))
        few = X if like is None else rescaled(like, self.scale)
        few = np.sort(few[:: len(few) // 16 + 1], axis=0)
        self._origin = few[len(few) // 2].astype(self._host.dtype)
        self.origin = self._origin.astype(float)
        self._tile = power_of_two(TILE_VALUES / (X.shape[1] + 4 * n_clusters), 32, min(len(self._host), 2048))
        with jax.enable_x64(True), np.errstate(over="ignore"):
            self._samples = jax.device_put(self._host)
            self.norms = np.sqrt(
                self.squared_errors(np.zeros((n_clusters, X.shape[1])), np.zeros(len(X), int))
            )
            self._norms = jax.device_put(padded(self.norms, len(self._host), np.float32))

    def into_frame(self, centres: np.ndarray) -> np.ndarray:
        return rescaled(centres, self.scale) - self.origin

    def out_of_frame(self, centres: np.ndarray) -> np.ndarray:
        return (centres + self.origin) / self.scale

    def rows(self, which: slice | np.ndarray) -> np.ndarray:
        """Some samples, as float64 in the frame."""
        return self._host[: self.count][which] - self.origin

    def variance(self) -> float:
        """The mean of the features' variances."""
        everyone = np.arange(self.count)
        sums, labels = np.zeros((self.n_clusters + 1, len(self.origin))), np.zeros_like(everyone)
        mean = self.transfer(sums, everyone, labels + 1, labels)[0] / self.count
        return max(float(np.mean(self.norms**2) - mean @ mean), 0) / len(mean)

    def squared_errors(self, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each sample's squared distance from its own centre."""

        def measure(part: slice) -> np.ndarray:
            own, count = padded(labels[part], ROWS_PER_CALL, np.int32), part.stop - part.start
            return np.asarray(_measure(self._samples, self.origin, centres, own, part.start, count))[:count]

        return np.concatenate([measure(part) for part in blocks(self.count, ROWS_PER_CALL)])

    def transfer(self, sums: np.ndarray, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> Any:
        """`sums`, with each of the rows taken from its source's sum and added to its target's."""
        moves = np.stack([rows, sources, targets], axis=1)
        for part in blocks(len(rows), ROWS_PER_CALL):
            some = padded(moves[part], ROWS_PER_CALL, np.int32)
            sums = _transfer(self._samples, self.origin, sums, some, part.stop - part.start)
        return np.asarray(sums)

    def rank(self, centres: np.ndarray, rows: np.ndarray) -> Ranking:
        """The nearest centres of the given rows, of which there must be some. Ties go to the first."""
        with np.errstate(over="ignore"):
            rough = padded(centres, len(centres), np.float32)
        tile = self._tile
        most = min(TILES_PER_CALL, len(self._host) // tile)

        def screen(part: slice) -> list[np.ndarray]:
            some, count = (
                padded(rows[part], most * tile, np.int32).reshape(most, tile),
                part.stop - part.start,
            )
            found = _screen(self._samples, self._norms, self._origin, rough, some, -(-count // tile))
            return [np.asarray(array).ravel()[:count] for array in found]

        tiles = min(-(-len(rows) // (tile * CORES)), most)
        parts = _side_by_side(screen, blocks(len(rows), tiles * tile))
        ranking = Ranking(*map(np.concatenate, zip(*parts, strict=True)))
        doubtful = np.flatnonzero(~(ranking.rival_margins > 0))
        for part in blocks(len(doubtful), tile):
            at = doubtful[part]
            ranking.labels[at] = cdist(self.rows(rows[at]), centres, "sqeuclidean").argmin(axis=1)
        ranking.rival_margins[doubtful] = -np.inf
        return ranking


def nearest_centres(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    points = Points(X, len(centres), like=centres)
    return points.rank(points.into_frame(centres), np.arange(len(X))).labels.astype(np.int64)


class CentreDistances(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """Gives an estimator that has `cluster_centers_` the `transform` of scikit-learn's k-means."""

    def transform(self: Any, X: ArrayLike) -> np.ndarray:
        """The Euclidean distances from the centres, samples by clusters."""
        X, centres = self._validated(X), self.cluster_centers_
        scale = safe_scale(X, centres)
        return cdist(rescaled(X, scale), rescaled(centres, scale)) / scale

    @property
    def _n_features_out(self: Any) -> int:
        return len(self.cluster_centers_)
