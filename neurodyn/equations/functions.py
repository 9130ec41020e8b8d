"""The built-in functions. Each takes the array module first, so that NumPy and JAX share one definition."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple


class Function(NamedTuple):
    fewest: int
    most: int
    apply: Callable[..., Any] | None = None


def _direct(attribute: str, arguments: int = 1) -> Function:
    return Function(arguments, arguments, lambda xp, *args: getattr(xp, attribute)(*args))


def _extreme(attribute: str) -> Function:
    return Function(2, 100, lambda xp, *args: functools.reduce(getattr(xp, attribute), args))


def _erf(xp: Any, x: Any) -> Any:
    if xp.__name__ == "numpy":
        from scipy.special import erf

        return erf(x)
    from jax import lax

    return lax.erf(x)


def _sigmoid(xp: Any, x: Any) -> Any:
    if xp.__name__ == "numpy":
        return 1 / (1 + xp.exp(-x))
    from jax import lax

    return lax.logistic(x)  # Its derivative stays finite where exp overflows.


def _smoothstep(xp: Any, x: Any, low: Any, high: Any) -> Any:
    share = xp.minimum(xp.maximum((x - low) / (high - low), 0), 1)
    return share * share * (3 - 2 * share)


def _denominator(xp: Any, x: Any) -> Any:
    """The least q that makes q*x whole but for rounding, by Euclid's algorithm with exact remainders."""
    slack = 4 * xp.finfo(x.dtype).eps * abs(x)
    before, q, divisor, rest = 0, xp.ones_like(x), 1, xp.fmod(abs(x), 1)
    for _ in range(40):  # Enough for the golden ratio, the slowest case.
        going = rest > slack * q
        safe = xp.where(going, rest, 1)
        left = xp.fmod(divisor, safe)
        before, q = q, xp.where(going, xp.round((divisor - left) / safe) * q + before, q)
        divisor, rest = safe, xp.where(going, left, 0)
    return q


_SAME_NAME = "abs exp expm1 log log1p log2 log10 sqrt sin cos tan sinh cosh tanh sign floor ceil round"
_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power", "%": "mod"}
_OPERATORS |= {"<": "less", "<=": "less_equal", ">": "greater", ">=": "greater_equal"}
_OPERATORS |= {"==": "equal", "!=": "not_equal", "and": "logical_and", "or": "logical_or"}

ELEMENTWISE: dict[str, Function] = {
    **{symbol: _direct(attribute, 2) for symbol, attribute in _OPERATORS.items()},
    **{function: _direct(function) for function in _SAME_NAME.split()},
    **{f"a{function}": _direct(f"arc{function}") for function in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "neg": _direct("negative"),
    "not": _direct("logical_not"),
    "atan2": _direct("arctan2", 2),
    "mod": _direct("mod", 2),
    "clip": _direct("clip", 3),
    "max": _extreme("maximum"),
    "min": _extreme("minimum"),
    "erf": Function(1, 1, _erf),
    "sigmoid": Function(1, 1, _sigmoid),
    "softplus": Function(1, 1, lambda xp, x: xp.logaddexp(x, 0)),
    "relu": Function(1, 1, lambda xp, x: xp.maximum(x, 0)),
    "heaviside": Function(1, 1, lambda xp, x: x > 0),
    "smoothstep": Function(3, 3, _smoothstep),
    "denominator": Function(1, 1, _denominator),
    "where": Function(3, 3, lambda xp, condition, yes, no: xp.where(condition != 0, yes, no)),
}
REDUCTIONS = {"sum": "sum", "mean": "mean", "amax": "max", "amin": "min"}
MATRIX = ("cumsum", "transpose", "@")
RANDOM = ("uniform", "normal")
OVER_TIME = {"max_over_time": "nanmax", "min_over_time": "nanmin", "mean_over_time": "nanmean"}

FUNCTIONS: dict[str, Function] = {
    **ELEMENTWISE,
    **dict.fromkeys([*REDUCTIONS, "cumsum", "transpose"], Function(1, 1)),
    **dict.fromkeys(["@", "delay", "bars"], Function(2, 2)),
    **dict.fromkeys(RANDOM, Function(2, 5)),
    **dict.fromkeys(["normalize", *OVER_TIME], Function(1, 2)),
    "[]": Function(1, 100_000),
}
