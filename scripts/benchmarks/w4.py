"""W4: k-means on the first 5000 MNIST test images, float32, k=50, from given centres to convergence."""

from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np
import sklearn.cluster
from sklearn.metrics import pairwise_distances_argmin_min
from study.data import load_mnist

from benchmarks.harness import Comparison, Contender
from neurodyn.cluster import KMeans


def mnist() -> np.ndarray:
    """From shared/data beside the checkout if that exists, and otherwise from the public source."""
    folder = Path(__file__).parents[3] / "shared" / "data"
    return load_mnist(folder if folder.is_dir() else None).images[:5000]


def lloyd(title: str, X: np.ndarray, k: int, seed: int = 0, **options: float | None) -> Comparison:
    """Each tool counts if its centres' squared error is within 0.1% of scikit-learn's in float64."""
    start = X[np.random.default_rng(seed).choice(len(X), k, replace=False)]
    settings = {"n_clusters": k, "init": start, "n_init": 1, "tol": 0, "max_iter": 1000}
    reference = sklearn.cluster.KMeans(**settings).fit(X.astype(float))

    def check(centres: np.ndarray) -> tuple[bool, str]:
        labels, distances = pairwise_distances_argmin_min(X.astype(float), centres.astype(float))
        excess = (distances**2).sum() / reference.inertia_ - 1
        return excess < 1e-3, f"error {excess:+.0e}, {(labels != reference.labels_).sum()} labels differ"

    def with_faiss() -> np.ndarray:
        # faiss is told how many rounds are needed, and that it must not subsample.
        limits = {"max_points_per_centroid": len(X), "min_points_per_centroid": 1}
        model = faiss.Kmeans(X.shape[1], k, niter=int(reference.n_iter_), **limits)
        model.train(X, init_centroids=start)
        return model.centroids

    def with_scikit_learn(algorithm: str) -> Contender:
        model = sklearn.cluster.KMeans(**settings, algorithm=algorithm)
        return Contender(f"scikit-learn, {algorithm}", lambda: model.fit(X).cluster_centers_, check)

    return Comparison(
        f"{title}, k={k}, {reference.n_iter_} rounds",
        Contender("neurodyn KMeans", lambda: KMeans(**settings).fit(X).cluster_centers_, check),
        [Contender("faiss", with_faiss, check), with_scikit_learn("lloyd"), with_scikit_learn("elkan")],
        **options,
    )


def comparisons() -> Iterator[Comparison]:
    yield lloyd("W4: k-means, MNIST 5000 x 784", mnist().astype(np.float32), 50, target=2)
