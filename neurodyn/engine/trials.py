"""The loop over trials and their phases, as one pure function that can pause and go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.engine.history import History
from neurodyn.engine.pace import Pace, find_divergence
from neurodyn.engine.phase import Clock, PhaseSolver, Walk, loop
from neurodyn.engine.plan import Failure, Limits, Plan, Schedule
from neurodyn.network.field import PhaseField, random_keys, silence
from neurodyn.network.lanes import choose, put, take
from neurodyn.network.moment import Moment, State

# Among a run's end values, the key of those at the end of the trial. Named phases go by their names.
TRIAL = ""


class Fault(NamedTuple):
    """Each lane's first failure."""

    failure: Any
    suspect: Any
    trial: Any
    time: Any


class Progress(NamedTuple):
    """A run, paused. `segment` counts finished phases; `midway` says that the next has already begun."""

    segment: Any
    midway: Any
    start: Any
    walk: Walk
    frozen: State
    ends: dict[str, Any]
    durations: Any
    fault: Fault


def starting_progress(xp: Any, plan: Plan, state: Mapping[str, Any], past: Mapping[str, Any]) -> Progress:
    """`state` has lanes, and its cells as they are numbered. `past` is a saved history, or empty."""
    network, system, lanes = plan.network, plan.network.system, plan.lanes
    stored = {
        key: network.store(key, xp.broadcast_to(state[key], (*network.shapes[key], lanes))) for key in system.state
    }
    y = {key: stored.pop(key) for key in system.derivatives}

    def table(rows: int, value: float) -> Array:
        return xp.full((rows, network.size(plan.recorded), lanes), value, network.dtype)

    delays = {key: network.shapes[key] for key in system.delays}
    history = History.empty(xp, delays, plan.history, lanes, plan.clocks, network.dtype) if delays else None
    history = history.restored(xp, past) if history and past else history
    traces = table(plan.traced_trials * plan.samples, np.nan) if plan.samples else None
    walk = Walk(Clock.zero(xp, plan.clocks), y, history, traces, np.int64(0), None, Pace.empty_memory(xp, plan, y))
    names = [TRIAL, *(stage.name for stage in system.stages[:-1] if stage.name)]
    return Progress(
        segment=np.int64(0),
        midway=np.False_,
        start=xp.zeros(plan.clocks),
        walk=walk,
        frozen=stored,
        ends={key: table(plan.trials, 0) for key in names if plan.recorded},
        durations=xp.zeros((plan.trials * len(system.stages), plan.clocks)),
        fault=Fault(*(xp.zeros(lanes, kind) for kind in (np.int32, np.int32, np.int64, float))),
    )


