"""The compiled program of a sweep, which takes any range of its runs to their results."""

from __future__ import annotations

import dataclasses
import functools
import math
import threading
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.compilation import as_one_kernel, compile_for, our_settings
from neurodyn.engine import planning
from neurodyn.engine.grid import Grid
from neurodyn.engine.job import Job
from neurodyn.engine.outcome import Chunk, read_outcome
from neurodyn.engine.plan import Failure, Plan, Schedule
from neurodyn.engine.sizing import choose_sizes
from neurodyn.engine.summaries import Summaries
from neurodyn.engine.trials import Progress, Trials, starting_progress
from neurodyn.errors import InputError
from neurodyn.model.validity import Validity
from neurodyn.network.lanes import per_lane
from neurodyn.padding import padded

# Unless the solver says otherwise, a run that needs more steps in a phase is not left to hold up the rest.
MAX_STEPS = 1_000_000
_COMPILING = threading.Lock()


class Batch:
    """Runs go through the program in blocks of lanes, several blocks to a call."""

    def __init__(self, job: Job, grid: Grid, summaries: Mapping[str, Any] | None) -> None:
        self.job, self.grid, self.asked = job, grid, summaries
        self.setup, self.system, values = job.setup, job.model.system, job.setup.values
        self.solver = dataclasses.replace(job.settled, max_steps=job.settled.max_steps or MAX_STEPS)
        self.summaries = Summaries(job.setup, summaries or {})
        self.traced = planning.traced_trials(job.setup, by_default=False)
        self.keeps_traces = bool(len(self.traced))
        if self.summaries.over_time:
            self.traced = np.union1d(self.traced, [job.setup.trials - 1])
        self.seeded = "seed" in grid.names
        kept_network = job.start.network_seed is not None
        self.drawn = [
            k for k in job.setup.random if self.seeded and (not kept_network or self.system.slots[k].role == "pattern")
        ]
        self.given = [*(key for key in grid.names if key != "seed"), *self.drawn]
        self.varying = [*self.given, *values.downstream(self.given)]
        self.validity = Validity(job.setup, self.varying)
        self.keeps_all = not summaries
        recorded = self.summaries.recorded(self.system.recorded if self.keeps_all or self.keeps_traces else ())
        self.base = planning.make_plan(job, self.traced, recorded=recorded)
        if self.summaries.over_time and (not recorded or self.base.samples < 2):
            raise InputError("a summary over time needs a variable, and at least 2 'samples' under 'record'")
        timing = any(key.startswith(("duration:", "lag:", "interval:")) for key in self.varying)
        self.in_step = self.base.pace == "fixed" and not timing and not any(s.until for s in self.system.stages)
        trees = [self.system.slots[key].tree for key in self.varying if key not in self.given]
        used = frozenset().union(*(tree.names for tree in trees if tree), self.validity.names, self.summaries.names)
        self.basis = {
            k: v for k, v in values.arrays.items() if (k in used or k.startswith("sources:")) and k not in self.varying
        }
        shaping = [(key, values.arrays[key].tobytes()) for key in sorted(job.setup.structural & used)]
        self.signature = (
            tuple(self.varying),
            tuple(trees),
            self.validity.signature,
            self.summaries.signature,
            tuple(shaping),
            self.keeps_all,
            self.keeps_traces,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.job, self.grid, self.asked)

    @functools.cached_property
    def schedule(self) -> Schedule:
        return planning.make_schedule(self.job, self.base, self.traced, self.solver)

    @functools.cached_property
    def result_bytes(self) -> int:
        """Of one run's results."""
        if self.keeps_all:
            return planning.bytes_per_run(dataclasses.replace(self.base, trials=self.setup.trials, history=0)) + 24
        traces = self.base.network.size(self.base.recorded) * len(self.traced) * self.base.samples
        return 8 * (self.summaries.size + traces * self.keeps_traces + 2)

    def run(self, runs: range, device: Any, workers: int) -> Chunk:
        lanes, capacity, _ = choose_sizes(self, device, workers)
        plan = dataclasses.replace(self.base, lanes=lanes, clocks=1 if self.in_step else lanes)
        with our_settings(device):
            parts = [
                self.call(plan, runs[first : first + capacity], capacity, device)
                for first in range(0, len(runs), capacity)
            ]
        return parts[0] if len(parts) == 1 else {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def own_values(self, runs: range, capacity: int) -> dict[str, np.ndarray]:
        """What differs from run to run. Lanes past the last run repeat it."""
        own = self.grid.members(np.minimum(np.arange(runs.start, runs.start + capacity), runs.stop - 1))
        own = {key: values if key == "seed" else values.astype(float) for key, values in own.items()}
        if self.drawn or (self.seeded and self.setup.protocol.order == "shuffle"):
            seeds, places = np.unique(own["seed"], return_inverse=True)
            for key in self.drawn:
                own[key] = np.stack([self.setup.values.draw(key, seed) for seed in seeds.tolist()])[places]
            if self.setup.protocol.order == "shuffle":
                orders = [self.setup.pattern_order(seed, self.job.start.epochs) for seed in seeds.tolist()]
                own["order:"] = np.stack([padded(order, self.base.trials) for order in orders])[places]
        return own

    def call(self, plan: Plan, runs: range, capacity: int, device: Any) -> Chunk:
        own = self.own_values(runs, capacity)
        start = self.job.start
        common = (
            planning.placed_arrays(self.setup, plan, device),
            self.basis,
            self.schedule,
            dict(start.state),
            dict(start.history),
        )
        while True:
            identity = (plan, self.signature, self.setup.trials, len(self.traced), device.platform)
            with _COMPILING:
                program = _program(_Key(identity, self, plan))
            results = program(own, np.int64(math.ceil(len(runs) / plan.lanes)), common)
            chunk = {key: np.asarray(array)[: len(runs)] for key, array in results.items()}
            if not (chunk["failure"] == Failure.HISTORY_TOO_SHORT).any():
                return chunk
            plan = dataclasses.replace(plan, history=8 * plan.history)
            planning.refuse_unless_fits(plan.lanes * planning.bytes_per_run(plan), "shorten the delay, or set a 'step'")

    def block(self, plan: Plan, own: dict[str, Array], common: Any) -> dict[str, Array]:
        """One block of runs, each with its own values along the first axis."""
        shared, basis, schedule, state, past = common
        network, lanes = plan.network, plan.lanes

        def work_out(given: dict[str, Array]) -> tuple[dict[str, Array], Array]:
            values = self.setup.values.retraced(jnp, given, basis)
            return values, self.validity.first_broken(jnp, basis | values)

        given = {key: own[key] for key in self.given}
        values, broken = jax.vmap(work_out, out_axes=-1, axis_size=lanes)(given)
        arrays = shared | {key: network.cast(key, values[key]) for key in values.keys() & shared.keys()}
        if self.seeded:
            schedule = schedule._replace(
                seeds=own["seed"], patterns=own["order:"].T if "order:" in own else schedule.patterns
            )
        state = {
            key: network.cast(key, state[key])[..., None] if key in state else arrays[f"initial:{key}"]
            for key in self.system.state
        }
        progress = starting_progress(jnp, plan, state, past)
        failure = jnp.where(broken >= 0, Failure.BAD_VALUE, Failure.NONE).astype(np.int32)
        progress = progress._replace(fault=progress.fault._replace(failure=failure, suspect=broken))
        if plan.clocks == lanes:
            progress = progress._replace(
                walk=progress.walk._replace(clock=progress.walk.clock._replace(failure=failure))
            )

        def integrate(progress: Progress, arrays: Any, schedule: Schedule) -> Progress:
            return Trials(plan, arrays, schedule).advance(progress, np.int64(self.setup.trials), np.int64(2**62))

        progress = as_one_kernel(integrate, planning.is_one_kernel(plan))(progress, arrays, schedule)
        outcome = read_outcome(plan, progress, arrays, self.setup.trials, len(self.traced))
        summaries = per_lane(lambda *args: self.summaries.evaluate(basis, *args), outcome, values) if self.asked else {}
        if not self.keeps_all:
            outcome = outcome._replace(final={}, ends={}, traces=outcome.traces if self.keeps_traces else {})
        if not self.keeps_all or not any(stage.until for stage in self.system.stages):
            outcome = outcome._replace(durations=None)
        results = outcome._replace(summaries=summaries, trial_length=None).flattened()
        failed = progress.fault.failure != Failure.NONE
        results = {key: jnp.where(failed, jnp.nan, array) for key, array in results.items()}
        results |= {"failure": progress.fault.failure, "suspect": progress.fault.suspect}
        results |= {"trial_length": outcome.trial_length} if self.keeps_traces else {}
        return {key: jnp.moveaxis(jnp.broadcast_to(a, (*a.shape[:-1], lanes)), -1, 0) for key, a in results.items()}

    def reason(self, failure: int, suspect: int) -> str:
        if failure == Failure.BAD_VALUE:
            return self.validity.reasons[suspect]
        return planning.describe_failure(failure, self.base.suspects[suspect], self.solver)


@dataclasses.dataclass(frozen=True)
class _Key:
    """Batches with the same `identity` share a program, which the first of them builds."""

    identity: tuple[Any, ...]
    batch: Batch = dataclasses.field(compare=False)
    plan: Plan = dataclasses.field(compare=False)


@functools.lru_cache(maxsize=32)
def _program(key: _Key) -> Callable[..., dict[str, Array]]:
    plan, lanes = key.plan, key.plan.lanes
    block = jax.jit(functools.partial(key.batch.block, plan))

    def blocks(own: dict[str, Array], count: Array, common: Any) -> dict[str, Array]:
        def results_from(first: Any) -> dict[str, Array]:
            return block({k: lax.dynamic_slice_in_dim(v, first, lanes) for k, v in own.items()}, common)  # type: ignore[no-any-return]

        capacity = len(next(iter(own.values())))
        if capacity == lanes:
            return results_from(0)

        def fill(number: Array, tables: dict[str, Array]) -> dict[str, Array]:
            results = results_from(number * lanes)
            return {
                k: lax.dynamic_update_slice_in_dim(table, results[k], number * lanes, 0) for k, table in tables.items()
            }

        shapes = jax.eval_shape(results_from, 0)
        return lax.fori_loop(
            0, count, fill, {k: jnp.empty((capacity, *s.shape[1:]), s.dtype) for k, s in shapes.items()}
        )  # type: ignore[no-any-return]

    jitted = compile_for(blocks, key.identity[-1], one_kernel=planning.is_one_kernel(plan))
    compiled: dict[Any, Any] = {}

    def program(*args: Any) -> dict[str, Array]:
        # One thread compiles while the others wait, or each would compile a copy.
        leaves, structure = jax.tree.flatten(args)
        shapes = (structure, tuple(leaf.shape for leaf in leaves), jax.config.jax_default_device)  # type: ignore[attr-defined]
        if shapes not in compiled:
            with _COMPILING:
                if shapes not in compiled:
                    compiled[shapes] = jitted.lower(*args).compile()
        return compiled[shapes](*args)  # type: ignore[no-any-return]

    return program
