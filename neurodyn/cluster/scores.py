"""Judge clusters against known classes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.cluster import contingency_matrix

from neurodyn.errors import InputError


def purity(true_labels: ArrayLike, cluster_labels: ArrayLike) -> float:
    """The share of samples that belong to the commonest class of their cluster.

    A sample that was left without a cluster (label -1) counts as a miss. Purity rises with the number of
    clusters, so compare it only at like counts.

    >>> purity(["a", "a", "b", "b"], [0, 0, 0, 1])
    0.75
    """
    classes, clusters = np.asarray(true_labels), np.asarray(cluster_labels)
    if classes.ndim != 1 or classes.shape != clusters.shape or not classes.size:
        shapes = f"{classes.shape} and {clusters.shape}"
        raise InputError(f"purity needs two non-empty lists of labels of one length, got shapes {shapes}")
    coded = clusters != -1
    if not coded.any():
        return 0.0
    counts = contingency_matrix(classes[coded], clusters[coded], sparse=True)
    return float(counts.max(axis=0).sum() / len(classes))
