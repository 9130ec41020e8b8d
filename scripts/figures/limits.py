"""Measure how far each clustering network is from its estimator, and draw that against the learning rate."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import neurodyn as nd
from neurodyn.analysis import search, winners
from neurodyn.cluster import ART1, CompetitiveLearning, KMeans, Leader
from neurodyn.plot.style import COLOURS, new_figure

SEEDS = range(5)


class Gap(NamedTuple):
    """The largest error in a prototype, and the share of the samples that are labelled differently."""

    prototypes: float
    labels: float


def gap(weights: np.ndarray, labels: np.ndarray, centres: np.ndarray, expected: np.ndarray) -> Gap:
    return Gap(float(abs(weights[: len(centres)] - centres).max()), float(np.mean(labels != expected)))


def clouds(seed: int, features: int = 2) -> np.ndarray:
    """Sixty samples from overlapping clouds, so that many lie near a boundary."""
    rng = np.random.default_rng(seed)
    return 3 * rng.integers(2, size=(60, features)) + rng.normal(0, 0.8, (60, features))


def leader(K: float, X: np.ndarray, radius: float = 2) -> Gap:
    run = nd.simulate("leader", parameters={"K": K, "M": X.shape[1], "radius": radius}, patterns={"F1.x": X})
    fitted = Leader(radius).fit(X)
    return gap(run.weights("prototypes"), winners(run, "F2.y")[0], fitted.cluster_centers_, fitted.labels_)


def online_kmeans(K: float, X: np.ndarray) -> Gap:
    parameters = {"K": K, "M": X.shape[1], "start": X[:4]}
    run = nd.simulate("online_kmeans", parameters=parameters, patterns={"F1.x": X[4:]})
    fitted = CompetitiveLearning(4).fit(X)
    return gap(run.weights("prototypes"), winners(run, "F2.y")[0], fitted.cluster_centers_, fitted.winners_[4:])


def lloyd_kmeans(K: float, X: np.ndarray) -> Gap:
    parameters = {"K": K, "P": len(X), "M": X.shape[1], "X": X, "start": X[:4], "iterations": 20}
    run = nd.simulate("lloyd_kmeans", parameters=parameters)
    fitted = KMeans(4, init=X[:4], tol=0).fit(X)
    labels = run.weights("claims").argmax(axis=1)
    return gap(run.weights("prototypes"), labels, fitted.cluster_centers_, fitted.labels_)


def noisy_bits(seed: int) -> np.ndarray:
    """Sixteen noisy copies of four binary prototypes."""
    rng = np.random.default_rng(seed)
    return ((rng.random((4, 25)) < 0.5)[rng.integers(4, size=16)] ^ (rng.random((16, 25)) < 0.08)).astype(int)


def art1(K: float, X: np.ndarray) -> Gap:
    run = nd.simulate("art1", parameters={"K": K, "rho": 0.6}, patterns={"F0.I": X})
    fitted = ART1(0.6).fit(X)
    return gap(run.weights("top_down").T, search(run).categories, fitted.templates_, fitted.labels_)


# For each network: its gap, its data, and rates that lead towards the limit.
LIMITS = {
    "leader": (leader, clouds, [0.5, 1, 2, 5, 10, 20, 40]),
    "online_kmeans": (online_kmeans, clouds, [1, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6]),
    "lloyd_kmeans": (lloyd_kmeans, clouds, [0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000]),
    "art1": (art1, noisy_bits, [0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 4]),
}


def gap_figure() -> Figure:
    """One line for each seed. Also prints the worst of them."""
    figure, axes = new_figure(2, len(LIMITS), (2.2, 1.7), sharex="col", sharey="row", height_ratios=(2, 1))
    for (name, (measure, data, rates)), (above, below) in zip(LIMITS.items(), axes.T, strict=True):
        gaps = np.array([[measure(K, data(seed)) for seed in SEEDS] for K in rates])
        above.loglog(rates, np.maximum(gaps[..., 0], 1e-16), color=COLOURS[0], linewidth=0.8)
        below.plot(rates, 100 * gaps[..., 1], color=COLOURS[1], linewidth=0.8)
        above.set(title=name)
        below.set(xlabel="learning rate K")
        for K, (prototypes, labels) in zip(rates, gaps.max(axis=1), strict=True):
            print(f"{name:<14} K = {K:<7g} prototypes {prototypes:8.1e}   labels {labels:4.0%}")
    axes[0, 0].set(ylabel="prototype error")
    axes[1, 0].set(ylabel="labels: % off")
    return figure
