"""What a kernel's expression guarantees for every value of its parameters: where it is zero, and its rank."""

from __future__ import annotations

from typing import Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.functions import REDUCTIONS
from neurodyn.equations.tree import Node, number
from neurodyn.model.shapes import infer
from neurodyn.model.values import Values

# Forms that a subexpression can be known to have. RADIAL is a constant times the distance, and ADDITIVE a
# function of drow plus one of dcol. Any other form is a bound on its rank.
CONSTANT, ROW, COLUMN, RADIAL, ADDITIVE = "constant", "row", "column", "radial", "additive"
UNKNOWN = 10**6


def _rank(form: Any) -> int:
    return {CONSTANT: 1, ROW: 1, COLUMN: 1, ADDITIVE: 2, RADIAL: UNKNOWN}.get(form, form)  # type: ignore[no-any-return]


class KernelStructure:
    def __init__(self, values: Values, projection: str) -> None:
        self.arrays = values.arrays
        self.geometry = geometry = values.shared_geometry(projection)
        slot = values.system.slots[f"kernel:{projection}"]
        self.offsets = {f"offset:{key}": 1.0 * value for key, value in geometry.table_offsets().items()}
        self.evaluate = Evaluator(np, self.offsets.__getitem__, geometry.table_shape)
        if slot.tree is not None and values.spans_offsets(slot):
            with np.errstate(all="ignore"):
                support, self.rank = self.nonzero(slot.tree), _rank(self.form(slot.tree))
        else:
            shape = np.shape(slot.data) if slot.tree is None else infer(slot.tree, self.parameter_shape, ())
            support = geometry.centred_table(np, np.ones(shape)) > 0 if shape else True
            self.rank = UNKNOWN if shape else 1
        if geometry.kind == "hexagon":
            support = support & (self.offsets["offset:distance"] <= 2 * geometry.radius)
        self.support = np.broadcast_to(support, geometry.table_shape)

    def parameter_shape(self, node: Node) -> tuple[int, ...] | None:
        return self.arrays[node.value].shape if node.kind == "name" else None

    def is_known(self, node: Node) -> bool:
        """Whether no parameter enters. Sums are left out because a hexagon's table has unused corners."""
        return node.names <= self.offsets.keys() and not any(
            part.calls("normalize", *REDUCTIONS) for part in node.walk()
        )

    def nonzero(self, node: Node) -> Any:
        if self.is_known(node):
            return self.evaluate(node) != 0
        if node.calls("*", "and"):
            return self.nonzero(node.args[0]) & self.nonzero(node.args[1])
        if node.calls("+", "-", "or"):
            return self.nonzero(node.args[0]) | self.nonzero(node.args[1])
        if node.calls("/", "neg", "abs", "normalize"):
            return self.nonzero(node.args[0])
        if node.calls("where"):
            condition, yes, no = map(self.nonzero, node.args)
            return (condition & yes) | (no & ~condition if self.is_known(node.args[0]) else no)
        return np.True_

    def form(self, node: Node) -> Any:
        varying = {key for key in node.names if key in self.offsets or self.arrays[key].ndim}
        if not varying or node.calls(*REDUCTIONS):
            return CONSTANT
        if varying in ({"offset:drow"}, {"offset:dcol"}):
            return ROW if "offset:drow" in varying else COLUMN
        if node.kind == "name":
            return RADIAL if node.value == "offset:distance" else UNKNOWN
        forms = [self.form(arg) for arg in node.args]
        first, last = forms[0], forms[-1]
        if node.calls("neg") or (node.calls("*", "/", "normalize") and (last == CONSTANT or len(forms) == 1)):
            return first
        if node.calls("*") and first == CONSTANT:
            return last
        if first == RADIAL and (
            (node.calls("*") and last == RADIAL) or (node.calls("^") and node.args[1] == number(2))
        ):
            return ADDITIVE
        if node.calls("+", "-"):
            return ADDITIVE if {first, last} <= {CONSTANT, ROW, COLUMN, ADDITIVE} else _rank(first) + _rank(last)
        if node.calls("exp") and first == ADDITIVE:
            return 1
        if node.calls("*") or (node.calls("and") and _rank(first) == _rank(last) == 1):
            return min(_rank(first) * _rank(last), UNKNOWN)
        if self.is_known(node):  # Such as a square window written with max().
            table = np.broadcast_to(self.evaluate(node), self.geometry.table_shape)
            if np.array_equal(table, np.outer(table.any(axis=1), table.any(axis=0))):
                return 1
        return UNKNOWN
