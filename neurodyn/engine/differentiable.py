"""A whole run as a pure function of some parameters, and the programs for its derivatives."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from neurodyn.compilation import as_one_kernel, compile_for
from neurodyn.engine import planning
from neurodyn.engine.dependence import Dependence
from neurodyn.engine.outcome import read_outcome
from neurodyn.engine.pace import AdaptivePace, Rate, Verdict
from neurodyn.engine.phase import PhaseSolver, Walk
from neurodyn.engine.plan import Failure, Plan, Schedule
from neurodyn.engine.trials import TRIAL, Progress, Trials, starting_progress
from neurodyn.network.moment import State

_TIMES = ("duration:", "lag:", "interval:")


class Design(NamedTuple):
    """All that the programs are compiled for."""

    plan: Plan
    dependence: Dependence
    trials: int
    traced: int


class Given(NamedTuple):
    """What they are called with, beside the parameters. `times` are the samples', if those are not even."""

    arrays: dict[str, Any]
    basis: dict[str, Any]
    schedule: Schedule
    state: dict[str, Any]
    past: dict[str, Any]
    times: Any


class _ScoutedPace(AdaptivePace):
    """Steps that also suit a second lane, the scout, whose parameters differ a little.

    A derivative is as accurate as the steps are for the runs nearby. The run itself can be a poor guide: at
    rest it has no error at all, and takes steps over which its derivative explodes.
    """

    def judge(self, rate: Rate, clock: Any, t1: Array, y0: State, y1: State, error: Any, memory: Any) -> Verdict:
        def as_cells(leaf: Array, before: Array, after: Array) -> Array:
            sound = (abs(before) < 1e-3 * self.limits.bound) & jnp.isfinite(after)
            return jnp.where(sound | (np.arange(2) == 0), leaf, 0)[..., None]

        y0, y1, error = (jax.tree.map(as_cells, tree, y0, error) for tree in (y0, y1, error))
        return super().judge(rate, clock, t1, y0, y1, error, memory)


class _ScoutedSolver(PhaseSolver):
    def __init__(self, plan: Plan, *args: Any) -> None:
        super().__init__(plan, *args)
        self.pace = _ScoutedPace(plan, self.field, self.limits, self.duration, self.method.order)

    def next_time(self, walk: Walk) -> Array:
        """Never just where a corner in the past comes round again.

        The run would pass that in long steps and without error, but its derivative by the delay jumps there.
        """
        t0, t1 = walk.clock.t, super().next_time(walk)
        cut = (t1 < jnp.minimum(t0 + walk.clock.dt, self.end)) & (t1 - t0 > 2 * self.resolution)
        return jnp.where(cut, t0 + 0.87 * (t1 - t0), t1) if walk.history else t1


class _Trials(Trials):
    def __init__(self, plan: Plan, arrays: Any, schedule: Schedule, times: Any) -> None:
        super().__init__(plan, arrays, schedule)
        self.times = times

    def solver(self, progress: Progress, segment: Array) -> PhaseSolver:
        solver = super().solver(progress, segment)
        if self.plan.lanes > 1:
            solver = _ScoutedSolver(self.plan, solver.field, self.limits, solver.trace_place, solver.noise_keys)
        if solver.method.implicit:  # Its usual loop over stages can be differentiated only backward.
            implicit = solver.method.solver
            solver.method.solver = dataclasses.replace(implicit, scan_kind=None if self.plan.reverse else "lax")  # type: ignore[call-arg]
        if self.times is not None:
            solver.sample_time = lambda sample: lax.dynamic_slice_in_dim(self.times, sample[0], 1)
        return solver


def _run(design: Design, parameters: dict[str, Array], given: Given, scouted: bool) -> tuple[Any, Array]:
    """The results, without lanes, and whether the run failed."""
    plan, dependence = design.plan, design.dependence
    network = plan.network
    values = dependence.work_out(parameters, given.basis)
    invalid = dependence.validity.first_broken(jnp, given.basis | values) >= 0
    own = {key: values[key][..., None] for key in given.arrays if key in values}
    if scouted and plan.pace == "adaptive":
        plan = dataclasses.replace(plan, lanes=2)
        nearby = {
            key: value + (1e-3 * abs(value) + 1e-4) * (0.75 + np.cos(np.arange(value.size)).reshape(value.shape) / 4)
            for key, value in lax.stop_gradient(parameters).items()
        }
        scout = dependence.work_out(nearby, given.basis)
        own |= {key: jnp.stack([values[key], scout[key]], axis=-1) for key in own if not key.startswith(_TIMES)}
    arrays = given.arrays | {key: network.cast(key, array) for key, array in own.items()}
    state = {key: given.state.get(key, arrays[f"initial:{key}"]) for key in network.system.state}
    progress = starting_progress(jnp, plan, state, given.past)
    failure = jnp.full(plan.lanes, jnp.where(invalid, Failure.BAD_VALUE, Failure.NONE), np.int32)
    progress = progress._replace(fault=progress.fault._replace(failure=failure))
    progress = _Trials(plan, arrays, given.schedule, given.times).advance(
        progress, jnp.array(design.trials), jnp.array(2**62)
    )
    outcome = read_outcome(plan, progress, arrays, design.trials, design.traced)
    results = jax.tree.map(lambda array: array[..., 0], (outcome.traces, outcome.ends, outcome.final))
    return results, progress.fault.failure[0] != Failure.NONE


