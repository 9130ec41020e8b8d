"""Check a model's values against its constraints, and its sampled inputs against their phases."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.model.kinds import fault
from neurodyn.model.scope import at
from neurodyn.model.system import Formula
from neurodyn.model.values import Values

_VALUES_AT_ONCE = 1_000_000


def lasts(series: Any, interval: Any, duration: Any) -> Any:
    return len(series) * interval >= duration * (1 - 1e-9)


def holds(formula: Formula, xp: Any, arrays: Mapping[str, Any], rows: Mapping[str, Any] | None = None) -> Any:
    """Whether a condition is met in every cell, for each of the values that `rows` gives an input."""

    def find(key: str) -> Any:
        return xp.moveaxis(rows[key], 0, -1) if rows and key in rows else arrays[key][..., None]

    with np.errstate(all="ignore"):
        met = Evaluator(xp, find, lanes=True)(formula.tree) > 0
    return met.reshape(-1, met.shape[-1]).all(axis=0)


def check_values(values: Values) -> None:
    system = values.system
    for place, stage in enumerate(system.stages):
        for key in stage.series:
            _check_series(values, place, key)
    inputs = set(system.inputs)
    for formula, text in system.constraints:
        with at(formula.keys):
            for key in formula.tree.names & inputs:
                _check_patterns(values, key, formula, text)
                _check_phase_inputs(values, key, formula, text)
            if not formula.tree.names & inputs:
                _check_parameters(values, formula, text)


def _check_series(values: Values, place: int, key: str) -> None:
    label, arrays = f"{place}:{key}", values.arrays
    series, interval = arrays[f"series:{label}"], arrays[f"interval:{label}"]
    if not lasts(series, interval, duration := arrays[f"duration:{place}"]):
        cause = f"{len(series)} samples last {len(series) * interval:g}, less than the phase's {duration:g}"
        raise fault(f"{cause}; shorten the phase or add samples", values.system.slots[f"series:{label}"].keys)


def _check_parameters(values: Values, formula: Formula, text: str) -> None:
    arrays = values.arrays
    if not holds(formula, np, arrays).all():
        scalars = [key for key in values.system.parameters if key in formula.tree.names and not arrays[key].ndim]
        now = ", ".join(f"{key} = {arrays[key]:.10g}" for key in scalars)
        cause = f"the constraint {text} fails{f' with {now}' * bool(now)}"
        raise fault(f"{cause}; change the parameters", formula.keys, 0)


def _check_patterns(values: Values, key: str, formula: Formula, text: str) -> None:
    system = values.system
    labels = [f"pattern:{key}", *(f"series:{place}:{key}" for place in range(len(system.stages)))]
    for label in filter(system.slots.__contains__, labels):
        rows = values.arrays[label]
        widest = max(values.arrays.get(name, rows[0]).size for name in formula.tree.names)
        step = _VALUES_AT_ONCE // widest + 1
        for first in range(0, len(rows), step):
            met = holds(formula, np, values.arrays, {key: rows[first : first + step]})
            if not met.all():
                cause = f"row {first + met.argmin()} breaks the constraint {text}"
                raise fault(f"{cause}; change the input", system.slots[label].keys, 0)


def _check_phase_inputs(values: Values, key: str, formula: Formula, text: str) -> None:
    rng, elapsed = np.random.default_rng(0), 0.0
    for place, stage in enumerate(values.system.stages):
        duration = float(values.arrays[f"duration:{place}"])
        if key in stage.inputs:
            for value in _examples(values, key, stage.inputs[key], elapsed + duration * rng.random(16), rng):
                if not holds(formula, np, values.arrays, {key: value[None]}).all():
                    cause = f"this input breaks the constraint {text}"
                    raise fault(f"{cause}; change the input", stage.inputs[key].keys, 0)
        elapsed += duration


def _examples(
    values: Values, key: str, given: Formula, times: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """What an input is given: its one value or, if it varies, its values at these times."""
    system, tree = values.system, given.tree
    shape = values.geometry[system.owner[key]].shape

    def find(name: str, t: float) -> Any:
        if name in values.arrays:
            return values.arrays[name]
        if name in system.draws:
            uniform = system.draws[name].distribution == "uniform"
            return rng.random(shape) if uniform else rng.standard_normal(shape)
        return np.asarray(t) if name == "t" else values.coordinate(name)

    for t in times[:1] if tree.kind == "name" and tree.value in values.arrays else times:
        with np.errstate(all="ignore"):
            value = np.asarray(Evaluator(np, functools.partial(find, t=t), shape)(tree))
        whole = value.size == math.prod(shape)
        yield (value.reshape(shape) if whole else np.broadcast_to(value if value.size > 1 else value.item(), shape))
