"""Turn written expressions into trees over model-wide names, with the user's functions written out."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from neurodyn.equations.functions import FUNCTIONS, MATRIX, OVER_TIME, RANDOM, REDUCTIONS
from neurodyn.equations.parser import parse_expression
from neurodyn.equations.tree import MAX_DEPTH, MAX_NODES, ExpressionError, Node, call, name, number
from neurodyn.errors import suggest
from neurodyn.model.kinds import Keys, fault
from neurodyn.model.reader import read_yaml
from neurodyn.model.shapes import SMALLER

MAX_TERMS = 250_000
_MISPLACED = {
    **dict.fromkeys(
        RANDOM,
        "is random, which an equation cannot be; "
        "draw it in a parameter, 'initial' or a phase's 'inputs', or use 'noise'",
    ),
    **dict.fromkeys(MATRIX, "works on weights and parameters; to multiply by a matrix, add a projection"),
    **dict.fromkeys(OVER_TIME, "looks back over a finished trial; use it in a sweep's summaries"),
    "bars": "makes patterns; use it under 'patterns'",
    "delay": "works in a layer's equations; give the delayed value a name there",
    "[]": "is a list, which cannot stand here; make it a parameter",
}


@cache
def library() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("library.yaml"))[0]


@contextmanager
def at(keys: Keys) -> Iterator[None]:
    """Report faults in expressions as faults in this field."""
    try:
        yield
    except ExpressionError as error:
        raise fault(error.cause, keys, error.offset) from None
    except MemoryError:
        raise fault(f"there is not enough memory for this; {SMALLER}", keys, 0) from None


def in_dependency_order(needs: Mapping[str, Iterable[str]], where: Callable[[str], tuple[Keys, int]]) -> list[str]:
    """The names, each after those it needs."""
    graph = {key: sorted(other for other in others if other in needs) for key, others in needs.items()}
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        members = error.args[1][::-1]
        shown = members if len(members) <= 20 else [*members[:18], "...", members[-1]]
        cause = f"cycle: {' needs '.join(shown)}; none can be worked out first, so break the loop"
        keys, offset = where(members[0])
        remedy = " by giving one a differential equation" if keys[0] in ("layers", "projections") else ""
        raise fault(cause + remedy, keys, offset) from None


@dataclass(frozen=True)
class UserFunction:
    arguments: tuple[str, ...]
    body: Node
    keys: Keys | None  # None for the library's


def define_functions(written: Mapping[str, str]) -> dict[str, UserFunction]:
    functions: dict[str, UserFunction] = {}
    for own, entries in ((False, library()["functions"]), (True, written)):
        for signature, text in entries.items():
            keys = ("functions", signature)
            try:
                head = parse_expression(signature)
            except ExpressionError:
                head = number(0)
            arguments = tuple(arg.value for arg in head.args if arg.kind == "name" and "." not in arg.value)
            if head.kind != "call" or not head.value.isidentifier() or len(set(arguments)) != len(head.args):
                raise fault("write a function as 'f(x): expression', with distinct argument names", keys)
            if head.value in FUNCTIONS or head.value in ("pre", "post", "over"):
                raise fault(f"'{head.value}' is a built-in function; choose another name", keys)
            if head.value in functions and functions[head.value].keys:
                raise fault(f"the function '{head.value}' is defined twice; remove or rename one", keys)
            with at(keys):
                functions[head.value] = UserFunction(arguments, parse_expression(text), keys if own else None)
    calls = {key: {node.value for node in f.body.walk() if node.kind == "call"} for key, f in functions.items()}
    in_dependency_order(calls, lambda key: (functions[key].keys or ("functions",), 0))
    return functions


@dataclass
class Allowance:
    """The terms that a model's expressions may still come to, with their functions written out."""

    left: int = MAX_TERMS

    def spend(self, terms: int, offset: int) -> None:
        self.left -= terms
        if self.left < 0:
            cause = f"with its functions written out, the model has more than {MAX_TERMS:,} terms in all"
            raise ExpressionError(f"{cause}; name the parts that repeat", offset)