class Trials:
    """`arrays` are the network's values, with lanes."""

    def __init__(self, plan: Plan, arrays: Mapping[str, Any], schedule: Schedule) -> None:
        self.plan, self.network, self.system = plan, plan.network, plan.network.system
        self.arrays = self.network.prepare(arrays)
        self.schedule = schedule
        self.limits = Limits(*schedule.limits)

    def advance(self, progress: Progress, stop: Any, budget: Any) -> Progress:
        """Go on until `stop` trials are done, every lane has failed, or `budget` steps have been taken."""

        def going(progress: Progress) -> Array:
            unfinished = progress.segment < stop * len(self.system.stages)
            return unfinished & (progress.walk.budget > 0) & (progress.fault.failure == Failure.NONE).any()

        progress = progress._replace(walk=progress.walk._replace(budget=budget))
        return loop(self.plan, going, self.run_phase, progress, 16)  # type: ignore[no-any-return]

    def solver(self, progress: Progress, segment: Array) -> PhaseSolver:
        schedule, phases = self.schedule, len(self.system.stages)
        trial, phase = lax.div(segment, np.int64(phases)), lax.rem(segment, np.int64(phases))
        pattern = take(schedule.patterns, trial[None])
        field = PhaseField(
            self.network,
            self.arrays,
            progress.frozen,
            phase=phase,
            trial=schedule.trials_before + trial,
            pattern=pattern,
            seeds=schedule.seeds,
            start=progress.start,
        )
        count = schedule.trials_before * phases + segment
        keys = {key: random_keys(schedule.seeds, f"noise:{key}", count) for key in self.system.noise}
        return PhaseSolver(self.plan, field, self.limits, take(schedule.trace_places, trial[None]), keys)

    def with_trial_begun(self, progress: Progress, beginning: Array) -> Progress:
        network, system, walk = self.network, self.system, progress.walk
        y, clock, history = dict(walk.y), walk.clock, walk.history
        for key in y:
            if system.owner.get(key) in system.reset:
                y[key] = jnp.where(beginning, network.store(key, self.arrays[f"initial:{key}"]), y[key])
        if history:
            history = history.rebased(jnp.where(beginning, clock.t, 0))
            still = Moment(
                network, self.arrays, {**y, **progress.frozen, **silence(network), "t": jnp.zeros(1, network.dtype)}
            )
            for key, formula in system.delays.items():
                reset = any(system.owner.get(name) in system.reset for name in formula.tree.names)
                history = history.restarted(key, still.undelayed(key), beginning & reset)
        clock = clock._replace(t=jnp.where(beginning, 0, clock.t), sample=jnp.where(beginning, 0, clock.sample))
        start = jnp.where(progress.midway, progress.start, clock.t)
        return progress._replace(start=start, walk=walk._replace(y=y, clock=clock, history=history))

    def run_phase(self, progress: Progress) -> Progress:
        plan, system, segment = self.plan, self.system, progress.segment
        phases = np.int64(len(system.stages))
        trial, phase = lax.div(segment, phases), lax.rem(segment, phases)
        progress = self.with_trial_begun(progress, ~progress.midway & (phase == 0))
        solver = self.solver(progress, segment)
        walk = solver.run(solver.begun(progress.walk, ~progress.midway))
        clock, finished = walk.clock, ~walk.clock.running.any()

        moment = solver.at(clock.t, walk.y, walk.history)
        state = walk.y | progress.frozen
        learnt = moment.for_state(system.after_trial, state)
        state |= choose(finished & (phase == phases - 1), learnt, {key: state[key] for key in learnt})
        values = {key: self.network.unstore(key, state[key]) if key in state else moment[key] for key in plan.recorded}
        ends = {}
        for label, table in progress.ends.items():
            # Each phase writes the trial's row; the last to do so is the one that stays.
            here = None if label == TRIAL else phase == [stage.name for stage in system.stages].index(label)
            ends[label] = put(table, trial[None], plan.packed(values), here)

        derived = [values[key] for key in plan.suspects[len(state) :]]
        fault = self.with_new_faults(progress.fault, clock, [state[key] for key in system.state], derived, trial)
        if plan.clocks == plan.lanes:
            clock = clock._replace(failure=fault.failure, running=clock.running & (fault.failure == Failure.NONE))
        return Progress(
            segment=segment + finished,
            midway=~finished,
            start=progress.start,
            # Even a phase without steps costs something, or a run of them could never be interrupted.
            walk=walk._replace(
                clock=clock, y={key: state[key] for key in walk.y}, solver_memory=None, budget=walk.budget - 1
            ),
            frozen={key: state[key] for key in progress.frozen},
            ends=ends,
            durations=put(progress.durations, segment[None], clock.t - progress.start),
            fault=fault,
        )

    def with_new_faults(
        self, fault: Fault, clock: Clock, state: list[Array], derived: list[Array], trial: Array
    ) -> Fault:
        failure, suspect = find_divergence(state, derived, self.limits.bound, fault.time)
        # A derived value may be undefined for a while, so it counts only where the phase has ended.
        failure = jnp.where(clock.running & (suspect >= len(state)), 0, failure)
        # What the stepping found stands, unless the state itself has diverged, which is the better explanation.
        stepping = (clock.failure != Failure.NONE) & ((failure == Failure.NONE) | (suspect >= len(state)))
        failure, suspect = choose(stepping, (clock.failure, clock.suspect), (failure, suspect))
        return choose(fault.failure == Failure.NONE, Fault(failure, suspect, trial, clock.t), fault)  # type: ignore[no-any-return]
