"""Recorded traces to fit a model to, from arrays, a run or a CSV file, as one list of observations."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from neurodyn.analysis.arguments import find_cells
from neurodyn.engine.planning import traced_trials
from neurodyn.errors import InputError, ModelError
from neurodyn.model.setup import Setup
from neurodyn.results.files import open_run
from neurodyn.results.run import Run
from neurodyn.tables import read_table


class Recording(NamedTuple):
    """Observations of one variable, with an entry for each in every array."""

    variable: str
    trials: np.ndarray
    times: np.ndarray
    cells: np.ndarray
    values: np.ndarray


def _usual_trials(setup: Setup) -> np.ndarray:
    traced = traced_trials(setup, by_default=True)
    return traced if len(traced) else np.array([setup.trials - 1])


def _from_array(setup: Setup, text: str, values: Any, times: Any, trials: Any) -> Recording:
    key, cells = find_cells(setup, text, setup.system.observable, "data")
    if times is None:
        raise InputError(f"data: say when {text} was sampled, with times=")
    try:
        values, times = np.asarray(values, float), np.asarray_chkfinite(times, float).ravel()
    except (TypeError, ValueError):
        raise InputError(f"data: {text} and its times must be numbers, and the times finite") from None
    own = setup.shapes[key] if len(cells) == math.prod(setup.shapes[key]) else ()
    if trials is None:
        each = setup.trials > 1 and values.size == setup.trials * len(times) * len(cells)
        trials = np.arange(setup.trials) if each else _usual_trials(setup)
    shape = (len(trials), len(times), len(cells))
    forms = [[length for length in form if length != 1] for form in (shape, (*shape[:2], *own))]
    if list(values.squeeze().shape) not in forms:
        raise InputError(
            f"data: {text} has shape {values.shape}, but {len(trials)} trial(s) of {len(times)} times "
            f"of {len(cells)} cell(s) need {shape}"
        )
    if np.isinf(values).any():
        raise InputError(f"data: {text} has an infinite value; mark what is missing with NaN")
    columns = np.broadcast_arrays(*np.ix_(trials, times, cells), values.reshape(shape))
    return Recording(key, *(column[~np.isnan(columns[-1])] for column in columns))


def _from_file(setup: Setup, path: Path) -> Iterator[Recording]:
    table = read_table(path)
    roles = [{"t": "time"}.get(name, name) for name in (name.lower() for name in table.columns)]
    if roles.count("time") != 1 or roles.count("trial") > 1 or not set(roles) - {"time", "trial"}:
        raise InputError(
            f"{path}: expected a column named 'time' and one for each variable, as in 'time,E.x,F.x[0]'; "
            f"found {', '.join(table.columns[:10])}"
        )
    times, usual = table.values[:, roles.index("time")], _usual_trials(setup)
    if "trial" not in roles and len(usual) > 1:
        raise InputError(f"{path}: the model traces {len(usual)} trials; add a column named 'trial'")
    trials = table.values[:, roles.index("trial")] if "trial" in roles else np.full(len(times), usual[0])
    for name, role, values in zip(table.columns, roles, table.values.T, strict=True):
        if role not in ("time", "trial"):
            try:
                key, cells = find_cells(setup, name, setup.system.observable, "")
            except InputError as error:
                cause = error.cause if isinstance(error, ModelError) else str(error).lstrip(": ")
                raise InputError(f"{path}: column '{name[:40]}': {cause}") from None
            if len(cells) > 1:
                raise InputError(f"{path}: {key} has {len(cells)} cells; name each column's, as in {key}[0]")
            yield Recording(key, trials, times, np.repeat(cells, len(times)), values)


def read_recordings(setup: Setup, data: Any, times: Any) -> list[Recording]:
    if isinstance(data, str | Path) and Path(data).suffix.lower() == ".nc":
        data = open_run(data)
    if isinstance(data, Run):
        data.require_single("fitting")
        data = data.traces
    data = {data.name: data} if isinstance(data, xr.DataArray) else data
    if isinstance(data, str | Path):
        recordings = list(_from_file(setup, Path(data)))
    elif isinstance(data, Mapping):
        recordings = []
        for text, values in data.items():
            when, trials = times, None
            if isinstance(values, xr.DataArray) and "time" in values.dims:
                values = values.transpose("trial", "time", ..., missing_dims="ignore")
                when = values["time"].values if "time" in values.coords and times is None else times
                trials = np.atleast_1d(values["trial"].values) if "trial" in values.coords else None
            recordings.append(_from_array(setup, text, values, when, trials))
    else:
        raise InputError(f"data: expected a file, a run or a mapping of variables, not a {type(data).__name__}")
    recordings = [recording for recording in recordings if len(recording.values)]
    if not recordings:
        raise InputError("data: there is no value to fit")
    for trial in np.unique(np.concatenate([recording.trials for recording in recordings])):
        if trial != int(trial) or not 0 <= trial < setup.trials:
            raise InputError(f"data: there is no trial {trial:g}; the model's are numbered 0 to {setup.trials - 1}")
    return [recording._replace(trials=recording.trials.astype(int)) for recording in recordings]
