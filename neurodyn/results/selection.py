"""Pick runs out of a sweep."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from neurodyn.errors import InputError, SimulationError, suggest
from neurodyn.results.run import Run


def select(sweep: Run, labels: Mapping[str, Any]) -> Run:
    dims = [str(dim) for dim in sweep.status.dims]
    for key in labels.keys() - set(dims):
        raise InputError(f"the sweep has no dimension '{key}'; {suggest(key, dims)}")
    try:
        status = sweep.status.sel(labels)
    except KeyError:
        offered = "; ".join(f"{key}: {sweep.status[key].values[:12].tolist()}" for key in labels)
        raise InputError(f"the sweep has no run with {dict(labels)}; its values begin {offered}") from None
    groups = {key: group.sel(labels) if group.data_vars else group for key, group in sweep.groups().items()}
    job = sweep.job
    if status.ndim == 0:
        if status.item() != "ok":
            raise SimulationError(f"that run failed: {status.item()}")
        values = groups.pop("status")
        parameters = {
            key: values[f"value of {key}"].values
            for key in job.model.parameters
            if f"value of {key}" in values
        }
        parameters |= {
            key: status[key].values
            for key in job.model.parameters
            if key in status.coords and key not in parameters
        }
        seed = int(status["seed"]) if "seed" in status.coords else job.seed
        job = dataclasses.replace(job, parameters={**job.parameters, **parameters}, seed=seed)
        if "t" in groups["traces"].coords:
            groups["traces"] = (
                groups["traces"].assign_coords(time=groups["traces"]["t"].values).drop_vars("t")
            )
    return Run(job, {key: group.copy for key, group in groups.items()}, {}, sweep.versions)
