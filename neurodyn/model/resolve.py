"""Check the names in a model's description, and build its System."""

from __future__ import annotations

import dataclasses
import math
from collections import ChainMap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from neurodyn.equations.functions import MATRIX, RANDOM
from neurodyn.equations.parser import Equation, parse_equations, parse_expression
from neurodyn.equations.tree import ExpressionError, Node, call, name, number
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault, is_sparse
from neurodyn.model.parts import Layer, Phase, Projection, Protocol, Series
from neurodyn.model.scope import (
    Scope,
    at,
    define_functions,
    in_dependency_order,
    is_reduction,
    library,
    named,
)
from neurodyn.model.system import COORDINATES, OFFSETS, Connection, Draw, Formula, Slot, Stage, System

if TYPE_CHECKING:
    from neurodyn.model.model import Model

RESERVED = ("t", "pi", "pre", "post", "seed", *COORDINATES)
RESULT_LABELS = ("time", "trial", "epoch", "pattern", "duration", "end_time")
GEOMETRIES = {"size": "line", "ring": "ring", "grid": "grid", "hexagon": "hexagon"}


def constants(system: System) -> dict[str, Node]:
    return {"pi": number(math.pi), **named(system.parameters)}


def whole_model_scope(system: System, extra: Mapping[str, Node] | None = None) -> Scope:
    """For conditions and summaries. A variable may go without its layer where that is unambiguous."""
    qualified = [*system.observable, *(f"{layer}.{key}" for layer in system.layers for key in COORDINATES)]
    short: dict[str, list[str]] = {}
    for key in qualified:
        short.setdefault(key.rpartition(".")[2], []).append(key)
    unique = {key: name(found[0]) for key, found in short.items() if len(found) == 1}
    names = {**unique, **named(qualified), **constants(system), "t": name("t"), **(extra or {})}
    return Scope(names, system.functions, ("[]",))


def find_variable(system: System, text: str, keys: Keys, among: list[str] | None = None) -> str:
    known = system.observable if among is None else among
    matches = [key for key in known if key == text] or [key for key in known if key.endswith(f".{text}")]
    if len(matches) != 1:
        noun = "an input that a layer lists under 'inputs'" if among is system.inputs else "a variable"
        raise fault(f"'{text}' does not name {noun}; {suggest(text, matches or known)}", keys, 0)
    return matches[0]


