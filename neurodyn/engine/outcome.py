"""What a finished run amounts to, as plain arrays."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from neurodyn.engine.plan import Plan
from neurodyn.engine.trials import TRIAL, Progress

# Part of a sweep's outcome, flattened, with its runs' `failure` and `suspect`.
Chunk = dict[str, np.ndarray]


class Outcome(NamedTuple):
    """For a sweep, each array has a leading axis of runs."""

    final: dict[str, Any]
    ends: dict[str, dict[str, Any]]
    traces: dict[str, Any]
    durations: Any = None
    trial_length: Any = None  # if no phase ends early
    summaries: Mapping[str, Any] = {}
    history: Mapping[str, Any] = {}

    def flattened(self) -> dict[str, Any]:
        leaves = jax.tree.flatten_with_path(self._asdict())[0]
        return {"/".join(str(step.key) for step in path): leaf for path, leaf in leaves}

    @staticmethod
    def unflattened(chunk: Chunk) -> Outcome:
        tree: dict[str, Any] = {"final": {}, "ends": {}, "traces": {}}
        for key, array in chunk.items():
            *parents, leaf = key.split("/")
            functools.reduce(lambda node, step: node.setdefault(step, {}), parents, tree)[leaf] = array
        return Outcome(**{key: value for key, value in tree.items() if key in Outcome._fields})


def read_outcome(plan: Plan, progress: Progress, arrays: Any, trials: int, traced: int) -> Outcome:
    """The results in a finished run, still with lanes, whether it is on the host or being traced."""
    network, phases = plan.network, len(plan.network.system.stages)
    state, table = progress.walk.y | progress.frozen, progress.walk.traces
    traces = table[: traced * plan.samples].reshape(traced, plan.samples, *table.shape[1:]) if plan.samples else None
    return Outcome(
        final={key: network.unstore(key, state[key]) for key in network.system.state},
        ends={TRIAL: {}} | {label: plan.unpacked(table[:trials]) for label, table in progress.ends.items()},
        traces={} if traces is None else plan.unpacked(traces),
        durations=progress.durations[: trials * phases].reshape(trials, phases, -1),
        trial_length=sum(arrays[f"duration:{place}"] for place in range(phases)),
    )
