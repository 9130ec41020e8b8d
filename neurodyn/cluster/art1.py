"""ART1 with fast learning, on templates that are packed into bits."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.tree_util import register_dataclass

from neurodyn.cluster.online import OnlineClusterer
from neurodyn.cluster.steps import SLACK, Memory, Rule
from neurodyn.cluster.validation import check_number, refuse
from neurodyn.errors import InputError


@register_dataclass
@dataclass(frozen=True)
class ResonanceRule(Rule):
    """What the ART rules share. A node's tally is the size |w| of its template."""

    vigilance: float

    def match(self, drive: Array, size: Array) -> Array:
        return (drive >= self.vigilance * size * (1 - SLACK)) & (size > 0)

    def uncommitted(self, size: Array) -> Array:
        """How strongly an uncommitted node competes."""
        raise NotImplementedError

    def recruits(self, best: Array, size: Array, memory: Memory) -> Array:
        return (self.uncommitted(size) > best) & (size > 0)


@register_dataclass
@dataclass(frozen=True)
class ART1Rule(ResonanceRule):
    """Each strength is one quotient of whole numbers, so strengths tie exactly when their fractions do."""

    L: tuple[float, float]
    z0: tuple[float, float]

    def synapse(self, x: Array, w: Array) -> Array:
        return lax.population_count(x & w)

    def choose(self, drive: Array, tally: Array) -> Array:
        above, below = self.L
        return above * drive / (above - below + below * tally)

    def uncommitted(self, size: Array) -> Array:
        return self.z0[0] * size / self.z0[1]

    def learn(self, x: Array, w: Array, tally: Array, new: Array, clock: Array) -> tuple[Array, Array]:
        template = jnp.where(new, x, x & w)
        return template, self.size(template)


def _as_fraction(value: float) -> tuple[float, float]:
    """1/13 as (1, 13). A number that is no simple fraction stays over 1."""
    simple = Fraction(float(value)).limit_denominator(10**6)
    if float(simple) != float(value) or value > 1e6:
        return float(value), 1.0
    return float(simple.numerator), float(simple.denominator)


class ART1(OnlineClusterer):
    """Adaptive resonance for binary samples I with M features (Carpenter and Grossberg, 1987).

    A category with template w competes with strength L|I∧w| / (L − 1 + |w|), and an uncommitted node with
    z0|I|. The strongest one with |I∧w| ≥ vigilance·|I| wins, the earliest on ties, and learns w ← I∧w.
    Categories are recruited without limit. An all-zero row excites nothing and gets the label -1.

    Args:
        vigilance: in [0, 1]. Higher values make more and finer categories.
        L: above 1. Higher values favour large templates.
        z0: the uncommitted nodes' bottom-up weight, at most L / (L − 1 + M). The default is 1 / (M + 1).
        binarize: if given, values above it count as 1 and all others as 0. Otherwise X must be 0 or 1.
        epochs: passes that `fit` makes over the samples. `labels_` is from the last.

    After fitting, `templates_` (also `cluster_centers_`) has one row of zeros and ones per category.

    >>> ART1(vigilance=0.4).fit([[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]]).labels_
    array([0, 1, 0, 1])
    """

    def __init__(
        self,
        vigilance: float = 0.7,
        *,
        L: float = 2.0,
        z0: float | None = None,
        binarize: float | None = None,
        epochs: int = 1,
    ) -> None:
        self.vigilance = vigilance
        self.L = L
        self.z0 = z0
        self.binarize = binarize
        self.epochs = epochs

    def _check_parameters(self) -> None:
        check_number("vigilance", self.vigilance, "[0, 1]")
        check_number("L", self.L, "(1, 1e100]")
        if self.z0 is not None:
            check_number("z0", self.z0, "(0, 1]")
        if self.binarize is not None:
            check_number("binarize", self.binarize, "(-inf, inf)")

    def _check_samples(self, X: np.ndarray, first: bool) -> None:
        limit = self.L / (self.L - 1 + X.shape[1])
        if self.z0 is not None and self.z0 > limit * (1 + SLACK):
            raise InputError(f"z0 must be at most L/(L-1+M) = {limit:.6g}, or no category is ever chosen again")
        if self.binarize is None and X.dtype != bool:
            remedy = "ART1 takes only 0 and 1; set binarize to a threshold, or use FuzzyART"
            refuse(X, (X != 0) & (X != 1), lambda value: f"{value} is not binary. {remedy}")

    def _encode(self, X: np.ndarray) -> np.ndarray:
        bits = X.astype(bool, copy=False) if self.binarize is None else np.greater(X, self.binarize)
        words = np.zeros((len(X), -(-X.shape[1] // 64)), np.uint64)
        words.view(np.uint8)[:, : -(-X.shape[1] // 8)] = np.packbits(bits, axis=1)
        return words

    def _rule(self) -> Rule:
        z0 = (1.0, self.n_features_in_ + 1.0) if self.z0 is None else _as_fraction(self.z0)
        return ART1Rule(float(self.vigilance), _as_fraction(self.L), z0)

    @property
    def templates_(self) -> np.ndarray:
        bits = np.unpackbits(self._nodes.weights.view(np.uint8), axis=1, count=self.n_features_in_)
        return bits.astype(int)

    cluster_centers_ = templates_
