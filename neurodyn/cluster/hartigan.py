"""Incremental k-means: move one sample at a time, wherever that lowers the total squared error."""

from __future__ import annotations

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import register_dataclass

from neurodyn.cluster.lloyd import ON_CENTRE, Partition, Solution
from neurodyn.cluster.nearest import Points
from neurodyn.cluster.online import stream
from neurodyn.cluster.steps import NOT_CODED, SLACK, Lesson, Memory, Nodes, Rule, put, strongest


@register_dataclass
@dataclass(frozen=True)
class HartiganRule(Rule):
    """A node's tally is its cluster's size n, and each sample comes with its present label at the end.

    Joining a cluster adds n/(n+1) of the squared distance to the error, and leaving takes away n/(n-1).
    """

    @property
    def active(self) -> int:
        return 2

    def synapse(self, x: Array, w: Array) -> Array:
        return (x - w) ** 2

    def respond(self, memory: Memory, x: Array, clock: Array, plastic: Array) -> tuple[Array, Lesson]:
        x, source = x[:-1], x[-1].astype(int)

        def minus_added_error(tile: Array) -> Array:
            sizes = memory.tallies[tile]
            return -memory.drive(tile, x, self.synapse) * sizes / (sizes + 1)

        target, best = strongest(put(memory.of_each_node(minus_added_error), source, jnp.asarray(-jnp.inf)))
        (old, n), (new, m) = memory.node(source), memory.node(target)
        saved = self.synapse(x, old).sum() * n / (n - 1)
        moves = (n > 1) & (saved * (1 - SLACK) + best > ON_CENTRE**2 * (x * x).sum())
        nodes = jnp.where(moves, jnp.stack([source, target]), NOT_CODED)
        centres = jnp.stack([old - (x - old) / (n - 1), jnp.where(m > 0, new + (x - new) / (m + 1), x)])
        return jnp.where(moves, target, source), Lesson(nodes, centres, jnp.stack([n - 1, m + 1]))


def hartigan(points: Points, centres: np.ndarray, max_iter: int, tol: float) -> Solution:
    """Pass over the samples until none moves. Small moves can still add up, so `tol` is not used."""
    partition = Partition(points, points.rank(centres))

    def labelled(block: slice) -> np.ndarray:
        return np.column_stack([points.rows(block), partition.labels[block]])

    iteration, converged = 0, False
    while iteration < max_iter and not converged:
        iteration += 1
        nodes = Nodes(partition.means(centres), partition.sizes.astype(float))
        labels = stream(HartiganRule(), nodes, points.count, labelled, 0, plastic=True)[1]
        moved = np.flatnonzero(labels != partition.labels)
        partition.move(moved, labels[moved])
        converged = not len(moved)
    centres, labels = partition.means(centres), partition.labels
    return Solution(centres, labels, points.squared_errors(centres, labels).sum(), iteration, converged)
