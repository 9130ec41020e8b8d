"""Hold samples on the device and find their nearest centres, whatever their offset and magnitude."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from neurodyn.cluster import assignment
from neurodyn.cluster.kernels import on_all_cores
from neurodyn.cluster.validation import safe_scale
from neurodyn.compilation import our_settings
from neurodyn.padding import aligned, padded, power_of_two

TILE_VALUES = 2**15  # a tile of samples and its distances stay in a core's own cache
TILES_PER_CALL = 64


class Ranking(NamedTuple):
    """Per sample: the nearest centre, the next one, and at least how much farther that and all others are.

    `sums` is the change in each cluster's sum of samples, and has one more row for those that had no cluster.
    """

    labels: np.ndarray
    rivals: np.ndarray
    rival_margins: np.ndarray
    other_margins: np.ndarray
    sums: np.ndarray


def rescaled(X: np.ndarray, scale: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return X if scale == 1 else np.multiply(X, scale, dtype=float)


def _varying_features(X: np.ndarray, starts: np.ndarray | None) -> tuple[np.ndarray, float]:
    """The features that can matter to a fit (an image's blank border cannot), and their safe scale."""
    if X.shape[1] < 64:  # narrow rows make the search cost more than it saves
        return np.arange(X.shape[1]), safe_scale(X)
    low, high = X.min(axis=0), X.max(axis=0)
    varying = (low < high) | (starts is not None and (starts != low).any(axis=0))
    features = np.flatnonzero(varying) if varying.any() else np.arange(1)
    return features, safe_scale(low[features], high[features])


class Points:
    """Samples on the device. Centres are in its frame: scaled to a safe size, about a typical sample."""

    def __init__(
        self, X: np.ndarray, n_clusters: int, *, starts: np.ndarray | None = None, like: np.ndarray | None = None
    ) -> None:
        """The frame suits a fit to X, from any given `starts`, or else the fitted centres in `like`."""
        self.count, self.n_clusters, self._first = len(X), n_clusters, X[0].astype(float)
        everything = np.arange(X.shape[1])
        features, self.scale = _varying_features(X, starts) if like is None else (everything, safe_scale(like))
        self._features, dtype = features, np.result_type(X.dtype, np.float32 if self.scale == 1 else float)

        def framed(rows: np.ndarray) -> np.ndarray:
            return rescaled(
                rows if len(features) == X.shape[1] else rows.take(features, axis=1, mode="clip"), self.scale
            )

        def copy(part: slice) -> None:
            self._host[part] = framed(X[part])

        # Rounded up, so that like counts share their kernels. The spare rows are never touched.
        self._host = aligned((power_of_two(len(X), 256), len(features)), dtype)
        step = max(4 * TILE_VALUES // X.shape[1], 1)
        on_all_cores(copy, len(X), step, 4 * step)
        few = X if like is None else like
        few = np.sort(framed(few[:: len(few) // 16 + 1]), axis=0)
        origin = few[len(few) // 2].astype(dtype)
        self.origin = origin.astype(float)

        size = TILE_VALUES / (len(features) + 4 * n_clusters)
        self._tile = power_of_two(size, 32, min(len(self._host), 2048))
        self._most = min(TILES_PER_CALL * self._tile, len(self._host))
        with our_settings():
            self._samples = assignment.Samples(*map(jax.device_put, (self._host, origin)))
        nowhere = np.zeros((n_clusters, len(features)))
        self.norms = np.sqrt(self.squared_errors(nowhere, np.zeros(len(X), int)))
        self._norms = jax.device_put(padded(np.minimum(self.norms, 1e38), len(self._host), np.float32))

    def into_frame(self, centres: np.ndarray) -> np.ndarray:
        return rescaled(centres.take(self._features, axis=1), self.scale) - self.origin

    def out_of_frame(self, centres: np.ndarray) -> np.ndarray:
        whole = np.tile(self._first, (len(centres), 1))
        whole[:, self._features] = (centres + self.origin) / self.scale
        return whole

    def rows(self, which: slice | np.ndarray) -> np.ndarray:
        """Some samples, as float64 in the frame."""
        return self._host[: self.count][which] - self.origin

    def variance(self, total: np.ndarray) -> float:
        """The mean of the features' variances, given the sum of all samples."""
        mean = total / self.count
        return max(float(np.mean(self.norms**2) - (mean * mean).sum()), 0) / len(self._first)

    def squared_errors(self, centres: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each sample's squared distance from its own centre."""

        def measure(part: slice) -> np.ndarray:
            own, count = padded(labels[part], self._most, np.int32), part.stop - part.start
            return np.asarray(assignment.measure(self._samples, centres, own, part.start, count))[:count]

        return np.concatenate(on_all_cores(measure, self.count, self._tile, self._most))

    def transfer(self, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The change in the clusters' sums when the rows, of which there must be some, change clusters."""
        moves, zeros = (np.stack([rows, sources, targets], axis=1), np.zeros((self.n_clusters + 1, len(self.origin))))

        def transfer(part: slice) -> np.ndarray:
            some = padded(moves[part], self._most, np.int32).T
            return np.asarray(assignment.transfer(self._samples, zeros, some, part.stop - part.start))

        return sum(on_all_cores(transfer, len(rows), self._tile, self._most), zeros)

    def rank(self, centres: np.ndarray, rows: np.ndarray | None = None, labels: Any = None) -> Ranking:
        """The nearest centres of some `rows` that now have `labels`, or of all. Ties go to the first."""
        if rows is None:
            rows, labels = np.arange(self.count), np.full(self.count, len(centres))
        centres = padded(centres, len(centres))

        def assign(part: slice) -> list[np.ndarray]:
            jobs, count = np.zeros((2, self._most), np.int32), part.stop - part.start
            jobs[0, :count], jobs[1, :count] = rows[part], labels[part]
            tiled = jobs.reshape(2, -1, self._tile)
            *found, sums = map(np.asarray, assignment.assign(self._samples, self._norms, centres, tiled, count))
            return [*(array[:count] for array in found), sums]

        *found, sums = zip(*on_all_cores(assign, len(rows), self._tile, self._most), strict=True)
        nearest, rivals, rival_margins, other_margins = map(np.concatenate, found)
        return Ranking(nearest.astype(int), rivals, rival_margins, other_margins, sum(sums[1:], sums[0]))


def nearest_centres(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    points = Points(X, len(centres), like=centres)
    return points.rank(points.into_frame(centres), np.arange(len(X)), np.full(len(X), -1)).labels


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
