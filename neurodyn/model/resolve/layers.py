"""Add a layer to a System: first its names, then its equations."""

from __future__ import annotations

from collections import ChainMap

from neurodyn.equations.parser import parse_equations
from neurodyn.equations.tree import Node, call, name
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault
from neurodyn.model.parts import Layer
from neurodyn.model.resolve.builder import Builder, formula_of
from neurodyn.model.resolve.names import RESERVED
from neurodyn.model.resolve.templates import template_of, template_scope
from neurodyn.model.scope import Scope, at, is_reduction, named
from neurodyn.model.system import COORDINATES, Formula

MAX_VARIABLES = 5000
GEOMETRIES = {"size": "line", "ring": "ring", "grid": "grid", "hexagon": "hexagon"}


def declare_layer(builder: Builder, key: str, layer: Layer) -> None:
    keys = ("layers", key)
    _add_shape(builder, key, layer)
    builder.local[key], builder.equations[key] = {}, []
    for coordinate in COORDINATES:
        _register(builder, key, coordinate)
    for place, variable in enumerate(layer.inputs or ()):
        builder.system.inputs.append(_declare(builder, key, variable, (*keys, "inputs", str(place)), 0))
    texts = {"use": template_of(layer, keys).get("equations"), "equations": layer.equations}
    for field, text in texts.items():
        with at((*keys, field)):
            for equation in parse_equations(text or ""):
                _declare(builder, key, equation.variable, (*keys, field), equation.offset)
                builder.equations[key].append((equation, (*keys, field)))
    if not builder.equations[key] and not layer.inputs:
        raise fault("the layer is empty; give it 'equations', 'inputs' or 'use'", keys)


def _add_shape(builder: Builder, key: str, layer: Layer) -> None:
    keys = ("layers", key)
    shapes = [field for field in GEOMETRIES if getattr(layer, field) is not None]
    if len(shapes) > 1:
        raise fault(f"a layer has one shape, but '{shapes[0]}' is given too; remove one", (*keys, shapes[1]))
    if layer.periodic is not None and shapes != ["grid"]:
        raise fault("'periodic' goes with 'grid'; for a periodic line write 'ring: N'", (*keys, "periodic"))
    kind = GEOMETRIES[shapes[0]] if shapes else "cell"
    builder.system.layers[key] = (kind, kind == "ring" or bool(layer.periodic))
    if shapes:
        builder.add_value(f"size:{key}", "size", key, getattr(layer, shapes[0]), (*keys, shapes[0]))


def _declare(builder: Builder, layer: str, variable: str, keys: Keys, offset: int) -> str:
    model = builder.model
    if variable in RESERVED:
        raise fault(f"the name '{variable}' is reserved; choose another", keys, offset)
    if variable in model.parameters or variable in model.projections:
        other = "parameter" if variable in model.parameters else "projection"
        raise fault(f"'{variable}' would shadow the {other} of that name; rename one", keys, offset)
    if variable in builder.local[layer]:
        raise fault(f"'{variable}' is defined twice in layer {layer}; remove or rename one", keys, offset)
    if len(builder.qualified) - len(COORDINATES) * len(builder.local) >= MAX_VARIABLES:
        cause = f"the model has more than {MAX_VARIABLES:,} variables"
        raise fault(f"{cause}; put cells that share equations in one layer", keys, offset)
    return _register(builder, layer, variable)


def _register(builder: Builder, layer: str, variable: str) -> str:
    key = f"{layer}.{variable}"
    builder.system.owner[key] = layer
    builder.local[layer][variable] = builder.qualified[key] = name(key)
    return key


def define_layer(builder: Builder, key: str, layer: Layer) -> None:
    system, keys = builder.system, ("layers", key)
    for equation, where in builder.equations[key]:
        scope = _layer_scope(builder, key, where)
        if where[-1] == "use":
            scope = template_scope(scope, template_of(layer, keys), equation, layer.with_ or {}, keys)
        table = system.derivatives if equation.differential else system.algebraic
        table[f"{key}.{equation.variable}"] = formula_of(equation, scope, where)
    differential = [equation.variable for equation, _ in builder.equations[key] if equation.differential]
    for field in ("initial", "noise"):
        for variable in getattr(layer, field) or ():
            if f"{key}.{variable}" not in system.derivatives:
                cause = f"'{variable}' has no differential equation in {key}"
                raise fault(f"{cause}; {suggest(variable, differential)}", (*keys, field, variable))
    coordinates = named(COORDINATES, f"{key}.")
    for variable in differential:
        value, where = (layer.initial or {}).get(variable, 0), (*keys, "initial", variable)
        builder.add_value(f"initial:{key}.{variable}", "cells", key, value, where, coordinates)
    for variable, text in (layer.noise or {}).items():
        where = (*keys, "noise", variable)
        amplitude = _layer_scope(builder, key, where).read(text, where)
        system.noise[f"{key}.{variable}"] = Formula(amplitude, where)


def _layer_scope(builder: Builder, layer: str, keys: Keys) -> Scope:
    system = builder.system

    def special(node: Node) -> Node:
        if node.calls("delay"):
            return name(builder.add_delay(node.args[0], node.args[1], layer, keys), node.offset)
        if is_reduction(node):
            inside = [part.value for part in node.args[0].walk(is_reduction) if part.kind == "name"]
            layers = {system.owner[key] for key in inside if key in system.owner and key not in system.delays}
            # Even a scalar counts once per cell of its own layer.
            if len(layers) == 1 and layers != {layer}:
                return node.with_args((call("over", node.args[0], name(f"{layers.pop()}.index")),))
        return node

    def explain(text: str) -> str | None:
        if text in builder.model.projections:
            return f"the projection '{text}' ends on {system.owner[text]}, not on {layer}; check its 'to'"
        return None

    names = ChainMap(builder.local[layer], builder.qualified, builder.constants, {"t": name("t")})
    return builder.scope(names, ("delay", "cumsum"), special=special, explain=explain)
