"""Integrate one phase.

The loop over steps is ours and the steps are diffrax's. `diffeqsolve` cannot keep runs on the last axis, pause
for progress, or feed a delay, and its host callbacks keep a program out of the compilation cache.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox.internal as eqxi
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.compilation import apart
from neurodyn.engine.approach import shortened
from neurodyn.engine.history import NODES, History
from neurodyn.engine.methods import Method
from neurodyn.engine.pace import Pace, choose_pace
from neurodyn.engine.plan import Failure, Limits, Plan
from neurodyn.network.field import PhaseField
from neurodyn.network.lanes import choose, largest, per_lane, put
from neurodyn.network.moment import Moment, State


class Clock(NamedTuple):
    """Each lane's progress through the phase."""

    t: Any
    dt: Any
    steps: Any
    running: Any
    failure: Any
    suspect: Any
    # A time by which an `until` or a switch in time is known to have happened, and whether it was the `until`.
    edge: Any
    edge_ends_phase: Any
    sample: Any

    @staticmethod
    def zero(xp: Any, clocks: int) -> Clock:
        kinds = (float, float, np.int64, bool, np.int32, np.int32, float, bool, np.int32)
        return Clock(*(xp.zeros(clocks, kind) for kind in kinds))


class Walk(NamedTuple):
    clock: Clock
    y: State
    history: History | None
    traces: Any
    budget: Any
    solver_memory: Any = None
    pace_memory: Any = None
    # The last step joins the history as the next begins. Were it written after the reads, XLA would copy the ring.
    unstored: Any = None


def loop(plan: Plan, going: Callable[[Any], Array], body: Callable[[Any], Any], start: Any, checkpoints: int) -> Any:
    if plan.reverse:
        return eqxi.while_loop(going, body, start, kind="checkpointed", checkpoints=checkpoints)
    return lax.while_loop(going, body, start)


