"""Check the names in a model's description, and build its System."""

from __future__ import annotations

from typing import TYPE_CHECKING

from neurodyn.model.kinds import Keys
from neurodyn.model.resolve.builder import Builder
from neurodyn.model.resolve.layers import declare_layer, define_layer
from neurodyn.model.resolve.names import RESULT_LABELS, check_namespace, find_variable, whole_model_scope
from neurodyn.model.resolve.projections import add_rules, declare_projection, define_projection
from neurodyn.model.resolve.protocol import add_constraints, add_protocol
from neurodyn.model.scope import in_dependency_order
from neurodyn.model.system import System

if TYPE_CHECKING:
    from neurodyn.model.model import Model

__all__ = ["RESULT_LABELS", "find_variable", "resolve", "whole_model_scope"]


def resolve(model: Model) -> System:
    """Every name is declared first, so that the parts of a model may come in any order."""
    check_namespace(model)
    builder = Builder(model)
    builder.add_parameters()
    for key, layer in model.layers.items():
        declare_layer(builder, key, layer)
    for key, projection in model.projections.items():
        declare_projection(builder, key, projection)
    for key, layer in model.layers.items():
        define_layer(builder, key, layer)
    for key, projection in model.projections.items():
        define_projection(builder, key, projection)
    add_rules(builder)  # Last, because a rule may read any projection's weights.
    builder.system.order = _evaluation_order(builder.system)
    add_protocol(builder, model.protocol)
    add_constraints(builder)
    return builder.system


def _evaluation_order(system: System) -> list[str]:
    derived = {**system.algebraic, **system.delays}

    def where(key: str) -> tuple[Keys, int]:
        if key in derived:
            return derived[key].keys, derived[key].tree.offset
        return ("projections", key, "from"), 0

    return in_dependency_order({key: system.needs(key) for key in (*derived, *system.connections)}, where)
