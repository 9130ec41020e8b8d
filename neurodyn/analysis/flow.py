"""A model's dynamics as a plain vector field f(y, p), on which equilibria, planes and branches are built."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from neurodyn.analysis.arguments import Subject, find_cells, interval, job_of
from neurodyn.analysis.spectrum import Linearisation
from neurodyn.analysis.steady import ORBIT_SAMPLES, Hold, steady_job
from neurodyn.compilation import our_settings
from neurodyn.engine.dependence import Dependence
from neurodyn.engine.job import find_devices
from neurodyn.engine.planning import with_lanes
from neurodyn.engine.single import SingleRun
from neurodyn.errors import InputError
from neurodyn.network.field import PhaseField
from neurodyn.network.moment import Moment
from neurodyn.network.network import Network
from neurodyn.results.labels import Labeller

MOST_VARIABLES = 3000


class _Field:
    """The compiled forms of one vector field. `z` is the free state and then any open parameter."""

    def __init__(self, network: Network, dependence: Dependence) -> None:
        self.network, self.system, self.dependence = network, network.system, dependence
        self.rates = jax.jit(jax.vmap(self.rate, (0, None)))
        self.jacobians = jax.jit(jax.vmap(self.jacobian, (0, None)))
        self.linearised = jax.jit(self.with_delays)

    def moment(self, z: Array, given: Mapping[str, Any], delayed: Any = None) -> tuple[Moment, Array]:
        """Every value at a point, and the rate of change of the free state."""
        network, system, places = self.network, self.system, given["places"]
        values = self.dependence.work_out(dict.fromkeys(self.dependence.names, z[-1]), given["basis"])
        arrays = {key: values[key][..., None] if key in values else a for key, a in given["arrays"].items()}
        whole, y = given["whole"].at[places].set(z[: len(places)]), {}
        for key in system.derivatives:
            cells, whole = jnp.split(whole, [network.size([key])])
            y[key] = network.store(key, cells.reshape(*network.shapes[key], 1))
        field = PhaseField(
            network,
            network.prepare(arrays),
            given["frozen"],
            phase=jnp.array(0),
            trial=jnp.array(0),
            pattern=given["pattern"],
            seeds=given["seeds"],
            start=jnp.zeros(1),
        )
        moment = field.at(jnp.zeros(1), y, delayed)
        slopes = moment.for_state(system.derivatives, y)
        return moment, jnp.concatenate([network.unstore(k, v).ravel() for k, v in slopes.items()])[places]

    def rate(self, z: Array, given: Mapping[str, Any]) -> Array:
        return self.moment(z, given)[1]

    def jacobian(self, z: Array, given: Mapping[str, Any]) -> tuple[Array, Array]:
        return jax.jacfwd(lambda z: (self.rate(z, given),) * 2, has_aux=True)(z)[::-1]  # type: ignore[no-any-return]

    def with_delays(self, z: Array, given: Mapping[str, Any]) -> tuple[Array, Array]:
        """The derivative of the rates and then each delayed value, by the state and then each one's past."""
        network, keys, count = self.network, list(self.system.delays), len(given["places"])
        ends = np.cumsum([count, *(network.size([key]) for key in keys)]).tolist()
        arrays = self.moment(z, given)[0].arrays
        lags = {key: arrays[f"lag:{key}"] for key in keys}

        def respond(nudge: Array) -> Array:
            own, *pasts = jnp.split(nudge, ends[:-1])

            def delayed(key: str, present: Array) -> Array:
                past = jax.lax.stop_gradient(present) + pasts[keys.index(key)].reshape(*network.shapes[key], 1)
                return jnp.where(lags[key] > 0, past, present)

            moment, rate = self.moment(z.at[:count].add(own), given, delayed)
            sources = [jnp.broadcast_to(moment.undelayed(k), (*network.shapes[k], 1)).ravel() for k in keys]
            return jnp.concatenate([rate, *sources])

        return jax.jacfwd(respond)(jnp.zeros(ends[-1])), jnp.concatenate(list(lags.values()))


_field = lru_cache(maxsize=32)(_Field)


