"""Run a model once, or over many parameter values."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from neurodyn.engine.job import Job, Start, find_devices
from neurodyn.engine.single import SingleRun
from neurodyn.errors import InputError, ModelError, suggest
from neurodyn.model.catalogue import load
from neurodyn.model.kinds import VALUE, describe_shape, is_sparse
from neurodyn.model.model import SEED, Model
from neurodyn.model.parts import Protocol, Solver
from neurodyn.model.shapes import squeezed
from neurodyn.progress import progress_bar
from neurodyn.results.labels import Labeller
from neurodyn.results.run import Run

ModelLike = Model | str | Path


def make_job(
    model: ModelLike,
    *,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    solver: Solver | Mapping[str, Any] | None = None,
    protocol: Protocol | Mapping[str, Any] | None = None,
    patterns: Mapping[str, Any] | None = None,
    start: Run | Start | Mapping[str, Any] | None = None,
    learn: bool = True,
) -> Job:
    """Check the arguments that `simulate`, `sweep` and the analyses share."""
    if not isinstance(model, ModelLike):  # type: ignore[misc,arg-type]
        raise InputError(f"expected a Model, a file or a shipped model's name, not a {type(model).__name__}")
    model = model if isinstance(model, Model) else load(model)
    numbers = model.check_parameters(parameters)
    if (
        protocol is not None
        or patterns is not None
        or any(isinstance(v, str) or is_sparse(v) for v in numbers.values())
    ):
        model, numbers = model.replace(parameters=numbers, protocol=protocol, patterns=patterns), {}
    if not learn:
        model = model.frozen()
    if seed is None:
        seed = start.seed if isinstance(start, Run) else 0
    begin = (
        start.as_start()
        if isinstance(start, Run)
        else start
        if isinstance(start, Start)
        else Start(start or {})
    )
    job = Job(model, numbers, SEED.convert(seed, ("seed",)), model.solver.overridden(solver), begin)
    job.settled, job.setup  # noqa: B018 (both raise now if anything is amiss)
    if not begin.state:
        return job
    known = job.model.system.state
    if isinstance(start, Run) and not begin.state.keys() & known:
        raise InputError("start: that run shares no variable with this model")
    state = {key: value for key, value in begin.state.items() if key in known or not isinstance(start, Run)}
    checked = dataclasses.replace(
        job, start=begin._replace(state={k: _starting_value(job, k, v) for k, v in state.items()})
    )
    checked.__dict__["setup"] = job.setup
    return checked


def _starting_value(job: Job, key: str, value: Any) -> np.ndarray:
    known = job.model.system.state
    if key not in known:
        raise ModelError(f"start: '{key}' is not part of the model's state; {suggest(str(key), known)}")
    array, shape = VALUE.convert(value, ("start", key)), job.setup.shapes[key]
    if isinstance(array, str) or is_sparse(array):
        raise ModelError(f"start.{key}: expected numbers")
    array = np.asarray(array, float)
    if key in job.model.system.owner or job.model.system.connections[key[:-2]].form == "sparse":
        labelled = (
            (*job.setup.values.ends(key[:-2])[0].shape, shape[1])
            if key not in job.model.system.owner
            else (math.prod(shape),)
        )
    else:
        labelled = sum((end.shape for end in job.setup.values.ends(key[:-2])), ())
    if array.ndim and squeezed(array.shape) not in (squeezed(shape), squeezed(labelled)):
        raise ModelError(
            f"start.{key}: shape mismatch: the model needs {describe_shape(shape)}, found {describe_shape(array.shape)}"
        )
    array = array.reshape(shape) if array.ndim else np.full(shape, array)
    sources = job.setup.values.arrays.get(f"sources:{key.removesuffix('.w')}")
    return array if sources is None else np.where(sources >= 0, array, 0)


def simulate(
    model: ModelLike,
    *,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    solver: Solver | Mapping[str, Any] | None = None,
    protocol: Protocol | Mapping[str, Any] | None = None,
    patterns: Mapping[str, Any] | None = None,
    start: Run | Start | Mapping[str, Any] | None = None,
    learn: bool = True,
    device: Any = None,
    progress: bool | None = None,
) -> Run:
    """Integrate a model through its protocol.

    Args:
        model: A `Model`, a model file, or a shipped model's name.
        parameters: Values that replace the model's.
        seed: Seeds every random draw. The default is 0, or the seed of `start`.
        solver: Overrides the given fields of the model's solver.
        protocol: Overrides the given fields of the model's protocol.
        patterns: Other patterns, as `{"Layer.input": rows}`, presented once and in order.
        start: A run to continue, or values for some of the state, as `{"E.x": array}`.
        learn: If false, adaptive weights stay as they are.
        device: "cpu", "gpu" or a JAX device.
        progress: Whether to show a progress bar. By default a long run does.

    Raises:
        ModelError: The model or an override is invalid.
        SimulationError: The run diverged.

    >>> run = simulate("malsburg1973", protocol={"epochs": 1})
    >>> run.trials["E.rate"].shape
    (9, 169)
    """
    job = make_job(
        model,
        parameters=parameters,
        seed=seed,
        solver=solver,
        protocol=protocol,
        patterns=patterns,
        start=start,
        learn=learn,
    )
    return run_job(job, device, progress)


def run_job(job: Job, device: Any = None, progress: bool | None = False) -> Run:
    with progress_bar(job.setup.trials, "trials", progress) as report:
        single = SingleRun(job, find_devices(device)[0], report)
        outcome = single.outcome()
    return Run(job, Labeller(job, outcome, single.traced).groups(), outcome.history)
