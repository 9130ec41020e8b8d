"""Work out a model's values: sizes, parameters, initial values, weights, kernels, patterns and durations."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model import sparse
from neurodyn.model.geometry import Geometry
from neurodyn.model.kinds import describe_shape, is_sparse
from neurodyn.model.scope import at
from neurodyn.model.shapes import Shape, fits, infer, limited, squeezed
from neurodyn.model.system import COORDINATES, Slot, System

MAX_CELLS = 20_000_000
MAX_TRIALS = 100_000_000
# Values that fix the shape of something, and so cannot differ between the runs of a sweep.
STRUCTURAL = ("size", "repeats", "fan_in", "probability")
# What a value must be, beyond finite.
DOMAINS = {
    "duration": ("positive", lambda value: value > 0),
    "lag": ("zero or more", lambda value: value >= 0),
    "probability": ("between 0 and 1", lambda value: (value >= 0) & (value <= 1)),
}


def stream_of(label: str) -> int:
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:4], "little")


def generator(seed: int, label: str) -> np.random.Generator:
    """The random stream of one field, which no other field disturbs."""
    return np.random.default_rng([seed, stream_of(label)])


def whole_numbers(value: Any, count: int, least: int, most: int, offset: int = 0) -> list[int]:
    numbers = np.ravel(value)
    if len(numbers) != count or not np.all((abs(numbers - np.round(numbers)) < 1e-9) & (numbers >= least)):
        wanted = "a whole number" if count == 1 else "[rows, columns], whole numbers"
        found = ", ".join(f"{number:g}" for number in numbers[:5])
        raise ExpressionError(f"expected {wanted} of at least {least}, found {found}", offset)
    if np.prod(numbers) > most:
        raise ExpressionError(f"{np.prod(numbers):g} is more than the limit of {most:,}; use fewer", offset)
    return [round(number) for number in numbers]


class _ValueEvaluator(Evaluator):
    """Evaluates one slot. `pre`, `post` and `bars` depend on whose it is."""

    def __init__(self, values: Values, slot: Slot, xp: Any) -> None:
        self.values, self.slot = values, slot
        self.sources = values.arrays.get(f"sources:{slot.owner}") if slot.role == "weights" else None
        present = None if self.sources is None else self.sources >= 0
        if slot.role == "kernel" and values.geometry_of(slot).kind == "hexagon":
            geometry = values.geometry_of(slot)
            present = geometry.table_offsets()["distance"] <= 2 * geometry.radius
        super().__init__(xp, self.find, values.frame(slot), matrix=slot.role == "weights", present=present)
        self.free = slot.role in ("parameter", "pattern")

    def find(self, key: str) -> Any:
        values, slot = self.values, self.slot
        if key in values.arrays:
            return values.arrays[key]
        if not key.startswith("offset:"):
            return values.coordinate(key)
        geometry = values.geometry_of(slot)
        if slot.role == "kernel":
            return geometry.table_offsets()[key.partition(":")[2]].astype(float)
        return geometry.pair_offsets(self.xp, self.sources)[key.partition(":")[2]].astype(float)

    def compute(self, node: Node) -> Any:
        if node.calls("post"):
            return self(node.args[0]).reshape(-1, 1)
        if node.calls("pre"):
            cells = self.xp.asarray(self(node.args[0])).reshape(-1)
            return cells[None] if self.sources is None else cells[self.sources]
        if node.calls("bars"):
            return self.values.geometry_of(self.slot).bars(*self.bar_sizes(node))
        return super().compute(node)

    def reduce(self, operation: str, array: Any) -> Any:
        if self.free and array.ndim == 2:
            return getattr(self.xp, operation)(array, axis=1, keepdims=True)
        return super().reduce(operation, array)

    def bar_sizes(self, node: Node) -> list[int]:
        known = Evaluator(np, self.values.host.__getitem__)
        if not node.names <= self.values.host.keys():
            raise ExpressionError("bars() takes numbers or parameters", node.offset)
        limits = (1000, self.values.geometry_of(self.slot).size)
        return [
            whole_numbers(known(arg), 1, 1, most, arg.offset)[0]
            for arg, most in zip(node.args, limits, strict=True)
        ]

    def leaf_shape(self, node: Node) -> Shape | None:
        if node.calls("bars"):
            return limited((self.bar_sizes(node)[0], *self.values.geometry_of(self.slot).shape), node.offset)
        if node.kind == "name" and node.value.startswith("offset:") and self.matrix:
            self.values.geometry_of(self.slot)
            return self.shape
        return self(node).shape if node.kind == "name" or node.calls("pre", "post") else None


class Values:
    """Every slot of a system as an array. Worked out with NumPy, and again with JAX where a sweep varies it."""

    def __init__(self, system: System, seed: int, network_seed: int | None = None) -> None:
        self.system = system
        self.seed = seed
        # A continued run keeps the network it started with, and only its stimuli follow the new seed.
        self.network_seed = network_seed
        self.arrays: dict[str, Any] = {}
        self.host = self.arrays  # Stays NumPy while `arrays` is traced.
        self.pinned: set[str] = set()  # Parameters whose expressions have been overridden by numbers.
        self.geometry = {layer: Geometry() for layer in system.layers}

    def copy(self) -> Values:
        twin = Values(self.system, self.seed, self.network_seed)
        twin.arrays.update(self.arrays)
        twin.geometry.update(self.geometry)
        twin.pinned.update(self.pinned)
        return twin

    def coordinate(self, key: str) -> np.ndarray:
        layer, _, coordinate = key.partition(".")
        return self.geometry[layer].coordinates[coordinate].astype(float)

    def ends(self, projection: str) -> tuple[Geometry, Geometry]:
        connection = self.system.connections[projection]
        return self.geometry[connection.target_layer], self.geometry[connection.source_layer]

    def geometry_of(self, slot: Slot) -> Geometry:
        return self.geometry[slot.owner] if slot.owner in self.geometry else self.shared_geometry(slot.owner)

    def shared_geometry(self, projection: str) -> Geometry:
        target, source = self.ends(projection)
        if target != source:
            cause = f"distances need layers of one shape, but this joins a {source} to a {target}"
            raise ExpressionError(f"{cause}; use 'weights' with pre.index and post.index")
        return target

    def matrix_shape(self, projection: str) -> Shape:
        sources = self.arrays.get(f"sources:{projection}")
        return tuple(end.size for end in self.ends(projection)) if sources is None else sources.shape

    def frame(self, slot: Slot) -> Shape:
        """The shape that a scalar fills in this slot."""
        if slot.role == "weights":
            return self.matrix_shape(slot.owner)
        if slot.role == "kernel":
            return self.geometry_of(slot).table_shape
        return self.geometry[slot.owner].shape if slot.role in ("cells", "pattern") else ()

    def is_random(self, key: str) -> bool:
        slot = self.system.slots[key]
        return key in self.system.draws or (slot.role == "sources" and slot.data is None)

    def downstream(self, changed: Iterable[str]) -> list[str]:
        """The slots to work out again when these have been set."""
        given = set(changed)
        stale = set(given)
        for key, slot in self.system.slots.items():
            rewired = (
                slot.role == "weights" and f"sources:{slot.owner}" in stale and key not in self.system.draws
            )
            if rewired or (slot.tree is not None and slot.tree.names & stale and key not in self.pinned):
                stale.add(key)
        return [key for key in self.system.slots if key in stale - given]

    def draw(self, key: str, seed: int) -> np.ndarray:
        slot = self.system.slots[key]
        rng = generator(
            seed if self.network_seed is None or slot.role == "pattern" else self.network_seed, key
        )
        if slot.role == "sources":
            targets, sources = (end.size for end in self.ends(slot.owner))
            chance = self.arrays.get(f"probability:{slot.owner}")
            width = (
                int(self.arrays[f"fan_in:{slot.owner}"])
                if chance is None
                else sparse.widest_fan_in(sources, chance)
            )
            return sparse.random_sources(rng, *limited((targets, width))[:1], sources, width, chance)
        distribution, dimensions = self.system.draws[key]
        if not all(dimension.names <= self.arrays.keys() for dimension in dimensions):
            raise ExpressionError("the size of a random array may use only parameters", dimensions[0].offset)
        evaluate = Evaluator(np, self.arrays.__getitem__)
        shape = tuple(whole_numbers(evaluate(size), 1, 1, 10**9, size.offset)[0] for size in dimensions)
        shape = limited(shape or self.frame(slot))
        return np.asarray(rng.random(shape) if distribution == "uniform" else rng.standard_normal(shape))

    def work_out(self, key: str, data: Any = None) -> None:
        """Fill one slot with NumPy, from `data` if given, and check it."""
        slot = self.system.slots[key]
        if data is not None and slot.tree is not None:
            self.pinned.add(key)
        with at(slot.keys), np.errstate(all="ignore"):
            if self.is_random(key):
                self.arrays[key] = self.draw(key, self.seed)
            elif is_sparse(slot.data):
                self.add_sparse_matrix(key, slot)
            else:
                value = self.evaluate(slot, np) if data is None else np.asarray(data, float)
                self.check(value, slot)
                self.arrays[key] = value

    def retraced(self, xp: Any, given: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
        """`given` and everything that follows from it, worked out with `xp`, taking the rest from `arrays`."""
        twin = self.copy()
        twin.arrays = {**self.arrays, **arrays, **given}
        stale = self.downstream(given)
        for key in stale:
            twin.arrays[key] = xp.asarray(twin.evaluate(self.system.slots[key], xp))
        return {key: twin.arrays[key] for key in (*given, *stale)}

    def evaluate(self, slot: Slot, xp: Any) -> Any:
        evaluator = _ValueEvaluator(self, slot, xp)
        if slot.tree is None:
            value = np.asarray(slot.data, float)
        else:
            if xp is np:
                matrix = evaluator.shape if evaluator.matrix else () if evaluator.free else None
                infer(slot.tree, evaluator.leaf_shape, matrix)
            value = xp.asarray(evaluator(slot.tree))
        value = self.fit(value, slot, xp)
        return value if evaluator.present is None else xp.where(evaluator.present, value, 0)

    def fit(self, value: Any, slot: Slot, xp: Any) -> Any:
        """Give a value the shape that its role calls for."""
        if slot.role in ("parameter", "size"):
            return value
        frame = self.frame(slot)
        if slot.role == "pattern":
            rows = value.ndim > 0 and squeezed(value.shape[1:]) in (
                squeezed(frame),
                squeezed((math.prod(frame),)),
            )
            return value.reshape(len(value), *frame) if rows else self.fill(value, frame, slot, xp)[None]
        if slot.role == "kernel" and value.ndim and not self.spans_offsets(slot):
            return self.geometry_of(slot).centred_table(xp, value)
        if slot.role == "weights":
            connection = self.system.connections[slot.owner]
            if value.size == 1 and connection.form == "dense" and not connection.adaptive:
                return value.reshape(())  # All-to-all with one weight needs no matrix.
            if (
                value.shape == sum((end.shape for end in self.ends(slot.owner)), ())
                and connection.form == "dense"
            ):
                return value.reshape(frame)
        return self.fill(value, frame, slot, xp)

    @staticmethod
    def spans_offsets(slot: Slot) -> bool:
        """Whether a kernel is written over all offsets, as against being a small centred array."""
        return slot.tree is not None and any(key.startswith(("offset:", "draw:")) for key in slot.tree.names)

    def fill(self, value: Any, frame: Shape, slot: Slot, xp: Any) -> Any:
        flat = slot.role != "weights" and value.shape == (math.prod(frame),)
        if flat or squeezed(value.shape) == squeezed(frame):
            return value.reshape(frame)
        if fits(value.shape, frame) and (slot.tree is not None or value.size == 1):
            return xp.broadcast_to(value.reshape(()) if value.size == 1 else value, limited(frame))
        remedy = {
            "weights": "give one row per target and one column per source",
            "pattern": "give one row per pattern or sample",
        }
        cause = f"shape mismatch: expected {describe_shape(frame)}{' in each row' * (slot.role == 'pattern')}, found {describe_shape(value.shape)}"
        raise ExpressionError(
            f"{cause}; {remedy.get(slot.role, 'give one value per cell' if frame else 'give a single number')}"
        )

    def check(self, value: np.ndarray, slot: Slot) -> None:
        if not np.isfinite(value).all():
            raise ExpressionError(
                "the value is not finite; look for a division by zero or a root or log of a negative"
            )
        if slot.role in DOMAINS and not DOMAINS[slot.role][1](value):
            raise ExpressionError(f"must be {DOMAINS[slot.role][0]}, but is {float(value):g}")
        if slot.role == "repeats":
            whole_numbers(value, 1, 0, MAX_TRIALS)
        if slot.role == "fan_in":
            whole_numbers(value, 1, 1, self.ends(slot.owner)[1].size)
        if slot.role == "size":
            kind, periodic = self.system.layers[slot.owner]
            if kind == "hexagon":
                sides = [2 * whole_numbers(value, 1, 0, math.isqrt(MAX_CELLS // 3))[0] + 1] * 2
            else:
                sides = [1, *whole_numbers(value, 1 + (kind == "grid"), 1, MAX_CELLS)][-2:]
            self.geometry[slot.owner] = Geometry(kind, sides[0], sides[1], periodic)

    def dense_weights(self, projection: str, weights: np.ndarray | None = None) -> np.ndarray:
        """The target-by-source matrix of a projection's starting weights, or of the given ones."""
        target, source = self.ends(projection)
        with at(("projections", projection)):
            shape = limited((target.size, source.size))
        if f"kernel:{projection}" in self.arrays:
            return self.arrays[f"kernel:{projection}"][target.table_places()]  # type: ignore[no-any-return]
        if weights is None:
            weights = self.arrays.get(f"weights:{projection}", self.arrays.get(f"initial:{projection}.w"))
        sources = self.arrays.get(f"sources:{projection}")
        if sources is None:
            return np.array(
                np.broadcast_to(weights, shape) if np.ndim(weights) == 0 else np.reshape(weights, shape)
            )
        matrix = np.zeros(shape)
        targets = self.arrays.get(f"targets:{projection}", np.arange(target.size))
        np.add.at(matrix, (targets[:, None], sources), np.reshape(weights, sources.shape))
        return matrix

    def add_sparse_matrix(self, key: str, slot: Slot) -> None:
        if slot.role != "sources":
            return
        expected = tuple(end.size for end in self.ends(slot.owner))
        if slot.data.shape != expected:
            cause = f"shape mismatch: expected {describe_shape(expected)}, found {describe_shape(slot.data.shape)}"
            raise ExpressionError(f"{cause}; give one row per target and one column per source")
        adaptive = self.system.connections[slot.owner].adaptive
        if adaptive:
            limited((expected[0], int(np.diff(slot.data.indptr).max())))
        self.arrays[key], weights, targets = sparse.tabulate(slot.data, split=not adaptive)
        self.arrays[f"initial:{slot.owner}.w" if adaptive else f"weights:{slot.owner}"] = weights
        if targets is not None:
            self.arrays[f"targets:{slot.owner}"] = targets


def is_coordinate(key: str) -> bool:
    return key.partition(".")[2] in COORDINATES and ":" not in key