class PhaseSolver:
    """`trace_place` is this trial's place among the traces, or -1. `noise_keys` has one key per seed."""

    def __init__(self, plan: Plan, field: PhaseField, limits: Limits, trace_place: Array, noise_keys: Any) -> None:
        self.plan, self.field, self.limits = plan, field, limits
        self.network, self.system = plan.network, plan.network.system
        self.trace_place, self.noise_keys = trace_place, noise_keys
        durations = [field.arrays[f"duration:{place}"] for place in range(len(self.system.stages))]
        self.duration = field.of_phase(durations)
        self.end = field.start + self.duration
        interval = sum(durations) / max(plan.samples - 1, 1)
        self.sample_time: Callable[[Array], Array] = lambda sample: sample * interval
        self.lags = {key: field.arrays[f"lag:{key}"] for key in self.system.delays}
        self.method = Method(plan.method, *(limit.astype(self.network.dtype) for limit in (limits.rtol, limits.atol)))
        self.pace: Pace = choose_pace(plan, field, limits, self.duration, self.method.order)
        self.has_until = any(stage.until for stage in self.system.stages)
        # Under noise a path has no in-between, so a phase ends on the first step that meets its condition.
        self.locates_until = self.has_until and not self.system.noise
        self.watches_switches = plan.pace != "fixed" and bool(self.network.timing.switches)
        self.finds_edges = self.locates_until or self.watches_switches
        # Traced once, however many stages call it.
        self.cell_slopes = jax.jit(self.work_out_cell_slopes, inline=True)
        if not self.method.implicit:
            self.cell_slopes = apart(self.cell_slopes)

    def work_out_cell_slopes(self, t: Array, y: State, history: History | None) -> tuple[State, State]:
        """The slopes of the layers' variables, and the derived values that the learning rules read."""
        moment, system = self.at(t, y, history), self.system
        cells = {key: formula for key, formula in system.derivatives.items() if key in system.owner}
        read = frozenset().union(*(f.tree.names for key, f in system.derivatives.items() if key not in cells))
        derived = sorted(read & self.network.varying & {*system.order})
        return moment.for_state(cells, y), {key: moment.stored(key) for key in derived}

    def derivative(self, t: Array, y: State, history: History | None) -> State:
        slopes, derived = self.cell_slopes(t, y, history)
        # The weights' slopes are left for XLA to fuse into the step, which saves storing them.
        rules = {key: formula for key, formula in self.system.derivatives.items() if key not in slopes}
        return slopes | self.field.at(t, y | derived).for_state(rules, y) if rules else slopes

    def at(self, t: Array, y: State, history: History | None) -> Moment:
        def delayed(key: str, present: Array) -> Array:
            assert history is not None
            return jnp.where(self.lags[key] > 0, history.read(key, t - self.lags[key]), present)

        return self.field.at(t, y, delayed if history else None)

    def is_over(self, t: Array, y: State, history: History | None) -> Array:
        moment = self.at(t, y, history)
        met = [largest(moment.free(stage.until.tree)) > 0 if stage.until else False for stage in self.system.stages]
        return jnp.broadcast_to(self.field.of_phase(met), t.shape)

    def begun(self, walk: Walk, fresh: Array) -> Walk:
        """The walk set up for a new phase if `fresh`, or else as it was when it paused."""
        clock, t = walk.clock, walk.clock.t

        def rate(y: State) -> State:
            return self.derivative(t, y, walk.history)  # type: ignore[no-any-return]

        dt, pace_memory = self.pace.begin(rate, walk.y, t)
        running = clock.failure == Failure.NONE
        if self.has_until:
            running &= ~self.is_over(t, walk.y, walk.history)
        new = clock._replace(dt=dt, steps=0, running=running, edge=jnp.inf, edge_ends_phase=False)
        return walk._replace(
            clock=choose(fresh, new, clock),
            solver_memory=self.method.begin(lambda _, y: rate(y), walk.y, self.network.dtype),
            pace_memory=choose(fresh, pace_memory, walk.pace_memory),
        )

    def run(self, walk: Walk) -> Walk:
        """Step until every lane has finished the phase or the budget of steps is spent."""

        def going(walk: Walk) -> Array:
            return walk.clock.running.any() & (walk.budget > 0)

        def stored(walk: Walk) -> Walk:
            return (
                walk._replace(history=walk.history.with_step(*walk.unstored), unstored=None) if walk.history else walk
            )

        if walk.history:
            t, blank = walk.clock.t, {key: jnp.zeros_like(ring[0]) for key, ring in walk.history.values.items()}
            walk = walk._replace(unstored=(t, t, blank, jnp.zeros(t.shape, bool)))
        return stored(loop(self.plan, going, lambda walk: self.step(stored(walk)), walk, 64))

    def next_time(self, walk: Walk) -> Array:
        clock = walk.clock
        dt = clock.dt
        if self.plan.pace == "stable" and self.has_until:
            dt = shortened(dt, self.field, lambda y: self.at(clock.t, y, walk.history), walk.y)
        t1 = jnp.where(clock.t + 1.001 * dt >= self.end, self.end, clock.t + dt)  # No sliver of a step at the end.
        for lag in self.lags.values() if walk.history else ():
            # A step may read only what is already stored.
            t1 = jnp.minimum(t1, jnp.where(lag > 0, clock.t + lag, jnp.inf))
            if self.plan.pace == "adaptive":
                horizon = lax.stop_gradient(walk.history.horizon(clock.t - lag) + lag)  # type: ignore[union-attr]
                t1 = jnp.minimum(t1, jnp.maximum(horizon, clock.t + self.resolution))
        for place, stage in enumerate(self.system.stages):
            for key in stage.series if self.plan.pace == "adaptive" else ():
                # A sampled input bends at every sample, and is smooth between them.
                interval = self.field.arrays[f"interval:{place}:{key}"]
                bend = self.field.start + interval * (jnp.floor((clock.t - self.field.start) / interval + 1e-6) + 1)
                near = (self.field.phase == place) & (
                    bend < jnp.minimum(t1 + 1e-6 * interval, self.end - 1e-6 * interval)
                )
                t1 = jnp.where(near, bend, t1)
        if self.finds_edges:
            gap = clock.edge - clock.t
            t1 = jnp.minimum(t1, lax.stop_gradient(jnp.where(gap <= self.resolution, clock.edge, clock.t + gap / 2)))
        return t1

    @property
    def resolution(self) -> Array:
        """How closely an edge is located."""
        return lax.stop_gradient(self.end * (1e-13 if self.network.dtype == np.float64 else 1e-9))

    def noise(self, clock: Clock, y: State, history: History | None, h: Array) -> State:
        """The step's noise as a steady push. Its amplitude is taken at the step's start, which makes it Ito's."""
        pushes = self.at(clock.t, y, history).for_state(self.system.noise, y)
        for key, amplitude in pushes.items():

            def draw(root: Array, count: Array, key: str = key) -> Array:
                return jax.random.normal(jax.random.fold_in(root, count), self.network.shapes[key], jnp.float32)

            kicks = self.network.store(key, per_lane(draw, self.noise_keys[key], clock.steps))
            pushes[key] = amplitude * (kicks * lax.rsqrt(h))
        return pushes

    def step(self, walk: Walk) -> Walk:
        clock, y0, history = walk.clock, walk.y, walk.history
        t0, t1 = clock.t, self.next_time(walk)
        h = jnp.where(clock.running, t1 - t0, clock.dt).astype(self.network.dtype)
        pushes = self.noise(clock, y0, history, h) if self.system.noise else {}

        def rate(elapsed: Array, y: State) -> State:
            slopes = self.derivative(t0 + elapsed, y, history)
            return {key: slope + pushes[key] if key in pushes else slope for key, slope in slopes.items()}

        y1, error, state_at, solver_memory = self.method.step(rate, h, y0, walk.solver_memory)
        verdict = self.pace.judge(lambda y: self.derivative(t1, y, history), clock, t1, y0, y1, error, walk.pace_memory)
        keep, ended = clock.running & verdict.keep, t1 >= self.end
        clock = clock._replace(dt=verdict.dt, steps=clock.steps + clock.running)
        if self.has_until or self.finds_edges:
            clock, keep, over = self.mind_edges(clock, keep, t1, y1, history)
            ended |= over
        failure = jnp.where(clock.running, verdict.failure, clock.failure)
        traces, unstored = walk.traces, None
        if self.plan.samples:
            sample, traces = self.take_samples(clock.sample, traces, keep, t0, t1, state_at, history)
            clock = clock._replace(sample=sample)
        if history:
            full = keep & history.would_forget(t1 - functools.reduce(jnp.maximum, self.lags.values()))
            failure = jnp.where(full, Failure.HISTORY_TOO_SHORT, failure)
            unstored = t0, t1 - t0, self.delayed_values(t0, t1, state_at, history), keep
        if self.plan.pace != "fixed" or self.plan.clocks > 1 or self.finds_edges:
            y1, solver_memory, t1 = apart(choose)(keep, (y1, solver_memory, t1), (y0, walk.solver_memory, t0))
        clock = clock._replace(
            t=t1,
            running=clock.running & ~(keep & ended) & (failure == Failure.NONE),
            failure=failure.astype(np.int32),
            suspect=jnp.where(clock.running, verdict.suspect, clock.suspect).astype(np.int32),
        )
        return Walk(clock, y1, history, traces, walk.budget - 1, solver_memory, verdict.memory, unstored)

    def mind_edges(self, clock: Clock, keep: Array, t1: Array, y1: State, history: History | None) -> Any:
        """Refuse a step that passes an edge, and remember its end: `next_time` then closes in by halves."""
        over = keep & self.is_over(t1, y1, history) if self.has_until else jnp.zeros_like(keep)
        if not self.finds_edges:
            return clock, keep, over
        passed = over & self.locates_until
        if self.watches_switches:
            for before, after in zip(self.field.switches(clock.t), self.field.switches(t1), strict=True):
                passed |= clock.running & largest(before != after)
        refused = passed & (t1 - clock.t > self.resolution)
        keep &= ~refused
        arrived = keep & (t1 >= clock.edge)
        over |= arrived & clock.edge_ends_phase
        edge = lax.stop_gradient(jnp.where(refused, t1, jnp.where(arrived, jnp.inf, clock.edge)))
        return (
            clock._replace(
                edge=edge, edge_ends_phase=jnp.where(refused, over & self.locates_until, clock.edge_ends_phase)
            ),
            keep,
            over,
        )

    def take_samples(
        self, sample: Array, traces: Any, keep: Array, t0: Array, t1: Array, state_at: Any, history: History | None
    ) -> tuple[Array, Array]:
        wanted = keep & (self.trace_place >= 0)

        def due(sample: Array) -> Array:
            return wanted & (sample < self.plan.samples) & (self.sample_time(sample) <= t1 * (1 + 1e-12))

        @apart  # Or XLA would lift the interpolant out of this loop, and build it for steps that need none.
        def values_at(t: Array) -> Array:
            moment = self.at(t, state_at(t - t0), history)
            return self.plan.packed({key: moment[key] for key in self.plan.recorded})

        def record(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            sample, traces = carry
            row = self.trace_place * self.plan.samples + sample
            return sample + due(sample), put(traces, row, values_at(self.sample_time(sample)), due(sample))

        return loop(self.plan, lambda carry: due(carry[0]).any(), record, (sample, traces), 2)  # type: ignore[no-any-return]

    def delayed_values(self, t0: Array, t1: Array, state_at: Any, history: History) -> State:
        def at_node(share: Array) -> State:
            moment = self.at(t0 + share * (t1 - t0), state_at(share * (t1 - t0)), history)
            return {key: jnp.broadcast_to(moment.undelayed(key), history.before[key].shape) for key in self.lags}

        return jax.vmap(at_node)(NODES)
