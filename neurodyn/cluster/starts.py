"""The centres that a fit starts from."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from neurodyn.cluster.nearest import Points
from neurodyn.cluster.validation import check_choice
from neurodyn.errors import InputError

DRAWN = ("k-means++", "random")


def check_start(init: Any, n_clusters: int, X: np.ndarray, named: Collection[str] = DRAWN) -> None:
    if isinstance(init, str):
        check_choice("init", init, named)
        if init in DRAWN and len(X) < n_clusters:
            raise InputError(f"n_samples={len(X)} is fewer than n_clusters={n_clusters}")
        return
    expected = f"init must be a name or finite centres of shape {(n_clusters, X.shape[1])}"
    try:
        centres = np.asarray(init, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from error
    if centres.shape != (n_clusters, X.shape[1]) or not np.isfinite(centres).all():
        raise InputError(f"{expected}, got {'NaN or inf in ' * (not np.isfinite(centres).all())}{centres.shape}")


def drawn_rows(points: Points, init: str, random_state: Any) -> Iterator[np.ndarray]:
    """Endless draws of the samples to start from: those that scikit-learn draws in float64."""
    random = check_random_state(random_state)
    while init == "random":
        yield random.choice(points.count, points.n_clusters, False, np.full(points.count, 1 / points.count))
    from sklearn.cluster import kmeans_plusplus

    X = points.rows(slice(None))
    while True:
        yield kmeans_plusplus(X, points.n_clusters, x_squared_norms=points.norms**2, random_state=random)[1]
