"""Find the shape of every name in a system, and check that each equation's shapes agree."""

from __future__ import annotations

import math
from collections.abc import Mapping

from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model.kinds import describe_shape, fault
from neurodyn.model.scope import at, is_reduction
from neurodyn.model.shapes import Shape, fits, for_sparse, infer
from neurodyn.model.system import Formula
from neurodyn.model.values import Values

Shapes = Mapping[str, Shape]


def infer_shapes(values: Values) -> dict[str, Shape]:
    system = values.system
    shapes = {key: array.shape for key, array in values.arrays.items()}
    shapes |= {key: values.geometry[layer].shape for key, layer in system.owner.items()}
    shapes |= {key: shapes[f"initial:{key}"] for key in system.state} | {"t": ()}
    for key in system.order:
        if key in system.delays:
            shapes[key] = free_shape(system.delays[key], shapes)
        elif key in system.algebraic and not _cell_shape(system.algebraic[key], key, values, shapes):
            shapes[key] = ()
    for key, formula in (*system.derivatives.items(), *system.after_trial.items(), *system.noise.items()):
        if key in system.owner:
            _cell_shape(formula, key, values, shapes)
        else:
            _check_rule(formula, key.removesuffix(".w"), values, shapes)
    for stage in system.stages:
        for key, formula in stage.inputs.items():
            shapes |= {draw: shapes[key] for draw in formula.tree.names if draw not in shapes}
            _cell_shape(formula, key, values, shapes)
        if stage.until:
            free_shape(stage.until, shapes)
    for formula, _ in system.constraints:
        free_shape(formula, shapes)
    return shapes


def free_shape(formula: Formula, shapes: Shapes) -> Shape:
    with at(formula.keys):
        return infer(formula.tree, lambda node: shapes[node.value] if node.kind == "name" else None)


def _cell_shape(formula: Formula, variable: str, values: Values, shapes: Shapes) -> Shape:
    """The shape of an expression for a layer's variable. Its names must be scalars or fit the layer."""
    layer = values.system.owner[variable]
    geometry = values.geometry[layer]
    for node in formula.tree.walk(is_reduction):
        if node.kind == "name" and not fits(shapes[node.value], geometry.shape):
            unnamed = {"delay": "the delayed value", "list": "the list"}
            label = unnamed.get(node.value.rpartition(":")[0], f"'{node.value}'")
            cause = f"{label} has {describe_shape(shapes[node.value])}, but {layer} is a {geometry}"
            remedy = "match the sizes, reduce it with sum(), mean() or amax(), or use a projection"
            raise fault(f"shape mismatch: {cause}; {remedy}", formula.keys, node.offset)
    shape = free_shape(formula, shapes)
    if not fits(shape, geometry.shape):
        cause = f"shape mismatch: this gives {describe_shape(shape)}, but {layer} is a {geometry}"
        raise fault(f"{cause}; give its arrays the layer's shape", formula.keys, formula.tree.offset)
    return shape


def _check_rule(formula: Formula, projection: str, values: Values, shapes: Shapes) -> None:
    frame = values.matrix_shape(projection)
    sparse = values.system.connections[projection].form == "sparse"

    def leaf(node: Node) -> Shape | None:
        if node.calls("pre", "post"):
            return (frame[0], 1) if node.calls("post") else frame if sparse else (1, frame[1])
        if node.kind != "name":
            return None
        if node.value.startswith("offset:"):
            values.shared_geometry(projection)
            return frame
        if node.value in values.system.owner and math.prod(shapes[node.value]) > 1:
            remedy = "write pre.NAME or post.NAME, or reduce it in its layer"
            raise ExpressionError(f"'{node.value}' has a value per cell; {remedy}", node.offset)
        if len(shapes[node.value]) > 2:
            cause = f"'{node.value}' has more axes than w"
            raise ExpressionError(f"shape mismatch: {cause}; give a number or a matrix", node.offset)
        return shapes[node.value]

    with at(formula.keys):
        shape = infer(formula.tree, for_sparse(leaf, frame) if sparse else leaf, frame)
        if not fits((1,) * (2 - len(shape)) + shape, frame):
            cause = f"the rule gives {describe_shape(shape)}, but there are {describe_shape(frame)} in w"
            raise ExpressionError(f"shape mismatch: {cause}; keep targets in rows", formula.tree.offset)
