"""Distributed ART: several categories share an input, and adaptive thresholds keep learning stable."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from typing import Any, cast

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.nn import relu
from jax.tree_util import register_dataclass
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from neurodyn.cluster.fuzzy_art import FuzzyART, FuzzyRule
from neurodyn.cluster.kernels import blocks, loop_kernel
from neurodyn.cluster.steps import LANES, NOT_CODED, Lesson, Memory, Nodes, Rule, put, strongest
from neurodyn.cluster.validation import check_number
from neurodyn.padding import padded, power_of_two

CODE_BLOCK = 256


@register_dataclass
@dataclass(frozen=True)
class DistributedRule(FuzzyRule):
    """A node's row holds its bottom-up thresholds and then its top-down ones."""

    power: float
    leading: int = field(metadata={"static": True})

    @property
    def active(self) -> int:
        return self.leading

    def through_threshold(self, x: Array, threshold: Array) -> Array:
        return self.synapse(x, 1 - threshold)

    def thresholds(self, memory: Memory, nodes: Array) -> list[Array]:
        rows = lax.map(lambda node: memory.node(node)[0], nodes)
        return jnp.split(jnp.where((nodes == memory.committed)[:, None], 0, rows), 2, axis=1)

    def shared_code(self, strengths: Array, size: Array) -> tuple[Array, Array]:
        """The leading nodes among those that an uncommitted node does not beat, and their activities."""

        def take_next(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            node, best = strongest(left)
            return put(left, node, jnp.asarray(-jnp.inf)), (node, best)

        nodes, best = lax.scan(take_next, strengths, length=self.leading)[1]
        takes_part = (best >= self.uncommitted(size)) & (best > 0)
        y = jnp.where(takes_part, (best / best[0]) ** self.power, 0)
        return jnp.where(takes_part, nodes, NOT_CODED), jnp.where(takes_part, y / y.sum(), 0)

    def strengths(self, memory: Memory, x: Array) -> Array:
        return memory.of_each_node(
            lambda tile: self.choose(memory.drive(tile, x, self.through_threshold), memory.tallies[tile])
        )

    def code(self, memory: Memory, x: Array, plastic: Array) -> tuple[Array, Array]:
        """The nodes that resonate with x, strongest first, and their activities y."""
        strengths, size = self.strengths(memory, x), self.size(x)
        nodes, y = self.shared_code(strengths, size)
        expectation = relu(y[:, None] - self.thresholds(memory, nodes)[1]).sum(axis=0)
        resonates = self.match(jnp.minimum(x, expectation).sum(), size) & (nodes[0] != NOT_CODED)

        # After a reset the field turns winner-take-all and searches as Fuzzy ART does.
        overlaps = memory.of_each_node(lambda tile: memory.drive(tile, x, self.through_threshold, len(x)))
        winner, best = strongest(jnp.where(self.match(overlaps, size), strengths, -jnp.inf))
        winner = jnp.where(best > -jnp.inf, winner, NOT_CODED)
        winner = jnp.where(plastic & self.recruits(best, size, memory), memory.committed, winner)
        alone = jnp.where(jnp.arange(self.leading) == 0, winner, NOT_CODED)
        return jnp.where(resonates, nodes, alone), jnp.where(resonates, y, alone != NOT_CODED)

    def respond(self, memory: Memory, x: Array, clock: Array, plastic: Array) -> tuple[Array, Lesson]:
        nodes, y = self.code(memory, x, plastic)
        up, down = self.thresholds(memory, nodes)
        rate = jnp.where(nodes[0] == memory.committed, 1, self.beta)
        sent = relu(y[:, None] - down)
        expectation = sent.sum(axis=0)
        up += rate * relu(y[:, None] - up - x)
        down += rate * relu(expectation - x) * sent / jnp.where(expectation > 0, expectation, 1)
        return nodes[0], Lesson(nodes, jnp.hstack([up, down]), (1 - up).sum(axis=1))


@loop_kernel
def _codes(rule: DistributedRule, memory: Memory, rows: Array) -> tuple[Array, Array]:
    return lax.map(lambda x: rule.shared_code(rule.strengths(memory, x), rule.size(x)), rows)


class DistributedART(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FuzzyART):
    """Fuzzy ART with a code that is shared among categories (after Carpenter, 1997).

    The `n_active` strongest categories take activities y ∝ strength^power that sum to 1, and send down
    σ = Σ[y − τ̃]₊. If |I∧σ| < vigilance·|I|, the field is reset and searches winner-take-all. Then

        τ += beta·[y − τ − I]₊        τ̃ += beta·[σ − I]₊·[y − τ̃]₊ / σ

    With `n_active=1` this is `FuzzyART`, whose other parameters it shares, with w = 1 − τ = 1 − τ̃.
    A sample's label is the most active category that resonates. After fitting,
    `bottom_up_thresholds_` is τ, `top_down_thresholds_` is τ̃, and `templates_` is 1 − τ̃.
    """

    def __init__(
        self,
        vigilance: float = 0.75,
        *,
        n_active: int = 3,
        power: float = 10.0,
        alpha: float = 0.001,
        beta: float = 1.0,
        complement: bool = True,
        bounds: Any = (0, 1),
        epochs: int = 1,
    ) -> None:
        super().__init__(vigilance, alpha=alpha, beta=beta, complement=complement, bounds=bounds, epochs=epochs)
        self.n_active = n_active
        self.power = power

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("n_active", self.n_active, "[1, 1024]", whole=True)
        check_number("power", self.power, "(0, inf)")

    def _start(self, X: np.ndarray) -> Nodes:
        weights, tallies = super()._start(X)
        return Nodes(np.hstack([weights, weights]), tallies)

    def _rule(self) -> Rule:
        fuzzy = astuple(cast(FuzzyRule, super()._rule()))
        return DistributedRule(*fuzzy, power=float(self.power), leading=int(self.n_active))  # type: ignore[misc]

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The activities y that each row first evokes, before any reset, samples by categories.

        Nothing is learnt. A row is zero where an uncommitted node would beat every category.
        """
        X = self._validated(X)
        memory = Memory.holding(self._nodes, power_of_two(self.n_clusters_ + 1, LANES))
        code = np.zeros((len(X), self.n_clusters_ + 1))  # the last column takes node -1
        for block in blocks(len(X), CODE_BLOCK):
            found = _codes(self._rule(), memory, padded(self._encode(X[block]), CODE_BLOCK))
            nodes, y = (np.asarray(part)[: block.stop - block.start] for part in found)
            np.put_along_axis(code[block], nodes, y, axis=1)
        return code[:, :-1]

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def bottom_up_thresholds_(self) -> np.ndarray:
        return np.hsplit(self._nodes.weights, 2)[0]

    @property
    def top_down_thresholds_(self) -> np.ndarray:
        return np.hsplit(self._nodes.weights, 2)[1]

    @property
    def templates_(self) -> np.ndarray:
        return 1 - self.top_down_thresholds_
