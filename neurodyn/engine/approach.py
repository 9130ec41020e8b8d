"""Shorten the steps of a noisy run as it nears its `until` condition.

A noisy path can cross and come back within a step, so a crossing that is looked for only at the ends of steps is
seen late. The length is chosen before the step's noise is drawn, which keeps the statistics unbiased.
"""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from neurodyn.equations.tree import Node
from neurodyn.network.field import PhaseField
from neurodyn.network.moment import Moment, State

DEVIATIONS = 4  # of a step's noise that should fit between the state and the boundary
MOST_QUARTERINGS = 5


def _margin(moment: Moment, node: Node) -> Array:
    """Positive where the condition holds, and further from zero the further its boundary is."""
    if node.calls("and", "or"):
        return (jnp.minimum if node.calls("and") else jnp.maximum)(*(_margin(moment, arg) for arg in node.args))
    if node.calls("not"):
        return -_margin(moment, node.args[0])
    if node.calls("<", "<=", ">", ">="):
        difference = moment.free(node.args[0]) - moment.free(node.args[1])
        return difference if node.calls(">", ">=") else -difference
    return jnp.where(moment.free(node) != 0, jnp.inf, -jnp.inf)


def shortened(dt: Array, field: PhaseField, moment_with: Callable[[State], Moment], y: State) -> Array:
    def margins(y: State) -> tuple[Array, Array]:
        moment = moment_with(y)
        arrays = [_margin(moment, stage.until.tree) if stage.until else -jnp.ones(1) for stage in field.system.stages]
        nearest = field.of_phase([array.reshape(-1, array.shape[-1]).max(axis=0) for array in arrays])
        return nearest.sum(), nearest

    slopes, margin = jax.grad(margins, has_aux=True)(y)
    amplitudes = moment_with(y).for_state(field.system.noise, y)
    variance = sum(((slopes[key] * g) ** 2).reshape(-1, g.shape[-1]).sum(axis=0) for key, g in amplitudes.items())
    quarterings = jnp.ceil(jnp.log2(DEVIATIONS**2 * variance * dt / margin**2) / 2)
    return dt / 4 ** jnp.clip(jnp.nan_to_num(quarterings), 0, MOST_QUARTERINGS)
