"""The names that a model may use, and how text from outside its layers finds them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from neurodyn.equations.tree import Node, name, number
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault
from neurodyn.model.scope import Scope, named
from neurodyn.model.system import COORDINATES, System

if TYPE_CHECKING:
    from neurodyn.model.model import Model

RESERVED = ("t", "pi", "pre", "post", "seed", *COORDINATES)
RESULT_LABELS = ("time", "trial", "epoch", "pattern", "duration", "end_time")


def check_namespace(model: Model) -> None:
    taken: dict[str, str] = {}
    for section in ("parameters", "layers", "projections"):
        for key in getattr(model, section):
            if key in RESERVED or (section != "parameters" and key in RESULT_LABELS):
                raise fault(f"the name '{key}' is reserved; choose another", (section, key))
            if key in taken:
                raise fault(f"'{key}' is already one of the {taken[key]}; rename one", (section, key))
            taken[key] = section
    for key, part in (*model.layers.items(), *model.projections.items()):
        grid = ("_row", "_col", "_row_pre", "_col_pre") if getattr(part, "grid", None) is not None else ()
        for axis in (key + suffix for suffix in ("_pre", *grid)):
            if axis in model.layers:
                raise fault(f"'{axis}' labels an axis of {key} in results; rename the layer", ("layers", axis))


def constants(system: System) -> dict[str, Node]:
    return {"pi": number(math.pi), **named(system.parameters)}


def spellings(keys: Sequence[str]) -> dict[str, str]:
    """Each name under itself and, where that is unambiguous, without its layer."""
    counts = Counter(key.rpartition(".")[2] for key in keys)
    short = {key.rpartition(".")[2]: key for key in keys}
    return {text: key for text, key in short.items() if counts[text] == 1} | {key: key for key in keys}


def whole_model_scope(system: System, extra: Mapping[str, Node] | None = None) -> Scope:
    """For conditions and summaries. A variable may go without its layer where that is unambiguous."""
    qualified = [*system.observable, *(f"{layer}.{key}" for layer in system.layers for key in COORDINATES)]
    variables = {text: name(key) for text, key in spellings(qualified).items()}
    names = {**variables, **constants(system), "t": name("t"), **(extra or {})}
    return Scope(names, system.functions, ("[]",))


def find_variable(system: System, text: str, keys: Keys, among: list[str] | None = None) -> str:
    known = system.observable if among is None else among
    matches = [key for key in known if key == text] or [key for key in known if key.endswith(f".{text}")]
    if len(matches) != 1:
        noun = "an input that a layer lists under 'inputs'" if among is system.inputs else "a variable"
        raise fault(f"'{text}' does not name {noun}; {suggest(text, matches or known)}", keys, 0)
    return matches[0]
