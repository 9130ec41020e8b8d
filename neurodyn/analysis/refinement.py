"""The real error of a run, found by running it again more finely."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from neurodyn.analysis.arguments import Subject
from neurodyn.analysis.reports import Report, columns
from neurodyn.api import make_job, run_job
from neurodyn.engine.job import Job
from neurodyn.errors import InputError, SimulationError
from neurodyn.model.parts import Solver
from neurodyn.results.run import Run

# Below this share of a variable's size, two fine runs may differ by rounding alone.
ROUNDING = 1e-9


class VariableError(NamedTuple):
    """The largest error over all cells and all that was kept, and the variable's own largest magnitude.

    `doubt` is the same measure between the two finer runs. `where` says when the error was largest.
    """

    error: float
    size: float
    doubt: float
    where: str

    @property
    def relative(self) -> float:
        return self.error / self.size if self.size else self.error

    @property
    def certain(self) -> bool:
        """Whether the finer runs agree well enough for `error` to be believed."""
        return self.doubt <= max(self.error / 2, ROUNDING * self.size)


@dataclass(frozen=True, eq=False, repr=False)
class Accuracy(Report):
    """`over_time` and `over_trials` hold each variable's largest error over its cells."""

    variables: dict[str, VariableError]
    over_time: xr.Dataset
    over_trials: xr.Dataset
    run: Run
    reference: Run
    figure = "errors"

    @property
    def errors(self) -> dict[str, float]:
        return {key: one.error for key, one in self.variables.items()}

    @property
    def largest(self) -> float:
        return max(self.errors.values())

    @property
    def certain(self) -> bool:
        return all(one.certain for one in self.variables.values())

    def table(self) -> dict[str, Any]:
        fields = ("error", "relative", "certain", "where")
        return {"variable": list(self.variables)} | {
            field: [getattr(one, field) for one in self.variables.values()] for field in fields
        }

    def __str__(self) -> str:
        rows = [["", "error", "of its size", "largest"]] + [
            [key, f"{one.error:.1e}" + " ?" * (not one.certain), f"{one.relative:.1e}", one.where * bool(one.error)]
            for key, one in self.variables.items()
        ]
        ours, finer = (run.describe()[0][1].partition(";")[0] for run in (self.run, self.reference))
        doubt = (
            "\n  ? Finer runs differ from one another about as much, so the true error may be larger. "
            "The model may be chaotic, or close to a tie."
        )
        return f"Accuracy of {ours}, against {finer}\n{columns(rows)}{doubt * (not self.certain)}"


def _finer_solvers(job: Job) -> list[Solver]:
    solver = job.settled
    if solver.step:
        method = solver.method if solver.method != "euler" and solver.method != "heun" else "rk4"
        return [
            dataclasses.replace(solver, method=method, precision="float64", step=solver.step / parts)
            for parts in (4, 8)
        ]
    # Shorter steps as well, to meet anything brief that the run strode over.
    phase = max(float(job.setup.values.arrays[f"duration:{at}"]) for at in range(len(job.model.system.stages)))
    rtol = max(min(solver.rtol / 1000, 1e-9), 1e-14)
    return [
        Solver(
            method="stiff" if solver.method == "stiff" else "tsit5",
            rtol=rtol * slack,
            atol=rtol * slack * solver.atol / solver.rtol,
            max_step=min(phase / steps, solver.max_step or np.inf),
            bound=solver.bound,
        )
        for slack, steps in ((10, 101), (1, 257))
    ]


def _misses(first: xr.Dataset, second: xr.Dataset) -> xr.Dataset:
    """The largest difference over cells. It is NaN after either trial has ended."""
    misses = {}
    for key, array in first.items():
        dims = [dim for dim in array.dims if dim in ("trial", "time")]
        gaps = abs(array.values - second[key].values).reshape(*array.shape[: len(dims)], -1)
        misses[key] = (dims, np.fmax.reduce(gaps, axis=-1))
    return xr.Dataset(misses, {dim: first[dim].values for dim in ("trial", "time") if dim in first.dims})


def _worst(run: Run, reference: Run) -> dict[str, tuple[float, str]]:
    worst: dict[str, tuple[float, str]] = {}
    several, groups = run.job.setup.trials > 1, reference.groups()
    for name, group in run.groups().items():
        for key, misses in _misses(group, groups[name]).items():
            values = np.nan_to_num(misses.values)
            index = np.unravel_index(values.argmax(), values.shape)
            at = {dim: misses[dim].values[place] for dim, place in zip(misses.dims, index, strict=True)}
            where = f"at t = {at['time']:.6g}" if "time" in at else "at the end"
            where += f" of {name.removeprefix('phases/')}" * name.startswith("phases/")
            where += f" in trial {at['trial']}" if several and "trial" in at else ""
            if key not in worst or values[index] > worst[str(key)][0]:
                worst[str(key)] = float(values[index]), where
    return worst


def accuracy(model: Subject, **options: Any) -> Accuracy:
    """Measure a run's error against a far finer one in float64, which a third run vouches for.

    Args:
        model: A run, or a model to run first.
        **options: For a model, `parameters`, `solver` and the like, as in `simulate`.

    >>> accuracy("wilson_cowan").largest < 1e-6
    True
    """
    if isinstance(model, Run):
        model.require_single("the accuracy check")
        if options:
            raise InputError(f"a run is checked as it was made; to change '{next(iter(options))}', give its model")
    job = model.job if isinstance(model, Run) else make_job(model, **options)
    if job.model.system.noise:
        raise InputError(
            "a shorter step draws other noise, so two noisy runs cannot be compared; "
            "sweep over seeds at two values of the solver's 'step', and compare the statistics"
        )
    run = model if isinstance(model, Run) else run_job(job)
    try:
        finer, finest = (run_job(dataclasses.replace(job, solver=solver)) for solver in _finer_solvers(job))
    except SimulationError as error:
        message = f"the run cannot be trusted, because a finer one fails: {error}"
        raise SimulationError(message, error.variable, error.trial, error.time) from None
    doubts, groups = _worst(finer, finest), finest.groups().values()
    variables = {}
    for key, (miss, where) in _worst(run, finest).items():
        size = max(abs(np.nan_to_num(group[key].values)).max() for group in groups if key in group)
        variables[key] = VariableError(miss, float(size), doubts[key][0], where)
    return Accuracy(variables, _misses(run.traces, finest.traces), _misses(run.trials, finest.trials), run, finest)
