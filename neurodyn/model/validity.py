"""The checks on a model's values, in a form that a sweep can apply to each of its runs on the device."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from neurodyn.model.setup import Setup
from neurodyn.model.system import Formula
from neurodyn.model.values import DOMAINS

Check = Callable[[Any, Mapping[str, Any]], Any]


class Validity:
    """Only what depends on the `varying` values; the rest was checked when the model was set up."""

    def __init__(self, setup: Setup, varying: Sequence[str]) -> None:
        system = setup.system
        self.reasons: list[str] = []
        self.checks: list[Check] = []
        self.names: set[str] = set()
        for key in (key for key in varying if not setup.values.is_random(key)):
            slot = system.slots[key]
            self.add(
                f"{'.'.join(slot.keys)} is not finite", [key], lambda xp, value: xp.isfinite(value).all()
            )
            if slot.role in DOMAINS:
                wanted, holds = DOMAINS[slot.role]
                self.add(
                    f"{'.'.join(slot.keys)} must be {wanted}",
                    [key],
                    lambda xp, value, holds=holds: holds(value),
                )
        for place, stage in enumerate(system.stages):
            for key in stage.series:
                keys = [f"series:{place}:{key}", f"interval:{place}:{key}", f"duration:{place}"]
                if set(keys) & set(varying):
                    self.add(
                        f"the samples of {key} end before the phase does",
                        keys,
                        lambda xp, *args: setup.lasts(*args),
                    )
        for formula, text in system.constraints:
            inputs = formula.tree.names.intersection(system.inputs)
            given = [
                k
                for key in inputs
                for k in system.slots
                if k.startswith(("pattern:", "series:", "input:")) and k.endswith(f":{key}")
            ]
            for slot_key in given if inputs else [None]:
                keys = sorted(formula.tree.names - inputs) + [slot_key] * bool(slot_key)  # type: ignore[list-item]
                if set(keys) & set(varying):
                    self.add(
                        f"the constraint {text} fails",
                        keys,
                        self.constraint(formula, keys, next(iter(inputs), None)),
                    )
        self.signature = (*self.reasons, *(formula.tree for formula, _ in system.constraints))

    def add(self, reason: str, keys: list[str], holds: Callable[..., Any]) -> None:
        self.reasons.append(" ".join(reason.split()))
        self.checks.append(lambda xp, arrays: holds(xp, *(arrays[key] for key in keys)))
        self.names.update(keys)

    @staticmethod
    def constraint(formula: Formula, keys: list[str], input_key: str | None) -> Callable[..., Any]:
        def holds(xp: Any, *values: Any) -> Any:
            known = dict(zip(keys, values, strict=True))
            if input_key is None:
                return Setup.holds(formula, xp, known)
            rows = values[-1][None] if keys[-1].startswith("input:") else values[-1]
            cells = "(" + ",".join(f"n{axis}" for axis in range(rows.ndim - 1)) + ")->()"
            return xp.vectorize(
                lambda row: Setup.holds(formula, xp, known | {input_key: row}), signature=cells
            )(rows).all()

        return holds

    def first_broken(self, xp: Any, arrays: Mapping[str, Any]) -> Any:
        """The place among `reasons` of the first check that fails, or -1."""
        broken = xp.asarray(-1, "int32")
        for place in reversed(range(len(self.checks))):
            broken = xp.where(self.checks[place](xp, arrays), broken, place)
        return broken
