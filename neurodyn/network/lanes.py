"""Runs lie side by side along every array's last axis, its lanes; what they share has one lane.

With that axis last, one vector instruction advances many runs, however few cells each has.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax


def take(table: Array, index: Array) -> Array:
    """Row `index[lane]` of the table, for each lane."""
    if len(index) == 1:
        return lax.dynamic_index_in_dim(table, index[0], keepdims=False)
    return jnp.take_along_axis(table, index.reshape((1,) * (table.ndim - 1) + (-1,)), axis=0, mode="clip")[0]


def put(table: Array, index: Array, row: Array, where: Array | None = None) -> Array:
    """The table with row `index[lane]` replaced, in the lanes that `where` selects."""
    row = jnp.broadcast_to(row, table.shape[1:]).astype(table.dtype)
    if len(index) == 1:
        row = row if where is None else jnp.where(where, row, take(table, index))
        return lax.dynamic_update_index_in_dim(table, row, index[0], 0)
    index = index if where is None else jnp.where(where, index, len(table))
    return table.at[index, ..., jnp.arange(len(index))].set(jnp.moveaxis(row, -1, 0), mode="drop")


def largest(array: Array) -> Array:
    """The largest magnitude over cells, in each lane, or NaN if there is one. It has no derivative."""
    cells = tuple(range(array.ndim - 1))
    if array.dtype == bool:
        return array.any(cells)
    # Magnitudes order as their bits do, with NaN on top, and XLA vectorises only the maximum of integers.
    bits = lax.bitcast_convert_type(abs(lax.stop_gradient(array)), f"int{8 * array.dtype.itemsize}")
    return lax.bitcast_convert_type(bits.max(cells), array.dtype)


def choose(condition: Array, yes: Any, no: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), yes, no)


def per_lane(function: Callable[..., Any], *args: Any) -> Any:
    """Apply a function of single runs to arguments that have lanes."""
    lanes = max(leaf.shape[-1] for leaf in jax.tree.leaves(args))
    if lanes == 1:
        return jax.tree.map(lambda leaf: leaf[..., None], function(*jax.tree.map(lambda leaf: leaf[..., 0], args)))
    args = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (*leaf.shape[:-1], lanes)), args)
    return jax.vmap(function, in_axes=-1, out_axes=-1)(*args)
