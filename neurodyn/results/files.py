"""Runs as netCDF files, which xarray can open too. The layout is described in docs/files.md."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from neurodyn.engine.job import Job, Start
from neurodyn.errors import InputError
from neurodyn.model.kinds import given, is_sparse
from neurodyn.model.model import Model
from neurodyn.model.parts import Solver
from neurodyn.results.run import Run
from neurodyn.storage import atomic_write

FORMAT_VERSION = 1
_ARRAY, _SPARSE = "@array", "@sparse"


def describe_job(job: Job) -> dict[str, Any]:
    return {
        "model": job.model.to_dict(),
        "parameters": dict(job.parameters),
        "seed": job.seed,
        "solver": given(job.solver),
        # With the defaults of the day, so that a later release repeats the run as it was.
        "settled_solver": given(job.settled),
        "start": job.start._asdict(),
    }


def to_json(data: Any) -> tuple[str, list[np.ndarray]]:
    """JSON in which each array is replaced by its place in the list that comes with it."""
    arrays: list[np.ndarray] = []

    def set_aside(value: Any) -> Any:
        if is_sparse(value):
            return {_SPARSE: [value.data, value.indices, value.indptr], "shape": list(value.shape)}
        if isinstance(value, Mapping):
            return dict(value)
        arrays.append(np.asarray(value))
        return {_ARRAY: len(arrays) - 1}

    return json.dumps(data, default=set_aside), arrays


def _from_json(text: str, arrays: xr.Dataset) -> Any:
    def restore(entry: dict[str, Any]) -> Any:
        if _SPARSE in entry:
            from scipy.sparse import csr_array

            return csr_array(tuple(entry[_SPARSE]), shape=entry["shape"])
        return arrays[f"array{entry[_ARRAY]}"].values if _ARRAY in entry else entry

    return json.loads(text, object_hook=restore)


def save_run(run: Run, path: str | Path, overwrite: bool) -> None:
    recipe, arrays = to_json(describe_job(run.job) | {"history": run._history, "versions": run.versions})
    groups = {
        key: group for key, group in run.groups().items() if group.variables or key.startswith("phases/")
    }
    stored = {
        f"array{n}": ([f"array{n}_{axis}" for axis in range(array.ndim)], array)
        for n, array in enumerate(arrays)
    }
    groups["recipe"] = xr.Dataset(stored, attrs={"json": recipe})
    groups["/"] = xr.Dataset(attrs={"neurodyn_format": FORMAT_VERSION})
    # Built in memory, because HDF5 cannot recover from a full disk and may take the process with it.
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_bytes(content)


def open_run(path: str | Path) -> Run:
    """Read a run or a sweep that `Run.save` wrote."""
    if not Path(path).is_file():
        raise InputError(f"{path}: {'not a file' if Path(path).exists() else 'no such file'}")
    try:
        with xr.open_datatree(
            path, engine="h5netcdf", decode_cf=True, decode_times=False, phony_dims="sort"
        ) as tree:
            version = tree.attrs.get("neurodyn_format")
            groups = {node.path[1:]: node.to_dataset(inherit=False).load() for node in tree.subtree}
        recipe = (
            _from_json(groups["recipe"].attrs["json"], groups["recipe"]) if version == FORMAT_VERSION else {}
        )
    except Exception as error:  # A damaged file raises whatever HDF5 or a layer above it meets.
        raise InputError(
            f"{path}: the file is damaged, cut short or not netCDF ({str(error)[:200]})"
        ) from error
    if version is None:
        raise InputError(f"{path}: this netCDF file was not written by neurodyn")
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version} is newer than this release reads; upgrade neurodyn"
        )

    def job() -> Job:
        model, solver = Model.from_dict(recipe["model"]), Solver(**recipe["solver"])
        settled = Solver(**recipe["settled_solver"])
        solver = solver if solver.settled(bool(model.system.noise)) == settled else settled
        return Job(model, recipe["parameters"], recipe["seed"], solver, Start(**recipe["start"]))

    results = {key: group.copy for key, group in groups.items() if key not in ("", "recipe", "phases")}
    return Run(job, results, recipe["history"], recipe["versions"])
