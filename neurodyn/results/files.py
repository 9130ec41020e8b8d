"""Runs as netCDF files, which xarray can open too. The layout is described in docs/files.md."""

from __future__ import annotations

import io
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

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
_SEAL = b"neurodyn crc32 "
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
    groups = {key: group for key, group in run.groups().items() if group.variables or key.startswith("phases/")}
    stored = {
        f"array{n}": ([f"array{n}_{axis}" for axis in range(array.ndim)], array) for n, array in enumerate(arrays)
    }
    groups["recipe"] = xr.Dataset(stored, attrs={"json": recipe})
    groups["/"] = xr.Dataset(attrs={"neurodyn_format": FORMAT_VERSION})
    # Built in memory, because HDF5 cannot recover from a full disk and may take the process with it.
    memory = io.BytesIO()
    xr.DataTree.from_dict(groups).to_netcdf(memory, engine="h5netcdf")
    with memory.getbuffer() as content, atomic_write(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        file.write(content)
        file.write(_SEAL + b"%08x" % zlib.crc32(content))


def _is_intact(file: BinaryIO) -> bool | None:
    """Whether a file matches the checksum at its end, or None if there is none.

    HDF5 ignores what follows its own content. It would hand back damaged numbers without a word.
    """
    length = file.seek(max(file.seek(0, os.SEEK_END) - len(_SEAL) - 8, 0))
    ending, total = file.read(), 0
    if not ending.startswith(_SEAL):
        return None
    file.seek(0)
    while block := file.read(min(length - file.tell(), 2**20)):
        total = zlib.crc32(block, total)
    return ending == _SEAL + b"%08x" % total


def newer_format(path: Path, version: Any) -> InputError:
    return InputError(f"{path}: format version {version} is newer than this release reads; upgrade neurodyn")


def _read_groups(path: Path) -> dict[str, xr.Dataset]:
    damaged = f"{path}: the file is damaged, cut short or changed since it was saved"
    with path.open("rb") as file:
        if (intact := _is_intact(file)) is False:
            raise InputError(f"{damaged} (its checksum does not match)")
        file.seek(0)
        try:
            with xr.open_datatree(file, engine="h5netcdf", decode_times=False, phony_dims="sort") as tree:
                version = tree.attrs.get("neurodyn_format")
                if intact and version == FORMAT_VERSION:
                    return {node.path[1:]: node.to_dataset(inherit=False).load() for node in tree.subtree}
        except MemoryError:
            raise InputError(f"{path}: the run is too large for the free memory; open it with xarray") from None
        except Exception as error:  # A damaged file raises whatever HDF5 or a layer above it meets.
            raise InputError(f"{damaged}, or is not netCDF ({str(error)[:200]})") from error
    if version is None:
        raise InputError(f"{path}: this netCDF file was not written by neurodyn")
    raise (InputError(f"{damaged} (it has no checksum)") if version == FORMAT_VERSION else newer_format(path, version))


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

    results = {key: group.copy for key, group in groups.items() if key not in ("", "phases")}
    return Run(job, results, recipe["history"], recipe["versions"])
