"""Operators for projections that have a weight per connection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from neurodyn.network.lanes import per_lane
from neurodyn.network.layout import Layout

# Up to this size a matrix is multiplied out across the lanes, with no library call.
SMALL_MATRIX = 1024


class Operator:
    """Applies weights to a source. `apply` takes and returns cells in stored form."""

    @property
    def uses_library(self) -> bool:
        """Whether it calls a routine that XLA cannot build into a larger kernel."""
        return False

    @property
    def products(self) -> int:
        """The size of its matrix, if it has one."""
        return 0

    def prepare(self, weights: Any) -> Any:
        return weights

    def apply(self, weights: Any, x: Array, source: Layout, target: Layout) -> Array:
        raise NotImplementedError


def as_column(x: Array, source: Layout) -> Array:
    return source.unstore(x).reshape(source.geometry.size, -1)  # type: ignore[no-any-return]


def as_layer(column: Array, target: Layout) -> Array:
    return target.store(column.reshape(*target.geometry.shape, -1))  # type: ignore[no-any-return]


def matrix_product(matrix: Array, x: Array, source: Layout, target: Layout) -> Array:
    x = as_column(x, source)
    if matrix.shape[-1] > 1 or (x.shape[-1] > 1 and matrix.size <= SMALL_MATRIX):
        return as_layer((matrix * x).sum(axis=1), target)
    # Without "highest", a GPU multiplies float32 with only ten bits.
    return as_layer(jnp.matmul(matrix[..., 0], x[:, 0] if x.shape[-1] == 1 else x, precision="highest"), target)


@dataclass(frozen=True)
class Dense(Operator):
    size: int

    @property
    def products(self) -> int:
        return self.size

    def apply(self, matrix: Array, x: Array, source: Layout, target: Layout) -> Array:
        return matrix_product(matrix, x, source, target)


@dataclass(frozen=True)
class Uniform(Operator):
    """All to all, with one weight."""

    def apply(self, weight: Array, x: Array, source: Layout, target: Layout) -> Array:
        return target.filled(weight * as_column(x, source).sum(axis=0))  # type: ignore[no-any-return]


def gather_sources(column: Array, sources: Array) -> Array:
    """Each connection's source value. An unused place, -1, reads the first cell."""

    def gather(cells: Array, table: Array) -> Array:
        return cells.at[jnp.maximum(table, 0)].get(mode="promise_in_bounds", wrap_negative_indices=False)

    return gather(column, sources[..., 0]) if sources.shape[-1] == 1 else per_lane(gather, column, sources)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Sparse(Operator):
    """Weights come with each target's sources and, if some targets take several rows, each row's target."""

    size: int
    split: bool

    @property
    def uses_library(self) -> bool:
        return self.split

    @property
    def products(self) -> int:
        return self.size

    def apply(self, weights: Any, x: Array, source: Layout, target: Layout) -> Array:
        values, sources, targets = weights
        rows = (values * gather_sources(as_column(x, source), sources)).sum(axis=1)
        if self.split:
            rows = jax.ops.segment_sum(rows, targets[:, 0], target.geometry.size, indices_are_sorted=True)
        return as_layer(rows, target)
