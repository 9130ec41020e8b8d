"""How time enters a model's formulas, so that a solver does not stride over something brief."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from neurodyn.equations.parser import COMPARISONS
from neurodyn.equations.tree import Node, call
from neurodyn.model.system import System
from neurodyn.model.values import is_coordinate

_STEPWISE = (*COMPARISONS, "and", "or", "not", "floor", "ceil", "round", "sign", "heaviside")
_LINEAR = ("+", "-", "neg", "where", "mod", "%")
_LARGEST_WRITTEN_OUT = 30


class Timing(NamedTuple):
    """`switches` are stepwise functions of time alone. `curved` says that time enters in other ways too."""

    switches: list[Node]
    curved: bool


def _is_curved(node: Node) -> bool:
    smooth = [arg for arg in node.args if "t" in arg.names and not arg.calls(*_STEPWISE)]
    if not smooth or node.calls(*_STEPWISE, *_LINEAR):
        return False
    return len(smooth) > 1 if node.calls("*") else not node.calls("/") or "t" in node.args[1].names


def _switch_in(node: Node) -> Node | None:
    """A function of time that jumps wherever this one jumps or turns sharply."""
    if node.calls("mod", "%"):
        return call("floor", call("/", *node.args))
    # The middle of a pulse written with abs(t - a) or (t - a)^2, unless each cell has its own.
    if node.calls("abs", "^") and not any(map(is_coordinate, node.names)):
        return call("sign", node.args[0]) if "t" in node.args[0].names and node.args[0].args else None
    return node if node.calls(*COMPARISONS[:4], *_STEPWISE[-5:]) else None


def find_timing(system: System, trees: Iterable[Node], constants: set[str]) -> Timing:
    named: dict[str, Node] = {}

    def written_out(node: Node) -> Node:
        if node.kind == "name":
            return named.get(node.value, node)
        return node.with_args(tuple(map(written_out, node.args))) if node.names & named.keys() else node

    def of_time_alone(node: Node) -> bool:
        return "t" in node.names and all(key == "t" or key in constants or is_coordinate(key) for key in node.names)

    for key in (key for key in system.order if key in system.algebraic):
        tree = written_out(system.algebraic[key].tree)  # So that `phase = mod(t, 10)`, then `phase < 1`, is seen too.
        if of_time_alone(tree) and tree.size < _LARGEST_WRITTEN_OUT:
            named[key] = tree
    nodes = [node for tree in trees for node in written_out(tree).walk() if "t" in node.names]
    switches = [_switch_in(node) for node in nodes if of_time_alone(node)]
    return Timing(list(dict.fromkeys(filter(None, switches))), any(map(_is_curved, nodes)))
