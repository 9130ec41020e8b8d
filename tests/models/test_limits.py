"""The clustering networks converge on the estimators as their time scales separate."""

import numpy as np
import pytest

import neurodyn as nd
from neurodyn.analysis import winners
from neurodyn.cluster import KMeans
from scripts.figures.limits import LIMITS, clouds, leader, lloyd_kmeans, online_kmeans
from tests.helpers import largest_error

# Rates that lead towards each limit, and the gap allowed at the last of them.
RATES = {
    "leader": ([2, 10, 20, 40], 1e-10),
    "online_kmeans": ([1, 1e-3, 1e-5, 1e-8], 1e-6),
    "lloyd_kmeans": ([0.1, 10, 1000], 1e-6),
    "art1": ([0.02, 0.5, 2, 4], 1e-12),
}


@pytest.mark.parametrize("name", RATES)
def test_the_gap_closes(name):
    (measure, data, _), (rates, limit) = LIMITS[name], RATES[name]
    gaps = np.array([[measure(K, data(seed)) for seed in range(10, 13)] for K in rates]).max(axis=1)
    prototypes, labels = gaps.T
    assert (np.diff(prototypes) < 0).all()
    assert prototypes[0] > 0.1
    assert labels[0] > 0
    assert prototypes[-1] < limit
    assert labels[-1] == 0


def test_the_online_gap_is_proportional_to_the_rate():
    coarse, fine = (online_kmeans(K, clouds(10)).prototypes for K in (1e-4, 1e-5))
    assert coarse / fine == pytest.approx(10, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("features", [1, 7])
@pytest.mark.parametrize(("measure", "K"), [(leader, 40), (online_kmeans, 1e-9), (lloyd_kmeans, 5000)])
def test_other_numbers_of_features(measure, K, features):
    found = measure(K, clouds(0, features), *([features] if measure is leader else []))
    assert found.prototypes < 1e-6
    assert found.labels == 0


def test_leader_takes_the_earliest_node_and_includes_the_boundary():
    """(3, 4) is exactly at the radius from the first leader and nearer the second. Memory then runs out."""
    X = np.array([[0, 0], [4, 4], [3, 4], [3, 4.001], *([20 * k, 0] for k in range(1, 20))]) + 7
    run = nd.simulate("leader", parameters={"radius": 5}, patterns={"F1.x": X})
    assert winners(run, "F2.y")[0].tolist() == [0, 1, 0, 1, *range(2, 20), -1]


@pytest.mark.filterwarnings("ignore:not converged")
@pytest.mark.parametrize("iterations", [1, 2])
def test_each_trial_is_one_iteration_of_lloyds_algorithm(iterations):
    X = clouds(10)
    run = nd.simulate("lloyd_kmeans", parameters={"X": X, "start": X[:4], "K": 1000, "iterations": 20})
    centres = KMeans(4, init=X[:4], max_iter=iterations).fit(X).cluster_centers_
    assert largest_error(run.trials["prototypes.w"][iterations - 1], centres) < 1e-6
    assert largest_error(run.weights("prototypes"), centres) > 1e-2
