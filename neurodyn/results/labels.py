"""Put names and coordinates on the engine's arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from neurodyn.engine.job import Job
from neurodyn.engine.outcome import Outcome
from neurodyn.engine.trials import TRIAL

if TYPE_CHECKING:
    from neurodyn.engine.grid import Grid

Groups = dict[str, Callable[[], xr.Dataset]]


def _rounded(times: np.ndarray) -> np.ndarray:
    """So that a time such as 0.3 can be selected as it is written. The last stays exact."""
    return np.append(times[:-1].round(13 - int(np.ceil(np.log10(times[-1] or 1)))), times[-1])


def _coordinates(coords: Mapping[str, tuple[Any, np.ndarray]]) -> Any:
    """Small sets of coordinates are kept, because building their indexes takes longer than a small run."""
    if sum(values.size for _, values in coords.values()) > 20_000:
        return coords
    return _kept_coordinates(tuple((key, dims, v.shape, v.dtype, v.tobytes()) for key, (dims, v) in coords.items()))


@lru_cache(maxsize=32)
def _kept_coordinates(items: tuple[Any, ...]) -> xr.Coordinates:
    return xr.Coordinates(
        {key: (dims, np.frombuffer(data, dtype).reshape(shape)) for key, dims, shape, dtype, data in items}
    )


class Labeller:
    """With a `grid`, the outcome's arrays have a leading axis of runs, which becomes the grid's dimensions."""

    def __init__(self, job: Job, outcome: Outcome, traced: np.ndarray, grid: Grid | None = None) -> None:
        self.job, self.outcome, self.traced, self.grid = job, outcome, traced, grid
        self.setup, self.system = job.setup, job.model.system
        self.run_dims = grid.dims if grid else ()
        self.run_shape = grid.shape if grid else ()
        self.has_until = any(stage.until for stage in self.system.stages)

    def groups(self) -> Groups:
        """Each group is built when it is first wanted, because that takes longer than many a run."""
        groups: Groups = {"final": self.final, "traces": self.traces, "summary": self.summary}
        groups["trials"] = lambda: self.ends(None)
        for place, stage in enumerate(self.system.stages):
            if stage.name and self.outcome.ends:
                groups[f"phases/{stage.name}"] = lambda place=place: self.ends(place)  # type: ignore[misc]
        return groups

    def cell_axes(self, key: str) -> dict[str, int]:
        geometry, system = self.setup.values.geometry, self.system

        def axes(layer: str, suffix: str = "") -> dict[str, int]:
            return dict(
                zip((dim + suffix for dim in geometry[layer].dimensions(layer)), geometry[layer].shape, strict=True)
            )

        if key in system.owner:
            return axes(system.owner[key]) if self.setup.shapes[key] else {}
        projection = key.partition(".")[0]
        connection = system.connections[projection]
        if connection.form == "sparse":
            return axes(connection.target_layer) | {f"{projection}_pre": self.setup.shapes[f"{projection}.w"][1]}
        return axes(connection.target_layer) | axes(connection.source_layer, "_pre")

    def dataset(
        self, arrays: Mapping[str, np.ndarray], lead: Mapping[str, int], coords: Mapping[str, Any]
    ) -> xr.Dataset:
        variables = {}
        cells: dict[str, int] = {}
        order = {key: place for place, key in enumerate([*self.system.recorded, *self.system.state][::-1])}
        for key, array in sorted(arrays.items(), key=lambda item: -order.get(item[0], -1)):
            own = {} if key in ("duration", "end_time") else self.cell_axes(key)
            cells |= own
            shape = (*self.run_shape, *lead.values(), *own.values())
            variables[key] = xr.Variable((*self.run_dims, *lead, *own), array.reshape(shape), fastpath=True)
        indices = {dim: (dim, np.arange(length)) for dim, length in cells.items()}
        return xr.Dataset(
            variables, _coordinates({**(self.grid.coordinates if self.grid else {}), **coords, **indices})
        )

    def trial_coordinates(self, trials: np.ndarray) -> dict[str, Any]:
        coords: dict[str, Any] = {"trial": ("trial", trials)}
        if self.system.patterned:
            coords["epoch"] = ("trial", trials // self.setup.epoch_length)
            swept = self.grid.coordinates if self.grid and self.setup.protocol.order == "shuffle" else {}
            dim, seeds = swept.get("seed", (None, [self.job.seed]))
            orders = np.array([self.setup.pattern_order(seed, self.job.start.epochs)[trials] for seed in seeds])
            coords["pattern"] = ((dim, "trial"), orders) if dim else ("trial", orders[0])
        return coords

    def final(self) -> xr.Dataset:
        runs: Any = (slice(None),) * bool(self.grid)
        last = {key: table[(*runs, -1)] for key, table in self.outcome.ends.get(TRIAL, {}).items()}
        return self.dataset(last | self.outcome.final, {}, {})

    def ends(self, phase: int | None) -> xr.Dataset:
        if not self.outcome.ends:
            return xr.Dataset()
        stages = self.system.stages
        label = TRIAL if phase is None or phase == len(stages) - 1 else str(stages[phase].name)
        arrays = dict(self.outcome.ends.get(label, {}))
        if self.has_until:
            durations = self.outcome.durations
            arrays["end_time"] = durations[..., : None if phase is None else phase + 1].sum(axis=-1)
            arrays["duration"] = arrays["end_time"] if phase is None else durations[..., phase]
        return self.dataset(arrays, {"trial": self.setup.trials}, self.trial_coordinates(np.arange(self.setup.trials)))

    def traces(self) -> xr.Dataset:
        if not self.outcome.traces:
            return xr.Dataset()
        samples = next(iter(self.outcome.traces.values())).shape[1 + bool(self.grid)]
        length = self.outcome.trial_length
        coords = self.trial_coordinates(self.traced)
        shares = np.linspace(0, 1, samples)
        if np.ptp(length) == 0:
            coords["time"] = ("time", _rounded(shares * length.flat[0]))
        else:
            coords["t"] = ((*self.run_dims, "time"), length.reshape(*self.run_shape, 1) * shares)
        return self.dataset(self.outcome.traces, {"trial": len(self.traced), "time": samples}, coords)

    def summary(self) -> xr.Dataset:
        variables = {}
        for key, array in self.outcome.summaries.items():
            own = array.shape[1:]
            like = [name for name in self.system.owner if self.setup.shapes[name] == own]
            layers = {self.system.owner[name] for name in like}
            dims = list(self.cell_axes(like[0])) if len(layers) == 1 else [f"{key}_{axis}" for axis in range(len(own))]
            variables[key] = ((*self.run_dims, *dims), array.reshape(*self.run_shape, *own))
        return xr.Dataset(variables, self.grid.coordinates if self.grid and variables else None)
