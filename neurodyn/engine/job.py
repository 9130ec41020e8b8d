"""Everything that decides a run's result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np

from neurodyn.errors import InputError
from neurodyn.model.model import Model
from neurodyn.model.parts import Solver
from neurodyn.model.setup import Setup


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

    def __getstate__(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.__dataclass_fields__}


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
        raise InputError(
            f"JAX finds no '{device}' device; use 'cpu', or for a GPU install neurodyn[cuda]"
        ) from None
