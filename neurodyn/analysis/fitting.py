"""Fit a model's parameters to recorded traces."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from neurodyn.analysis.arguments import Subject, job_of
from neurodyn.analysis.gradients import Differentiable
from neurodyn.analysis.least_squares import Minimum, minimise
from neurodyn.analysis.recordings import Recording, read_recordings
from neurodyn.analysis.reports import Report, columns
from neurodyn.api import run_job
from neurodyn.compilation import our_settings
from neurodyn.engine import differentiable as engine, planning
from neurodyn.engine.dependence import Dependence
from neurodyn.engine.job import Job
from neurodyn.errors import FitWarning, InputError, suggest
from neurodyn.model.kinds import POSITIVE, whole
from neurodyn.model.model import Model
from neurodyn.model.resolve import find_variable

MOST_NUMBERS = 2000
MOST_PRINTED = 40


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Report):
    """`errors` are standard errors: infinite for what the data cannot tell apart, and NaN at a bound.

    `fitted` has the model's value for every observation in `recordings`.
    """

    parameters: dict[str, Any]
    errors: dict[str, Any]
    initial: dict[str, Any]
    converged: bool
    steps: int
    recordings: list[Recording]
    fitted: list[np.ndarray]
    job: Job
    figure = "fitted_traces"

    @cached_property
    def model(self) -> Model:
        """The model with the fitted values."""
        return self.job.model.replace(parameters={**self.job.parameters, **self.parameters})

    @property
    def rms(self) -> float:
        """The root mean square of the differences between the data and the model."""
        misses = [fitted - one.values for fitted, one in zip(self.fitted, self.recordings, strict=True)]
        return float(np.sqrt(np.mean(np.concatenate(misses) ** 2)))

    @property
    def explained(self) -> float:
        """The share of the data's variance that the model accounts for."""
        values = np.concatenate([one.values for one in self.recordings])
        return float(1 - self.rms**2 / values.var()) if values.var() else np.nan

    def table(self) -> dict[str, Any]:
        names = [
            key + (str(list(index)) if index else "")
            for key, value in self.parameters.items()
            for index in np.ndindex(np.shape(value))
        ]
        groups = {"start": self.initial, "fitted": self.parameters, "standard error": self.errors}
        return {"parameter": names} | {title: _flat(group) for title, group in groups.items()}

    def __str__(self) -> str:
        table = self.table()
        rows = [[a, f"{b:.6g}", f"{c:.6g}", _describe_error(d)] for a, b, c, d in zip(*table.values(), strict=True)]
        verdict = "converged" if self.converged else "DID NOT CONVERGE"
        count = sum(len(one.values) for one in self.recordings)
        return (
            f"Fit to {count} values {verdict} in {self.steps} steps: "
            f"rms error {self.rms:.4g}, {self.explained:.1%} of the variance explained\n"
            + columns([list(table), *rows[:MOST_PRINTED]])
            + f"\n  and {len(rows) - MOST_PRINTED} more" * (len(rows) > MOST_PRINTED)
        )


def _describe_error(error: float) -> str:
    return "at a bound" if np.isnan(error) else "not determined by the data" if np.isinf(error) else f"{error:.2g}"


def _flat(values: Mapping[str, Any]) -> np.ndarray:
    return np.concatenate([np.ravel(value) for value in values.values()])


def _standard_errors(minimum: Minimum, free: np.ndarray, observations: int) -> np.ndarray:
    errors, spare = np.full(len(free), np.nan), observations - free.sum()
    _, strengths, directions = np.linalg.svd(minimum.triangle[:, :-1][:, free], full_matrices=False)
    felt = strengths > 1e-6 * strengths.max(initial=1e-6)
    variances = np.sum((directions[felt] / strengths[felt, None]) ** 2, axis=0)
    variances *= np.sum(minimum.triangle[:, -1] ** 2) / max(spare, 1)
    unknown = (abs(directions[~felt]) > 1e-3).any(axis=0) | (spare < 1)
    errors[free] = np.where(unknown, np.inf, np.sqrt(variances))
    return errors


def _box(initial: Mapping[str, np.ndarray], bounds: Mapping[str, Any]) -> np.ndarray:
    for key in bounds.keys() - initial.keys():
        raise InputError(f"bounds: '{key}' is not being fitted; {suggest(str(key), initial)}")
    ends = []
    for key, value in initial.items():
        try:
            pair = zip(bounds.get(key, (None, None)), (-np.inf, np.inf), strict=True)
            low, high = (np.full(value.shape, side if end is None else end, float) for end, side in pair)
        except (TypeError, ValueError):
            raise InputError(f"bounds of {key}: expected (low, high), with None for no limit") from None
        if not ((low <= value) & (value <= high)).all():
            raise InputError(f"'{key}' starts outside its bounds; give it another starting value")
        ends.append([low.ravel(), high.ravel()])
    return np.hstack(ends)


