"""The kernels that give samples to their nearest centres: as fast as float32, and as right as float64.

A float32 matrix product screens all centres. Wherever its rounding error could have changed the winner,
the sample is measured again by float64 differences. Centres are always relative to `Samples.origin`.
"""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from neurodyn.cluster.kernels import kernel, loop_kernel
from neurodyn.cluster.steps import put, strongest
from neurodyn.compilation import as_one_kernel


class Samples(NamedTuple):
    values: Array
    origin: Array

    def exact(self, row: Array) -> Array:
        return self.values[row].astype(float) - self.origin.astype(float)


def _transfer(samples: Samples, sums: Array, moves: Array, count: Array) -> Array:
    """`sums` after `count` moves. `moves` lists rows, the clusters they leave and those they join."""

    # One write a step: with two, XLA would copy all the sums.
    def add(step: Array, sums: Array) -> Array:
        at, joins = step >> 1, step & 1
        cluster = moves[1 + joins, at]
        return put(sums, cluster, sums[cluster] + (2 * joins - 1) * samples.exact(moves[0, at]))

    return lax.fori_loop(0, 2 * count, add, sums)


transfer = loop_kernel(_transfer)


def _where(flags: Array, count: Array) -> tuple[Array, Array]:
    """The places of the flags that are set among the first `count`, and how many there are."""

    def note(at: Array, noted: tuple[Array, Array]) -> tuple[Array, Array]:
        return put(noted[0], noted[1], at), noted[1] + flags[at]

    return lax.fori_loop(0, count, note, (jnp.zeros(len(flags), jnp.int32), jnp.zeros((), int)))


def _screen(x: Array, norm: Array, centres: Array, lengths: Array) -> list[Array]:
    """Per row of x: the nearest centre, the next, and at least how much farther that and the rest are."""
    index = jnp.arange(len(centres), dtype=jnp.float32)[:, None]
    scores = lengths[:, None] - 2 * jnp.einsum("kf,sf->ks", centres, x, precision="highest")
    nodes, distances = [], []
    for side in (1, -1, -1):
        least = scores.min(axis=0)
        nodes.append(jnp.where(scores == least, index, len(centres) - 1).min(axis=0))
        scores = jnp.where(index == nodes[-1], jnp.float32(1e36), scores)
        square = jnp.maximum(least + norm * norm, 0)
        # The worst rounding of the product and of the sums, for a centre no longer than `reach`.
        reach = norm + jnp.sqrt(square)
        error = (2 * x.shape[1] * norm * reach + 8 * (norm + reach) ** 2) * 2.0**-24 + 1e-30
        distances.append(jnp.sqrt(jnp.maximum(square + side * error, 0)))
    return nodes[:2] + [distance - distances[0] for distance in distances[1:]]


def _settle(
    samples: Samples, centres: Array, jobs: Array, nearest: Array, margins: Array, count: Array
) -> tuple[Array, Array]:
    doubtful, doubts = _where(~(margins > 0), count)

    def measure_again(doubt: Array, labels: Array) -> Array:
        x = samples.exact(jobs[0, doubtful[doubt]])
        return put(labels, doubtful[doubt], strongest(-((x - centres) ** 2).sum(axis=1))[0])

    labels = lax.fori_loop(0, doubts, measure_again, nearest.astype(jnp.int32))
    moved, moves = _where((labels != jobs[1]) & (jobs[1] >= 0), count)
    zeros = jnp.zeros((len(centres) + 1, centres.shape[1]))
    return labels, _transfer(samples, zeros, jnp.stack([jobs[0][moved], jobs[1][moved], labels[moved]]), moves)


@kernel
def assign(samples: Samples, norms: Array, centres: Array, jobs: Array, count: Array) -> tuple:
    """Assign `count` samples. `jobs` is (2, tiles, tile): their rows, and their present clusters, or -1
    if the sums are not needed.

    Returns the fields of `nearest.Ranking`.
    """
    rough, lengths = centres.astype(jnp.float32), (centres * centres).sum(axis=1).astype(jnp.float32)

    def screen_tile(tile: Array, found: list[Array]) -> list[Array]:
        x, norm = (a.at[jobs[0, tile]].get(mode="promise_in_bounds") for a in (samples.values, norms))
        ranked = _screen((x - samples.origin).astype(jnp.float32), norm, rough, lengths)
        return [put(array, tile, part) for array, part in zip(found, ranked, strict=True)]

    tiles = (count + jobs.shape[2] - 1) // jobs.shape[2]
    found = lax.fori_loop(0, tiles, screen_tile, [jnp.zeros(jobs.shape[1:], jnp.float32)] * 4)
    nearest, rivals, *margins = (array.ravel() for array in found)
    labels, sums = as_one_kernel(_settle)(samples, centres, jobs.reshape(2, -1), nearest, margins[0], count)
    return labels, rivals.astype(int), *margins, sums


@loop_kernel
def measure(samples: Samples, centres: Array, labels: Array, start: Array, count: Array) -> Array:
    """The squared distances of `count` rows, from `start` on, from the centres that `labels` names."""

    def measure_one(at: Array, squares: Array) -> Array:
        return put(squares, at, ((samples.exact(start + at) - centres[labels[at]]) ** 2).sum())

    return lax.fori_loop(0, count, measure_one, jnp.zeros(len(labels)))
