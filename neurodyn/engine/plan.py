"""What is fixed when a program is compiled, and the numbers that it is given each time it runs."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from neurodyn.network.network import Network


class Failure(enum.IntEnum):
    NONE = 0
    NOT_FINITE = 1
    BEYOND_BOUND = 2
    STEP_TOO_SMALL = 3
    TOO_MANY_STEPS = 4
    HISTORY_TOO_SHORT = 5
    BAD_VALUE = 6


@dataclass(frozen=True)
class Plan:
    network: Network
    method: str
    pace: str  # adaptive, fixed, or stable: as long as the fastest rate in the network allows, for noise
    recorded: tuple[str, ...]
    trials: int  # room for this many trials' end values
    traced_trials: int
    samples: int
    history: int  # room for this many past steps
    lanes: int = 1
    clocks: int = 1  # 1 if all lanes keep the same time, or else `lanes`
    watch: bool = False  # look for divergence after every fixed step, to find when it began
    reverse: bool = False  # loops that reverse-mode differentiation can go through

    def packed(self, values: Mapping[str, Array]) -> Array:
        """The recorded values as one column. XLA will not make one kernel of a loop that fills several tables."""
        columns = [jnp.broadcast_to(values[key], (*self.network.shapes[key], self.lanes)) for key in self.recorded]
        return jnp.concatenate([column.reshape(-1, self.lanes) for column in columns] or [jnp.zeros((0, self.lanes))])

    def unpacked(self, table: Any) -> dict[str, Any]:
        """The values in a table of such columns."""
        stops = np.cumsum([self.network.size([key]) for key in self.recorded]).tolist()
        return {
            key: table[..., start:stop, :].reshape(*table.shape[:-2], *self.network.shapes[key], self.lanes)
            for key, start, stop in zip(self.recorded, [0, *stops], stops, strict=False)
        }

    @property
    def suspects(self) -> list[str]:
        """The variables that a failure can be blamed on."""
        return list(dict.fromkeys([*self.network.system.state, *self.recorded]))


class Limits(NamedTuple):
    """The solver's numbers. They travel as one array."""

    rtol: Any
    atol: Any
    step: Any
    max_step: Any
    bound: Any
    max_steps: Any


class Schedule(NamedTuple):
    """For each trial its pattern (with lanes) and its place among the traces, or -1."""

    patterns: Any
    trace_places: Any
    seeds: Any
    trials_before: Any
    limits: Any
