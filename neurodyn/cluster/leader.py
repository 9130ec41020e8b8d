"""The leader algorithm: the limit of a network whose nodes learn once and then never again."""

from __future__ import annotations

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import register_dataclass

from neurodyn.cluster.nearest import CentreDistances
from neurodyn.cluster.online import OnlineClusterer
from neurodyn.cluster.steps import LANES, NOT_CODED, SLACK, Memory, Rule, strongest
from neurodyn.cluster.validation import check_number


@register_dataclass
@dataclass(frozen=True)
class LeaderRule(Rule):
    """Distances are measured in units near the radius, so that the squares which matter cannot overflow."""

    per_unit: float
    reach: float

    def synapse(self, x: Array, w: Array) -> Array:
        return ((x - w) * self.per_unit) ** 2

    def match(self, drive: Array, size: Array) -> Array:
        return drive <= self.reach**2

    def search(self, memory: Memory, x: Array, size: Array) -> tuple[Array, Array]:
        """All nodes are equally strong, so the search can end at the first match."""

        def try_tile(state: tuple) -> tuple:
            tile, nodes = state[0], state[0] * LANES + jnp.arange(LANES)
            stays = self.match(memory.drive(tile, x, self.synapse), size) & (nodes < memory.committed)
            return tile + 1, *strongest(stays.astype(float), nodes)

        start = jnp.zeros((), int), jnp.zeros((), int), jnp.zeros(())
        _, node, found = lax.while_loop(lambda s: (s[0] < memory.tiles_in_use) & (s[2] == 0), try_tile, start)
        return jnp.where(found > 0, node, NOT_CODED), found

    def recruits(self, best: Array, size: Array, memory: Memory) -> Array:
        return best == 0

    def learn(self, x: Array, w: Array, tally: Array, new: Array, clock: Array) -> tuple[Array, Array]:
        return jnp.where(new, x, w), tally


class Leader(CentreDistances, OnlineClusterer):
    """Each sample joins the earliest class whose leader is within `radius`, or else leads a new class.

    The boundary counts as within, distance is Euclidean, and leaders never move, so the result depends
    on the order of the samples. After fitting, `cluster_centers_` holds the leaders.

    >>> Leader(radius=2).fit([[0], [3], [2], [9]]).labels_
    array([0, 1, 0, 2])
    """

    epochs = 1

    def __init__(self, radius: float = 1.0) -> None:
        self.radius = radius

    def _check_parameters(self) -> None:
        check_number("radius", self.radius, "[0, inf)")

    def _rule(self) -> Rule:
        exponent = math.frexp(self.radius)[1] if self.radius else -1000
        per_unit = math.ldexp(1, -min(max(exponent, -1000), 1000))
        return LeaderRule(per_unit, float(self.radius) * per_unit * (1 + SLACK))

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self._nodes.weights
