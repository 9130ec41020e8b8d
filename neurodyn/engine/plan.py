"""What is fixed when a program is compiled, and the numbers that it is given each time it runs."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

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
