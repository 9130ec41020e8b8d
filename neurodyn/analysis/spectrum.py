"""The eigenvalues of an equilibrium, with or without delays, and what they say of its stability."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from neurodyn.errors import InputError

MOST_ROWS = 4000


def _chebyshev_derivative(degree: int) -> np.ndarray:
    """The matrix that differentiates a polynomial given at Chebyshev's points, running from 0 down to -1."""
    nodes = (np.cos(np.pi * np.arange(degree + 1) / degree) - 1) / 2
    weights = (-1.0) ** np.arange(degree + 1)
    weights[[0, -1]] *= 2
    matrix = np.outer(weights, 1 / weights) / (nodes[:, None] - nodes + np.eye(degree + 1))
    return matrix - np.diag(matrix.sum(axis=1))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Linearisation:
    """`matrix` takes the state and each delayed value's past to the rates and each delayed value's present.

    Without `lags`, one for each delayed value, it is the Jacobian. `duration` is the model's time scale.
    """

    matrix: np.ndarray
    duration: float
    lags: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        """By falling real part. A delay brings infinitely many, and these are the leading ones."""
        if not np.isfinite(self.matrix).all():
            return np.full(len(self.matrix) - len(self.lags), np.nan, complex)
        roots = self._with_delays() if len(self.lags) else np.linalg.eigvals(self.matrix)
        return np.sort_complex(roots)[::-1]

    def _with_delays(self) -> np.ndarray:
        """Each past is a polynomial that slides along in time, which makes an ordinary eigenvalue problem."""
        size = len(self.matrix) - len(self.lags)
        lags, late = self.lags[self.lags > 0], size + np.flatnonzero(self.lags > 0)
        own, onward = self.matrix[:size, :size], self.matrix[:size, late]
        if not len(lags):
            return np.linalg.eigvals(own)
        sources, nested = self.matrix[late, :size], self.matrix[np.ix_(late, late)]
        # No unstable root is larger than `reach`, so that many nodes resolve them all.
        feedback = abs(onward) @ np.linalg.solve(np.eye(len(lags)) - abs(nested), abs(sources))
        decay = np.minimum(np.diag(own), 0)
        reach = abs(np.linalg.eigvals(abs(own - np.diag(decay)) + feedback)).max()
        degree = 16 + math.ceil(reach * lags.max())
        rows = size + degree * len(lags)
        if rows > MOST_ROWS:
            raise InputError(
                f"the stability of these delays needs a matrix of {rows} rows, and the limit is {MOST_ROWS}; "
                "delay fewer cells, or shorten the delay"
            )
        slide, speeds = _chebyshev_derivative(degree)[1:], np.diag(1 / lags)
        generator = np.zeros((rows, rows))
        generator[size:, size:] = np.kron(slide[:, 1:], speeds)
        generator[:size, :size], generator[:size, -len(lags) :] = own, onward
        generator[size:, :size] = np.kron(slide[:, :1], speeds @ sources)
        generator[size:, -len(lags) :] += np.kron(slide[:, :1], speeds @ nested)
        roots = np.linalg.eigvals(generator)
        resolved = abs(roots) * lags.max() <= degree - 4
        return roots[resolved] if resolved.any() else roots[[roots.real.argmax()]]

    @property
    def margin(self) -> float:
        """A real part no larger than this is taken for zero."""
        return float(1e-12 * abs(self.eigenvalues).max() + 1e-6 / self.duration)

    @property
    def unstable_directions(self) -> int:
        return int((self.eigenvalues.real > self.margin).sum())

    @property
    def stable(self) -> bool:
        return bool(self.eigenvalues[0].real < -self.margin)

    @property
    def kind(self) -> str:
        roots, margin = self.eigenvalues, self.margin
        if not abs(roots[0].real) > margin:
            return "marginal"
        turns = abs(roots[0].imag) > max(margin, 1e-6 * abs(roots[0]))
        if not self.stable and roots[-1].real < -margin and not turns:
            return "saddle"
        return f"{'stable' if self.stable else 'unstable'} {'focus' if turns else 'node'}"
