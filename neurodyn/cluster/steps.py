"""Choose, match and learn: one presentation of an input, in the limit where the activities are fast.

In the differential equations, synapses sum an input into each node's drive, a competitive field chooses
the strongest node, a mismatch resets it, and the node that remains learns. A `Rule` says what each of these
steps is for one algorithm, and `present` runs them over a block of samples.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.cluster.kernels import loop_kernel
from neurodyn.padding import padded

# Nodes are stored side by side in tiles, so that a tile's drives fill the vector registers and only the
# tiles in use cost time.
LANES = 64
NOT_CODED = -1
# A boundary that is met in decimal arithmetic, such as 0.4 - 0.1 <= 0.3, must not be missed by rounding.
SLACK = 1e-12


class Nodes(NamedTuple):
    """One row of weights per committed node, and a number that the rule keeps for it."""

    weights: np.ndarray
    tallies: np.ndarray


class Memory(NamedTuple):
    """`Nodes` with room to grow: weights (tiles, synapses, LANES) and tallies (tiles, LANES)."""

    weights: Any
    tallies: Any
    committed: Any

    @classmethod
    def holding(cls, nodes: Nodes, capacity: int) -> Memory:
        count, synapses = nodes.weights.shape
        used = -(-count // LANES)
        tiles = padded(nodes.weights, used * LANES).reshape(used, LANES, synapses).swapaxes(1, 2)
        tallies = padded(nodes.tallies, capacity).reshape(-1, LANES)
        return cls(padded(tiles, capacity // LANES), tallies, np.int64(count))

    def nodes(self) -> Nodes:
        count = int(self.committed)
        tiles = np.asarray(self.weights)[: -(-count // LANES)]
        weights = tiles.swapaxes(1, 2).reshape(-1, tiles.shape[1])
        return Nodes(weights[:count].copy(), np.asarray(self.tallies).ravel()[:count].copy())

    @property
    def tiles_in_use(self) -> Array:
        return (self.committed + LANES - 1) // LANES

    def node(self, index: Array) -> tuple[Array, Array]:
        tile, lane = index // LANES, index % LANES
        return self.weights[tile, :, lane], self.tallies[tile, lane]

    def drive(self, tile: Array, x: Array, synapse: Callable[[Array, Array], Array], first: int = 0) -> Array:
        """For each node j of a tile, the sum over i of synapse(x[i], w[j, first + i])."""

        def add(i: Array, total: Array) -> Array:
            return total + synapse(x[i], self.weights[tile, first + i])

        return lax.fori_loop(0, len(x), add, jnp.zeros(LANES, x.dtype)).astype(float)

    def of_each_node(self, compute: Callable[[Array], Array]) -> Array:
        """`compute(tile)` for all nodes in one vector, with -inf for the uncommitted ones."""

        def fill(tile: Array, values: Array) -> Array:
            committed = tile * LANES + jnp.arange(LANES) < self.committed
            return put(values, tile, jnp.where(committed, compute(tile), -jnp.inf))

        return lax.fori_loop(0, self.tiles_in_use, fill, jnp.full(self.tallies.shape, -jnp.inf)).ravel()


class Lesson(NamedTuple):
    """What a presentation teaches: new weights and tallies for a few nodes, of which -1 is none."""

    nodes: Array
    weights: Array
    tallies: Array


def put(array: Array, index: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(array, value.astype(array.dtype), index, 0)


def strongest(strengths: Array, nodes: Array | None = None) -> tuple[Array, Array]:
    """The outcome of a winner-take-all competition, in which ties go to the earliest node."""
    nodes = jnp.arange(len(strengths)) if nodes is None else nodes
    best = strengths.max()
    return jnp.where(strengths == best, nodes, nodes.max()).min(), best


class Rule:
    """An algorithm's steps. Subclasses are dataclasses that JAX traces, so new values compile nothing."""

    @property
    def active(self) -> int:
        """How many nodes can learn from one input."""
        return 1

    def synapse(self, x: Array, w: Array) -> Array:
        """One synapse's share of its node's drive."""
        raise NotImplementedError

    def size(self, x: Array) -> Array:
        """The drive that an input, or a template, would give itself."""
        return self.synapse(x, x).sum().astype(float)

    def choose(self, drive: Array, tally: Array) -> Array:
        """How strongly committed nodes compete."""
        raise NotImplementedError

    def match(self, drive: Array, size: Array) -> Array:
        """Which nodes escape a reset."""
        return jnp.ones_like(drive, bool)

    def recruits(self, best: Array, size: Array, memory: Memory) -> Array:
        """Whether an uncommitted node beats the `best` committed one that matches."""
        raise NotImplementedError

    def learn(self, x: Array, w: Array, tally: Array, new: Array, clock: Array) -> tuple[Array, Array]:
        """The winner's next weights and tally. `clock` counts the earlier presentations."""
        raise NotImplementedError

    def search(self, memory: Memory, x: Array, size: Array) -> tuple[Array, Array]:
        """Where choosing and resetting in turn would end: at the strongest node that matches."""

        def compete(tile: Array, leaders: tuple[Array, Array]) -> tuple[Array, Array]:
            drive, nodes = memory.drive(tile, x, self.synapse), tile * LANES + jnp.arange(LANES)
            stays = self.match(drive, size) & (nodes < memory.committed)
            strengths = jnp.where(stays, self.choose(drive, memory.tallies[tile]), -jnp.inf)
            return jnp.maximum(strengths, leaders[0]), jnp.where(strengths > leaders[0], nodes, leaders[1])

        nobody = jnp.full(LANES, -jnp.inf), jnp.full(LANES, NOT_CODED, int)
        return strongest(*lax.fori_loop(0, memory.tiles_in_use, compete, nobody))

    def respond(self, memory: Memory, x: Array, clock: Array, plastic: Array) -> tuple[Array, Lesson]:
        """An input's label and lesson. Only a `plastic` network may recruit a node."""
        size = self.size(x)
        winner, best = self.search(memory, x, size)
        new = plastic & self.recruits(best, size, memory)
        winner = jnp.where(new, memory.committed, winner)
        weights, tally = self.learn(x, *memory.node(winner), new, clock)
        return winner, Lesson(winner[None], weights[None], tally[None])


