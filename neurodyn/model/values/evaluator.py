"""Work out one slot's expression, and give the result the shape that its role calls for."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model.kinds import describe_shape
from neurodyn.model.shapes import Shape, fits, for_sparse, infer, limited, require_memory, squeezed
from neurodyn.model.system import Slot
from neurodyn.model.values.domains import count_of

if TYPE_CHECKING:
    from neurodyn.model.values.store import Values

_KEPT = 10_000
_REMEDIES = {
    "weights": "give one row per target and one column per source",
    "pattern": "give one row per pattern or sample",
}


class SlotEvaluator(Evaluator):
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
            # Spread over the table, so that a sum counts every offset.
            return np.broadcast_to(1.0 * geometry.table_offsets()[key.partition(":")[2]], self.shape)
        return geometry.pair_offsets(self.xp, self.sources)[key.partition(":")[2]].astype(float)

    def __call__(self, node: Node) -> Any:
        """Large intermediate arrays are not kept, so that memory does not grow with an expression."""
        value = super().__call__(node)
        if self.xp is np and node.kind == "call" and value.size > _KEPT:
            del self.known[node]
            require_memory(2 * value.nbytes, node.offset)
        return value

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
        if self.slot.role == "kernel" and array.shape not in ((), self.shape):
            return getattr(self.xp, operation)(array)  # A list of the user's, and not a value per offset.
        return super().reduce(operation, array)

    def bar_sizes(self, node: Node) -> list[int]:
        limits = (1000, self.values.geometry_of(self.slot).size)
        return [count_of(arg, self.values.host, most, "bars()") for arg, most in zip(node.args, limits, strict=True)]

    def leaf_shape(self, node: Node) -> Shape | None:
        if node.calls("bars"):
            return limited((self.bar_sizes(node)[0], *self.values.geometry_of(self.slot).shape), node.offset)
        if node.kind == "name" and node.value.startswith("offset:") and self.matrix:
            self.values.geometry_of(self.slot)
            return self.shape
        return self(node).shape if node.kind == "name" or node.calls("pre", "post") else None

    def result(self) -> Any:
        tree = self.slot.tree
        if tree is None:
            value = np.asarray(self.slot.data, float)
        else:
            if self.xp is np:
                if self.matrix and any(":" in key or "." in key for key in tree.names):
                    limited(self.shape)  # What differs between cells ends up filling the matrix.
                leaf = self.leaf_shape if self.sources is None else for_sparse(self.leaf_shape, self.shape)
                infer(tree, leaf, self.shape if self.matrix else () if self.free else None)
            value = self.xp.asarray(self(tree))
        value = self.fit(value)
        return value if self.present is None else self.xp.where(self.present, value, 0)

    def fit(self, value: Any) -> Any:
        values, slot, frame = self.values, self.slot, self.shape
        if slot.role in ("parameter", "size"):
            return value
        if slot.role == "pattern":
            row_shapes = (squeezed(frame), squeezed((math.prod(frame),)))
            in_rows = value.ndim > 0 and squeezed(value.shape[1:]) in row_shapes
            return value.reshape(len(value), *frame) if in_rows else self.fill(value)[None]
        if slot.role == "kernel" and value.ndim and not values.spans_offsets(slot):
            return values.geometry_of(slot).centred_table(self.xp, value)
        if slot.role == "weights" and values.system.connections[slot.owner].form == "dense":
            if value.size == 1 and not values.system.connections[slot.owner].adaptive:
                return value.reshape(())  # All-to-all with one weight needs no matrix.
            target, source = values.ends(slot.owner)
            if value.shape == target.shape + source.shape:
                return value.reshape(frame)
        return self.fill(value)

    def fill(self, value: Any) -> Any:
        slot, frame = self.slot, self.shape
        flat = slot.role != "weights" and value.shape == (math.prod(frame),)
        if flat or squeezed(value.shape) == squeezed(frame):
            return value.reshape(frame)
        if fits(value.shape, frame) and (slot.tree is not None or value.size == 1):
            return self.xp.broadcast_to(value.reshape(()) if value.size == 1 else value, limited(frame))
        raise misfit(frame, value.shape, slot.role)


def misfit(frame: Shape, found: Shape, role: str) -> ExpressionError:
    expected = describe_shape(frame) + " in each row" * (role == "pattern")
    remedy = _REMEDIES.get(role, "give one value per cell" if frame else "give a single number")
    return ExpressionError(f"shape mismatch: expected {expected}, found {describe_shape(found)}; {remedy}")
