"""Fuzzy ART: ART1 with the minimum in place of the logical and."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import register_dataclass

from neurodyn.cluster.art1 import ResonanceRule
from neurodyn.cluster.online import OnlineClusterer
from neurodyn.cluster.steps import Nodes, Rule
from neurodyn.cluster.validation import check_choice, check_number, refuse
from neurodyn.errors import InputError


@register_dataclass
@dataclass(frozen=True)
class FuzzyRule(ResonanceRule):
    alpha: float
    beta: float
    synapses: float

    def synapse(self, x: Array, w: Array) -> Array:
        return jnp.where(x < w, x, w)

    def choose(self, drive: Array, tally: Array) -> Array:
        # Rounded to 13 digits, so that a tie goes to the earlier category and not to a rounding error.
        return jnp.round(drive / (self.alpha + tally) * 2.0**44)

    def uncommitted(self, size: Array) -> Array:
        return self.choose(size, jnp.asarray(self.synapses))

    def learn(self, x: Array, w: Array, tally: Array, new: Array, clock: Array) -> tuple[Array, Array]:
        template = jnp.where(new, x, jnp.minimum(w, self.beta * x + (1 - self.beta) * w))
        return template, self.size(template)


class FuzzyART(OnlineClusterer):
    """Adaptive resonance for graded samples (Carpenter, Grossberg and Rosen, 1991).

    With ∧ the minimum, a category w competes with strength |I∧w| / (alpha + |w|), and an uncommitted node
    as a template of ones. The strongest one with |I∧w| ≥ vigilance·|I| wins and learns
    w ← beta·(I∧w) + (1 − beta)·w. A new category copies its input at once.

    Args:
        vigilance: in [0, 1]. Higher values make more and smaller categories.
        alpha: the choice parameter, above 0.
        beta: the learning rate, in (0, 1].
        complement: present each sample a as I = (a, 1 − a), which makes every category a box. Without it
            an all-zero row gets the label -1.
        bounds: (low, high), numbers or one per feature, that are mapped to 0 and 1; or "data" for each
            feature's range in the samples that start the fit. Values outside them are refused.
        epochs: passes that `fit` makes over the samples. `labels_` is from the last.

    After fitting, `templates_` holds the weights w, and `cluster_centers_` the middles of the boxes (or,
    without `complement`, the templates) in the units of X.

    >>> FuzzyART(vigilance=0.8).fit([[0.1], [0.9], [0.2]]).labels_
    array([0, 1, 0])
    """

    def __init__(
        self,
        vigilance: float = 0.75,
        *,
        alpha: float = 0.001,
        beta: float = 1.0,
        complement: bool = True,
        bounds: Any = (0, 1),
        epochs: int = 1,
    ) -> None:
        self.vigilance = vigilance
        self.alpha = alpha
        self.beta = beta
        self.complement = complement
        self.bounds = bounds
        self.epochs = epochs

    def _check_parameters(self) -> None:
        check_number("vigilance", self.vigilance, "[0, 1]")
        check_number("alpha", self.alpha, "(0, inf)")
        check_number("beta", self.beta, "(0, 1]")
        check_choice("complement", self.complement, (True, False))

    def _bounds_for(self, X: np.ndarray) -> np.ndarray:
        if isinstance(self.bounds, str):
            check_choice("bounds", self.bounds, ["data"])
            return np.array([X.min(axis=0), X.max(axis=0)], float)
        expected = f"bounds must be 'data' or (low, high), each a number or {X.shape[1]} of them"
        try:
            low, high = (np.broadcast_to(np.asarray(end, float), X.shape[1]) for end in self.bounds)
        except (TypeError, ValueError) as error:
            raise InputError(f"{expected}, got {self.bounds!r}") from error
        if not (np.isfinite([low, high]).all() and (low <= high).all()):
            raise InputError(f"{expected}, finite and in rising order, got {self.bounds!r}")
        return np.array([low, high])

    def _check_samples(self, X: np.ndarray, first: bool) -> None:
        low, high = self._bounds_for(X) if first else self.bounds_
        if not first and self.complement != self._complemented:
            raise InputError("complement has changed since the fit began; call fit to start again")
        # A scaler's 1.0000000000000002, or a bound that was rounded to float32, is no reason to refuse.
        rounding = np.finfo(X.dtype).eps if X.dtype.kind == "f" else 0
        slack = 1e-6 * high - 1e-6 * low + rounding * np.maximum(abs(low), abs(high))
        if (X.min(axis=0) < low - slack).any() or (X.max(axis=0) > high + slack).any():
            remedy = "rescale the samples or set bounds" + " (bounds='data' takes their range)" * first
            span = f" [{low[0]:g}, {high[0]:g}]" if np.ptp(low) == np.ptp(high) == 0 else ""
            outside = (low - slack > X) | (high + slack < X)
            refuse(X, outside, lambda value: f"{value} is outside the bounds{span}; {remedy}")

    def _start(self, X: np.ndarray) -> Nodes:
        self.bounds_, self._complemented = self._bounds_for(X), bool(self.complement)
        return super()._start(X)

    def _encode(self, X: np.ndarray) -> np.ndarray:
        low, high = self.bounds_ / 2  # halved, so that a range cannot overflow
        unit = ((np.divide(X, 2, dtype=float) - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        return np.hstack([unit, 1 - unit]) if self._complemented else unit

    def _rule(self) -> Rule:
        synapses = self.n_features_in_ * (1.0 + self._complemented)
        return FuzzyRule(float(self.vigilance), float(self.alpha), float(self.beta), synapses)

    @property
    def templates_(self) -> np.ndarray:
        return self._nodes.weights

    @property
    def cluster_centers_(self) -> np.ndarray:
        unit = self.templates_
        if self._complemented:
            lower, complement = np.hsplit(unit, 2)
            unit = (lower + 1 - complement) / 2
        return self.bounds_[0] * (1 - unit) + self.bounds_[1] * unit
