"""k-means, and the restarts that it shares with fuzzy c-means."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from neurodyn.cluster.hartigan import hartigan
from neurodyn.cluster.lloyd import Solution, lloyd
from neurodyn.cluster.nearest import CentreDistances, Points, nearest_centres
from neurodyn.cluster.starts import check_start, drawn_rows
from neurodyn.cluster.validation import Clusterer, check_choice, check_number
from neurodyn.errors import InputError

ALGORITHMS = {"lloyd": lloyd, "hartigan": hartigan}


class BatchClusterer(CentreDistances, Clusterer):
    """An estimator that refines centres over all samples at once, and keeps the best of several starts."""

    n_clusters: int
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    random_state: Any

    def _refine(self, points: Points, centres: np.ndarray) -> Solution:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_number("n_clusters", self.n_clusters, "[1, inf)", whole=True)
        check_number("max_iter", self.max_iter, "[1, inf)", whole=True)
        check_number("tol", self.tol, "[0, inf)")
        if self.n_init != "auto":
            check_number("n_init", self.n_init, "[1, inf)", whole=True)

    def _check_samples(self, X: np.ndarray, first: bool) -> None:
        if first:
            if len(X) < self.n_clusters:
                raise InputError(f"n_samples={len(X)} is fewer than n_clusters={self.n_clusters}")
            check_start(self.init, self.n_clusters, X)

    def _starts(self, points: Points) -> Iterable[np.ndarray]:
        if not isinstance(self.init, str):
            return [points.into_frame(np.asarray(self.init, float))]
        count = (10 if self.init == "random" else 1) if self.n_init == "auto" else int(self.n_init)
        return map(points.rows, itertools.islice(drawn_rows(points, self.init, self.random_state), count))

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Find the centres of X."""
        X = self._validated(X, first=True)
        given = None if isinstance(self.init, str) else np.asarray(self.init, float)
        points = Points(X, int(self.n_clusters), starts=given)
        solutions = (self._refine(points, start) for start in self._starts(points))
        best = next(solutions)
        for solution in solutions:
            # An equal partition that is found again must not win by a rounding error.
            best = solution if solution.error < best.error * (1 - 1e-12) else best
        self.cluster_centers_, self.labels_ = points.out_of_frame(best.centres), best.labels
        self.inertia_, self.n_iter_ = float(best.error) / points.scale / points.scale, best.iterations
        self.n_clusters_ = len(best.centres)
        if (used := np.count_nonzero(np.bincount(best.labels))) < self.n_clusters:
            cause = f"only {used} of {self.n_clusters} clusters have samples; X may have no more distinct rows"
            warnings.warn(cause, ConvergenceWarning, stacklevel=2)
        elif not best.converged:
            warnings.warn(f"not converged after max_iter={self.max_iter}", ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The nearest centre of each row."""
        return nearest_centres(self._validated(X), self.cluster_centers_)


class KMeans(BatchClusterer):
    """Centres that minimise the sum of squared distances from each sample to its nearest one.

    Args:
        n_clusters: the number of centres. An empty cluster takes the sample farthest from its centre.
        init: "k-means++", "random" (rows of X), or the centres themselves.
        n_init: restarts, of which the best is kept. "auto" is 10 for "random" and otherwise 1.
        max_iter: the most passes over the samples.
        tol: Lloyd's algorithm stops when the centres' squared shift is at most this times the features'
            mean variance. With 0 it runs until no sample moves.
        algorithm: "lloyd" assigns all samples and then moves all centres. "hartigan" moves single samples
            while that lowers the error, and so escapes some of Lloyd's local minima.
        random_state: a seed or `RandomState`.

    After fitting: `cluster_centers_` (float64), `labels_`, `inertia_` and `n_iter_`.

    >>> KMeans(2, init=[[0], [1]]).fit([[0], [2], [10], [12]]).cluster_centers_.ravel()
    array([ 1., 11.])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        algorithm: str = "lloyd",
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.algorithm = algorithm
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("algorithm", self.algorithm, ALGORITHMS)

    def _refine(self, points: Points, centres: np.ndarray) -> Solution:
        return ALGORITHMS[self.algorithm](points, centres, self.max_iter, self.tol)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Minus the sum of squared distances from the rows of X to their nearest centres."""
        points = Points(self._validated(X), self.n_clusters_, like=self.cluster_centers_)
        centres = points.into_frame(self.cluster_centers_)
        labels = points.rank(centres).labels
        return -float(points.squared_errors(centres, labels).sum()) / points.scale / points.scale