class Flow:
    """The dynamics of one phase, without noise, over a flat vector of the state that is free to move.

    Args:
        model: A model, or a run, whose final state and weights are then the starting point.
        parameter: A parameter to leave open. Its value follows the state in every point.
        phase: A phase's name or number. The default is the last.
        pattern: The row of the patterns that is presented.
        inputs: Steady values that replace the phase's, as `{"F.I": 0.5}`.
        hold: Variables or cells to keep still: their names, or a mapping to their values.
        **options: `parameters`, `seed`, `start`, `patterns` and `learn`, as in `simulate`.
    """

    def __init__(
        self,
        model: Subject,
        parameter: str | None = None,
        *,
        phase: str | int | None = None,
        pattern: int = 0,
        inputs: Mapping[str, Any] | None = None,
        hold: Hold = None,
        **options: Any,
    ) -> None:
        self.job, free = steady_job(job_of(model, **options), phase, pattern, inputs, hold)
        self.setup, self.system, self.parameter = self.job.setup, self.job.model.system, parameter
        network, arrays = Network.of(self.setup, "float64", True), self.setup.values.arrays
        dependence = Dependence(self.setup, [parameter] if parameter is not None else [])
        if parameter and arrays[parameter].ndim:
            raise InputError(f"'{parameter}' is an array; multiply it by a new parameter, and vary that")
        state = {key: self.job.start.state.get(key, arrays[f"initial:{key}"]) for key in self.system.state}
        self.whole = np.concatenate([np.ravel(state.pop(key)) for key in free])
        self.places = np.flatnonzero(np.concatenate([cells.ravel() for cells in free.values()]))
        self.firsts = dict(zip(free, np.cumsum([0, *(cells.size for cells in free.values())]), strict=False))
        self.size, self.start = len(self.places), self.whole[self.places]
        if self.size > MOST_VARIABLES:
            raise InputError(
                f"this analysis needs a full Jacobian and is limited to {MOST_VARIABLES} variables, "
                f"but there are {self.size}; use a smaller network, or hold the weights or some variables"
            )
        self.duration = float(arrays["duration:0"])
        self.field = _field(network, dependence)
        given = {
            "arrays": {key: with_lanes(network, key, arrays[key]) for key in network.needed},
            "basis": dependence.basis,
            "frozen": {key: array[..., None] for key, array in state.items()},
            "whole": self.whole,
            "places": self.places,
            "pattern": np.array([pattern]),
            "seeds": np.array([self.job.seed]),
        }
        with our_settings():
            self.given = jax.device_put(given)

    def _call(self, function: Any, z: np.ndarray) -> Any:
        with our_settings():
            return jax.tree.map(np.asarray, function(np.asarray(z, float), self.given))

    def rates(self, points: np.ndarray) -> np.ndarray:
        """The rate of change at each row."""
        return self._call(self.field.rates, points)  # type: ignore[no-any-return]

    def jacobians(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each row, the rate of change and its derivative by the point, with the past like the present."""
        return self._call(self.field.jacobians, points)  # type: ignore[no-any-return]

    def linearised(self, point: np.ndarray) -> Linearisation:
        if not self.system.delays:
            return Linearisation(self.jacobians(point[None])[1][0, :, : self.size], self.duration)
        matrix, lags = self._call(self.field.linearised, point)
        sizes = [math.prod(self.setup.shapes[key]) for key in self.system.delays]
        return Linearisation(matrix, self.duration, np.repeat(lags, sizes))

    def orbit(self, point: np.ndarray, duration: float, past: Any = None) -> tuple[np.ndarray, Any]:
        """Evenly spaced states on the way from a point, and the past with which to go on from the last."""
        changed = {"duration:0": duration} | ({self.parameter: point[-1]} if self.parameter else {})
        state = {**self.job.start.state, **self.unflattened(point[: self.size])}
        start = self.job.start._replace(state=state, history=past or {})
        job = dataclasses.replace(self.job, parameters=changed, start=start)
        outcome = SingleRun(job, find_devices(None)[0], lambda done: None).outcome()
        whole = np.hstack([outcome.traces[key].reshape(ORBIT_SAMPLES, -1) for key in self.firsts])
        return whole[:, self.places], outcome.history

    def unflattened(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """Every differential variable, held ones too, from states along the last axis."""
        whole = np.tile(self.whole, (*states.shape[:-1], 1))
        whole[..., self.places] = states
        parts = np.split(whole, list(self.firsts.values())[1:], axis=-1)
        return {
            key: part.reshape((*states.shape[:-1], *self.setup.shapes[key]))
            for key, part in zip(self.firsts, parts, strict=True)
        }

    def labelled(self, states: np.ndarray, dims: tuple[str, ...]) -> xr.Dataset:
        labeller = Labeller(self.job, None, np.zeros(0))  # type: ignore[arg-type]
        return labeller.dataset(self.unflattened(states), dict(zip(dims, states.shape, strict=False)), {})

    def find(self, text: str, purpose: str) -> np.ndarray:
        """The places in a point of a variable's free cells, or of one cell, as in `F.x[2]`."""
        key, cells = find_cells(self.setup, text, list(self.firsts), purpose)
        places = np.flatnonzero(np.isin(self.places, self.firsts[key] + cells))
        if not len(places):
            raise InputError(f"{purpose}: {text} is held")
        return places

    def label(self, place: int) -> str:
        key = [key for key, first in self.firsts.items() if first <= self.places[place]][-1]
        several = math.prod(self.setup.shapes[key]) > 1
        return f"{key}[{self.places[place] - self.firsts[key]}]" if several else key

    def box(self, bounds: Mapping[str, Any] | None) -> np.ndarray:
        """The least and the greatest value of each free variable, infinite where `bounds` is silent."""
        box = np.repeat([[-np.inf], [np.inf]], self.size, axis=1)
        for text, pair in (bounds or {}).items():
            box[:, self.find(text, "bounds")] = np.array(interval(pair, f"bounds of {text}"))[:, None]
        return box