@dataclass
class Scope:
    """What an expression may mention: `names`, and the restricted functions in `allowed`.

    A function's body sees the names of the place that calls it. `special` may rewrite a finished call.
    """

    names: Mapping[str, Node]
    functions: Mapping[str, UserFunction]
    allowed: tuple[str, ...] = ()
    special: Callable[[Node], Node] = lambda node: node
    explain: Callable[[str], str | None] = lambda text: None
    # A template's open names, tried before and after `names`.
    chosen: Mapping[str, Node] = field(default_factory=dict)
    defaults: Mapping[str, Node] = field(default_factory=dict)
    allowance: Allowance = field(default_factory=Allowance)
    _work: int = 0

    def read(self, text: str, keys: Keys) -> Node:
        with at(keys):
            return self.resolve(parse_expression(text))

    def resolve(self, node: Node) -> Node:
        self._work = 0
        tree = self._resolve(node, self.chosen, None, 0)
        self.allowance.spend(max(self._work, tree.size), node.offset)
        return tree

    def _resolve(self, node: Node, bound: Mapping[str, Node], site: int | None, depth: int) -> Node:
        """`site` is the offset of the outermost call, which stands for every position inside a function."""
        offset = node.offset if site is None else site
        self._work += 1
        if depth > 2 * MAX_DEPTH or self._work > 5 * MAX_NODES:
            raise ExpressionError("the functions expand to too large an expression; name the parts", offset)
        if node.kind == "number":
            return number(node.value, offset)
        if node.kind == "name":
            if node.value in bound:
                return bound[node.value]
            if node.value in self.names:
                found = self.names[node.value]
                return Node(found.kind, found.value, found.args, offset)
            if node.value in self.defaults:
                return self._resolve(self.defaults[node.value], self.chosen, offset, depth + 1)
            raise ExpressionError(self.explain(node.value) or self._unknown(node.value), offset)
        args = [self._resolve(arg, bound, site, depth + 1) for arg in node.args]
        if node.value in self.functions:
            function = self.functions[node.value]
            _check_count(node.value, len(args), len(function.arguments), len(function.arguments), offset)
            try:
                return self._resolve(function.body, dict(zip(function.arguments, args, strict=True)), offset, depth + 1)
            except ExpressionError as error:
                cause = error.cause if site is not None else f"in {node.value}(): {error.cause}"
                raise ExpressionError(cause, offset) from None
        if node.value not in FUNCTIONS:
            known = [key for key in (*self.functions, *FUNCTIONS) if key.isidentifier()]
            remedy = "write '*' to multiply" if node.value in self.names else suggest(node.value, known)
            raise ExpressionError(f"unknown function '{node.value}'; {remedy}", offset)
        _check_count(node.value, len(args), *FUNCTIONS[node.value][:2], offset)
        if node.value in _MISPLACED and node.value not in self.allowed:
            raise ExpressionError(f"'{node.value}' {_MISPLACED[node.value]}", offset)
        return self.special(call(node.value, *args, offset=offset))

    def _unknown(self, text: str) -> str:
        if text in self.functions or text in FUNCTIONS:
            return f"'{text}' is a function; call it, as in {text}(x), or define a parameter of that name"
        qualified = [key for key in self.names if key.endswith(f".{text}")]
        if qualified:
            return f"unknown name '{text}'; did you mean {' or '.join(map(repr, qualified[:3]))}?"
        return f"unknown name '{text}'; {suggest(text, self.names)}"


def _check_count(function: str, count: int, fewest: int, most: int, offset: int) -> None:
    if function == "[]" and not count:
        raise ExpressionError("the list is empty; give it at least one value", offset)
    if not fewest <= count <= most:
        wanted = str(fewest) if fewest == most else f"at least {fewest}" if count < fewest else f"at most {most}"
        hint = "add what is missing" if count < fewest else "remove the rest"
        if function in ("max", "min"):
            hint = f"a{function}(x) reduces over a layer"
        raise ExpressionError(f"{function}() takes {wanted} argument(s), not {count}; {hint}", offset)


def named(texts: Iterable[str], prefix: str = "") -> dict[str, Node]:
    """Scope entries that make each text stand for the model-wide name `prefix + text`."""
    return {text: name(prefix + text) for text in texts}


def is_reduction(node: Node) -> bool:
    return node.calls(*REDUCTIONS)
