"""A model with every name resolved: what the rest of neurodyn works from.

Names are model-wide: `E.x`, `afferent` (what a projection delivers), `afferent.w`, `t`, a parameter, or
`KIND:...` for a value that the user did not name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from neurodyn.equations.tree import Node
from neurodyn.model.kinds import Keys
from neurodyn.model.scope import UserFunction

COORDINATES = ("index", "row", "col")
OFFSETS = ("distance", "drow", "dcol")


def is_coordinate(key: str) -> bool:
    return key.partition(".")[2] in COORDINATES and ":" not in key


class Formula(NamedTuple):
    tree: Node
    keys: Keys


class Slot(NamedTuple):
    """A value fixed before the run starts: `data` as given, or `tree` worked out. `role` gives its shape."""

    role: str
    owner: str
    keys: Keys
    tree: Node | None = None
    data: Any = None


class Draw(NamedTuple):
    """Standard uniform or normal numbers, shaped like the value they are part of, or else by `dimensions`."""

    distribution: str
    dimensions: tuple[Node, ...]


class Connection(NamedTuple):
    """A projection. Its `form` is dense, kernel or sparse."""

    source: str
    source_layer: str
    target_layer: str
    form: str
    adaptive: bool


class Stage(NamedTuple):
    """A phase. `series` lists its inputs that are sampled in time."""

    name: str | None
    inputs: dict[str, Formula]
    series: tuple[str, ...]
    until: Formula | None


@dataclass
class System:
    functions: dict[str, UserFunction] = field(default_factory=dict)
    parameters: list[str] = field(default_factory=list)
    slots: dict[str, Slot] = field(default_factory=dict)
    draws: dict[str, Draw] = field(default_factory=dict)
    layers: dict[str, tuple[str, bool]] = field(default_factory=dict)  # geometry, and whether periodic
    owner: dict[str, str] = field(default_factory=dict)  # the layer that each per-cell name belongs to
    inputs: list[str] = field(default_factory=list)
    derivatives: dict[str, Formula] = field(default_factory=dict)
    noise: dict[str, Formula] = field(default_factory=dict)
    algebraic: dict[str, Formula] = field(default_factory=dict)
    delays: dict[str, Formula] = field(default_factory=dict)
    connections: dict[str, Connection] = field(default_factory=dict)
    after_trial: dict[str, Formula] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)  # algebraic, delayed and delivered names, by dependency
    stages: list[Stage] = field(default_factory=list)
    patterned: list[str] = field(default_factory=list)
    reset: list[str] = field(default_factory=list)
    recorded: list[str] = field(default_factory=list)
    constraints: list[tuple[Formula, str]] = field(default_factory=list)

    @cached_property
    def state(self) -> list[str]:
        """What a run carries along: the differential variables and the adaptive weights."""
        return list({**self.derivatives, **self.after_trial})

    @cached_property
    def observable(self) -> list[str]:
        return [*self.state, *self.algebraic, *self.inputs, *self.connections]

    def needs(self, key: str) -> frozenset[str]:
        """The names that an algebraic, delayed or delivered value is worked out from."""
        if key in self.connections:
            return frozenset({self.connections[key].source, f"{key}.w"})
        formula = self.algebraic.get(key) or self.delays.get(key)
        return formula.tree.names if formula else frozenset()

    def upstream(self, names: Any) -> set[str]:
        """These names, and every value that they are worked out from."""
        found = set(names)
        for key in reversed(self.order):
            if key in found:
                found |= self.needs(key)
        for key, slot in reversed(self.slots.items()):
            if key in found and slot.tree is not None:
                found |= slot.tree.names
        return found
