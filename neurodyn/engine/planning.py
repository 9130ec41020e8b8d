"""From a setup and a solver to the plan of a program, and the arrays to call it with."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
import psutil

from neurodyn.engine.job import Job
from neurodyn.engine.plan import Failure, Limits, Plan, Schedule
from neurodyn.errors import InputError
from neurodyn.model.parts import FIXED_METHODS, Record, Solver
from neurodyn.model.setup import Setup
from neurodyn.network.matrices import SMALL_MATRIX, Dense, Sparse, Uniform
from neurodyn.network.network import Network
from neurodyn.padding import padded, power_of_two, room_for

DEFAULT_SAMPLES = 1001
# By default a large network gets fewer samples, so that its traces stay within this many values.
TRACE_VALUES = 8_000_000
MOST_STIFF_VARIABLES = 4000
# Past these sizes library routines and threads gain more than a single kernel saves.
ONE_KERNEL_ELEMENTS = 100_000
ONE_KERNEL_PRODUCTS = 200_000


def traced_trials(setup: Setup, by_default: bool) -> np.ndarray:
    record = setup.protocol.record or Record()
    asked = record.trials or ("last" if by_default or record.samples else "none")
    if record.samples == 0 or asked == "none" or record.variables == ():
        return np.zeros(0, int)
    if asked == "all":
        return np.arange(setup.trials)
    return np.unique(np.array({"first": (0,), "last": (-1,)}.get(asked, asked)) % setup.trials)


def make_plan(job: Job, traced: np.ndarray, **fields: Any) -> Plan:
    """`fields` override the plan's."""
    setup, solver, system = job.setup, job.settled, job.model.system
    network = Network.of(setup, solver.precision, fields.get("reverse", False))
    if solver.method == "stiff" and network.size(system.derivatives) > MOST_STIFF_VARIABLES:
        raise InputError(
            f"solver.method: stiff factorises a full Jacobian and is limited to {MOST_STIFF_VARIABLES} variables, but "
            f"the model has {network.size(system.derivatives)}; use the default with the fastest ones algebraic"
        )
    if solver.step and any(v > 1e15 * solver.step for k, v in setup.values.arrays.items() if k.startswith("duration:")):
        raise InputError(f"solver.step: {solver.step:g} is too short to advance the time; use a longer one")
    samples = setup.protocol.record.samples if setup.protocol.record else None
    recorded = fields.get("recorded", tuple(system.recorded))
    if samples is None:
        affordable = TRACE_VALUES // max(network.size(recorded) * len(traced), 1)
        samples = next((n for n in (DEFAULT_SAMPLES, 501, 201, 101, 51, 21) if n <= affordable), 11)
    lag = max((float(setup.values.arrays[f"lag:{key}"]) for key in system.delays), default=0)
    remembered = max(
        256 if network.size(system.delays) <= 256 else 16,
        lag / (solver.step or np.inf) + 8,
        len(job.start.history.get("starts", ())),
    )
    plan: dict[str, Any] = {
        # With nothing to integrate, an implicit method would have no equation to solve.
        "method": "tsit5" if solver.method == "stiff" and not system.derivatives else solver.method,
        "pace": "fixed" if solver.step else "stable" if solver.method in FIXED_METHODS else "adaptive",
        "recorded": recorded,
        "trials": room_for(setup.trials),
        "traced_trials": room_for(len(traced))
        if len(traced) > 1 and network.size(system.recorded) * samples < 1e5
        else len(traced),
        "samples": samples * bool(len(traced) and recorded),
        "history": power_of_two(remembered) if system.delays else 0,
    }
    return Plan(network, **plan | fields)


def make_schedule(job: Job, plan: Plan, traced: np.ndarray, solver: Solver | None = None) -> Schedule:
    places = np.full(plan.trials, -1, np.int32)
    places[traced] = np.arange(len(traced))
    numbers = Limits(*(getattr(solver or job.settled, key) or np.inf for key in Limits._fields))
    order = padded(job.setup.pattern_order(job.seed, job.start.epochs), plan.trials)
    return Schedule(order[:, None], places, np.array([job.seed]), np.int64(job.start.trials), np.array(numbers, float))


