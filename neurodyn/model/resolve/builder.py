"""A System under construction, with what its layers, projections and protocol all need."""

from __future__ import annotations

import dataclasses
from collections import ChainMap
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from neurodyn.equations.functions import MATRIX, RANDOM
from neurodyn.equations.parser import Equation
from neurodyn.equations.tree import ExpressionError, Node, call, name
from neurodyn.model.kinds import Keys, fault, is_sparse
from neurodyn.model.resolve.names import constants, whole_model_scope
from neurodyn.model.scope import Allowance, Scope, define_functions, in_dependency_order
from neurodyn.model.system import Draw, Formula, Slot, System

if TYPE_CHECKING:
    from neurodyn.model.model import Model


class Builder:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.system = System(define_functions(model.functions), list(model.parameters))
        self.constants = constants(self.system)
        self.allowance = Allowance()
        self.equations: dict[str, list[tuple[Equation, Keys]]] = {}  # by layer
        self.local: dict[str, dict[str, Node]] = {}  # by layer: the names that need no prefix there
        self.qualified: dict[str, Node] = {}  # every Layer.variable
        self.sides: dict[tuple[str, str], dict[str, Node]] = {}  # by side and layer: pre.NAME or post.NAME

    @cached_property
    def condition_scope(self) -> Scope:
        """Only for use once the layers and projections are defined."""
        return dataclasses.replace(whole_model_scope(self.system), allowance=self.allowance)

    def scope(self, names: Mapping[str, Node], allowed: tuple[str, ...] = (), **hooks: Any) -> Scope:
        return Scope(names, self.system.functions, allowed, allowance=self.allowance, **hooks)

    def value_scope(self, role: str, owner: str, keys: Keys, names: Mapping[str, Node]) -> Scope:
        """A scope in which each random call becomes arithmetic on its own draw, named after the field."""
        draws: list[str] = []

        def draw(node: Node) -> Node:
            if not node.calls(*RANDOM):
                return node
            key = f"draw:{'.'.join(keys)}:{len(draws)}"
            draws.append(key)
            if node.args[2:] and role not in ("parameter", "pattern"):
                cause = f"{node.value}() takes 2 arguments here, where the shape is known; remove the sizes"
                raise ExpressionError(cause, node.offset)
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

        allowed: tuple[str, ...] = ("[]", *RANDOM)
        allowed += MATRIX if role in ("parameter", "weights", "pattern") else ("cumsum",)
        allowed += ("bars",) * (role == "pattern")
        return self.scope(ChainMap(dict(names), self.constants), allowed, special=draw, explain=explain)

    def add_value(
        self, key: str, role: str, owner: str, value: Any, keys: Keys, names: Mapping[str, Node] | None = None
    ) -> None:
        if is_sparse(value) and role != "weights":
            raise fault("a sparse matrix can only be a projection's 'weights'; give a dense array", keys, 0)
        if not isinstance(value, str):
            self.system.slots[key] = Slot(role, owner, keys, data=value)
            return
        tree = self.value_scope(role, owner, keys, names or {}).read(value, keys)
        self.refuse_hidden(tree, names or {}, value, keys)
        self.system.slots[key] = Slot(role, owner, keys, tree)

    def refuse_hidden(self, tree: Node, names: Mapping[str, Node], text: str, keys: Keys) -> None:
        """`w` and the offsets are ordinary names elsewhere, but here they would hide a parameter."""
        for key in names:
            if key in self.model.parameters and names[key].value in tree.names:
                cause = f"'{key}' has a built-in meaning here and is also a parameter; rename the parameter"
                raise fault(cause, keys, max(text.find(key), 0))

    def add_parameters(self) -> None:
        slots = self.system.slots
        for key, value in self.model.parameters.items():
            self.add_value(key, "parameter", key, value, ("parameters", key))
        needs = {key: slot.tree.names if slot.tree else frozenset() for key, slot in slots.items()}
        for key, draw in self.system.draws.items():
            needs[key] = frozenset().union(*(dimension.names for dimension in draw.dimensions))
        order = in_dependency_order(needs, lambda key: (slots[key].keys, 0))
        self.system.slots = {key: slots[key] for key in order}

    def add_delay(self, tree: Node, lag: Node, layer: str, keys: Keys) -> str:
        if not all(key in self.model.parameters for key in lag.names):
            raise ExpressionError("a delay's length is fixed for the run; use only parameters in it", lag.offset)
        key = f"delay:{len(self.system.delays)}"
        self.system.delays[key] = Formula(tree, keys)
        self.system.owner[key] = layer
        self.system.slots[f"lag:{key}"] = Slot("lag", layer, keys, lag)
        return key


def formula_of(equation: Equation, scope: Scope, keys: Keys) -> Formula:
    """The right side, divided by the time constant if there is one."""
    from_template = keys[-1] == "use"
    try:
        tree = scope.resolve(equation.right)
        if equation.scale is not None:
            tree = call("/", tree, scope.resolve(equation.scale), offset=equation.offset)
    except ExpressionError as error:
        raise fault(error.cause, keys, 0 if from_template else error.offset) from None
    return Formula(tree, keys)
