"""The result of a simulation or a sweep."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from neurodyn.engine.job import Job, Start
from neurodyn.errors import InputError
from neurodyn.model.model import Model
from neurodyn.model.outline import counted
from neurodyn.model.parts import Solver


@cache
def installed_versions() -> dict[str, str]:
    return {name: version(name) for name in ("neurodyn", "jax", "diffrax", "numpy")}


class Run:
    """Labelled results, and all that is needed to repeat them. A sweep's arrays lead with its dimensions.

    - `traces`: variables over time, `(trial, time, cells)`
    - `trials`: variables at the end of every trial, `(trial, cells)`
    - `phases[name]`: the same at the end of a named phase
    - `final`: the whole state at the end, weights included
    - `summary` and `status`: a sweep's summaries, and "ok" or the reason for each failure
    """

    def __init__(
        self,
        job: Job | Callable[[], Job],
        groups: Mapping[str, Callable[[], xr.Dataset]],
        history: Mapping[str, np.ndarray],
        versions: Mapping[str, str] | None = None,
    ) -> None:
        self._job = job
        self._builders = groups
        self._built: dict[str, xr.Dataset] = {}
        self._history = history
        self._versions = versions

    def _group(self, key: str) -> xr.Dataset:
        if key not in self._built:
            self._built[key] = self._builders[key]() if key in self._builders else xr.Dataset()
        return self._built[key]

    @property
    def traces(self) -> xr.Dataset:
        return self._group("traces")

    @property
    def trials(self) -> xr.Dataset:
        return self._group("trials")

    @property
    def phases(self) -> dict[str, xr.Dataset]:
        return {key.removeprefix("phases/"): self._group(key) for key in self._builders if key.startswith("phases/")}

    @property
    def final(self) -> xr.Dataset:
        return self._group("final")

    @property
    def summary(self) -> xr.Dataset:
        return self._group("summary")

    @cached_property
    def status(self) -> xr.DataArray:
        if not self.is_sweep:
            return xr.DataArray("ok", name="status")
        # Stored as numbers into a short list of reasons, so that a million runs take little room.
        codes = self._group("status")["code"]
        reasons = np.array(codes.attrs["reasons"].split("\n"), object)
        return xr.DataArray(reasons[codes.values], codes.coords, codes.dims, name="status")

    @property
    def is_sweep(self) -> bool:
        return "status" in self._builders

    @cached_property
    def job(self) -> Job:
        return self._job if isinstance(self._job, Job) else self._job()

    @cached_property
    def model(self) -> Model:
        """The model as it was run, with every override in place."""
        job = self.job
        model = job.model.replace(parameters=job.parameters) if job.parameters else job.model
        return model if model.solver == job.solver else model.with_solver(job.solver)

    @property
    def parameters(self) -> dict[str, Any]:
        """The value of every parameter that a sweep did not vary."""
        values = self.job.setup.values
        swept = [str(key) for key in self.status.coords if key in self.job.model.parameters]
        varied = {*swept, *values.downstream(swept)}
        arrays = {key: values.arrays[key] for key in self.job.model.parameters if key not in varied}
        return {key: array if array.ndim else float(array) for key, array in arrays.items()}

    @property
    def seed(self) -> int:
        return self.job.seed

    @property
    def solver(self) -> Solver:
        return self.job.settled

    @property
    def versions(self) -> dict[str, str]:
        return dict(self._versions or installed_versions())

    def weights(self, projection: str, *, final: bool = True) -> np.ndarray:
        """Any projection's weights as a dense target-by-source matrix, at the end or else at the start."""
        self.require_single("weights()")
        self.job.model.require_projection(projection)
        key = f"{projection}.w"
        own = self.final[key].values if final and key in self.final else self.job.start.state.get(key)
        return self.job.setup.values.dense_weights(projection, own)

    def require_single(self, purpose: str) -> None:
        if self.is_sweep:
            raise InputError(f"{purpose} needs a single run, but this is a sweep; pick one with .sel(...)")

    def as_start(self) -> Start:
        """Where a run that continues this one takes up."""
        self.require_single("continuing")
        job, setup = self.job, self.job.setup
        state = {key: self.final[key].values for key in setup.system.state if key in self.final}
        if len(state) < len(setup.system.state):
            raise InputError("start: that sweep kept only summaries, and not the state; simulate the run first")
        if setup.system.delays and not self._history:
            raise InputError("start: a sweep does not keep the past that delays need; simulate the run first")
        epochs = job.start.epochs + setup.trials // setup.epoch_length
        network_seed = job.seed if job.start.network_seed is None else job.start.network_seed
        return Start(state, self._history, job.start.trials + setup.trials, epochs, network_seed)

    def sel(self, **labels: Any) -> Run:
        """Part of a sweep. With one value for each of its dimensions, a single run."""
        from neurodyn.results.selection import select

        return select(self, labels)

    def to_frame(self) -> Any:
        """A sweep as a pandas table, one row per run: what was varied, the status and the summaries.

        Without summaries, each variable's mean over cells at the end stands in for them.
        """
        values = self.summary if self.summary.data_vars else self.final
        columns = {"status": self.status}
        for key, array in values.items():
            cells = [dim for dim in array.dims if dim not in self.status.dims]
            columns[f"mean({key})" if cells else str(key)] = array.mean(cells, skipna=False) if cells else array
        table = xr.Dataset(columns).reset_coords()
        table = (
            table.to_dataframe(list(self.status.dims)).reset_index()
            if self.is_sweep
            else table.expand_dims("run").to_dataframe()
        )
        return table[[*(key for key in table if key not in columns), *columns]]

    def plot(self, *args: Any, **options: Any) -> Any:
        """Draw a run's variables, or a sweep's summaries, and return the figure."""
        from neurodyn.plot.activity import overview
        from neurodyn.plot.sweeps import sweep_overview

        return (sweep_overview if self.is_sweep else overview)(self, *args, **options)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a netCDF file, whole or not at all. An existing file is kept unless `overwrite` is set."""
        from neurodyn.results.files import save_run

        save_run(self, path, overwrite)

    def groups(self) -> dict[str, xr.Dataset]:
        return {key: self._group(key) for key in self._builders}

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.job, {key: group.copy for key, group in self.groups().items()}, self._history, self.versions)

    def describe(self) -> list[tuple[str, str]]:
        solver = self.solver
        pace = f"step {solver.step:g}" if solver.step else f"rtol {solver.rtol:g}" if solver.rtol else "automatic step"
        rows = [("solver", f"{solver.method}, {pace}, {solver.precision}; seed {self.seed}")]
        if self.is_sweep:
            failed = int((self._group("status")["code"] != 0).sum())
            sizes = ", ".join(f"{dim}: {size}" for dim, size in self.status.sizes.items())
            rows.append(("runs", f"{self.status.size} ({sizes}), {failed} failed"))
        for key, group in self.groups().items():
            if group.data_vars and key != "status":
                sizes = ", ".join(counted(group.sizes[dim], word) for dim, word in _COUNTS.items() if dim in group.dims)
                label = f"phases[{key.removeprefix('phases/')!r}]" if "/" in key else key
                rows.append((label, ", ".join(map(str, group.data_vars)) + (f" ({sizes})" if sizes else "")))
        return rows

    def __repr__(self) -> str:
        title = f"<{'Sweep' if self.is_sweep else 'Run'} of {self.job.model.name!r}>"
        return "\n".join([title, *(f"  {label}: {text}" for label, text in self.describe())])

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">'
        rows = "".join(
            f"<tr>{cell}<code>{html.escape(a)}</code></td>{cell}{html.escape(b)}</td></tr>" for a, b in self.describe()
        )
        title = f"{'Sweep' if self.is_sweep else 'Run'} of {html.escape(self.job.model.name)}"
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b><table>{rows}</table></div>'


_COUNTS = {"trial": "trial", "time": "sample"}
