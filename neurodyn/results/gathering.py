"""Put a sweep's chunks together."""

from __future__ import annotations

import numpy as np
import xarray as xr

from neurodyn.engine.batch import Batch
from neurodyn.engine.outcome import Chunk, Outcome
from neurodyn.results.labels import Labeller
from neurodyn.results.run import Run


class Gathering:
    def __init__(self, batch: Batch) -> None:
        self.batch, self.grid = batch, batch.grid
        self.arrays: Chunk = {}
        self.done = np.zeros(batch.grid.size, bool)
        self.count = 0

    def add(self, runs: range, chunk: Chunk) -> None:
        here = slice(runs.start, runs.stop)
        for key, array in chunk.items():
            if key not in self.arrays:
                self.arrays[key] = np.empty((self.grid.size, *array.shape[1:]), array.dtype)
            self.arrays[key][here] = array
        self.count += len(runs) - int(self.done[here].sum())
        self.done[here] = True

    def missing(self, chunk_size: int) -> list[range]:
        edges = np.flatnonzero(np.diff(self.done, prepend=True, append=True)).reshape(-1, 2).tolist()
        return [
            range(first, min(first + chunk_size, stop))
            for start, stop in edges
            for first in range(start, stop, chunk_size)
        ]

    def reasons(self) -> tuple[list[str], np.ndarray]:
        """The distinct statuses, with "ok" first, and every run's place among them."""
        failed = np.flatnonzero(self.arrays["failure"])
        codes = np.zeros(self.grid.size, np.int16)
        if not len(failed):
            return ["ok"], codes
        pairs = np.column_stack([self.arrays[key][failed] for key in ("failure", "suspect")])
        kinds, places = np.unique(pairs, axis=0, return_inverse=True)
        codes[failed] = places + 1
        return ["ok", *(self.batch.reason(*kind) for kind in kinds.tolist())], codes

    def run(self) -> Run:
        batch, grid = self.batch, self.grid

        def status() -> xr.Dataset:
            reasons, codes = self.reasons()
            variables = {"code": xr.Variable(grid.dims, codes.reshape(grid.shape), {"reasons": "\n".join(reasons)})}
            for dim, axis in grid.axes.items():
                for key, values in axis.items():
                    if values.ndim > 1:
                        variables[f"value of {key}"] = xr.Variable(
                            (dim, *(f"{key}_{n}" for n in range(values.ndim - 1))), values
                        )
            return xr.Dataset(variables, grid.coordinates)

        labeller = Labeller(batch.job, Outcome.unflattened(self.arrays), batch.traced, grid)

        def summary() -> xr.Dataset:
            summaries = labeller.summary()
            for key in batch.summaries.formulas:  # So that a saved sweep says what it holds.
                summaries[key].attrs["expression"] = batch.summaries.described[key]
            return summaries

        return Run(batch.job, labeller.groups() | {"status": status, "summary": summary}, {})
