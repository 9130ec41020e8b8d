"""Which runs a sweep consists of."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurodyn.errors import InputError, ModelError, suggest
from neurodyn.model.resolve import RESULT_LABELS
from neurodyn.model.setup import Setup

MAX_RUNS = 10**9
_DECIDES = {
    "size": "the size of layer {}",
    "repeats": "the number of trials",
    "fan_in": "the wiring of {}",
    "probability": "the wiring of {}",
}


def _values(key: str, given: Any) -> np.ndarray:
    if isinstance(given, range) and len(given) > MAX_RUNS:
        raise InputError(f"sweep: '{key}' has more than the limit of {MAX_RUNS:,} values")
    try:
        values = (
            np.arange(given.start, given.stop, given.step) if isinstance(given, range) else np.array(given, ndmin=1)
        )
    except ValueError:
        raise InputError(f"sweep: the values of '{key}' differ in shape; give them all the same") from None
    if values.dtype.kind not in "biuf" or not values.size:
        raise InputError(f"sweep: '{key}' needs a list of one or more numbers")
    if key != "seed":
        return values if values.dtype.kind == "i" else values.astype(float)
    if values.ndim > 1 or not ((values >= 0) & (values < 2**62) & (values == np.floor(values))).all():
        raise InputError("sweep: seeds are whole numbers from 0")
    return values.astype(np.int64)


class Grid:
    """Every combination of some axes. An axis is one name's values, or the values of several names, paired."""

    def __init__(self, over: Mapping[Any, Any], paired: bool = False) -> None:
        if not isinstance(over, Mapping) or not over:
            raise InputError("sweep: say what to vary, as in {'p': [0.3, 0.4], 'seed': range(8)}")
        if paired:
            groups = [dict(over)]
        else:
            groups = [
                self.columns(key, value) if isinstance(key, tuple) else {key: value} for key, value in over.items()
            ]
        self.axes: dict[str, dict[str, np.ndarray]] = {}
        for group in groups:
            axis = {key: _values(key, value) for key, value in group.items()}
            if len({len(values) for values in axis.values()}) > 1:
                lengths = ", ".join(f"{key} has {len(values)}" for key, values in axis.items())
                raise InputError(f"sweep: paired lists need equal lengths, but {lengths}")
            for key in axis.keys() & set(self.names):
                raise InputError(f"sweep: '{key}' is given twice")
            number = sum(dim not in others for dim, others in self.axes.items())
            self.axes[f"run{number + 1 if number else ''}" if paired or len(axis) > 1 else next(iter(axis))] = axis
        self.dims = tuple(self.axes)
        self.shape = tuple(len(next(iter(axis.values()))) for axis in self.axes.values())
        self.size = math.prod(self.shape)
        if self.size > MAX_RUNS:
            raise InputError(f"sweep: {self.size:,} runs are more than the limit of {MAX_RUNS:,}; use fewer values")

    @staticmethod
    def columns(keys: tuple[str, ...], rows: Any) -> dict[str, Any]:
        table = _values(", ".join(map(str, keys)), rows)
        if table.ndim < 2 or table.shape[1] != len(keys):
            raise InputError(f"sweep: {keys} needs one row per run, each with {len(keys)} values")
        return {key: table[:, place] for place, key in enumerate(keys)}

    @property
    def names(self) -> list[str]:
        return [key for axis in self.axes.values() for key in axis]

    @property
    def coordinates(self) -> dict[str, tuple[str, np.ndarray]]:
        """An axis whose values are arrays, or are paired, is numbered."""
        numbered = {dim: (dim, np.arange(length)) for dim, length in zip(self.dims, self.shape, strict=True)}
        return numbered | {key: (dim, v) for dim, axis in self.axes.items() for key, v in axis.items() if v.ndim == 1}

    def members(self, runs: np.ndarray) -> dict[str, np.ndarray]:
        places = np.unravel_index(runs, self.shape)
        return {
            key: values[at] for at, axis in zip(places, self.axes.values(), strict=True) for key, values in axis.items()
        }

    def check(self, setup: Setup) -> None:
        system = setup.system
        for key in self.names:
            if key != "seed" and key not in system.parameters:
                raise ModelError(
                    f"sweep: the model has no parameter '{key}'; {suggest(str(key), [*system.parameters, 'seed'])}"
                )
            if key in (*RESULT_LABELS, "status", "code") and key != "duration":
                raise ModelError(f"sweep: '{key}' is also a label of the results; rename the parameter")
            for cause in setup.structural.intersection(setup.random if key == "seed" else [key]):
                slots = [s for k, s in system.slots.items() if s.role in _DECIDES and cause in system.upstream([k])]
                decided = _DECIDES[slots[0].role].format(slots[0].owner) if slots else "the shape of an array"
                raise ModelError(
                    f"sweep: '{key}' decides {decided}, and a sweep's runs need the same shapes; loop over it instead"
                )
