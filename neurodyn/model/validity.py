"""The checks on a model's values, in a form that a sweep can apply to each of its runs on the device."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from neurodyn.model.constraints import holds, lasts
from neurodyn.model.setup import Setup
from neurodyn.model.system import Formula, Slot
from neurodyn.model.values import DOMAINS

Check = Callable[[Any, Mapping[str, Any]], Any]


class Validity:
    """Only what depends on the `varying` values; the rest was checked when the model was set up."""

    def __init__(self, setup: Setup, varying: Sequence[str]) -> None:
        system = setup.system
        self.reasons: list[str] = []
        self.checks: list[Check] = []
        self.names: set[str] = set()
        changing = set(varying)
        for key in (key for key in varying if not setup.values.is_random(key)):
            self.add_domain(key, system.slots[key])
        for place, stage in enumerate(system.stages):
            for key in stage.series:
                keys = [f"series:{place}:{key}", f"interval:{place}:{key}", f"duration:{place}"]
                if changing.intersection(keys):
                    reason = f"the samples of {key} end before the phase does"
                    self.add(reason, keys, lambda xp, *args: lasts(*args))
        for formula, text in system.constraints:
            inputs = formula.tree.names.intersection(system.inputs)
            input_key, parameters = next(iter(inputs), None), sorted(formula.tree.names - inputs)
            given = [
                [key]
                for key in system.slots
                if key.startswith(("pattern:", "series:", "input:")) and key.endswith(f":{input_key}")
            ]
            for keys in [parameters + own for own in given] if inputs else [parameters]:
                if changing.intersection(keys):
                    self.add(f"the constraint {text} fails", keys, _constraint(formula, keys, input_key))
        self.signature = (*self.reasons, *(formula.tree for formula, _ in system.constraints))

    def add(self, reason: str, keys: list[str], test: Callable[..., Any]) -> None:
        self.reasons.append(" ".join(reason.split()))
        self.checks.append(lambda xp, arrays: test(xp, *(arrays[key] for key in keys)))
        self.names.update(keys)

    def add_domain(self, key: str, slot: Slot) -> None:
        field = ".".join(slot.keys)
        self.add(f"{field} is not finite", [key], lambda xp, value: xp.isfinite(value).all())
        if slot.role in DOMAINS:
            wanted, test = DOMAINS[slot.role]
            self.add(f"{field} must be {wanted}", [key], lambda xp, value: test(value))

    def first_broken(self, xp: Any, arrays: Mapping[str, Any]) -> Any:
        """The place among `reasons` of the first check that fails, or -1."""
        broken = xp.asarray(-1, "int32")
        for place in reversed(range(len(self.checks))):
            broken = xp.where(self.checks[place](xp, arrays), broken, place)
        return broken


def _constraint(formula: Formula, keys: list[str], input_key: str | None) -> Callable[..., Any]:
    """A test of the values of `keys`. With an input, the last of them is what that input is given."""

    def test(xp: Any, *values: Any) -> Any:
        known = dict(zip(keys, values, strict=True))
        if input_key is None:
            return holds(formula, xp, known).all()
        rows = values[-1][None] if keys[-1].startswith("input:") else values[-1]
        return holds(formula, xp, known, {input_key: rows}).all()

    return test
