"""Pick runs out of a sweep."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from neurodyn.engine.job import Job
from neurodyn.errors import InputError, SimulationError, suggest
from neurodyn.results.run import Run


def select(sweep: Run, labels: Mapping[str, Any]) -> Run:
    places = {key: _places(sweep.status, key, wanted) for key, wanted in labels.items()}
    status = sweep.status.isel(places)
    groups = {key: group.isel(places) if group.data_vars else group for key, group in sweep.groups().items()}
    job = sweep.job
    if status.ndim == 0:
        if status.item() != "ok":
            raise SimulationError(f"that run failed: {status.item()}")
        job = _member(job, groups.pop("status"))
        if "traces" in groups and "t" in (traces := groups["traces"]).coords:
            groups["traces"] = traces.assign_coords(time=traces["t"].values).drop_vars("t")
    return Run(job, {key: group.copy for key, group in groups.items()}, {}, sweep.versions)


def _places(status: xr.DataArray, dim: str, wanted: Any) -> Any:
    """Where a value, a list or a slice of values lies along a dimension. Rounding errors are forgiven."""
    if dim not in status.dims:
        raise InputError(f"the sweep has no dimension '{dim}'; {suggest(dim, map(str, status.dims))}")
    values = status[dim].values
    if isinstance(wanted, slice):
        low, high = (
            default if end is None else end for end, default in ((wanted.start, -np.inf), (wanted.stop, np.inf))
        )
        inside = (values >= low) & (values <= high) | _same(values, low) | _same(values, high)
        return np.flatnonzero(inside)[:: wanted.step]
    if np.ndim(wanted):
        return [_places(status, dim, value) for value in wanted]
    number = np.asarray(wanted)
    if number.dtype.kind not in "biuf" or not _same(values, number).any():
        raise InputError(f"the sweep has no run with {dim} = {wanted!r}; its values begin {values[:12].tolist()}")
    return int(np.nanargmin(abs(values - number)))


def _same(values: np.ndarray, number: Any) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.equal(values, number)
    # Arithmetic on the others leaves its error in a value that should be 0.
    near_zero = 1e-15 * abs(values[np.isfinite(values)]).max(initial=0) * (number == 0)
    return np.isclose(values, number, rtol=1e-12, atol=near_zero)


def _member(job: Job, status: xr.Dataset) -> Job:
    """The job of the one run that `status` is down to."""
    parameters = dict(job.parameters)
    for key in job.model.parameters:
        if f"value of {key}" in status:
            parameters[key] = status[f"value of {key}"].values
        elif key in status.coords:
            parameters[key] = status[key].values
    seed = int(status["seed"]) if "seed" in status.coords else job.seed
    return dataclasses.replace(job, parameters=parameters, seed=seed)
