"""The compiled program of a sweep, which takes any range of its runs to their results."""

from __future__ import annotations

import dataclasses
import functools
import math
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from neurodyn.compilation import as_one_kernel, compile_for, our_settings, own_stream
from neurodyn.engine import planning
from neurodyn.engine.grid import Grid
from neurodyn.engine.job import Job
from neurodyn.engine.plan import Failure, Plan, Schedule
from neurodyn.engine.single import Outcome, placed_arrays, read_outcome
from neurodyn.engine.summaries import Summaries
from neurodyn.engine.trials import Progress, Trials, starting_progress
from neurodyn.model.validity import Validity
from neurodyn.network.lanes import per_lane
from neurodyn.network.matrices import SMALL_MATRIX

Chunk = dict[str, np.ndarray]
# Unless the solver says otherwise, a run that needs more steps than this in a phase is not left to hold up the rest.
MAX_STEPS = 1_000_000
LANES = 64  # With fewer XLA vectorises badly, and more leave the fastest cache.
CALL_WORK = 5e8  # elements per call: long enough to hide Python, short enough for progress and Ctrl-C
CALL_BYTES = 2**22
_COMPILING = threading.Lock()


def flattened(outcome: Outcome) -> dict[str, Any]:
    leaves = jax.tree.flatten_with_path(outcome._asdict())[0]
    return {"/".join(str(step.key) for step in path): leaf for path, leaf in leaves}


def unflattened(chunk: Chunk) -> Outcome:
    tree: dict[str, Any] = {"final": {}, "ends": {}, "traces": {}, "durations": None, "trial_length": None}
    for key, array in chunk.items():
        *parents, leaf = key.split("/", 2 if key.startswith("ends/") else 1)
        functools.reduce(lambda node, step: node.setdefault(step, {}), parents, tree)[leaf] = array
    return Outcome(**{key: value for key, value in tree.items() if key in Outcome._fields})


