"""Add a projection to a System: its name, its wiring and weights, and its learning rules."""

from __future__ import annotations

from collections import ChainMap

from neurodyn.equations.functions import MATRIX
from neurodyn.equations.parser import parse_equations
from neurodyn.equations.tree import Node, call, name
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault, is_sparse
from neurodyn.model.parts import Projection
from neurodyn.model.resolve.builder import Builder, formula_of
from neurodyn.model.resolve.templates import template_of, template_scope
from neurodyn.model.scope import at, named
from neurodyn.model.system import COORDINATES, OFFSETS, Connection, Slot

_RANDOM_WIRING = ("fan_in", "probability")
_PLACES = (*OFFSETS, *(f"{side}.{key}" for side in ("pre", "post") for key in COORDINATES))


def declare_projection(builder: Builder, key: str, projection: Projection) -> None:
    keys, layers, qualified = ("projections", key), builder.model.layers, builder.qualified
    target = projection.to.partition(".")[0]
    if target not in layers:
        raise fault(f"unknown layer '{target}'; {suggest(target, layers)}", (*keys, "to"), 0)
    for field, text in (("from", projection.from_), ("to", projection.to)):
        if text not in qualified and (field, text) != ("to", target):
            own = [other for other in qualified if other.startswith(f"{text}.")][len(COORDINATES) :]
            cause = f"'{text}' is not a Layer.variable; {suggest(text, own or qualified)}"
            raise fault(cause, (*keys, field), 0)
    builder.system.owner[key] = target
    builder.local[target][key] = name(key)


def define_projection(builder: Builder, key: str, projection: Projection) -> None:
    system, keys = builder.system, ("projections", key)
    adaptive, form = bool(_rules(projection, keys)), _form(projection, keys)
    source, source_layer = projection.from_, system.owner[projection.from_]
    if projection.delay is not None:
        where = (*keys, "delay")
        lag = builder.scope(builder.constants).read(projection.delay, where)
        source = builder.add_delay(name(source), lag, source_layer, where)
    connection = Connection(source, source_layer, system.owner[key], form, adaptive)
    system.connections[key] = connection
    if form == "kernel":
        offsets = named(OFFSETS, "offset:")
        builder.add_value(f"kernel:{key}", "kernel", key, projection.kernel, (*keys, "kernel"), offsets)
        return
    for field in _RANDOM_WIRING:
        if getattr(projection, field) is not None:
            builder.add_value(f"{field}:{key}", field, key, getattr(projection, field), (*keys, field))
    if form == "sparse":
        matrix = projection.weights if is_sparse(projection.weights) else None
        system.slots[f"sources:{key}"] = Slot("sources", key, keys, data=matrix)
    slot = f"initial:{key}.w" if adaptive else f"weights:{key}"
    cells = _cell_names(builder, connection)
    places = {word: cells[word] for word in _PLACES}
    builder.add_value(slot, "weights", key, projection.weights, (*keys, "weights"), places)


def _form(projection: Projection, keys: Keys) -> str:
    fields = ("weights", *_RANDOM_WIRING, "use", "learn", "after_trial")
    given = [field for field in fields if getattr(projection, field) is not None]
    if projection.kernel is not None:
        if given:
            cause = f"a kernel is fixed and shared by all cells, so it cannot have '{given[0]}'"
            raise fault(f"{cause}; write it as 'weights', which may use distance too", (*keys, given[0]))
        return "kernel"
    if projection.weights is None:
        raise fault("the projection has no strength; give it 'weights' or a 'kernel'", keys)
    random = [field for field in _RANDOM_WIRING if field in given]
    if len(random) + is_sparse(projection.weights) > 1:
        raise fault("give only one of 'fan_in', 'probability' and a sparse matrix", (*keys, random[-1]))
    return "sparse" if random or is_sparse(projection.weights) else "dense"


def _rules(projection: Projection, keys: Keys) -> dict[str, str]:
    """The text of each learning rule, under the field that gave it."""
    template = template_of(projection, keys)
    if template and projection.learn:
        raise fault("'use' already supplies the 'learn' rule; remove one", (*keys, "learn"))
    rules = {"use": template.get("learn"), "learn": projection.learn, "after_trial": projection.after_trial}
    return {field: text for field, text in rules.items() if text is not None}


def _cell_names(builder: Builder, connection: Connection) -> ChainMap[str, Node]:
    """`pre.NAME` and `post.NAME`, and the offsets between the two cells."""
    ends = [("pre", connection.source_layer), ("post", connection.target_layer)]
    for side, layer in ends:
        if (side, layer) not in builder.sides:
            names = builder.local[layer].items()
            builder.sides[side, layer] = {f"{side}.{key}": call(side, node) for key, node in names}
    return ChainMap(named(OFFSETS, "offset:"), *(builder.sides[end] for end in ends))


def add_rules(builder: Builder) -> None:
    connections = builder.system.connections
    learnt = named(f"{key}.w" for key, each in connections.items() if each.adaptive and each.form == "dense")
    for key, projection in builder.model.projections.items():
        others = learnt if connections[key].form == "dense" else {}
        for field, text in _rules(projection, ("projections", key)).items():
            _add_rule(builder, key, field, text, others)


def _add_rule(builder: Builder, key: str, field: str, text: str, other_weights: dict[str, Node]) -> None:
    system, keys, continuous = builder.system, ("projections", key, field), field != "after_trial"
    with at(keys):
        equations = parse_equations(text)
    if [(equation.variable, equation.differential) for equation in equations] != [("w", continuous)]:
        raise fault(f"expected one equation, '{'dw/dt' if continuous else 'w'} = ...'", keys, 0)
    rule = equations[0]
    own = _cell_names(builder, system.connections[key]).new_child({"w": name(f"{key}.w")})
    names = ChainMap(own, builder.constants, builder.qualified, other_weights, {"t": name("t")})
    scope = builder.scope(names, MATRIX)
    if field == "use":
        projection = builder.model.projections[key]
        chosen = _template_ends(builder, key) | (projection.with_ or {})
        scope = template_scope(scope, template_of(projection, keys[:-1]), rule, chosen, keys[:-1])
    formula = formula_of(rule, scope, keys)
    if field != "use":
        written = {word: own[word] for word in sorted(rule.right.names) if word in own}
        builder.refuse_hidden(formula.tree, written, text, keys)
    (system.derivatives if continuous else system.after_trial)[f"{key}.w"] = formula


def _template_ends(builder: Builder, key: str) -> dict[str, str]:
    """What a library rule's `source` and `target` stand for."""
    projection, layer = builder.model.projections[key], builder.system.owner[key]
    variables = [equation.variable for equation, _ in builder.equations[layer]]
    variables += builder.model.layers[layer].inputs or ()
    targets = projection.to.split(".")[1:] or variables
    if len(targets) != 1 and "target" not in (projection.with_ or {}):
        cause = f"say which variable the rule learns from, as in 'to: {projection.to}.{targets[0]}'"
        raise fault(cause, ("projections", key, "to"), 0)
    return {"source": f"pre.{projection.from_.partition('.')[2]}", "target": f"post.{targets[0]}"}
