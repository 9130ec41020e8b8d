"""One phase of a model, made to last: no noise, no end, no reset, and some variables held still."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from neurodyn.analysis.arguments import find_cells
from neurodyn.engine.job import Job, Start
from neurodyn.equations.tree import call, name, number
from neurodyn.errors import InputError, suggest
from neurodyn.model.kinds import given, whole
from neurodyn.model.model import Model
from neurodyn.model.parts import Protocol, Record, Solver
from neurodyn.model.resolve import find_variable
from neurodyn.model.setup import Setup
from neurodyn.model.system import Formula, Slot, System

Hold = Mapping[str, Any] | Sequence[str] | str | None
ORBIT_SAMPLES = 2001


def find_phase(system: System, phase: str | int | None) -> int:
    names, count = [stage.name for stage in system.stages], len(system.stages)
    if phase is None:
        return count - 1
    if phase in names:
        return names.index(phase)  # type: ignore[arg-type]
    if str(phase) not in map(str, range(-count, count)):
        named = f", or by name: {suggest(str(phase), filter(None, names))}" if any(names) else ""
        raise InputError(f"there is no phase '{phase}'; give one by number, 0 to {count - 1}{named}")
    return int(phase) % count


def _with_inputs(model: Model, place: int, inputs: Mapping[str, Any]) -> Model:
    def keyed(values: Mapping[str, Any]) -> dict[str, Any]:
        system = model.system
        return {find_variable(system, text, ("inputs",), system.inputs): v for text, v in values.items()}

    protocol = model.protocol
    phases = [given(phase) for phase in protocol.phases or ()]
    phases = phases or [{"duration": protocol.duration, "inputs": protocol.inputs}]
    phases[place]["inputs"] = keyed(phases[place].get("inputs") or {}) | keyed(inputs)
    return model.replace(protocol={"phases": phases})


def _refuse_clockwork(system: System, place: int) -> None:
    stage = system.stages[place]
    used = system.upstream(frozenset().union(*(f.tree.names for f in system.derivatives.values())))
    if "t" in used:
        raise InputError("the equations use t, so the model has no fixed dynamics to analyse; make that term an input")
    for key in (*stage.series, *(key for key, formula in stage.inputs.items() if "t" in formula.tree.names)):
        if key in used:
            raise InputError(
                f"the input {key} changes during this phase; choose another phase, "
                f"or fix it with inputs={{'{key}': VALUE}} (--input {key}=VALUE)"
            )


def _held(job: Job, hold: Hold) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The starting state with the held values in it, and each variable's free cells."""
    setup, system = job.setup, job.model.system
    state = dict(job.start.state)
    free = {key: np.ones(setup.shapes[key], bool) for key in system.derivatives}
    for key in free.keys() - system.owner.keys():
        free[key] &= setup.values.arrays.get(f"sources:{key.removesuffix('.w')}", 0) >= 0
    hold = [hold] if isinstance(hold, str) else hold or ()
    for text, value in (hold if isinstance(hold, Mapping) else dict.fromkeys(hold)).items():
        key, cells = find_cells(setup, text, list(free), "hold")
        free[key].flat[cells] = False
        if value is not None:
            state[key] = np.array(state.get(key, setup.values.arrays[f"initial:{key}"]), float)
            try:
                state[key].flat[cells] = np.broadcast_to(np.asarray_chkfinite(value, float).ravel(), len(cells))
            except (TypeError, ValueError):
                raise InputError(f"hold: {text} needs a number, or one for each of its cells") from None
    return state, free


def steady_job(
    job: Job, phase: str | int | None, pattern: int, inputs: Mapping[str, Any] | None, hold: Hold
) -> tuple[Job, dict[str, np.ndarray]]:
    """A job of one trial of that phase, for the engine alone to run, and the cells that are free to move."""
    place = find_phase(job.model.system, phase)
    if inputs:
        job = dataclasses.replace(job, model=_with_inputs(job.model, place, inputs))
    system, setup = job.model.system, job.setup
    _refuse_clockwork(system, place)
    if whole(0).convert(pattern, ("pattern",)) >= max(setup.pattern_count, 1):
        raise InputError(f"there is no pattern {pattern}; the model has {setup.pattern_count}, numbered from 0")
    state, free = _held(job, hold)
    if not any(cells.any() for cells in free.values()):
        raise InputError("nothing is left to analyse: no differential variable is free to move")

    slots, derivatives = dict(system.slots), dict(system.derivatives)
    for key, (tree, keys) in system.derivatives.items():
        if not free[key].all():
            slots[f"free:{key}"] = Slot("parameter", key, keys, data=free[key].astype(float))
            derivatives[key] = Formula(call("where", name(f"free:{key}"), tree, number(0)), keys)
    steady = dataclasses.replace(
        system,
        slots=slots,
        derivatives=derivatives,
        noise={},
        after_trial={key: Formula(name(key), formula.keys) for key, formula in system.after_trial.items()},
        stages=[system.stages[place]._replace(name=None, until=None, series=())],
        reset=[],
        recorded=list(derivatives),
    )
    overrides = setup.overrides | {"repeats:": 1, "duration:0": setup.values.arrays[f"duration:{place}"]}
    protocol = Protocol(order=(pattern,) if system.patterned else None, record=Record(samples=ORBIT_SAMPLES))
    model = object.__new__(Model)  # The description is the original's; the engine reads only these two fields.
    vars(model).update(vars(job.model), system=steady)
    with model.located():
        vars(model)["setup"] = Setup(steady, protocol, overrides, job.seed, job.start.network_seed)
    solver = Solver(method="stiff" if job.settled.method == "stiff" else None, max_steps=1_000_000)
    return Job(model, {}, job.seed, solver, Start(state, network_seed=job.start.network_seed)), free