class Resolver:
    """Declares every name first, so that the parts of a model may come in any order."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.system = System(define_functions(model.functions), list(model.parameters))
        self.constants = constants(self.system)
        self.equations: dict[str, list[tuple[Equation, Keys]]] = {}
        self.local: dict[str, dict[str, Node]] = {}
        self.qualified: dict[str, Node] = {}
        self.rules: list[tuple[str, Projection, str, Keys]] = []

    def resolve(self) -> System:
        model, system = self.model, self.system
        self.check_namespace()
        self.add_parameters()
        for key, layer in model.layers.items():
            self.declare_layer(key, layer)
        for key, projection in model.projections.items():
            self.declare_projection(key, projection)
        for key, layer in model.layers.items():
            self.define_layer(key, layer)
        for key, projection in model.projections.items():
            self.define_projection(key, projection)
        for rule in self.rules:  # Last, because a rule may read any projection's weights.
            self.add_rule(*rule)
        derived = {**system.algebraic, **system.delays}
        system.order = in_dependency_order(
            {key: system.needs(key) for key in (*derived, *system.connections)},
            lambda key: (
                (derived[key].keys, derived[key].tree.offset)
                if key in derived
                else (("projections", key, "from"), 0)
            ),
        )
        self.add_protocol(model.protocol)
        self.add_constraints()
        return system

    def check_namespace(self) -> None:
        taken: dict[str, str] = {}
        for section in ("parameters", "layers", "projections"):
            for key in getattr(self.model, section):
                if key in RESERVED or (section != "parameters" and key in RESULT_LABELS):
                    raise fault(f"the name '{key}' is reserved; choose another", (section, key))
                if key in taken:
                    raise fault(f"'{key}' is already one of the {taken[key]}; rename one", (section, key))
                taken[key] = section

    def value_scope(self, role: str, owner: str, keys: Keys, names: Mapping[str, Node]) -> Scope:
        """A scope in which each random call becomes arithmetic on a draw of its own, named after the field."""
        draws: list[str] = []

        def draw(node: Node) -> Node:
            if not node.calls(*RANDOM):
                return node
            key = f"draw:{'.'.join(keys)}:{len(draws)}"
            draws.append(key)
            if node.args[2:] and role not in ("parameter", "pattern"):
                raise ExpressionError(
                    f"{node.value}() takes 2 arguments here, where the shape is known", node.offset
                )
            self.system.draws[key] = Draw(node.value, node.args[2:])
            if role != "input":
                self.system.slots[key] = Slot(role, owner, keys)
            first, second = node.args[:2]
            spread = call("-", second, first) if node.value == "uniform" else second
            return call("+", first, call("*", spread, name(key, node.offset)), offset=node.offset)

        def explain(text: str) -> str | None:
            if text == "t" or text in self.qualified or text in self.local.get(owner, ()):
                return f"'{text}' changes during a run, so it cannot be used here; use parameters"
            return None

        allowed = ("[]", *RANDOM)
        allowed += MATRIX if role in ("parameter", "weights", "pattern") else ("cumsum",)
        allowed += ("bars",) * (role == "pattern")
        return Scope({**self.constants, **names}, self.system.functions, allowed, draw, explain)

    def add_value(self, key: str, role: str, owner: str, value: Any, keys: Keys, names: Any = None) -> None:
        if is_sparse(value) and role != "weights":
            raise fault("a sparse matrix can only be a projection's 'weights'", keys, 0)
        if not isinstance(value, str):
            self.system.slots[key] = Slot(role, owner, keys, data=value)
            return
        tree = self.value_scope(role, owner, keys, names or {}).read(value, keys)
        self.refuse_hidden(tree, names or {}, value, keys)
        self.system.slots[key] = Slot(role, owner, keys, tree)

    def refuse_hidden(self, tree: Node, names: Mapping[str, Node], text: str, keys: Keys) -> None:
        """`w` and the offsets are ordinary names elsewhere, but here a parameter of that name would be hidden."""
        for key in names.keys() & self.model.parameters.keys():
            if names[key].value in tree.names:
                cause = f"'{key}' has a built-in meaning here and is also a parameter; rename the parameter"
                raise fault(cause, keys, max(text.find(key), 0))

    def add_parameters(self) -> None:
        slots = self.system.slots
        for key, value in self.model.parameters.items():
            self.add_value(key, "parameter", key, value, ("parameters", key))
        needs = {key: slot.tree.names if slot.tree else frozenset() for key, slot in slots.items()}
        for key, draw in self.system.draws.items():
            needs[key] = frozenset().union(*(dimension.names for dimension in draw.dimensions))
        self.system.slots = {
            key: slots[key] for key in in_dependency_order(needs, lambda key: (slots[key].keys, 0))
        }

    def template(self, section: str, part: Layer | Projection, keys: Keys) -> dict[str, Any]:
        if part.use is None and part.with_:
            raise fault("'with' fills in a template, so it needs 'use'", (*keys, "with"))
        if part.use is not None and part.use not in library()[section]:
            cause = f"the library has no '{part.use}' for {section}; {suggest(part.use, library()[section])}"
            raise fault(cause, (*keys, "use"), 0)
        return library()[section].get(part.use, {})

    def template_scope(self, scope: Scope, template: Any, equations: Any, chosen: Any, keys: Keys) -> Scope:
        defaults = {key: parse_expression(str(text)) for key, text in template["defaults"].items()}
        trees = [*defaults.values(), *(equation.right for equation in equations)]
        open_names = frozenset().union(*(tree.names for tree in trees)) - {"x", "w"}
        for key in (chosen or {}).keys() - open_names:
            raise fault(f"the template has no '{key}'; {suggest(key, open_names)}", (*keys, "with", key))
        resolved = {key: scope.read(text, (*keys, "with", key)) for key, text in (chosen or {}).items()}
        return dataclasses.replace(
            scope,
            chosen=resolved,
            defaults=defaults,
            explain=lambda text: f"the template needs '{text}'; define it, or give it under 'with'",
        )

    def declare(self, layer: str, variable: str, keys: Keys, offset: int | None) -> str:
        key = f"{layer}.{variable}"
        if variable in RESERVED:
            raise fault(f"the name '{variable}' is reserved; choose another", keys, offset)
        if variable in self.model.parameters or variable in self.model.projections:
            other = "parameter" if variable in self.model.parameters else "projection"
            raise fault(f"'{variable}' would shadow the {other} of that name; rename one", keys, offset)
        if key in self.system.owner:
            raise fault(f"'{variable}' is defined twice in layer {layer}; remove or rename one", keys, offset)
        self.system.owner[key] = layer
        self.local[layer][variable] = self.qualified[key] = name(key)
        return key

    def declare_layer(self, key: str, layer: Layer) -> None:
        keys = ("layers", key)
        shapes = [field for field in GEOMETRIES if getattr(layer, field) is not None]
        if len(shapes) > 1:
            raise fault(
                f"a layer has one shape, but '{shapes[0]}' is given too; remove one", (*keys, shapes[1])
            )
        if layer.periodic is not None and shapes != ["grid"]:
            raise fault(
                "'periodic' goes with 'grid'; for a periodic line write 'ring: N'", (*keys, "periodic")
            )
        kind = GEOMETRIES[shapes[0]] if shapes else "cell"
        self.system.layers[key] = (kind, kind == "ring" or bool(layer.periodic))
        if shapes:
            self.add_value(f"size:{key}", "size", key, getattr(layer, shapes[0]), (*keys, shapes[0]))
        self.local[key] = {}
        for coordinate in COORDINATES:
            self.system.owner[f"{key}.{coordinate}"] = key
            self.local[key][coordinate] = self.qualified[f"{key}.{coordinate}"] = name(f"{key}.{coordinate}")
        for place, variable in enumerate(layer.inputs or ()):
            self.system.inputs.append(self.declare(key, variable, (*keys, "inputs", str(place)), 0))
        self.equations[key] = []
        texts = {"use": self.template("layers", layer, keys).get("equations"), "equations": layer.equations}
        for field, text in texts.items():
            with at((*keys, field)):
                for equation in parse_equations(text or ""):
                    self.declare(key, equation.variable, (*keys, field), equation.offset)
                    self.equations[key].append((equation, (*keys, field)))
        if not self.equations[key] and not layer.inputs:
            raise fault("the layer is empty; give it 'equations', 'inputs' or 'use'", keys)

    def declare_projection(self, key: str, projection: Projection) -> None:
        keys = ("projections", key)
        target = projection.to.partition(".")[0]
        if target not in self.model.layers:
            raise fault(f"unknown layer '{target}'; {suggest(target, self.model.layers)}", (*keys, "to"), 0)
        for field, text in (("from", projection.from_), ("to", projection.to)):
            if text not in self.qualified and (field, text) != ("to", target):
                own = [other for other in self.qualified if other.startswith(f"{text}.")][len(COORDINATES) :]
                cause = f"'{text}' is not a Layer.variable; {suggest(text, own or self.qualified)}"
                raise fault(cause, (*keys, field), 0)
        self.system.owner[key] = target
        self.local[target][key] = name(key)

    def add_delay(self, tree: Node, lag: Node, layer: str, keys: Keys) -> str:
        if not lag.names <= set(self.system.parameters):
            raise ExpressionError("a delay's length may use only parameters", lag.offset)
        key = f"delay:{len(self.system.delays)}"
        self.system.delays[key] = Formula(tree, keys)
        self.system.owner[key] = layer
        self.system.slots[f"lag:{key}"] = Slot("lag", layer, keys, lag)
        return key

    def layer_scope(self, layer: str, keys: Keys) -> Scope:
        owner = self.system.owner

        def special(node: Node) -> Node:
            if node.calls("delay"):
                return name(self.add_delay(*node.args, layer, keys), node.offset)  # type: ignore[call-arg,arg-type]
            if is_reduction(node):
                inside = [part.value for part in node.args[0].walk(is_reduction) if part.kind == "name"]
                layers = {owner[key] for key in inside if key in owner and key not in self.system.delays}
                if len(layers) == 1 and layers != {
                    layer
                }:  # Even a scalar counts once per cell of its own layer.
                    return node.with_args((call("over", node.args[0], name(f"{layers.pop()}.index")),))
            return node

        def explain(text: str) -> str | None:
            if text in self.model.projections:
                return f"the projection '{text}' ends on {owner[text]}, not on {layer}; check its 'to'"
            return None

        names = ChainMap(self.local[layer], self.qualified, self.constants, {"t": name("t")})
        return Scope(names, self.system.functions, ("delay", "cumsum"), special, explain)

    @staticmethod
    def formula(equation: Equation, scope: Scope, keys: Keys) -> Formula:
        from_template = keys[-1] == "use"
        try:
            tree = scope.resolve(equation.right)
            if equation.scale is not None:
                tree = call("/", tree, scope.resolve(equation.scale), offset=equation.offset)
        except ExpressionError as error:
            raise fault(error.cause, keys, 0 if from_template else error.offset) from None
        return Formula(tree, keys)

    def define_layer(self, key: str, layer: Layer) -> None:
        system, keys = self.system, ("layers", key)
        for equation, field in self.equations[key]:
            scope = self.layer_scope(key, field)
            if field[-1] == "use":
                scope = self.template_scope(
                    scope, library()["layers"][layer.use], [equation], layer.with_, keys
                )
            table = system.derivatives if equation.differential else system.algebraic
            table[f"{key}.{equation.variable}"] = self.formula(equation, scope, field)
        differential = [equation.variable for equation, _ in self.equations[key] if equation.differential]
        for field in ("initial", "noise"):
            for variable in (getattr(layer, field) or {}).keys() - set(differential):
                cause = (
                    f"'{variable}' has no differential equation in {key}; {suggest(variable, differential)}"
                )
                raise fault(cause, (*keys, field, variable))
        for variable in differential:
            value, where = (layer.initial or {}).get(variable, 0), (*keys, "initial", variable)
            self.add_value(
                f"initial:{key}.{variable}", "cells", key, value, where, named(COORDINATES, f"{key}.")
            )
        for variable, text in (layer.noise or {}).items():
            where = (*keys, "noise", variable)
            system.noise[f"{key}.{variable}"] = Formula(self.layer_scope(key, where).read(text, where), where)

    def sides(self, connection: Connection, only: tuple[str, ...] | None = None) -> dict[str, Node]:
        """`pre.NAME` and `post.NAME`, and the offsets between the two cells."""
        layers = {"pre": connection.source_layer, "post": connection.target_layer}
        names = {
            f"{side}.{key}": call(side, node)
            for side, layer in layers.items()
            for key, node in self.local[layer].items()
            if only is None or key in only
        }
        return names | named(OFFSETS, "offset:")

    def define_projection(self, key: str, projection: Projection) -> None:
        system, keys = self.system, ("projections", key)
        template = self.template("projections", projection, keys)
        given = [
            f
            for f in ("kernel", "weights", "fan_in", "probability", "use", "learn", "after_trial")
            if getattr(projection, f) is not None
        ]
        if not {"kernel", "weights"} & set(given):
            raise fault("give the projection 'weights' or a 'kernel'", keys)
        if given[0] == "kernel" and given[1:]:
            cause = f"a kernel is fixed and shared by all cells, so it cannot have '{given[1]}'"
            raise fault(f"{cause}; write it as 'weights', which may use distance too", (*keys, given[1]))
        random = [field for field in ("fan_in", "probability") if field in given]
        if len(random) + is_sparse(projection.weights) > 1:
            raise fault("give only one of 'fan_in', 'probability' and a sparse matrix", (*keys, random[-1]))
        if template and projection.learn:
            raise fault("'use' already supplies the 'learn' rule; remove one", (*keys, "learn"))
        form = (
            "kernel"
            if given[0] == "kernel"
            else "sparse"
            if random or is_sparse(projection.weights)
            else "dense"
        )
        source, source_layer = projection.from_, system.owner[projection.from_]
        if projection.delay is not None:
            where = (*keys, "delay")
            lag = Scope(self.constants, system.functions).read(projection.delay, where)
            source = self.add_delay(name(source), lag, source_layer, where)
        rules = {
            "use": template.get("learn"),
            "learn": projection.learn,
            "after_trial": projection.after_trial,
        }
        adaptive = any(text is not None for text in rules.values())
        connection = system.connections[key] = Connection(
            source, source_layer, system.owner[key], form, adaptive
        )
        for field in random:
            self.add_value(f"{field}:{key}", field, key, getattr(projection, field), (*keys, field))
        if form == "sparse":
            system.slots[f"sources:{key}"] = Slot(
                "sources", key, keys, data=None if random else projection.weights
            )
        if form == "kernel":
            self.add_value(
                f"kernel:{key}",
                "kernel",
                key,
                projection.kernel,
                (*keys, "kernel"),
                named(OFFSETS, "offset:"),
            )
        else:
            slot = f"initial:{key}.w" if adaptive else f"weights:{key}"
            self.add_value(
                slot,
                "weights",
                key,
                projection.weights,
                (*keys, "weights"),
                self.sides(connection, COORDINATES),
            )
        for field, text in rules.items():
            if text is not None:
                self.rules.append((key, projection, text, (*keys, field)))

    def add_rule(self, key: str, projection: Projection, text: str, keys: Keys) -> None:
        system, continuous = self.system, keys[-1] != "after_trial"
        connection = system.connections[key]
        with at(keys):
            equations = parse_equations(text)
        if [(equation.variable, equation.differential) for equation in equations] != [("w", continuous)]:
            raise fault(f"expected one equation, '{'dw/dt' if continuous else 'w'} = ...'", keys, 0)
        own = self.sides(connection) | {"w": name(f"{key}.w")}
        learnt = named(f"{k}.w" for k, c in system.connections.items() if c.adaptive and c.form == "dense")
        others = learnt if connection.form == "dense" else {}
        names = ChainMap(own, self.constants, self.qualified, others, {"t": name("t")})
        scope = Scope(names, system.functions, MATRIX)
        if keys[-1] == "use":
            variables = [equation.variable for equation, _ in self.equations[connection.target_layer]]
            variables += self.model.layers[connection.target_layer].inputs or ()
            targets = projection.to.split(".")[1:] or variables
            if len(targets) != 1 and "target" not in (projection.with_ or {}):
                cause = f"say which variable the rule learns from, as in 'to: {projection.to}.{targets[0]}'"
                raise fault(cause, (*keys[:-1], "to"), 0)
            ends = {"source": f"pre.{projection.from_.partition('.')[2]}", "target": f"post.{targets[0]}"}
            template = library()["projections"][projection.use]
            scope = self.template_scope(
                scope, template, equations, ends | (projection.with_ or {}), keys[:-1]
            )
        formula = self.formula(equations[0], scope, keys)
        if keys[-1] != "use":
            self.refuse_hidden(
                formula.tree, {k: v for k, v in own.items() if k in equations[0].right.names}, text, keys
            )
        (system.derivatives if continuous else system.after_trial)[f"{key}.w"] = formula

    def add_protocol(self, protocol: Protocol) -> None:
        system = self.system
        if protocol.phases:
            for field in ("duration", "inputs", "until"):
                if getattr(protocol, field) is not None:
                    raise fault(f"with 'phases', '{field}' belongs inside each phase", ("protocol", field))
            for place, phase in enumerate(protocol.phases):
                self.add_phase(phase, ("protocol", "phases", str(place)))
        elif protocol.duration is None:
            raise fault("say how long to run: give 'protocol' a 'duration' or 'phases'", ("protocol",))
        else:
            self.add_phase(
                Phase(duration=protocol.duration, inputs=protocol.inputs, until=protocol.until), ("protocol",)
            )
        for text, value in (protocol.patterns or {}).items():
            keys = ("protocol", "patterns", text)
            key = find_variable(system, text, (*keys, ""), system.inputs)
            self.add_value(
                f"pattern:{key}",
                "pattern",
                system.owner[key],
                value,
                keys,
                named(COORDINATES, f"{system.owner[key]}."),
            )
            system.patterned.append(key)
        for field in ("trials",) if system.patterned else ("order", "epochs"):
            if getattr(protocol, field) is not None:
                remedy = (
                    "repeat patterns with 'epochs'"
                    if system.patterned
                    else "without them, repeat with 'trials'"
                )
                verb = "cannot go with" if system.patterned else "needs"
                raise fault(f"'{field}' {verb} 'patterns'; {remedy}", ("protocol", field))
        field = "epochs" if system.patterned else "trials"
        repeats = getattr(protocol, field)
        self.add_value("repeats:", "repeats", "", 1 if repeats is None else repeats, ("protocol", field))
        for place, layer in enumerate(protocol.reset or ()):
            if layer not in system.layers:
                cause = f"unknown layer '{layer}'; {suggest(layer, system.layers)}"
                raise fault(cause, ("protocol", "reset", str(place)), 0)
        system.reset = list(protocol.reset or ())
        wanted = protocol.record.variables if protocol.record else None
        if wanted is None:
            system.recorded = [
                key for key in system.owner if key in self.qualified and key in system.observable
            ]
        for place, text in enumerate(wanted or ()):
            key = find_variable(system, text, ("protocol", "record", "variables", str(place)))
            system.recorded += [key] * (key not in system.recorded)

    def add_phase(self, phase: Phase, keys: Keys) -> None:
        system, place = self.system, len(self.system.stages)
        if phase.name is not None and any(stage.name == phase.name for stage in system.stages):
            raise fault(f"two phases are named '{phase.name}'; rename one", (*keys, "name"), 0)
        self.add_value(f"duration:{place}", "duration", "", phase.duration, (*keys, "duration"))
        inputs, series = {}, []
        for text, value in (phase.inputs or {}).items():
            where = (*keys, "inputs", text)
            key = find_variable(system, text, (*where, ""), system.inputs)
            layer, slot = system.owner[key], f"input:{place}:{key}"
            names = named(COORDINATES, f"{layer}.")
            if isinstance(value, Series):
                self.add_value(
                    f"series:{place}:{key}", "pattern", layer, value.series, (*where, "series"), names
                )
                self.add_value(
                    f"interval:{place}:{key}", "duration", "", value.interval, (*where, "interval")
                )
                series.append(key)
                continue
            if isinstance(value, str):
                tree = self.value_scope("input", layer, where, names | {"t": name("t")}).read(value, where)
                if "t" in tree.names or tree.names & system.draws.keys() - system.slots.keys():
                    inputs[key] = Formula(self.lift_lists(tree, where), where)
                    continue
            self.add_value(slot, "cells", layer, value, where, names)
            inputs[key] = Formula(name(slot), where)
        until = None
        if phase.until is not None:
            where = (*keys, "until")
            until = Formula(self.lift_lists(whole_model_scope(system).read(phase.until, where), where), where)
            if not until.tree.calls("<", "<=", ">", ">=", "and", "or", "not"):
                raise fault("expected a comparison with <, <=, > or >=, such as 'amax(F.x) > 1'", where, 0)
        system.stages.append(Stage(phase.name, inputs, tuple(series), until))

    def lift_lists(self, node: Node, keys: Keys) -> Node:
        """Make each list in a changing expression a value of its own."""
        if not node.calls("[]"):
            return node.with_args(tuple(self.lift_lists(arg, keys) for arg in node.args))
        if not node.names <= set(self.system.parameters):
            raise fault(
                "a list may hold only numbers and parameters; pick cells with 'index'", keys, node.offset
            )
        key = f"list:{len(self.system.slots)}"
        self.system.slots[key] = Slot("parameter", "", keys, node)
        return name(key, node.offset)

    def add_constraints(self) -> None:
        scope = Scope({**self.constants, **named(self.system.inputs)}, self.system.functions)
        for place, constraint in enumerate(self.model.constraints):
            keys = ("constraints", str(place), "require")
            tree = scope.read(constraint.require, keys)
            if len(tree.names & set(self.system.inputs)) > 1:
                raise fault("a constraint may mention one input only; split it", keys, 0)
            reason = f" ({constraint.because})" if constraint.because else ""
            self.system.constraints.append((Formula(tree, keys), f"{constraint.require}{reason}"))
