"""Levenberg and Marquardt's method within bounds, from optimistix's parts.

The loop is in Python, so that the simulation keeps its own compiled program and Ctrl-C works between steps.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import lineax
import numpy as np
import optimistix

from neurodyn.compilation import our_settings

_SEARCH: Any = optimistix.ClassicalTrustRegion()
_DESCENT: Any = optimistix.DampedNewtonDescent()


class Minimum(NamedTuple):
    """`triangle` is R in the QR factors of the Jacobian with the residuals as its last column."""

    point: np.ndarray
    triangle: np.ndarray
    converged: bool
    steps: int


def _information(triangle: Any) -> Any:
    return optimistix.FunctionInfo.ResidualJac(triangle[:, -1], lineax.MatrixLinearOperator(triangle[:, :-1]))


@jax.jit
def _judge(point: Any, trial: Any, here: Any, there: Any, state: Any) -> Any:
    trust, accepted, _, state = _SEARCH.step(
        jnp.array(False), point, trial, _information(here), _information(there), state
    )
    return trust, accepted, state


@jax.jit
def _stride(point: Any, here: Any, trust: Any) -> Any:
    model = _information(here)
    return _DESCENT.step(trust, _DESCENT.query(point, model, _DESCENT.init(point, model)))[0]


def minimise(
    linearise: Callable[[np.ndarray], np.ndarray], point: np.ndarray, box: np.ndarray, most_steps: int
) -> Minimum:
    """`linearise` gives the Jacobian with the residuals beside it, both scaled to be of the order of 1."""
    size = len(point)

    def triangle_at(point: np.ndarray) -> np.ndarray:
        matrix = linearise(point)
        if not np.isfinite(matrix).all():
            return np.diag([0.0] * size + [1e100])
        return np.linalg.qr(np.vstack([matrix, np.zeros((size + 1, size + 1))]), mode="r")  # type: ignore[return-value]

    here = triangle_at(point)
    with our_settings():
        trust, state = np.array(1.0), _SEARCH.init(point, None)
        for step in range(most_steps + 1):
            slope, loss = here[:, -1] @ here[:, :-1], here[:, -1] @ here[:, -1]
            pressed = ((point <= box[0]) & (slope > 0)) | ((point >= box[1]) & (slope < 0))
            free = here * np.append(~pressed, True)
            leap = np.linalg.lstsq(free[:, :-1], free[:, -1], rcond=1e-7)[0]
            gain = np.sum((free[:, :-1] @ leap) ** 2)
            # The solver's own error sets a floor, where steps fail though a trifle seems left to gain.
            stuck = trust < 1e-7
            converged = gain <= (1e-4 if stuck else 1e-9) * loss or abs(leap).max() < (1e-4 if stuck else 1e-8)
            if converged or stuck or step == most_steps:
                break
            trial = np.clip(point + np.asarray(_stride(point, free, trust)), *box)
            there = triangle_at(trial)
            trust, accepted, state = _judge(point, trial, here, there, state)
            trust = np.asarray(trust)
            if accepted and there[:, -1] @ there[:, -1] < loss:
                point, here = trial, there
    return Minimum(point, here, bool(converged), step)
