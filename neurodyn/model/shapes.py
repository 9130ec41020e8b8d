"""Work out an expression's shape without evaluating it, to catch a misfit or a huge array first."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from neurodyn.equations.functions import REDUCTIONS
from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model.kinds import describe_shape

Shape = tuple[int, ...]
Leaf = Callable[[Node], Shape | None]
MAX_ELEMENTS = 400_000_000
MAX_AXES = 8
SMALLER = "use fewer cells, a 'kernel', or sparse weights with 'fan_in'"


def limited(shape: Shape, offset: int = 0) -> Shape:
    if len(shape) > MAX_AXES:
        raise ExpressionError(f"an array may have at most {MAX_AXES} axes; nest fewer lists", offset)
    if math.prod(shape) > MAX_ELEMENTS:
        cause = f"{describe_shape(shape)} exceed the limit of {MAX_ELEMENTS:,} in one array"
        raise ExpressionError(f"{cause}; {SMALLER}", offset)
    require_memory(2 * 8 * math.prod(shape), offset)  # The array, and one that it is made from.
    return shape


def require_memory(needed: int, offset: int = 0) -> None:
    """Refuse in words what the operating system would end by killing the process."""
    if needed > 2**28:
        import psutil

        if needed > (free := psutil.virtual_memory().available):
            cause = f"there is not enough memory for this ({free / 2**30:.1f} GiB are free)"
            raise ExpressionError(f"{cause}; {SMALLER}", offset)


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def fits(shape: Shape, target: Shape) -> bool:
    """Whether `shape` fills `target` without doubt: a scalar, the same, or a row or column of a matrix."""
    same_rank = len(shape) == len(target) and all(a in (1, b) for a, b in zip(shape, target, strict=True))
    return same_rank or squeezed(shape) in ((), squeezed(target))


def for_sparse(leaf: Leaf, frame: Shape) -> Leaf:
    """`leaf` for sparse weights, which are a table of each target's connections and not a matrix."""

    def checked(node: Node) -> Shape | None:
        if node.calls("@", "transpose", "cumsum"):
            cause = f"'{node.value}' needs dense weights"
            raise ExpressionError(f"{cause}; remove the sparse wiring, or use it in a parameter", node.offset)
        shape = infer(node, leaf, frame) if node.calls("[]") else leaf(node)
        if shape and not fits((1,) * (2 - len(shape)) + shape, frame):
            cause = f"this has {describe_shape(shape)}, but the connections have {describe_shape(frame)}"
            raise ExpressionError(f"shape mismatch: {cause}; give a number, or one per target", node.offset)
        return shape

    return checked


def infer(node: Node, leaf: Leaf, matrix: Shape | None = None) -> Shape:
    """`leaf` gives the shape of names and of any call that it knows better.

    With `matrix`, reductions act along each row of an array of that shape; () leaves the shape open.
    """
    known = () if node.kind == "number" else leaf(node)
    if known is not None:
        return known
    args = [infer(arg, leaf, matrix) for arg in node.args]
    as_matrix = [(1,) * (2 - len(shape)) + shape for shape in args]
    if node.calls(*REDUCTIONS):
        by_row = matrix is not None and (matrix or len(args[0]) == 2)
        return (as_matrix[0][0], 1) if by_row else ()
    if node.calls("cumsum"):
        if not matrix and not args[0]:
            raise ExpressionError("cumsum() needs a value for each cell; give it an array", node.offset)
        return (max(matrix[0] * (as_matrix[0][0] == 1), as_matrix[0][0]), as_matrix[0][1]) if matrix else args[0]
    if node.calls("transpose", "@") and max(map(len, args)) > 2:
        raise ExpressionError(f"'{node.value}' needs matrices; give it two axes at most", node.offset)
    if node.calls("transpose"):
        return as_matrix[0][::-1]
    if node.calls("@"):
        (rows, inner), (other, columns) = as_matrix
        if inner != other:
            cause = f"cannot multiply a {rows} x {inner} matrix by a {other} x {columns} one; try transpose()"
            raise ExpressionError(cause, node.offset)
        return limited((rows, columns), node.offset)
    try:
        shape = np.broadcast_shapes(*args)
    except ValueError:
        sizes = " with ".join(describe_shape(shape) for shape in dict.fromkeys(args) if shape)
        cause = f"shape mismatch: '{node.value}' cannot combine {sizes}; give them the same size"
        raise ExpressionError(cause, node.offset) from None
    if node.calls("normalize") and matrix:
        shape = (1,) * (2 - len(shape)) + shape
    return limited((len(args), *shape) if node.calls("[]") else shape, node.offset)
