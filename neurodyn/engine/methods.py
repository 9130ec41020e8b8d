"""The integration methods, as diffrax solvers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from jax import Array

from neurodyn.network.lanes import per_lane


def _tableau(rows: list[list[float]], weights: list[float]) -> diffrax.ButcherTableau:
    lower = tuple(np.array(row) for row in rows)
    times = np.array([row.sum() for row in lower])
    return diffrax.ButcherTableau(c=times, b_sol=np.array(weights), b_error=np.zeros(len(weights)), a_lower=lower)


def _ralston4() -> diffrax.ButcherTableau:
    """Ralston's (1962) fourth-order method, which has the least bound on its truncation error."""
    r = 5**0.5
    rows = [
        [2 / 5],
        [(-2889 + 1428 * r) / 1024, (3785 - 1620 * r) / 1024],
        [(-3365 + 2094 * r) / 6040, (-975 - 3046 * r) / 2552, (467040 + 203968 * r) / 240845],
    ]
    weights = [(263 + 24 * r) / 1812, (125 - 1000 * r) / 3828, (3426304 + 1661952 * r) / 5924787, (30 - 4 * r) / 123]
    return _tableau(rows, weights)


@cache
def _explicit(method: str) -> tuple[Any, Callable[..., Any], Any]:
    """A method's tableau, interpolant and order."""
    cubic = diffrax.ThirdOrderHermitePolynomialInterpolation.from_k
    if method == "rk4":
        return _tableau([[1 / 2], [0, 1 / 2], [0, 0, 1]], [1 / 6, 1 / 3, 1 / 3, 1 / 6]), cubic, 4
    if method == "ralston4":
        return _ralston4(), cubic, 4
    if method == "euler":
        return None, cubic, 1
    solver = {"tsit5": diffrax.Tsit5, "dopri5": diffrax.Dopri5, "bosh3": diffrax.Bosh3, "heun": diffrax.Heun}[method]()
    return solver.tableau, solver.interpolation_cls, solver.order(None)


def _combine(weights: Any, slopes: list[Any], h: Array, start: Any = None) -> Any:
    def leaf(*arrays: Array) -> Array:
        terms = [float(weight) * slope for weight, slope in zip(weights, arrays, strict=False) if weight]
        change = h * sum(terms[1:], terms[0])
        return change if start is None else arrays[-1] + change

    return jax.tree.map(leaf, *slopes[: len(weights)], *([] if start is None else [start]))


class UnrolledRungeKutta(diffrax.AbstractSolver):
    """An explicit method with its stages written out, which XLA fuses far better than diffrax's loop over them.

    Times may have lanes.
    """

    method: str = eqx.field(static=True)
    term_structure: ClassVar = diffrax.ODETerm

    @property
    def interpolation_cls(self) -> Callable[..., Any]:  # type: ignore[override]
        def build(*, k: list[Any], t0: Array, t1: Array, **ends: Any) -> Any:
            increments = jax.tree.map(lambda *slopes: (t1 - t0) * jnp.stack(slopes), *k)
            return _explicit(self.method)[1](k=increments, t0=t0, t1=t1, **ends)

        return build

    @property
    def reuses_last_stage(self) -> bool:
        return bool(getattr(_explicit(self.method)[0], "fsal", False))

    def order(self, terms: Any) -> int:
        return _explicit(self.method)[2]

    def func(self, terms: Any, t0: Any, y0: Any, args: Any) -> Any:
        return terms.vf(t0, y0, args)

    def init(self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any) -> Any:
        return terms.vf(t0, y0, args) if self.reuses_last_stage else None

    def step(self, terms: Any, t0: Any, t1: Any, y0: Any, args: Any, solver_state: Any, made_jump: Any) -> Any:
        tableau, h = _explicit(self.method)[0], t1 - t0
        slopes = [solver_state if self.reuses_last_stage else terms.vf(t0, y0, args)]
        for row, share in zip(tableau.a_lower, tableau.c, strict=True) if tableau else ():
            stage = _combine(row, slopes, h, y0)
            slopes.append(terms.vf(t0 + float(share) * h, stage, args))
        y1 = stage if self.reuses_last_stage else _combine(tableau.b_sol if tableau else [1], slopes, h, y0)
        error = _combine(tableau.b_error, slopes, h) if self.reuses_last_stage else None
        memory = slopes[-1] if self.reuses_last_stage else None
        return y1, error, {"y0": y0, "y1": y1, "k": slopes}, memory, diffrax.RESULTS.successful


class Method:
    """One step of a diffrax solver over lanes, in time counted from the step's start."""

    def __init__(self, method: str, rtol: Any, atol: Any) -> None:
        self.implicit = method == "stiff"
        if self.implicit:
            finder = diffrax.VeryChord(rtol=rtol, atol=atol, norm=optimistix.max_norm)
            self.solver: diffrax.AbstractSolver = diffrax.Kvaerno5(root_finder=finder)
        else:
            self.solver = UnrolledRungeKutta(method)
        self.order = self.solver.order(None)

    def begin(self, field: Callable[[Array, Any], Any], y: Any, dtype: Any) -> Any:
        """What the solver remembers from one step to the next."""
        zero = jnp.zeros((), dtype)
        return None if self.implicit else self.solver.init(_term(field), zero, zero, y, None)

    def step(self, field: Callable[[Array, Any], Any], h: Array, y: Any, memory: Any) -> tuple[Any, Any, Any, Any]:
        """The next state, its error, a function from time into the step to the state then, and the memory."""
        term, zero = _term(field), jnp.zeros((), h.dtype)
        if not self.implicit:
            y1, error, dense, memory, _ = self.solver.step(term, zero, h, y, None, memory, False)
            return y1, error, lambda time: per_lane(self.interpolate, dense, h, time), memory
        # An implicit method solves for one run at a time. Its tolerances apply to slopes, so time is counted in
        # steps: a slope is then a change of state, which is what the tolerances mean.
        term = _term(lambda share, y: jax.tree.map(lambda slope: h * slope, field(share * h, y)))
        fresh = self.solver.init(term, zero, zero + 1, y, None)
        y1, error, dense, _, result = self.solver.step(term, zero, zero + 1, y, None, fresh, False)
        error = jax.tree.map(lambda leaf: jnp.where(result == diffrax.RESULTS.successful, leaf, jnp.inf), error)
        return y1, error, lambda time: self.interpolate(dense, zero + 1, (time / h)[0]), None

    def interpolate(self, dense: Any, h: Array, time: Array) -> Any:
        return self.solver.interpolation_cls(t0=jnp.zeros_like(h), t1=h, **dense).evaluate(time.astype(h.dtype))


def _term(field: Callable[[Any, Any], Any]) -> diffrax.ODETerm:
    return diffrax.ODETerm(lambda t, y, args: field(t, y))
