"""Add the protocol and the constraints to a System."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from neurodyn.equations.tree import Node, name
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault
from neurodyn.model.parts import Phase, Protocol, Series
from neurodyn.model.resolve.builder import Builder
from neurodyn.model.resolve.names import find_variable, spellings
from neurodyn.model.scope import named
from neurodyn.model.system import COORDINATES, Formula, Slot, Stage, System


def add_protocol(builder: Builder, protocol: Protocol) -> None:
    system = builder.system
    for phase, keys in _phases(protocol):
        _add_phase(builder, phase, keys)
    for key, value, keys in _by_input(system, protocol.patterns, ("protocol", "patterns")):
        layer = system.owner[key]
        builder.add_value(f"pattern:{key}", "pattern", layer, value, keys, named(COORDINATES, f"{layer}."))
        system.patterned.append(key)
    _add_repeats(builder, protocol)
    for place, layer in enumerate(protocol.reset or ()):
        if layer not in system.layers:
            cause = f"unknown layer '{layer}'; {suggest(layer, system.layers)}"
            raise fault(cause, ("protocol", "reset", str(place)), 0)
    system.reset = list(protocol.reset or ())
    system.recorded = _recorded(builder, protocol.record.variables if protocol.record else None)


def _by_input(system: System, given: Mapping[str, Any] | None, keys: Keys) -> Iterator[tuple[str, Any, Keys]]:
    """Each entry under its input's full name, with its place."""
    known = spellings(system.inputs)
    written: dict[str, str] = {}
    for text, value in (given or {}).items():
        key = known.get(text) or find_variable(system, text, (*keys, text, ""), system.inputs)
        if key in written:
            raise fault(f"'{text}' and '{written[key]}' are the same input; remove one", (*keys, text))
        written[key] = text
        yield key, value, (*keys, text)


def _phases(protocol: Protocol) -> list[tuple[Phase, Keys]]:
    if protocol.phases:
        for field in ("duration", "inputs", "until"):
            if getattr(protocol, field) is not None:
                raise fault(f"with 'phases', '{field}' belongs inside each phase", ("protocol", field))
        return [(phase, ("protocol", "phases", str(place))) for place, phase in enumerate(protocol.phases)]
    if protocol.duration is None:
        raise fault("say how long to run: give 'protocol' a 'duration' or 'phases'", ("protocol",))
    return [(Phase(duration=protocol.duration, inputs=protocol.inputs, until=protocol.until), ("protocol",))]


def _add_repeats(builder: Builder, protocol: Protocol) -> None:
    if builder.system.patterned:
        field, refused = "epochs", ["trials"]
        cause = "cannot go with 'patterns'; repeat patterns with 'epochs'"
    else:
        field, refused = "trials", ["order", "epochs"]
        cause = "needs 'patterns'; without them, repeat with 'trials'"
    for other in refused:
        if getattr(protocol, other) is not None:
            raise fault(f"'{other}' {cause}", ("protocol", other))
    repeats = getattr(protocol, field)
    builder.add_value("repeats:", "repeats", "", 1 if repeats is None else repeats, ("protocol", field))


def _recorded(builder: Builder, wanted: tuple[str, ...] | None) -> list[str]:
    system = builder.system
    if wanted is None:
        observable = set(system.observable)
        return [key for key in builder.qualified if key in observable]
    keys = ("protocol", "record", "variables")
    found = (find_variable(system, text, (*keys, str(place))) for place, text in enumerate(wanted))
    return list(dict.fromkeys(found))


def _add_phase(builder: Builder, phase: Phase, keys: Keys) -> None:
    system, place = builder.system, len(builder.system.stages)
    if phase.name is not None and any(stage.name == phase.name for stage in system.stages):
        raise fault(f"two phases are named '{phase.name}'; rename one", (*keys, "name"), 0)
    builder.add_value(f"duration:{place}", "duration", "", phase.duration, (*keys, "duration"))
    inputs, series = {}, []
    for key, value, where in _by_input(system, phase.inputs, (*keys, "inputs")):
        if isinstance(value, Series):
            _add_series(builder, key, value, where)
            series.append(key)
        else:
            inputs[key] = Formula(_input_tree(builder, key, value, where), where)
    until = None if phase.until is None else _until(builder, phase.until, (*keys, "until"))
    system.stages.append(Stage(phase.name, inputs, tuple(series), until))


def _add_series(builder: Builder, key: str, value: Series, keys: Keys) -> None:
    layer, label = builder.system.owner[key], f"{len(builder.system.stages)}:{key}"
    names = named(COORDINATES, f"{layer}.")
    builder.add_value(f"series:{label}", "pattern", layer, value.series, (*keys, "series"), names)
    builder.add_value(f"interval:{label}", "duration", "", value.interval, (*keys, "interval"))


def _input_tree(builder: Builder, key: str, value: Any, keys: Keys) -> Node:
    """The input's expression if it changes with time or trial, else the name of its value."""
    system, layer = builder.system, builder.system.owner[key]
    names = named(COORDINATES, f"{layer}.")
    if isinstance(value, str):
        tree = builder.value_scope("input", layer, keys, names | {"t": name("t")}).read(value, keys)
        if any(word == "t" or (word in system.draws and word not in system.slots) for word in tree.names):
            return _lift_lists(system, tree, keys)
    slot = f"input:{len(system.stages)}:{key}"
    builder.add_value(slot, "cells", layer, value, keys, names)
    return name(slot)


def _until(builder: Builder, text: str, keys: Keys) -> Formula:
    tree = _lift_lists(builder.system, builder.condition_scope.read(text, keys), keys)
    if not tree.calls("<", "<=", ">", ">=", "and", "or", "not"):
        raise fault("expected a comparison with <, <=, > or >=, such as 'amax(F.x) > 1'", keys, 0)
    return Formula(tree, keys)


def _lift_lists(system: System, node: Node, keys: Keys) -> Node:
    """Make each list in a changing expression a value of its own."""
    if not node.calls("[]"):
        return node.with_args(tuple(_lift_lists(system, arg, keys) for arg in node.args))
    if not node.names <= set(system.parameters):
        raise fault("a list may hold only numbers and parameters; pick cells with 'index'", keys, node.offset)
    key = f"list:{len(system.slots)}"
    system.slots[key] = Slot("parameter", "", keys, node)
    return name(key, node.offset)


def add_constraints(builder: Builder) -> None:
    system = builder.system
    inputs = named(system.inputs)
    scope = builder.scope(builder.constants | inputs)
    for place, constraint in enumerate(builder.model.constraints):
        keys = ("constraints", str(place), "require")
        tree = scope.read(constraint.require, keys)
        if sum(key in inputs for key in tree.names) > 1:
            raise fault("a constraint may mention one input only; split it", keys, 0)
        reason = f" ({constraint.because})" if constraint.because else ""
        system.constraints.append((Formula(tree, keys), f"{constraint.require}{reason}"))
