import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from neurodyn.cluster import CompetitiveLearning, Leader

X = np.random.default_rng(0).normal(size=(400, 2))


@pytest.mark.parametrize("radius", [0, 0.03, 0.5, 99])
def test_leader_equals_the_plain_algorithm(radius):
    samples = np.random.default_rng(0).normal(size=(1500, 2))
    leaders, labels = samples[:0], []
    for x in samples:
        within = np.flatnonzero(np.linalg.norm(leaders - x, axis=1) <= radius)
        labels.append(within[0] if len(within) else len(leaders))
        leaders = leaders if len(within) else np.vstack([leaders, x])
    model = Leader(radius).fit(samples)
    assert model.labels_.tolist() == model.predict(samples).tolist() == labels
    np.testing.assert_array_equal(model.cluster_centers_, leaders)


def test_leader_takes_the_earliest_class_and_includes_the_boundary():
    assert Leader(5).fit([[0, 0], [4, 4], [3, 4], [3, 4.00001]]).labels_.tolist() == [0, 1, 0, 1]
    assert Leader(0.3).fit([[0.1], [0.4]]).labels_.tolist() == [0, 0]
    assert Leader(0).fit([[1], [1e-200], [0], [1]]).labels_.tolist() == [0, 1, 2, 0]
    assert Leader(1).fit([[0]]).predict([[1], [2]]).tolist() == [0, -1]


def test_leader_depends_on_the_order():
    assert Leader(1).fit([[1], [0], [2]]).n_clusters_ == 1
    assert Leader(1).fit([[0], [1], [2]]).n_clusters_ == 2


@pytest.mark.parametrize("width", [0, 0.7])
@pytest.mark.parametrize("schedule", ["1/n", "constant", "decaying"])
def test_competitive_learning_equals_the_plain_instar(width, schedule):
    w, activity, winners = X[:5] + 0.1, np.zeros(5), []
    rate = None if schedule == "1/n" else 0.2
    settings = {"width": width, "schedule": schedule, "learning_rate": rate, "decay_time": 50}
    model = CompetitiveLearning(5, init=w, epochs=2, **settings).fit(X)
    for t, x in enumerate(np.vstack([X, X])):
        squares = ((x - w) ** 2).sum(axis=1)
        winners.append(squares.argmin())
        y = softmax(-squares / (2 * width**2)) if width else np.eye(5)[winners[-1]]
        activity += y
        rates = {"1/n": 1 / np.maximum(activity, 1e-99), "constant": 0.2, "decaying": 0.2 / (1 + t / 50)}
        w = w + (rates[schedule] * y)[:, None] * (x - w)
    assert np.abs(model.cluster_centers_ - w).max() < 1e-12
    assert model.winners_.tolist() == winners[400:]
    np.testing.assert_array_equal(model.labels_, cdist(X, w).argmin(axis=1))


def test_with_the_rate_one_over_n_a_centre_is_the_mean_of_what_it_won():
    model = CompetitiveLearning(5).fit(X)
    means = [X[model.winners_ == j].mean(axis=0) for j in range(5)]
    assert np.abs(model.cluster_centers_ - means).max() < 1e-14


@pytest.mark.parametrize("width", [0, 0.01])
def test_duplicates_recruit_no_centre(width):
    model = CompetitiveLearning(5, width=width).fit([[1, 1], [1, 1], [0, 0], [1, 1], [0, 0]])
    assert (model.cluster_centers_.tolist(), model.labels_.tolist()) == ([[1, 1], [0, 0]], [0, 0, 1, 0, 1])


def test_a_learning_rate_is_never_ignored():
    assert CompetitiveLearning(1, learning_rate=0.25).fit([[0], [4]]).cluster_centers_.item() == 1
    with pytest.raises(ValueError, match="learning_rate has no part"):
        CompetitiveLearning(schedule="1/n", learning_rate=0.25).fit(X)
