"""Competitive learning: the instar law dw/dt = y (x - w), one step per sample."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import register_dataclass

from neurodyn.cluster.nearest import CentreDistances, Points, nearest_centres, rescaled
from neurodyn.cluster.online import OnlineClusterer, stream
from neurodyn.cluster.starts import DRAWN, check_start, drawn_rows
from neurodyn.cluster.steps import NOT_CODED, Lesson, Memory, Nodes, Rule, strongest
from neurodyn.cluster.validation import check_choice, check_number, safe_scale
from neurodyn.errors import InputError

SCHEDULES = ("auto", "1/n", "constant", "decaying")


@register_dataclass
@dataclass(frozen=True)
class InstarRule(Rule):
    """A node's tally is the activity that it has had so far: its wins, when the winner takes all."""

    limit: int
    averaging: bool
    rate: float
    halving_time: float

    def synapse(self, x: Array, w: Array) -> Array:
        return (x - w) ** 2

    def choose(self, drive: Array, tally: Array) -> Array:
        return jnp.maximum(-drive, jnp.finfo(float).min)

    def recruits(self, best: Array, size: Array, memory: Memory) -> Array:
        return (memory.committed < self.limit) & (best < 0)

    def learn(self, x: Array, w: Array, tally: Array, new: Array, clock: Array, y: Any = 1.0) -> tuple[Array, Array]:
        tally = jnp.where(new, 1, tally + y)
        rate = jnp.where(self.averaging, 1 / jnp.maximum(tally, 1e-300), self.rate / (1 + clock / self.halving_time))
        return jnp.where(new | (rate * y == 1), x, w + rate * y * (x - w)), tally


@register_dataclass
@dataclass(frozen=True)
class SharedInstarRule(InstarRule):
    width: float
    sharing: int = field(metadata={"static": True})

    @property
    def active(self) -> int:
        return self.sharing

    def respond(self, memory: Memory, x: Array, clock: Array, plastic: Array) -> tuple[Array, Lesson]:
        nodes = jnp.arange(self.sharing)
        strengths = memory.of_each_node(lambda tile: -memory.drive(tile, x, self.synapse))[: self.sharing]
        winner, best = strongest(strengths)
        new = plastic & self.recruits(best, self.size(x), memory)
        winner = jnp.where(new, memory.committed, winner)
        y = jnp.where(strengths == best, 1, jnp.exp((strengths - best) / self.width / self.width / 2))
        y /= y.sum()
        weights, tallies = lax.map(lambda node: self.learn(x, *memory.node(node), new, clock, y[node]), nodes)
        learns = jnp.where(new, nodes == winner, nodes < memory.committed)
        return winner, Lesson(jnp.where(learns, nodes, NOT_CODED), weights, tallies)


class CompetitiveLearning(CentreDistances, OnlineClusterer):
    """Online instar learning: for each sample x, every centre moves by w ← w + rate·y·(x − w).

    Args:
        n_clusters: the number of centres.
        width: with 0 the nearest centre takes all the activity y. Otherwise the centres share it, as
            y ∝ exp(−d² / 2·width²) with Σy = 1, and `width` is a distance in the units of X.
        schedule: with "1/n" the rate is one over the centre's total activity, so that it is the mean of
            what it has won (MacQueen's online k-means). "constant" keeps `learning_rate`, and "decaying"
            is learning_rate / (1 + t / decay_time) after t samples. "auto" is "constant" if a
            `learning_rate` is given and "1/n" if not.
        learning_rate: in (0, 1]; 0.05 if the schedule needs one and none is given.
        init: "first" takes the first distinct samples as they arrive. Or "k-means++" or "random", drawn
            with `random_state` from the samples that start the fit; or the centres themselves.
        epochs: passes that `fit` makes over the samples, always in their order. Shuffle sorted data.

    After fitting, `labels_` holds each sample's nearest row of the final `cluster_centers_`, and
    `winners_` the centre that was nearest when the sample was last shown.

    >>> CompetitiveLearning(2).fit([[0], [10], [2], [14]]).cluster_centers_.ravel()
    array([ 1., 12.])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        width: float = 0.0,
        schedule: str = "auto",
        learning_rate: float | None = None,
        decay_time: float = 1000.0,
        init: Any = "first",
        epochs: int = 1,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.width = width
        self.schedule = schedule
        self.learning_rate = learning_rate
        self.decay_time = decay_time
        self.init = init
        self.epochs = epochs
        self.random_state = random_state

    def _check_parameters(self) -> None:
        check_number("n_clusters", self.n_clusters, "[1, 1e6]", whole=True)
        check_number("width", self.width, "[0, inf)")
        check_choice("schedule", self.schedule, SCHEDULES)
        check_number("decay_time", self.decay_time, "(0, inf)")
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, "(0, 1]")
            if self.schedule == "1/n":
                raise InputError("learning_rate has no part in schedule '1/n'; choose 'constant' or 'decaying'")

    def _check_samples(self, X: np.ndarray, first: bool) -> None:
        if first:
            check_start(self.init, self.n_clusters, X, ("first", *DRAWN))
        elif self.n_clusters < self.n_clusters_:
            raise InputError(f"n_clusters is below the {self.n_clusters_} fitted; call fit to start again")

    def _start(self, X: np.ndarray) -> Nodes:
        if not isinstance(self.init, str):
            centres = np.array(self.init, float)
        elif self.init == "first":
            return super()._start(X)
        else:
            rows = next(drawn_rows(Points(X, self.n_clusters), self.init, self.random_state))
            centres = X[rows].astype(float)
        return Nodes(centres, np.zeros(len(centres)))

    def _stream(self, X: np.ndarray, nodes: Nodes, clock: int, plastic: bool) -> tuple[Nodes, np.ndarray]:
        if not plastic:
            return nodes, nearest_centres(X, nodes.weights)
        scale, count = safe_scale(X, nodes.weights if len(nodes.weights) else X[:1]), int(self.n_clusters)
        decay_time = float(self.decay_time) if self.schedule == "decaying" else np.inf
        averaging = self.schedule == "1/n" or (self.schedule == "auto" and self.learning_rate is None)
        shared = count, averaging, float(self.learning_rate or 0.05), decay_time
        rule = SharedInstarRule(*shared, self.width * scale, count) if self.width else InstarRule(*shared)
        nodes = nodes._replace(weights=nodes.weights * scale)
        nodes, winners = stream(rule, nodes, len(X), lambda at: self._encode(rescaled(X[at], scale)), clock, True)
        return nodes._replace(weights=nodes.weights / scale), winners

    def _learn(self, X: np.ndarray, nodes: Nodes, clock: int, epochs: int) -> Self:
        super()._learn(X, nodes, clock, epochs)
        self.winners_, self.labels_ = self.labels_, nearest_centres(X, self.cluster_centers_)
        return self

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self._nodes.weights
