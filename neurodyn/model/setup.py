"""A system made ready to run with one set of parameters and one seed: values, shapes and order of trials."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from neurodyn.model.agreement import free_shape, infer_shapes
from neurodyn.model.constraints import check_values
from neurodyn.model.kinds import fault
from neurodyn.model.parts import Protocol
from neurodyn.model.shapes import Shape
from neurodyn.model.system import Formula, System
from neurodyn.model.values import MAX_TRIALS, STRUCTURAL, Values, generator


class Setup:
    def __init__(
        self,
        system: System,
        protocol: Protocol,
        parameters: Mapping[str, Any],
        seed: int,
        network_seed: int | None = None,
        check: bool = True,
    ) -> None:
        self.system = system
        self.protocol = protocol
        self.overrides = dict(parameters)
        self.values = Values(system, seed, network_seed)
        for key in system.slots:
            self.values.work_out(key, parameters.get(key))
        self.shapes = infer_shapes(self.values)
        self.check_patterns()
        # What is built from the shapes alone, shared with every setup made by `varied`.
        self.cache: dict[Any, Any] = {}
        if check:
            check_values(self.values)

    def varied(
        self, parameters: Mapping[str, Any], seed: int, network_seed: int | None = None, check: bool = True
    ) -> Setup:
        """The same with other numbers. Only what depends on them is worked out again."""
        old = self.values
        reseeded = (seed, network_seed) != (old.seed, old.network_seed)
        if not parameters and not reseeded:
            return self
        changed = [*parameters, *(self.random if reseeded else ())]
        reshaped = any(np.shape(value) != old.arrays[key].shape for key, value in parameters.items())
        if reshaped or self.structural.intersection(changed):
            return Setup(self.system, self.protocol, self.overrides | dict(parameters), seed, network_seed, check)
        twin = copy.copy(self)
        twin.overrides = self.overrides | dict(parameters)
        twin.values = old.copy()
        twin.values.seed, twin.values.network_seed = seed, network_seed
        stale = {*changed, *old.downstream(changed)}
        for key in (key for key in self.system.slots if key in stale):
            twin.values.work_out(key, twin.overrides.get(key))
        if check:
            check_values(twin.values)
        return twin

    @cached_property
    def random(self) -> list[str]:
        return [key for key in self.system.slots if self.values.is_random(key)]

    @cached_property
    def structural(self) -> set[str]:
        """The values that decide a shape."""
        slots = self.system.slots
        trees = [size for draw in self.system.draws.values() for size in draw.dimensions]
        patterns = [slot.tree for slot in slots.values() if slot.role == "pattern" and slot.tree]
        trees += [node for tree in patterns for node in tree.walk() if node.calls("bars")]
        sizes = [key for key, slot in slots.items() if slot.role in STRUCTURAL]
        return self.system.upstream(frozenset(sizes).union(*(tree.names for tree in trees)))

    @property
    def pattern_count(self) -> int:
        return len(self.values.arrays[f"pattern:{self.system.patterned[0]}"]) if self.system.patterned else 0

    @property
    def epoch_length(self) -> int:
        return len(self.protocol.order) if isinstance(self.protocol.order, tuple) else max(self.pattern_count, 1)

    @property
    def trials(self) -> int:
        return self.epoch_length * round(float(self.values.arrays["repeats:"]))

    def check_patterns(self) -> None:
        for key in self.system.patterned:
            count = len(self.values.arrays[f"pattern:{key}"])
            if count != self.pattern_count:
                cause = f"{count} patterns here, but {self.pattern_count} for {self.system.patterned[0]}"
                raise fault(f"{cause}; give each input one row per trial", self.system.slots[f"pattern:{key}"].keys, 0)
        if isinstance(self.protocol.order, tuple) and max(self.protocol.order, default=0) >= self.pattern_count:
            place = int(np.argmax(self.protocol.order))
            numbers = f"they are numbered 0 to {self.pattern_count - 1}"
            cause = f"there is no pattern {self.protocol.order[place]}; {numbers}"
            raise fault(cause, ("protocol", "order", str(place)), 0)
        if not 1 <= self.trials <= MAX_TRIALS:
            cause = f"{self.trials:,} trials; a run has between 1 and {MAX_TRIALS:,}"
            raise fault(cause, self.system.slots["repeats:"].keys, 0)
        chosen = self.protocol.record.trials if self.protocol.record else None
        for place, trial in enumerate(chosen if isinstance(chosen, tuple) else ()):
            if not -self.trials <= trial < self.trials:
                cause = f"there is no trial {trial}; they are numbered 0 to {self.trials - 1}"
                raise fault(cause, ("protocol", "record", "trials", str(place)), 0)

    def pattern_order(self, seed: int, epochs_before: int = 0) -> np.ndarray:
        """The pattern of each trial. A continued run shuffles as the unbroken run would have."""
        order, epochs = self.protocol.order, self.trials // self.epoch_length
        if order != "shuffle":
            return np.tile(np.asarray(order or range(self.epoch_length), np.int32), epochs)
        rng = generator(seed, "protocol.order")
        rng.bit_generator.advance(epochs_before * self.epoch_length)  # type: ignore[attr-defined]
        return rng.random((epochs, self.epoch_length)).argsort(axis=1).ravel().astype(np.int32)

    def free_shape(self, formula: Formula, extra: Mapping[str, Shape] | None = None) -> Shape:
        return free_shape(formula, {**self.shapes, **(extra or {})})
