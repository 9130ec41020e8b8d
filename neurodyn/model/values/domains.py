"""What a value must be in each role."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurodyn.equations.evaluate import Evaluator
from neurodyn.equations.tree import ExpressionError, Node
from neurodyn.model.geometry import Geometry
from neurodyn.model.shapes import infer

MAX_CELLS = 20_000_000
MAX_TRIALS = 100_000_000
# Values that fix the shape of something, and so cannot differ between the runs of a sweep.
STRUCTURAL = ("size", "repeats", "fan_in", "probability")
# What a value must be, beyond finite.
DOMAINS = {
    "duration": ("positive", lambda value: value > 0),
    "lag": ("zero or more", lambda value: value >= 0),
    "probability": ("between 0 and 1", lambda value: (value >= 0) & (value <= 1)),
}


def whole_numbers(value: Any, count: int, least: int, most: int, offset: int = 0) -> list[int]:
    numbers = np.ravel(value)
    if len(numbers) != count or not np.all((abs(numbers - np.round(numbers)) < 1e-9) & (numbers >= least)):
        wanted = "a whole number" if count == 1 else "[rows, columns], whole numbers"
        found = ", ".join(f"{number:g}" for number in numbers[:5])
        raise ExpressionError(f"expected {wanted} of at least {least}, found {found}", offset)
    if np.prod(numbers) > most:
        raise ExpressionError(f"{np.prod(numbers):g} is more than the limit of {most:,}; use fewer", offset)
    return [round(number) for number in numbers]


def count_of(tree: Node, arrays: Mapping[str, Any], most: int, user: str) -> int:
    """A whole number that decides a shape, and so may use nothing but parameters."""
    if not all(key in arrays for key in tree.names) or any(node.calls("bars") for node in tree.walk()):
        raise ExpressionError(f"{user} needs a fixed count; use only numbers and parameters", tree.offset)
    infer(tree, lambda node: arrays[node.value].shape if node.kind == "name" else None)
    return whole_numbers(Evaluator(np, arrays.__getitem__)(tree), 1, 1, most, tree.offset)[0]


def check_domain(value: np.ndarray, role: str) -> None:
    if not np.isfinite(value).all():
        remedy = "look for a division by zero or a root or log of a negative"
        raise ExpressionError(f"the value is not finite; {remedy}")
    if role in DOMAINS and not DOMAINS[role][1](value):
        raise ExpressionError(f"must be {DOMAINS[role][0]}, but is {float(value):g}")
    if role == "repeats":
        whole_numbers(value, 1, 0, MAX_TRIALS)


def geometry_sized(size: np.ndarray, kind: str, periodic: bool) -> Geometry:
    if kind == "hexagon":
        rows = cols = 2 * whole_numbers(size, 1, 0, math.isqrt(MAX_CELLS // 3))[0] + 1
    else:
        rows, cols = [1, *whole_numbers(size, 1 + (kind == "grid"), 1, MAX_CELLS)][-2:]
    return Geometry(kind, rows, cols, periodic)
