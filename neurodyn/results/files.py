"""Runs as netCDF files, which xarray can open too. The layout is described in docs/files.md."""

from __future__ import annotations

import json
import zlib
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
    checksums = {key: _checksum(group) for key, group in groups.items()}
    groups["/"] = xr.Dataset(attrs={"neurodyn_format": FORMAT_VERSION, "checksums": json.dumps(checksums)})
    # Built in memory, because HDF5 cannot recover from a full disk and may take the process with it.
    content = xr.DataTree.from_dict(groups).to_netcdf(engine="h5netcdf")
    with atomic_write(path, overwrite=overwrite) as partial:
        partial.write_bytes(content)


def _checksum(group: xr.Dataset) -> int:
    """HDF5 guards its own structure, but would hand back damaged numbers without a word."""
    total = zlib.crc32(group.attrs.get("json", "").encode())
    for key in sorted(group.variables, key=str):
        values = group.variables[key].values
        little_endian = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        total = zlib.crc32(little_endian.data, zlib.crc32(str(key).encode(), total))
    return total


def newer_format(path: Path, version: Any) -> InputError:
    return InputError(f"{path}: format version {version} is newer than this release reads; upgrade neurodyn")


def _read_groups(path: Path) -> dict[str, xr.Dataset]:
    with path.open("rb") as file:
        try:
            with xr.open_datatree(file, engine="h5netcdf", decode_times=False, phony_dims="sort") as tree:
                version = tree.attrs.get("neurodyn_format")
                if version is None:
                    raise InputError(f"{path}: this netCDF file was not written by neurodyn")
                if version != FORMAT_VERSION:
                    raise newer_format(path, version)
                checksums = json.loads(tree.attrs["checksums"])
                nodes = {node.path[1:]: node for node in tree.subtree}
                groups = {key: nodes[key].to_dataset(inherit=False).load() for key in checksums}
        except InputError:
            raise
        except Exception as error:  # A damaged file raises whatever HDF5 or a layer above it meets.
            cause = f"the file is damaged, cut short or not netCDF ({str(error)[:200]})"
            raise InputError(f"{path}: {cause}") from error
    for key, group in groups.items():
        if _checksum(group) != checksums[key]:
            raise InputError(f"{path}: the file is damaged: '{key}' has changed since it was saved")
    return groups


def open_run(path: str | Path) -> Run:
    """Read a run or a sweep that `Run.save` wrote, given the file or a folder that holds run.nc."""
    path = Path(path)
    try:
        path = path / "run.nc" if path.is_dir() else path
        groups = _read_groups(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    stored = groups.pop("recipe")
    recipe = _from_json(stored.attrs["json"], stored)

    def job() -> Job:
        model, solver = Model.from_dict(recipe["model"]), Solver(**recipe["solver"])
        settled = Solver(**recipe["settled_solver"])
        solver = solver if solver.settled(bool(model.system.noise)) == settled else settled
        return Job(model, recipe["parameters"], recipe["seed"], solver, Start(**recipe["start"]))

    results = {key: group.copy for key, group in groups.items()}
    return Run(job, results, recipe["history"], recipe["versions"])
