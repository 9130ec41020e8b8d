"""Work out a checked tree with NumPy or JAX."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from neurodyn.equations.functions import ELEMENTWISE, REDUCTIONS
from neurodyn.equations.tree import Node


class Evaluator:
    """Evaluates trees over cells of one `shape`, or over a target-by-source matrix, each subtree once.

    With `lanes`, every array has one more axis, the last, along which runs lie side by side.
    Reductions skip the entries where `present` is false.
    """

    def __init__(
        self,
        xp: Any,
        lookup: Callable[[str], Any],
        shape: tuple[int, ...] = (),
        *,
        matrix: bool = False,
        lanes: bool = False,
        dtype: Any = np.float64,
        present: Any = None,
    ) -> None:
        self.xp = xp
        self.lookup = lookup
        self.shape = shape
        self.matrix = matrix
        self.lanes = int(lanes)
        self.dtype = np.dtype(dtype)
        self.present = present
        self.known: dict[Node, Any] = {}

    def __call__(self, node: Node) -> Any:
        if node not in self.known:
            self.known[node] = self.compute(node)
        return self.known[node]

    def compute(self, node: Node) -> Any:
        if node.kind == "number":
            return np.full((1,) * self.lanes, node.value, self.dtype)
        if node.kind == "name":
            return self.lookup(node.value)
        xp, function = self.xp, node.value
        if function == "^" and node.args[1].kind == "number" and node.args[1].value in range(17):
            return self(node.args[0]) ** int(node.args[1].value)  # Products are far faster than pow.
        args = [self(arg) for arg in node.args]
        if function in ELEMENTWISE:
            result = ELEMENTWISE[function].apply(xp, *args)  # type: ignore[misc]
            return result if result.dtype == self.dtype else result.astype(self.dtype)
        if function == "over":
            return xp.broadcast_arrays(*args)[0]
        if function == "[]":
            return xp.stack(xp.broadcast_arrays(*args))
        if function in REDUCTIONS:
            return self.reduce(REDUCTIONS[function], args[0])
        if function == "normalize":
            total = self.reduce("sum", args[0])
            # What sums to zero cannot be rescaled, and stays as it is.
            return args[0] * xp.where(total == 0, 1, (args[1] if args[1:] else 1) / xp.where(total == 0, 1, total))
        if function == "cumsum":
            return xp.cumsum(self.spread(args[0], 0) if self.matrix else args[0], axis=0)
        if function == "transpose":
            return xp.swapaxes(self.as_matrix(args[0]), 0, 1)
        left, right = (self.as_matrix(arg) for arg in args)
        if xp is np:
            return left @ right
        return xp.einsum("ij...,jk...->ik...", left, right, precision="highest")

    def as_matrix(self, array: Any) -> Any:
        return array.reshape((1,) * (2 + self.lanes - array.ndim) + array.shape)

    def spread(self, array: Any, axis: int) -> Any:
        """Repeat what is the same for all targets (axis 0) or all sources (axis 1)."""
        array = self.as_matrix(array)
        if array.shape[axis] > 1 or not self.shape:
            return array
        return self.xp.repeat(array, self.shape[axis], axis=axis)

    def reduce(self, operation: str, array: Any) -> Any:
        options: dict[str, Any] = {}
        if self.present is not None:
            array, options["where"] = self.xp.broadcast_arrays(array, self.present)
            if operation == "mean":  # 0, and not NaN, for a target that has no sources.
                count = self.reduce("sum", self.xp.ones_like(array))
                return self.reduce("sum", array) / self.xp.maximum(count, 1)
            if operation in ("max", "min"):
                options["initial"] = -np.inf if operation == "max" else np.inf
        if self.matrix:
            return getattr(self.xp, operation)(self.spread(array, 1), axis=1, keepdims=True, **options)
        if array.ndim == self.lanes:
            array = self.xp.broadcast_to(array, self.shape + array.shape)
        return getattr(self.xp, operation)(array, axis=tuple(range(array.ndim - self.lanes)), **options)