def with_lanes(network: Network, key: str, array: np.ndarray) -> np.ndarray:
    """A value as a program takes it when all runs share it."""
    array = network.cast(key, array)
    return (padded(array, room_for(len(array))) if key.startswith("pattern:") and array.size < 1e6 else array)[
        ..., None
    ]


def placed_arrays(setup: Setup, plan: Plan, device: Any) -> dict[str, Any]:
    """The network's values on the device. Those that have not changed since the last run are there already."""
    network, arrays = plan.network, setup.values.arrays
    placed = setup.cache.setdefault(("placed", network.dtype, device), {})
    found = {key: placed.get(key, (None, None)) for key in network.needed}
    for key, (host, _) in found.items():
        if host is not arrays[key]:
            found[key] = placed[key] = (arrays[key], jax.device_put(with_lanes(network, key, arrays[key]), device))
    return {key: pair[1] for key, pair in found.items()}


def is_one_kernel(plan: Plan) -> bool:
    network, system = plan.network, plan.network.system
    scatters = plan.clocks > 1 and bool(plan.samples or system.delays)
    if plan.pace == "stable" and any(stage.until for stage in system.stages):
        # Nearing the condition takes its gradient, which turns each gather into a scatter.
        scatters |= any(layout.stride for layout in network.layouts.values())
        scatters |= not all(isinstance(op, Dense | Uniform) for op in network.operators.values())
    if plan.method == "stiff" or plan.reverse or scatters or any(op.uses_library for op in network.operators.values()):
        return False
    products = max((operator.products for operator in network.operators.values()), default=0)
    # Without XLA's library, a product of two matrices is forty times slower.
    dense = [op.products for op in network.operators.values() if not isinstance(op, Sparse)]
    multiplies = plan.lanes > 1 or any(node.calls("@") for f in network.formulas for node in f.tree.walk())
    if multiplies and max(dense, default=0) > SMALL_MATRIX:
        return False
    return products <= ONE_KERNEL_PRODUCTS and network.size(system.state) * plan.lanes <= ONE_KERNEL_ELEMENTS


def bytes_per_run(plan: Plan) -> int:
    network, system = plan.network, plan.network.system
    tables = 1 + sum(bool(stage.name) for stage in system.stages[:-1])
    kept = network.size(plan.recorded) * (plan.trials * tables + plan.traced_trials * plan.samples)
    return int(
        (kept + network.size(system.state) + 5 * plan.history * network.size(system.delays)) * network.dtype.itemsize
    )


def refuse_unless_fits(needed: int, remedy: str) -> None:
    if needed > 2**28 and needed > (available := psutil.virtual_memory().available) / 2:
        sizes = f"{needed / 2**30:.1f} GiB, more than half of the {available / 2**30:.1f} GiB free"
        raise InputError(f"the results would take {sizes}; {remedy}")


def describe_failure(failure: int, variable: str, solver: Solver) -> str:
    """What went wrong, and after a semicolon what to do about it."""
    smaller = (
        "try a smaller 'step', or the default adaptive solver"
        if solver.step
        else "look for runaway excitation or learning"
    )
    return {
        Failure.NOT_FINITE: f"{variable} is not finite; look for a division by zero, or {smaller}",
        Failure.BEYOND_BOUND: f"{variable} diverged beyond {solver.bound:g}; {smaller}, or raise the solver's 'bound'",
        Failure.STEP_TOO_SMALL: f"the rate of change of {variable} is not finite or grows without limit; "
        "look for runaway growth, a division by zero, or a root or log of a negative number",
        Failure.TOO_MANY_STEPS: f"{variable} would need more than {solver.max_steps or 0:,} steps in one phase; "
        "try 'method: stiff', or raise the solver's 'max_steps'",
    }[Failure(failure)]