def _unless(failed: Array, tree: Any) -> Any:
    return jax.tree.map(lambda array: jnp.where(failed, jnp.nan, array), tree)


def values(design: Design, parameters: dict[str, Array], given: Given) -> Any:
    """Traces, values at the ends of phases, and the final state: all NaN if the run fails."""
    results, failed = _run(design, parameters, given, False)
    return _unless(failed, results)


def jacobian(design: Design, parameters: dict[str, Array], given: Given) -> tuple[Any, Any]:
    """The results, and their derivatives along a first axis, by each number in the parameters in turn."""
    flat, unflatten = ravel_pytree(parameters)

    def along(direction: Array) -> Any:
        return jax.jvp(lambda x: _run(design, unflatten(x), given, True), (flat,), (direction,), has_aux=True)

    results, slopes, failed = jax.vmap(along, out_axes=(None, 0, None))(jnp.eye(len(flat)))
    return _unless(failed, (results, slopes))  # type: ignore[no-any-return]


def pull_back(design: Design, parameters: dict[str, Array], given: Given, weights: Any) -> Any:
    """The gradient of a weighted sum of some results, by one pass backward. A weight may be None."""
    traces, ends, _ = weights
    # Recording is much of the cost of going backward, so only what has a weight is recorded.
    used = {key for group in (traces, *ends.values()) for key, weight in group.items() if weight is not None}
    plan = dataclasses.replace(
        design.plan,
        reverse=True,
        recorded=tuple(key for key in design.plan.recorded if key in used),
        samples=design.plan.samples * bool(jax.tree.leaves(traces)),
    )

    def total(parameters: dict[str, Array]) -> tuple[Array, Array]:
        results, failed = _run(design._replace(plan=plan), parameters, given, True)
        by_path = dict(jax.tree.leaves_with_path(results))
        terms = [(by_path[path] * weight).sum() for path, weight in jax.tree.leaves_with_path(weights)]
        return sum(terms, jnp.zeros(())), failed

    gradient, failed = jax.grad(total, has_aux=True)(parameters)
    return _unless(failed, gradient)


def result_shapes(design: Design, dtype: Any, lead: tuple[int, ...] = ()) -> Any:
    """Of what `values` returns, with `lead` before each."""
    plan, system = design.plan, design.plan.network.system

    def group(keys: Any, *rows: int) -> dict[str, Any]:
        return {key: jax.ShapeDtypeStruct((*lead, *rows, *plan.network.shapes[key]), dtype) for key in keys}

    labels = [TRIAL, *(stage.name for stage in system.stages[:-1] if stage.name and plan.recorded)]
    traces = group(plan.recorded if plan.samples else (), design.traced, plan.samples)
    return traces, {label: group(plan.recorded, design.trials) for label in labels}, group(system.state)


@lru_cache(maxsize=64)
def program(function: Callable[..., Any], design: Design, dtype: Any, platform: str | None) -> Any:
    """`values`, `jacobian` or `pull_back`, to call under `our_settings`, with results as `dtype`.

    With no platform it may be part of someone else's program, which rules out our compiler options.
    """

    def cast(tree: Any, dtype: Any) -> Any:
        return jax.tree.map(lambda leaf: leaf.astype(dtype), tree)

    def whole(given: Given, parameters: Any, *weights: Any) -> Any:
        weights = cast(weights, design.plan.network.dtype)
        return cast(function(design, cast(parameters, np.float64), given, *weights), dtype)

    if platform is None:
        return jax.jit(whole)
    sizes = {key: design.dependence.values.arrays[key].size for key in design.dependence.varying}
    copies = 2 + 2 * sum(map(sizes.__getitem__, design.dependence.names)) if function is jacobian else 1
    small = function is not pull_back and planning.is_one_kernel(dataclasses.replace(design.plan, lanes=copies))
    # Large values may be worked out with matrix products, which are slow in a single kernel.
    small &= max(sizes.values()) <= 2000
    return compile_for(lambda *args: as_one_kernel(whole, small)(*args), platform, one_kernel=small)
