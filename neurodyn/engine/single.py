"""Drive one run from Python, in slices short enough for progress and Ctrl-C."""

from __future__ import annotations

import dataclasses
import time
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from neurodyn.compilation import as_one_kernel, compile_for, our_settings
from neurodyn.engine import planning
from neurodyn.engine.job import Job
from neurodyn.engine.outcome import Outcome, read_outcome
from neurodyn.engine.pace import fastest_rate
from neurodyn.engine.plan import Failure, Plan, Schedule
from neurodyn.engine.trials import Progress, Trials, starting_progress
from neurodyn.errors import SimulationError, SlowRunWarning

SLICE_SECONDS = 0.2
# A phase on course for this many adaptive steps is worth a word to the user.
CRAWL_STEPS = 200_000


@lru_cache(maxsize=64)
def _program(plan: Plan, platform: str) -> Any:
    def advance(progress: Progress, arrays: Any, schedule: Schedule, stop: Any, budget: Any) -> Progress:
        return Trials(plan, arrays, schedule).advance(progress, stop, budget)

    whole = planning.is_one_kernel(plan)
    return compile_for(lambda *args: as_one_kernel(advance, whole)(*args), platform, one_kernel=whole, donate_argnums=0)


class SingleRun:
    """`report` is told the number of trials done, with a fraction for the one under way."""

    def __init__(self, job: Job, device: Any, report: Callable[[float], None]) -> None:
        self.setup, self.solver, self.start = job.setup, job.settled, job.start
        self.job, self.device, self.report = job, device, report
        self.traced = planning.traced_trials(job.setup, by_default=True)
        self.warned = False

    def outcome(self) -> Outcome:
        with our_settings(self.device):
            plan = planning.make_plan(self.job, self.traced)
            while True:
                remedy = "under 'record', name fewer 'variables' or ask for fewer 'samples' or 'trials'"
                planning.refuse_unless_fits(planning.bytes_per_run(plan), remedy)
                progress = self.integrate(plan)
                failure = progress.fault.failure[0]
                if failure == Failure.HISTORY_TOO_SHORT:
                    plan = dataclasses.replace(plan, history=8 * plan.history)
                elif failure and plan.pace == "fixed" and not plan.watch:
                    plan = dataclasses.replace(plan, watch=True)
                elif failure:
                    raise self.error(plan, progress)
                else:
                    break
        durations = {key: array[None] for key, array in self.setup.values.arrays.items() if key.startswith("duration:")}
        outcome = read_outcome(plan, progress, durations, self.setup.trials, len(self.traced))
        history = progress.walk.history
        outcome = jax.tree.map(lambda array: np.array(array[..., 0]), outcome)
        return outcome._replace(history=history.rebased(progress.walk.clock.t).saved() if history else {})  # type: ignore[no-any-return]

    def integrate(self, plan: Plan) -> Progress:
        setup, network, start = self.setup, plan.network, self.start
        state = {key: start.state.get(key, setup.values.arrays[f"initial:{key}"]) for key in setup.system.state}
        state = {key: network.cast(key, array)[..., None] for key, array in state.items()}
        progress = starting_progress(np, plan, state, start.history)
        arrays = planning.placed_arrays(setup, plan, self.device)
        schedule = planning.make_schedule(self.job, plan, self.traced)
        program, phases = _program(plan, self.device.platform), len(setup.system.stages)
        budget = max(20_000_000 // (network.work + 200), 8) // (100 if plan.method == "stiff" else 1) + 1
        while True:
            began = time.perf_counter()
            progress = program(progress, arrays, schedule, np.int64(setup.trials), np.int64(budget))
            segment = int(progress.segment)
            if segment == setup.trials * phases or np.asarray(progress.fault.failure)[0]:
                self.report(segment / phases)
                return jax.tree.map(np.asarray, progress)  # type: ignore[no-any-return]
            budget = max(int(budget * np.clip(SLICE_SECONDS / (time.perf_counter() - began), 0.5, 10)), 2)
            share = 0.0
            if progress.midway:
                elapsed = np.asarray(progress.walk.clock.t)[0] - np.asarray(progress.start)[0]
                share = elapsed / float(setup.values.arrays[f"duration:{segment % phases}"])
                self.warn_if_crawling(plan, progress, arrays, schedule, elapsed, share)
            self.report((segment + share) / phases)

    def warn_if_crawling(
        self, plan: Plan, progress: Progress, arrays: Any, schedule: Schedule, elapsed: float, share: float
    ) -> None:
        steps = np.asarray(progress.walk.clock.steps)[0]
        if self.warned or plan.pace != "adaptive" or plan.method == "stiff" or steps < max(CRAWL_STEPS * share, 5000):
            return
        self.warned = True

        def speed(progress: Progress, arrays: Any, schedule: Schedule) -> Any:
            solver, walk = Trials(plan, arrays, schedule).solver(progress, progress.segment), progress.walk
            return fastest_rate(lambda y: solver.derivative(walk.clock.t, y, walk.history), walk.y, 30)[0]

        step = elapsed / steps
        course = f"this phase is on course for {steps / max(share, 1e-300):.0e} steps of about {step:.0e}"
        # An explicit method is stable up to a step of about 3 over the fastest rate; accuracy alone asks far less.
        if step * np.asarray(jax.jit(speed)(progress, arrays, schedule))[0] > 1:
            message = f"the model is stiff: {course}; set 'method: stiff' under 'solver'"
        elif steps > 1e8 * share:
            message = (
                f"{course}; if a variable chatters at a jump such as sign(x), smooth the jump or set a fixed 'step'"
            )
        else:
            return
        warnings.warn(message, SlowRunWarning, stacklevel=5)

    def error(self, plan: Plan, progress: Progress) -> SimulationError:
        failure, suspect, trial, moment = (array[0].item() for array in progress.fault)
        variable = plan.suspects[suspect]
        cause, _, remedy = planning.describe_failure(failure, variable, self.solver).partition("; ")
        return SimulationError(f"{cause} in trial {trial} at t = {moment:.6g}; {remedy}", variable, trial, moment)