def _taught(memory: Memory, lesson: Lesson) -> Memory:
    def write(slot: Array, memory: Memory) -> Memory:
        node = lesson.nodes[slot]
        tile, lane = node // LANES, node % LANES
        weights = lax.dynamic_update_slice(memory.weights, lesson.weights[slot][None, :, None], (tile, 0, lane))
        tallies = lax.dynamic_update_slice(memory.tallies, lesson.tallies[slot][None, None], (tile, lane))
        return Memory(weights, tallies, jnp.maximum(memory.committed, node + 1))

    # The last node is never recruited: it is where node -1 is written, which saves a branch.
    return lax.fori_loop(0, len(lesson.nodes), write, memory)


@loop_kernel
def present(
    rule: Rule, memory: Memory, rows: Array, start: Array, stop: Array, clock: Array, plastic: Array
) -> tuple[Memory, Array, Array]:
    """Present rows[start:stop], or as many as there is room for. Returns memory, labels and the next row."""

    def goes_on(state: tuple) -> Array:
        memory, _, _, row = state
        return (row < stop) & (memory.committed + 2 < memory.tallies.size)

    def step(state: tuple) -> tuple:
        memory, lesson, labels, row = state
        # A lesson is written at the start of the next step. Written after the reads, it makes XLA copy
        # the whole memory for every sample.
        memory = _taught(memory, lesson)
        label, lesson = rule.respond(memory, rows[row], clock + row, plastic)
        lesson = lesson._replace(nodes=jnp.where(plastic, lesson.nodes, NOT_CODED))
        return memory, lesson, put(labels, row, label), row + 1

    weights = jnp.zeros((rule.active, memory.weights.shape[1]), memory.weights.dtype)
    nothing = Lesson(jnp.full(rule.active, NOT_CODED, int), weights, jnp.zeros(rule.active))
    state = memory, nothing, jnp.zeros(len(rows), int), start
    memory, lesson, labels, row = lax.while_loop(goes_on, step, state)
    return _taught(memory, lesson), labels, row