def fit(
    model: Subject,
    data: Any,
    free: Mapping[str, Any] | Sequence[str] | str,
    *,
    times: Any = None,
    bounds: Mapping[str, Any] | None = None,
    sigma: Mapping[str, float] | None = None,
    max_steps: int = 200,
    **options: Any,
) -> Fit:
    """Find the parameters that minimise the squared differences between a model's traces and recorded ones.

    The search is Levenberg and Marquardt's, with exact derivatives. It finds the nearest minimum.

    Args:
        model: A model, or a run to go on from.
        data: A CSV file, a run, labelled traces, or arrays of (trial, time, cells) as `{"E.x": array}`.
            A name may pick one cell, as in `F.x[2]`. NaN marks a missing value.
        free: The parameters to fit: their names, or a mapping to their starting values.
        times: When plain arrays were sampled.
        bounds: Limits on the parameters, as `{"tau": (0, None)}`.
        sigma: Each variable's noise level, by which its differences are divided. By default they count alike.
        max_steps: The most simulations to try.
        **options: `parameters`, `seed`, `solver`, `protocol`, `start` and the like, as in `simulate`.
    """
    free = [free] if isinstance(free, str) else free
    if isinstance(free, Mapping):
        options["parameters"] = {**(options.get("parameters") or {}), **free}
    if not len(free):
        raise InputError("name at least one parameter to fit")
    job = job_of(model, **options)
    Dependence(job.setup, list(free))
    initial = {key: job.setup.values.arrays[key] for key in free}
    start, box = _flat(initial), _box(initial, bounds or {})
    if len(start) > MOST_NUMBERS:
        raise InputError(f"fit takes up to {MOST_NUMBERS} numbers; for {len(start)}, use differentiable() with optax")
    recordings = read_recordings(job.setup, data, times)
    levels = {
        find_variable(job.model.system, text, ("sigma",)): POSITIVE.convert(level, ("sigma", text))
        for text, level in (sigma or {}).items()
    }
    trials, moments = (
        np.unique(np.concatenate([getattr(one, key) for one in recordings])) for key in ("trials", "times")
    )
    function = Differentiable(job, moments, traced=trials)
    function.plan = dataclasses.replace(
        function.plan, recorded=tuple(dict.fromkeys(one.variable for one in recordings))
    )
    needed = 4 * (len(start) + 1) * planning.bytes_per_run(function.plan)
    planning.refuse_unless_fits(needed, "fit fewer parameters or fewer samples")
    places = [
        (np.searchsorted(trials, one.trials), np.searchsorted(moments, one.times), one.cells) for one in recordings
    ]
    observed = np.concatenate([one.values for one in recordings])
    weights = np.concatenate([np.full(len(one.values), 1 / levels.get(one.variable, 1)) for one in recordings])
    weights /= np.sqrt(len(observed)) * ((observed * weights).std() or 1)
    scale, edges = np.where(start, abs(start), 1), np.cumsum([value.size for value in initial.values()])[:-1]

    def shaped(flat: np.ndarray) -> dict[str, np.ndarray]:
        return {key: part.reshape(initial[key].shape) for key, part in zip(initial, np.split(flat, edges), strict=True)}

    # JAX orders a dictionary by its keys.
    order = np.argsort(_flat(dict(sorted(shaped(np.arange(len(start))).items()))))

    design, given = function.prepared(initial)
    jacobian = engine.program(engine.jacobian, design, np.dtype(float), function.platform)

    @lru_cache(maxsize=1)  # The search begins, and mostly ends, at a point that is asked for again.
    def predict(point: tuple[float, ...]) -> list[np.ndarray]:
        """For each recording, rows of the derivatives by each number, and then one of the model's values."""
        with our_settings():
            results, slopes = jacobian(given, shaped(np.array(point) * scale))
        tables = {
            key: np.concatenate([np.asarray(slopes[0][key])[order], np.asarray(results[0][key])[None]])
            for key in results[0]
        }
        return [
            tables[one.variable].reshape(len(start) + 1, len(trials), len(moments), -1)[(slice(None), *place)]
            for one, place in zip(recordings, places, strict=True)
        ]

    def linearise(point: np.ndarray) -> np.ndarray:
        matrix = np.hstack(predict(tuple(point))).T * np.append(scale, 1)
        matrix[:, -1] -= observed
        return matrix * weights[:, None]  # type: ignore[no-any-return]

    if not np.isfinite(linearise(start / scale)).all():
        run_job(job)  # Raises, with the variable and the time, if the run itself fails.
        raise InputError("at the starting values the traces or their derivatives are not finite; start elsewhere")
    minimum = minimise(linearise, start / scale, box / scale, whole(1).convert(max_steps, ("max_steps",)))
    if not minimum.converged:
        warnings.warn(f"the fit had not converged after {minimum.steps} steps", FitWarning, stacklevel=2)
    inside = (box[0] / scale < minimum.point) & (minimum.point < box[1] / scale)
    errors = scale * _standard_errors(minimum, inside, len(observed))
    groups = (np.clip(minimum.point * scale, *box), errors, start)
    plain = [{key: value if value.ndim else float(value) for key, value in shaped(flat).items()} for flat in groups]
    fitted = [rows[-1] for rows in predict(tuple(minimum.point))]
    return Fit(plain[0], plain[1], plain[2], minimum.converged, minimum.steps, recordings, fitted, job)
