"""A network during one phase: its inputs, and its pure vector field."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from neurodyn.model.values import stream_of
from neurodyn.network.lanes import per_lane, take
from neurodyn.network.moment import Moment, State
from neurodyn.network.network import Network

Delayed = Callable[[str, Array], Array] | None


def random_keys(seeds: Array, label: str, count: Array) -> Array:
    """For each lane, the key of one field's stream on its `count`th use."""

    def key(seed: Array) -> Array:
        root = jax.random.fold_in(jax.random.key(seed, impl="threefry2x32"), stream_of(label))
        return jax.random.fold_in(root, count)

    return jax.vmap(key)(seeds)


def silence(network: Network) -> State:
    return {
        key: jnp.zeros((*network.layouts[network.system.owner[key]].shape, 1), network.dtype)
        for key in network.system.inputs
    }


class PhaseField:
    """`arrays` come from `Network.prepare`; `frozen` is the state that has no differential equation.

    `phase` and `trial` are scalars. `pattern`, `seeds` and `start`, the time the phase began, have lanes.
    """

    def __init__(
        self,
        network: Network,
        arrays: Mapping[str, Any],
        frozen: State,
        *,
        phase: Array,
        trial: Array,
        pattern: Array,
        seeds: Array,
        start: Array,
    ) -> None:
        self.network, self.system = network, network.system
        self.phase, self.start = phase, start
        self.arrays = {**arrays, **self.trial_draws(seeds, trial)}
        self.steady_inputs = silence(network)
        for key in self.system.patterned:
            self.steady_inputs[key] = network.store(key, take(arrays[f"pattern:{key}"], pattern))
        self.steady_inputs = self.with_own_inputs(None)
        steady = {key: value for key, value in self.steady_inputs.items() if key not in network.timed_inputs}
        self.held = Moment(network, self.arrays, frozen | steady)
        system = self.system
        self.held.hold([*system.derivatives.items(), *system.algebraic.items(), *system.noise.items()])

    def trial_draws(self, seeds: Array, trial: Array) -> dict[str, Array]:
        draws = {}
        for stage in self.system.stages:
            for key, formula in stage.inputs.items():
                for label in formula.tree.names & self.system.draws.keys():
                    sample = getattr(jax.random, self.system.draws[label].distribution)
                    # In float64 whatever the precision, so that both precisions see the same numbers.
                    values = per_lane(
                        lambda k, sample=sample, key=key: sample(k, self.network.shapes[key], jnp.float64),
                        random_keys(seeds, label, trial),
                    )
                    draws[label] = values.astype(self.network.dtype)
        return draws

    def with_own_inputs(self, t: Array | None) -> State:
        """The inputs with the phase's own on top: those that do not depend on time or, given `t`, those that do."""
        network, inputs = self.network, dict(self.steady_inputs)
        moment = Moment(network, self.arrays, {} if t is None else {"t": t.astype(network.dtype)})
        for place, stage in enumerate(self.system.stages):
            values = {
                key: moment.evaluator_for(key)(formula.tree)
                for key, formula in stage.inputs.items()
                if ("t" in formula.tree.names) == (t is not None)
            }
            if t is not None:
                values |= {key: self.sampled(key, place, t) for key in stage.series}
            for key, value in values.items():
                filled = network.layouts[self.system.owner[key]].filled(value)
                inputs[key] = jnp.where(self.phase == place, filled, inputs[key])
        return inputs

    def sampled(self, key: str, place: int, t: Array) -> Array:
        series = self.arrays[f"series:{place}:{key}"]
        position = jnp.clip((t - self.start) / self.arrays[f"interval:{place}:{key}"], 0, len(series) - 1)
        row = position.astype(jnp.int32)
        left, right = take(series, row), take(series, jnp.minimum(row + 1, len(series) - 1))
        return self.network.store(key, left + (position - row).astype(left.dtype) * (right - left))  # type: ignore[no-any-return]

    def at(self, t: Array, y: State, delayed: Delayed = None) -> Moment:
        inputs = self.with_own_inputs(t) if self.network.timed_inputs else {}
        given = {**inputs, **y, "t": t.astype(self.network.dtype)}
        return Moment(self.network, self.arrays, given, self.held, delayed)

    def derivative(self, t: Array, y: State, delayed: Delayed = None) -> State:
        return self.at(t, y, delayed).for_state(self.system.derivatives, y)

    def switches(self, t: Array) -> list[Array]:
        moment = Moment(self.network, self.arrays, {"t": t.astype(self.network.dtype)})
        return [moment.free(tree) for tree in self.network.timing.switches]

    def of_phase(self, values: list[Any]) -> Array:
        """The present phase's entry in a list that has one for each phase."""
        chosen = jnp.asarray(values[0])
        for place, value in enumerate(values[1:], 1):
            chosen = jnp.where(self.phase == place, value, chosen)
        return chosen