class Batch:
    """Runs go through the program in blocks of lanes, as many blocks to a call as `capacity` allows."""

    def __init__(self, job: Job, grid: Grid, summaries: Mapping[str, Any] | None) -> None:
        self.job, self.grid, self.asked = job, grid, summaries
        self.setup, self.system, values = job.setup, job.model.system, job.setup.values
        self.solver = dataclasses.replace(job.settled, max_steps=job.settled.max_steps or MAX_STEPS)
        self.summaries = Summaries(job.setup, summaries or {})
        self.traced = planning.traced_trials(job.setup, by_default=False)
        self.seeded = "seed" in grid.names
        kept_network = job.start.network_seed is not None
        self.drawn = [
            k
            for k in job.setup.random
            if self.seeded and (not kept_network or self.system.slots[k].role == "pattern")
        ]
        self.given = [*(key for key in grid.names if key != "seed"), *self.drawn]
        self.varying = [*self.given, *values.downstream(self.given)]
        self.validity = Validity(job.setup, self.varying)
        self.keeps_all = not summaries
        recorded = self.summaries.recorded(self.system.recorded if self.keeps_all or len(self.traced) else ())
        self.base = planning.make_plan(job, self.traced, recorded=recorded)
        timing = any(key.startswith(("duration:", "lag:", "interval:")) for key in self.varying)
        self.in_step = (
            self.base.pace == "fixed" and not timing and not any(s.until for s in self.system.stages)
        )
        trees = [self.system.slots[key].tree for key in self.varying if key not in self.given]
        used = frozenset().union(
            *(tree.names for tree in trees if tree), self.validity.names, self.summaries.names
        )
        self.basis = {
            k: v
            for k, v in values.arrays.items()
            if (k in used or k.startswith("sources:")) and k not in self.varying
        }
        shaping = [(key, values.arrays[key].tobytes()) for key in sorted(job.setup.structural & used)]
        self.signature = (
            tuple(self.varying),
            tuple(trees),
            self.validity.signature,
            self.summaries.signature,
            tuple(shaping),
            self.keeps_all,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.job, self.grid, self.asked)

    @property
    def result_bytes(self) -> int:
        """Of one run's results."""
        if self.keeps_all:
            return (
                planning.bytes_per_run(dataclasses.replace(self.base, trials=self.setup.trials, history=0))
                + 24
            )
        traces = self.base.network.size(self.base.recorded) * len(self.traced) * self.base.samples
        return 8 * (self.summaries.size + traces + 2)

    @functools.cached_property
    def working_bytes(self) -> int:
        own = sum(self.setup.values.arrays[key].nbytes for key in self.varying)
        return planning.bytes_per_run(self.base) + 2 * own + 24 * self.state_bytes

    @property
    def state_bytes(self) -> int:
        network = self.base.network
        return max(network.size(self.system.derivatives), 1) * network.dtype.itemsize

    def lanes(self, device: Any, workers: int) -> int:
        network = self.base.network
        wanted = 2 ** math.ceil(math.log2(math.ceil(self.grid.size / workers)))
        if self.base.method == "stiff":
            return 1
        if device.platform != "cpu":
            memory = (device.memory_stats() or {}).get("bytes_limit", 2**32)
            return min(wanted, 2 ** int(math.log2(max(memory / 4 / self.working_bytes, 1))), 2**20)
        shared = [
            key
            for key in network.operators
            if not {f"weights:{key}", f"kernel:{key}", f"sources:{key}"} & {*self.varying}
        ]
        moving = [
            key for key in shared if key in network.varying and not self.system.connections[key].adaptive
        ]
        cells = network.size(self.system.derivatives)
        if sum(network.operators[key].products for key in moving) > max(SMALL_MATRIX, 8 * cells):
            # Many runs through one matrix read it once, which outweighs the cache.
            return min(LANES, wanted, 2 ** int(math.log2(max(2**28 / self.working_bytes, 1))))
        # Large layers fill the vector registers themselves, and adaptive lanes wait for their slowest.
        small = cells <= (96 if self.in_step else 32) and self.working_bytes < 2**22
        return LANES if small and wanted >= LANES // 2 else 1

    def capacity(self, device: Any, lanes: int) -> int:
        """The most runs in one call."""
        durations = [
            float(self.setup.values.arrays[f"duration:{place}"]) for place in range(len(self.system.stages))
        ]
        steps = sum(durations) / self.solver.step if self.solver.step else 1000 * len(durations)
        work = 4 * (self.base.network.work + 4) * max(steps, 1) * self.setup.trials
        own = sum(self.setup.values.arrays[key].nbytes for key in self.given)
        runs = (
            min(CALL_WORK / work, CALL_BYTES / (self.result_bytes + own), 4096)
            if device.platform == "cpu"
            else 1
        )
        return lanes * 2 ** int(math.log2(max(runs / lanes, 1)))

    def chunk_size(self, device: Any, workers: int) -> int:
        lanes = self.lanes(device, workers)
        return min(self.capacity(device, lanes), lanes * math.ceil(self.grid.size / lanes / workers))

    def run(self, runs: range, device: Any, workers: int) -> Chunk:
        lanes = self.lanes(device, workers)
        capacity = self.capacity(device, lanes)
        plan = dataclasses.replace(self.base, lanes=lanes, clocks=1 if self.in_step else lanes)
        with our_settings(device), own_stream() if device.platform == "cpu" else nullcontext():
            parts = [
                self.call(plan, runs[first : first + capacity], capacity, device)
                for first in range(0, len(runs), capacity)
            ]
        return (
            parts[0]
            if len(parts) == 1
            else {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        )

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
                own["order:"] = np.stack([planning.padded(order, self.base.trials) for order in orders])[
                    places
                ]
        return own

    def call(self, plan: Plan, runs: range, capacity: int, device: Any) -> Chunk:
        own = self.own_values(runs, capacity)
        schedule = planning.make_schedule(self.job, plan, self.traced, self.solver)
        start = self.job.start
        common = (
            placed_arrays(self.setup, plan, device),
            self.basis,
            schedule,
            dict(start.state),
            dict(start.history),
        )
        while True:
            with _COMPILING:
                program = _program(
                    _Key(
                        (plan, self.signature, self.setup.trials, len(self.traced), device.platform),
                        self,
                        plan,
                    )
                )
            results = program(own, np.int64(math.ceil(len(runs) / plan.lanes)), common)
            chunk = {key: np.asarray(array)[: len(runs)] for key, array in results.items()}
            if not (chunk["failure"] == Failure.HISTORY_TOO_SHORT).any():
                return chunk
            plan = dataclasses.replace(plan, history=8 * plan.history)
            planning.refuse_unless_fits(
                plan.lanes * planning.bytes_per_run(plan), "shorten the delay, or set a 'step'"
            )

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
            return Trials(plan, arrays, schedule).advance(
                progress, np.int64(self.setup.trials), np.int64(2**62)
            )

        progress = as_one_kernel(integrate, planning.is_one_kernel(plan))(progress, arrays, schedule)
        outcome = read_outcome(plan, progress, arrays, self.setup.trials, len(self.traced))
        summaries = (
            per_lane(lambda *args: self.summaries.evaluate(basis, *args), outcome, values)
            if self.asked
            else {}
        )
        if not self.keeps_all:
            outcome = outcome._replace(final={}, ends={})
        if not self.keeps_all or not any(stage.until for stage in self.system.stages):
            outcome = outcome._replace(durations=None)
        results = flattened(outcome._replace(summaries=summaries, trial_length=None))
        failed = progress.fault.failure != Failure.NONE
        results = {key: jnp.where(failed, jnp.nan, array) for key, array in results.items()}
        results |= {"failure": progress.fault.failure, "suspect": progress.fault.suspect}
        results |= {"trial_length": outcome.trial_length} if len(self.traced) else {}
        return {
            key: jnp.moveaxis(jnp.broadcast_to(a, (*a.shape[:-1], lanes)), -1, 0)
            for key, a in results.items()
        }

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
                k: lax.dynamic_update_slice_in_dim(table, results[k], number * lanes, 0)
                for k, table in tables.items()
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
