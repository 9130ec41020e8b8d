"""The clustering methods by name, and online ones tuned to give about k clusters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurodyn.cluster import ART1, CompetitiveLearning, FuzzyART, KMeans, Leader

THRESHOLDED = ("Leader", "ART1", "FuzzyART")
BISECTIONS = 10


def new_clusterer(method: str, count: int, seed: int) -> Any:
    """An unfitted estimator of `count` clusters."""
    k_means = KMeans(n_clusters=count, n_init=10, random_state=seed)
    return {
        "k-means": k_means,
        "k-means, standardised": make_pipeline(StandardScaler(), k_means),
        "Diagonal mixture": GaussianMixture(count, covariance_type="diag", random_state=seed),
        "Full mixture": GaussianMixture(count, covariance_type="full", random_state=seed),
        "Competitive learning": CompetitiveLearning(n_clusters=count, random_state=seed),
    }[method]


def labels_near_count(method: str, images: np.ndarray, count: int) -> tuple[float, np.ndarray]:
    """The radius or vigilance at which a method comes nearest `count` clusters, and its labels there.

    The search sees only the number of clusters, never the true labels.
    """
    if method == "Leader":
        diameter = 2 * np.linalg.norm(images - images.mean(axis=0), axis=1).max()
        return _bisect(lambda radius: Leader(radius=radius).fit_predict(images), diameter, 0, count)
    estimator, samples = (ART1, images > 0.5) if method == "ART1" else (FuzzyART, images)
    return _bisect(lambda vigilance: estimator(vigilance=vigilance).fit_predict(samples), 0, 1, count)


def _bisect(cluster: Callable[[float], np.ndarray], coarse: float, fine: float, count: int) -> tuple[float, np.ndarray]:
    # The count only roughly follows the threshold, so the best try is kept and not the last.
    tries = []
    for _ in range(BISECTIONS):
        middle = (coarse + fine) / 2
        labels = cluster(middle)
        excess = len(np.unique(labels)) - count
        tries.append((abs(excess), middle, labels))
        if excess == 0:
            break
        coarse, fine = (coarse, middle) if excess > 0 else (middle, fine)
    return min(tries, key=lambda attempt: attempt[0])[1:]
