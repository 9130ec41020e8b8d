"""A system made ready to run with one set of parameters and one seed: values, shapes and the order of trials."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model.kinds import Keys, describe_shape, fault
from neurodyn.model.parts import Protocol
from neurodyn.model.scope import at, is_reduction
from neurodyn.model.shapes import Shape, fits, infer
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
        self.shapes = self.infer_shapes()
        self.check_patterns()
        # What is built from the shapes alone, shared with every setup made by `varied`.
        self.cache: dict[Any, Any] = {}
        if check:
            self.check_values()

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
            return Setup(
                self.system, self.protocol, self.overrides | dict(parameters), seed, network_seed, check
            )
        twin = copy.copy(self)
        twin.overrides = self.overrides | dict(parameters)
        twin.values = old.copy()
        twin.values.seed, twin.values.network_seed = seed, network_seed
        stale = {*changed, *old.downstream(changed)}
        for key in (key for key in self.system.slots if key in stale):
            twin.values.work_out(key, twin.overrides.get(key))
        if check:
            twin.check_values()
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

    def infer_shapes(self) -> dict[str, Shape]:
        system, values = self.system, self.values
        shapes = {key: array.shape for key, array in values.arrays.items()}
        shapes |= {key: values.geometry[layer].shape for key, layer in system.owner.items()}
        shapes |= {key: shapes[f"initial:{key}"] for key in system.state} | {"t": ()}
        self.shapes = shapes
        for key in system.order:
            if key in system.algebraic:
                shapes[key] = shapes[key] if self.cell_shape(system.algebraic[key], system.owner[key]) else ()
            elif key in system.delays:
                shapes[key] = self.free_shape(system.delays[key])
        for key, formula in (*system.derivatives.items(), *system.after_trial.items(), *system.noise.items()):
            if key in system.owner:
                self.cell_shape(formula, system.owner[key])
            else:
                self.check_rule(formula, key.removesuffix(".w"))
        for stage in system.stages:
            for key, formula in stage.inputs.items():
                shapes |= dict.fromkeys(formula.tree.names - shapes.keys(), shapes[key])  # the trial's draws
                self.cell_shape(formula, system.owner[key])
            if stage.until:
                self.free_shape(stage.until)
        for formula, _ in system.constraints:
            self.free_shape(formula)
        return shapes

    def free_shape(self, formula: Formula, extra: Mapping[str, Shape] | None = None) -> Shape:
        shapes = {**self.shapes, **extra} if extra else self.shapes
        with at(formula.keys):
            return infer(formula.tree, lambda node: shapes[node.value] if node.kind == "name" else None)

    def cell_shape(self, formula: Formula, layer: str) -> Shape:
        """The shape of an expression in a layer, all of whose names must be scalars or fit the layer."""
        geometry = self.values.geometry[layer]
        for node in formula.tree.walk(is_reduction):
            if node.kind == "name" and not fits(self.shapes[node.value], geometry.shape):
                label = "the delayed value" if node.value in self.system.delays else f"'{node.value}'"
                label = "the list" if node.value.startswith("list:") else label
                cause = f"{label} has {describe_shape(self.shapes[node.value])}, but {layer} is a {geometry}"
                remedy = "match the sizes, reduce it with sum(), mean() or amax(), or use a projection"
                raise fault(f"shape mismatch: {cause}; {remedy}", formula.keys, node.offset)
        shape = self.free_shape(formula)
        if not fits(shape, geometry.shape):
            cause = f"shape mismatch: this gives {describe_shape(shape)}, but {layer} is a {geometry}"
            raise fault(f"{cause}; give its arrays the layer's shape", formula.keys, formula.tree.offset)
        return shape

    def check_rule(self, formula: Formula, projection: str) -> None:
        frame, sparse = (
            self.values.matrix_shape(projection),
            self.system.connections[projection].form == "sparse",
        )

        def leaf(node: Node) -> Shape | None:
            if sparse and node.calls("@", "transpose", "cumsum"):
                raise ExpressionError(
                    f"'{node.value}' needs dense weights; remove the sparse wiring", node.offset
                )
            if node.calls("pre", "post"):
                return (frame[0], 1) if node.calls("post") else frame if sparse else (1, frame[1])
            if node.kind != "name":
                return None
            if node.value.startswith("offset:"):
                self.values.shared_geometry(projection)
                return frame
            if node.value in self.system.owner and math.prod(self.shapes[node.value]) > 1:
                cause = f"'{node.value}' has a value per cell; write pre.NAME or post.NAME, or reduce it in its layer"
                raise ExpressionError(cause, node.offset)
            return self.shapes[node.value]

        with at(formula.keys):
            shape = infer(formula.tree, leaf, frame)
            if not fits((1,) * (2 - len(shape)) + shape, frame):
                cause = f"the rule gives {describe_shape(shape)}, but there are {describe_shape(frame)} in w"
                raise ExpressionError(f"shape mismatch: {cause}; keep targets in rows", formula.tree.offset)

    @property
    def pattern_count(self) -> int:
        return len(self.values.arrays[f"pattern:{self.system.patterned[0]}"]) if self.system.patterned else 0

    @property
    def epoch_length(self) -> int:
        return (
            len(self.protocol.order) if isinstance(self.protocol.order, tuple) else max(self.pattern_count, 1)
        )

    @property
    def trials(self) -> int:
        return self.epoch_length * round(float(self.values.arrays["repeats:"]))

    def check_patterns(self) -> None:
        for key in self.system.patterned:
            count = len(self.values.arrays[f"pattern:{key}"])
            if count != self.pattern_count:
                cause = f"{count} patterns here, but {self.pattern_count} for {self.system.patterned[0]}"
                raise fault(
                    f"{cause}; give each input one row per trial", self.system.slots[f"pattern:{key}"].keys, 0
                )
        if (
            isinstance(self.protocol.order, tuple)
            and max(self.protocol.order, default=0) >= self.pattern_count
        ):
            place = int(np.argmax(self.protocol.order))
            cause = f"there is no pattern {self.protocol.order[place]}; they are numbered 0 to {self.pattern_count - 1}"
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

    def check_values(self) -> None:
        arrays = self.values.arrays
        for place, stage in enumerate(self.system.stages):
            for key in stage.series:
                samples, interval = len(arrays[f"series:{place}:{key}"]), arrays[f"interval:{place}:{key}"]
                if not self.lasts(arrays[f"series:{place}:{key}"], interval, arrays[f"duration:{place}"]):
                    cause = f"{samples} samples last {samples * interval:g}, less than the phase's {arrays[f'duration:{place}']:g}"
                    raise fault(
                        f"{cause}; shorten the phase or add samples",
                        self.system.slots[f"series:{place}:{key}"].keys,
                    )
        for formula, text in self.system.constraints:
            inputs = formula.tree.names.intersection(self.system.inputs)
            for key in inputs:
                for label, keys, row in self.presented(key):
                    if not self.holds(formula, np, arrays | {key: row}):
                        raise fault(f"{label} breaks the constraint {text}; change the input", keys, 0)
            if not inputs and not self.holds(formula, np, arrays):
                scalars = [
                    key
                    for key in self.system.parameters
                    if key in formula.tree.names and not arrays[key].ndim
                ]
                now = ", ".join(f"{key} = {arrays[key]:.10g}" for key in scalars)
                raise fault(
                    f"the constraint {text} fails{f' with {now}' * bool(now)}; change the parameters",
                    formula.keys,
                    0,
                )

    @staticmethod
    def lasts(series: Any, interval: Any, duration: Any) -> Any:
        return len(series) * interval >= duration * (1 - 1e-9)

    @staticmethod
    def holds(formula: Formula, xp: Any, arrays: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):
            return xp.all(Evaluator(xp, arrays.__getitem__)(formula.tree) > 0)

    def presented(self, key: str) -> Iterator[tuple[str, Keys, np.ndarray]]:
        """What an input will be given: every pattern and sample, and a few examples of what varies."""
        system, values = self.system, self.values
        for label, slot in system.slots.items():
            if (
                slot.role == "pattern"
                and label.startswith(("pattern:", "series:"))
                and label.endswith(f":{key}")
            ):
                yield from (
                    (f"row {place}", slot.keys, row) for place, row in enumerate(values.arrays[label])
                )
        rng, elapsed = np.random.default_rng(0), 0.0
        for place, stage in enumerate(system.stages):
            duration = float(values.arrays[f"duration:{place}"])
            for t in elapsed + duration * rng.random(16 * (key in stage.inputs)):
                tree, shape = stage.inputs[key].tree, self.shapes[key]
                draws = {label: rng.random(shape) for label in tree.names if label in system.draws}
                known = draws | values.arrays | {"t": np.asarray(t)}
                value = Evaluator(
                    np, lambda n, known=known: known[n] if n in known else values.coordinate(n), shape
                )(tree)  # type: ignore[misc]
                yield "this input", stage.inputs[key].keys, np.resize(value, shape)
            elapsed += duration
