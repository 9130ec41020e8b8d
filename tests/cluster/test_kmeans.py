import numpy as np
import pytest
import sklearn.cluster
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from neurodyn.cluster import FuzzyCMeans, KMeans

ALGORITHMS = ["lloyd", "hartigan"]
BLOBS = make_blobs(500, 2, centers=7, cluster_std=1.5, random_state=0)[0]


def plain_lloyd(X, centres):
    while True:
        labels = cdist(X, centres).argmin(axis=1)
        means = np.array([X[labels == j].mean(axis=0) for j in range(len(centres))])
        if (means == centres).all():
            return labels, centres
        centres = means


@pytest.mark.parametrize("init", ["given", "k-means++", "random"])
@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize("seed", range(3))
def test_lloyd_gives_scikit_learns_result(init, tol, seed):
    # The noise breaks exact ties, which scikit-learn leaves to rounding.
    X = load_digits().data + np.random.default_rng(seed).normal(0, 0.01, (1797, 64))
    settings = {"init": X[seed : seed + 12] if init == "given" else init, "tol": tol, "random_state": seed}
    settings["n_init"] = 1 if init == "given" else 2
    ours, theirs = KMeans(12, **settings).fit(X), sklearn.cluster.KMeans(12, **settings).fit(X)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert np.abs(ours.cluster_centers_ - theirs.cluster_centers_).max() < 1e-10
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)
    assert ours.score(X[:99]) == pytest.approx(theirs.score(X[:99]), rel=1e-12)
    assert ours.n_iter_ == theirs.n_iter_


def test_bounds_skip_nothing_that_matters_on_many_rows():
    X = np.random.default_rng(0).random((70_000, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=25"):
        ours = KMeans(7, init=X[:7], tol=0, max_iter=25).fit(X)
    theirs = sklearn.cluster.KMeans(7, init=X[:7], tol=0, max_iter=25).fit(X)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize(
    "X",
    [
        (BLOBS + 1e6).astype(np.float32),
        BLOBS + 1e11,
        BLOBS + 1e7 * (np.arange(500) % 2)[:, None],
        np.vstack([[1e30, 0], BLOBS]),
    ],
    ids=["float32 offset", "float64 offset", "two distant groups", "an outlier"],
)
def test_lloyd_is_exact_where_products_lose_their_digits(X):
    labels, _ = plain_lloyd(X.astype(float), X[:7].astype(float))
    model = KMeans(7, init=X[:7], tol=0).fit(X)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace(algorithm):
    X = np.vstack([[1e18, 0], BLOBS])
    model = KMeans(7, init=BLOBS[:7], tol=0, algorithm=algorithm).fit(X)
    means = [X[model.labels_ == j].mean(axis=0) for j in range(7)]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_empty_clusters_are_relocated(algorithm):
    start = np.vstack([BLOBS[:4], [[1e3, 0], [0, 1e25], BLOBS[0]]])
    model = KMeans(7, init=start, algorithm=algorithm).fit(BLOBS)
    assert np.bincount(model.labels_, minlength=7).min() > 0
    np.testing.assert_array_equal(model.predict(BLOBS), model.labels_)


def test_constant_features_count_only_where_the_start_differs_from_them():
    X = np.hstack([np.full((500, 70), 5.0), BLOBS])
    start = X[:7].copy()
    start[0, 3] += 1
    theirs, ours = sklearn.cluster.KMeans(7, init=start).fit(X), KMeans(7, init=start).fit(X)
    assert np.abs(ours.cluster_centers_ - theirs.cluster_centers_).max() < 1e-12
    assert ours.n_iter_ == theirs.n_iter_
    assert KMeans(1).fit(X[:, :70]).cluster_centers_.tolist() == [[5] * 70]


def test_relocation_is_scikit_learns():
    start = np.vstack([BLOBS[:6], [1e3, 0]])
    theirs = sklearn.cluster.KMeans(7, init=start).fit(BLOBS)
    np.testing.assert_array_equal(KMeans(7, init=start).fit(BLOBS).labels_, theirs.labels_)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("distinct", [1, 3])
def test_fewer_distinct_points_than_clusters(algorithm, init, distinct):
    X = np.tile(BLOBS[:distinct], (49, 1))
    with pytest.warns(ConvergenceWarning, match=f"only {distinct} of 7"):
        model = KMeans(7, init=init, algorithm=algorithm, tol=0, random_state=0).fit(X)
    assert np.abs(model.cluster_centers_[model.labels_] - X).max() < 1e-13
    assert model.n_iter_ < 10


def test_hartigan_equals_moving_single_points_by_brute_force():
    X = BLOBS[:60]
    labels = cdist(X, X[:7]).argmin(axis=1)

    def error(row, target):
        trial = np.where(np.arange(60) == row, target, labels)
        return sum(X[trial == j].var(axis=0).sum() * (trial == j).sum() for j in set(trial))

    for _ in range(8):
        for row in range(60):
            labels[row] = np.argmin([error(row, target) for target in range(7)])
    model = KMeans(7, init=X[:7], algorithm="hartigan").fit(X)
    np.testing.assert_array_equal(model.labels_, labels)
    assert model.inertia_ == pytest.approx(error(0, labels[0]), rel=1e-12)


def test_local_minima_and_two_ways_out():
    rectangle, stuck = [[0, 0], [0, 3], [5, 0], [5, 3]], [[2.5, 0], [2.5, 3]]
    assert KMeans(2, init=stuck).fit(rectangle).inertia_ == pytest.approx(25)
    assert KMeans(2, init=stuck, algorithm="hartigan").fit(rectangle).inertia_ == pytest.approx(9)
    assert KMeans(2, init="random", n_init=20, random_state=0).fit(rectangle).inertia_ == pytest.approx(9)


@pytest.mark.parametrize("seed", range(3))
def test_k_means_fails_on_the_mouse_and_a_mixture_does_not(seed):
    parts = {"centers": [[0, 0], [-2.6, 2.6], [2.6, 2.6]], "cluster_std": [1.1, 0.3, 0.3]}
    X, truth = make_blobs([600, 100, 100], random_state=seed, **parts)
    assert adjusted_rand_score(truth, KMeans(3, n_init=10, random_state=0).fit_predict(X)) < 0.8
    assert adjusted_rand_score(truth, GaussianMixture(3, n_init=3, random_state=0).fit_predict(X)) > 0.95


@pytest.mark.parametrize("m", [1.5, 2, 3])
def test_fuzzy_c_means_ends_at_a_fixed_point_of_bezdeks_equations(m):
    model = FuzzyCMeans(7, m=m, tol=1e-20, max_iter=5000, random_state=0).fit(BLOBS)
    distances = cdist(BLOBS, model.cluster_centers_)
    u = 1 / ((distances[:, :, None] / distances[:, None]) ** (2 / (m - 1))).sum(axis=2)
    assert np.abs(model.predict_proba(BLOBS) - u).max() < 1e-12
    assert np.abs((u**m).T @ BLOBS / (u**m).sum(axis=0)[:, None] - model.cluster_centers_).max() < 1e-8
    assert model.inertia_ == pytest.approx((u**m * distances**2).sum())
    assert np.abs(model.predict_proba(model.cluster_centers_) - np.eye(7)).max() < 1e-12


def test_fuzzy_c_means_becomes_k_means():
    fuzzy, hard = FuzzyCMeans(7, m=1 + 1e-6, init=BLOBS[:7]), KMeans(7, init=BLOBS[:7], tol=0)
    assert np.abs(fuzzy.fit(BLOBS).cluster_centers_ - hard.fit(BLOBS).cluster_centers_).max() < 1e-9
