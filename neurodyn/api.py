"""Run a model once, or over many parameter values."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from neurodyn.engine.batch import Batch
from neurodyn.engine.grid import Grid
from neurodyn.engine.job import Job, Start, find_devices
from neurodyn.engine.planning import refuse_unless_fits
from neurodyn.engine.single import SingleRun
from neurodyn.engine.sizing import choose_sizes
from neurodyn.engine.spread import cluster_streams, local_streams, run_locally, run_on_cluster
from neurodyn.errors import FailedRunsWarning, InputError
from neurodyn.model.catalogue import load
from neurodyn.model.kinds import is_sparse, whole
from neurodyn.model.model import SEED, Model
from neurodyn.model.parts import Protocol, Solver
from neurodyn.progress import progress_bar
from neurodyn.results.checkpoints import Checkpoints
from neurodyn.results.gathering import Gathering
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
    job = Job(model, numbers, SEED.convert(seed, ("seed",)), model.solver.overridden(solver))
    if isinstance(start, Run):
        start = start.as_start()
        shared = {key: value for key, value in start.state.items() if key in model.system.state}
        if start.state and not shared:
            raise InputError("start: that run shares no variable with this model")
        start = start._replace(state=shared)
    return job.checked(start if isinstance(start, Start) else Start({} if start is None else start))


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


def sweep(
    model: ModelLike,
    over: Mapping[Any, Any],
    *,
    paired: bool = False,
    summaries: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    client: Any = None,
    device: Any = None,
    workers: int | None = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Run:
    """Run a model for every combination of some values, in one compiled program.

    A run that fails is NaN, with the reason in `status`, and is counted in a `FailedRunsWarning`.

    Args:
        model: A `Model`, a model file, or a shipped model's name.
        over: The values of each parameter, or of `seed`. A tuple of names takes rows of values that go together.
        paired: Go through all the lists together, and not through their combinations.
        summaries: Keep only these: expressions in the values at the end, or functions of a dictionary of them.
        out: A folder that keeps finished chunks, from which the same call resumes.
        client: A Dask client to spread the chunks over.
        device: "cpu", "gpu" or JAX devices. By default all local devices of JAX's default kind.
        workers: The number of chunks under way at once here. By default one per core, or per GPU.
        chunk_size: Runs per chunk. Neither this nor `workers` changes the result.
        progress: Whether to show a progress bar. By default a long sweep does.
        **options: `parameters`, `seed`, `solver`, `protocol`, `patterns`, `start` and `learn`, as in `simulate`.

    >>> runs = sweep("malsburg1973", {"p": [0.3, 0.4], "seed": range(3)}, protocol={"epochs": 1})
    >>> runs.final["E.x"].dims
    ('p', 'seed', 'E')
    """
    for key in {*(options.get("parameters") or ())}.intersection(over if isinstance(over, Mapping) else ()):
        raise InputError(f"sweep: '{key}' is both varied and set; give it once")
    batch = plan_sweep(make_job(model, **options), over, paired, summaries)
    return run_sweep(batch, out, client, device, workers, chunk_size, progress)


def plan_sweep(job: Job, over: Mapping[Any, Any], paired: bool, summaries: Mapping[str, Any] | None) -> Batch:
    grid = Grid(over, paired)
    grid.check(job.setup)
    first = {key: values[0] for key, values in grid.members(np.zeros(1, int)).items() if key != "seed"}
    if reshaped := {key: value for key, value in first.items() if value.shape != job.setup.shapes[key]}:
        job = dataclasses.replace(job, parameters={**job.parameters, **reshaped})
    batch = Batch(job, grid, summaries)
    for key in batch.summaries.described.keys() & {"status", *grid.coordinates, *job.model.layers}:
        raise InputError(f"summaries: '{key}' already labels the results; choose another name")
    refuse_unless_fits(grid.size * batch.result_bytes, "keep only 'summaries', record less, or use fewer values")
    return batch


def run_sweep(
    batch: Batch,
    out: str | Path | None,
    client: Any,
    device: Any,
    workers: int | None,
    chunk_size: int | None,
    progress: bool | None,
) -> Run:
    grid = batch.grid
    workers, chunk_size = (
        None if n is None else whole(1).convert(n, (k,)) for k, n in (("workers", workers), ("chunk_size", chunk_size))
    )
    streams = local_streams("cpu" if client else device, cluster_streams(client) if client else workers)
    gathering = Gathering(batch)
    checkpoints = None if out is None else Checkpoints(out, batch)
    for runs, chunk in checkpoints.stored() if checkpoints else ():
        gathering.add(runs, chunk)
    chunks = gathering.missing(chunk_size or choose_sizes(batch, streams[0], len(streams)).chunk)
    arriving = run_on_cluster(batch, chunks, client, device) if client else run_locally(batch, chunks, streams)
    with progress_bar(grid.size, "runs", progress) as report, closing(arriving):  # type: ignore[type-var]
        report(gathering.count)
        for runs, chunk in arriving:
            if checkpoints:
                checkpoints.store(runs, chunk)
            gathering.add(runs, chunk)
            report(gathering.count)
    reasons, codes = gathering.reasons()
    if failed := np.count_nonzero(codes):
        commonest = reasons[1 + np.bincount(codes)[1:].argmax()]
        message = f"{failed} of {grid.size} runs failed and are NaN (see status). Most often: {commonest}"
        warnings.warn(message, FailedRunsWarning, stacklevel=3)
    return gathering.run()
