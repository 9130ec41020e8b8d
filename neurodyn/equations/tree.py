"""The syntax tree of an expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

# Far beyond any published equation, yet walking such a tree is quick and cannot overflow the stack.
MAX_DEPTH = 150
MAX_NODES = 20_000


class ExpressionError(Exception):
    """A fault at `offset` characters into an expression. Whoever knows the field makes it a ModelError."""

    def __init__(self, cause: str, offset: int = 0) -> None:
        super().__init__(cause)
        self.cause = cause
        self.offset = offset


class Node:
    """A number, a name, or a call of a function or operator. Trees are equal wherever they were written."""

    __slots__ = ("_hash", "_names", "args", "depth", "kind", "offset", "size", "value")

    def __init__(self, kind: str, value: Any, args: tuple[Node, ...] = (), offset: int = 0) -> None:
        self.kind = kind
        self.value = value
        self.args = args
        self.offset = offset
        self.depth: int = 1 + max((arg.depth for arg in args), default=0)
        self.size: int = 1 + sum(arg.size for arg in args)
        if self.depth > MAX_DEPTH or self.size > MAX_NODES:
            raise ExpressionError(
                f"the expression is too large (limits: {MAX_DEPTH} levels, {MAX_NODES} terms); "
                "split it into named parts",
                offset,
            )
        self._names: frozenset[str] | None = None
        self._hash = hash((kind, value, args))

    @property
    def names(self) -> frozenset[str]:
        if self._names is None:
            self._names = frozenset(node.value for node in self.walk() if node.kind == "name")
        return self._names

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and (
            (self._hash, self.kind, self.value, self.args) == (other._hash, other.kind, other.value, other.args)
        )

    def __repr__(self) -> str:
        return f"{self.value}({', '.join(map(repr, self.args))})" if self.kind == "call" else str(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        # String hashes differ between processes, so the cached one must not travel.
        return Node, (self.kind, self.value, self.args, self.offset)

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def with_args(self, args: tuple[Node, ...]) -> Node:
        return Node(self.kind, self.value, args, self.offset)

    def walk(self, stop: Callable[[Node], bool] | None = None) -> Iterator[Node]:
        """Every node, parents first, without going below those for which `stop` holds."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if stop is None or not stop(node):
                pending.extend(reversed(node.args))


def number(value: float, offset: int = 0) -> Node:
    return Node("number", float(value), (), offset)


def name(text: str, offset: int = 0) -> Node:
    return Node("name", text, (), offset)


def call(function: str, *args: Node, offset: int = 0) -> Node:
    return Node("call", function, args, offset)
