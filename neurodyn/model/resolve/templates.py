"""Templates from the standard library, brought in by `use` and filled in by `with`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

from neurodyn.equations.parser import Equation, parse_expression
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault
from neurodyn.model.parts import Layer, Projection
from neurodyn.model.scope import Scope, library


def template_of(part: Layer | Projection, keys: Keys) -> dict[str, Any]:
    """The template of the layer or projection at `keys`; empty if it uses none."""
    section = keys[0]
    templates: dict[str, dict[str, Any]] = library()[section]
    if part.use is None and part.with_:
        raise fault("'with' fills in a template, so it needs 'use'", (*keys, "with"))
    if part.use is not None and part.use not in templates:
        cause = f"the library has no '{part.use}' for {section}; {suggest(part.use, templates)}"
        raise fault(cause, (*keys, "use"), 0)
    return templates.get(part.use, {})


def template_scope(
    scope: Scope, template: Mapping[str, Any], equation: Equation, chosen: Mapping[str, str], keys: Keys
) -> Scope:
    defaults = {key: parse_expression(str(text)) for key, text in template["defaults"].items()}
    open_names = equation.right.names.union(*(tree.names for tree in defaults.values())) - {"x", "w"}
    for key in chosen:
        if key not in open_names:
            raise fault(f"the template has no '{key}'; {suggest(key, open_names)}", (*keys, "with", key))
    return dataclasses.replace(
        scope,
        chosen={key: scope.read(text, (*keys, "with", key)) for key, text in chosen.items()},
        defaults=defaults,
        explain=lambda text: f"the template needs '{text}'; define it, or give it under 'with'",
    )
