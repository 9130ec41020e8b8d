"""Everything that decides a run's result."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from neurodyn.errors import InputError, ModelError, suggest
from neurodyn.model.kinds import VALUE, describe_shape, is_sparse
from neurodyn.model.model import Model
from neurodyn.model.parts import Solver
from neurodyn.model.setup import Setup
from neurodyn.model.shapes import squeezed


class Start(NamedTuple):
    """Where a run takes up: state that replaces the initial values, and what has gone before."""

    state: Mapping[str, np.ndarray] = {}
    history: Mapping[str, np.ndarray] = {}
    trials: int = 0
    epochs: int = 0
    network_seed: int | None = None


@dataclass(frozen=True, eq=False)
class Job:
    """`parameters` are numbers that override the model's, and `solver` takes the place of the model's."""

    model: Model
    parameters: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    solver: Solver = field(default_factory=Solver)
    start: Start = field(default_factory=Start)

    @cached_property
    def setup(self) -> Setup:
        with self.model.located():
            return self.model.setup.varied(self.parameters, self.seed, self.start.network_seed)

    @cached_property
    def settled(self) -> Solver:
        return self.solver.settled(noisy=bool(self.model.system.noise))

    def checked(self, start: Start) -> Job:
        """This job from that start, or an error now if anything in it is amiss."""
        if not isinstance(start.state, Mapping):
            raise InputError("start: expected a run, or values such as {'E.x': array}")
        state: dict[str, np.ndarray] = {}
        job = dataclasses.replace(self, start=start._replace(state=state))
        job.settled, job.setup  # noqa: B018
        state.update((key, _starting_value(job.setup, key, value)) for key, value in start.state.items())
        return job

    def __getstate__(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__dataclass_fields__}


def _starting_value(setup: Setup, key: str, value: Any) -> np.ndarray:
    """A value for part of the state, which may come shaped as results label it."""
    if key not in setup.system.state:
        raise ModelError(f"start: '{key}' is not part of the model's state; {suggest(str(key), setup.system.state)}")
    array, shape, projection = VALUE.convert(value, ("start", key)), setup.shapes[key], key.removesuffix(".w")
    if isinstance(array, str) or is_sparse(array):
        raise ModelError(f"start.{key}: expected numbers")
    sources = setup.values.arrays.get(f"sources:{projection}")
    labelled: tuple[int, ...] = (math.prod(shape),)
    if key not in setup.system.owner:
        target, source = setup.values.ends(projection)
        labelled = target.shape + (source.shape if sources is None else shape[1:])
    if np.ndim(array) and squeezed(array.shape) not in (squeezed(shape), squeezed(labelled)):
        cause = f"the model needs {describe_shape(shape)}, found {describe_shape(array.shape)}"
        raise ModelError(f"start.{key}: shape mismatch: {cause}")
    array = array.reshape(shape) if np.ndim(array) else np.full(shape, array, float)
    return array if sources is None else np.where(sources >= 0, array, 0)


def find_devices(device: Any) -> list[Any]:
    """All local devices of a kind ("cpu" or "gpu"; by default JAX's choice), or the ones given."""
    if device is None:
        chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
        return find_devices(chosen) if chosen is not None else jax.local_devices()
    if not isinstance(device, str):
        return list(device) if isinstance(device, list | tuple) else [device]
    try:
        return jax.local_devices(backend=device.lower())
    except RuntimeError:
        raise InputError(f"JAX finds no '{device}' device; use 'cpu', or for a GPU install neurodyn[cuda]") from None
