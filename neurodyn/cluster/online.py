"""Show samples one at a time to a network that grows as it needs to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurodyn.cluster.kernels import blocks
from neurodyn.cluster.steps import LANES, Memory, Nodes, Rule, present
from neurodyn.cluster.validation import Clusterer, check_number
from neurodyn.padding import padded, power_of_two

BLOCK_VALUES = 2**17


def _capacity(rule: Rule, nodes: Nodes) -> int:
    """Every new capacity is compiled anew, so they start roomy and grow fourfold."""
    capacity = power_of_two(BLOCK_VALUES / nodes.weights.shape[1], LANES, 1024)
    while capacity <= max(len(nodes.weights), rule.active) + 2:
        capacity *= 4
    return capacity


def stream(
    rule: Rule, nodes: Nodes, count: int, encode: Callable[[slice], np.ndarray], clock: int, plastic: bool
) -> tuple[Nodes, np.ndarray]:
    """Present `count` samples, which `encode` supplies block by block. Returns the nodes and the labels."""
    block_rows = power_of_two(BLOCK_VALUES / nodes.weights.shape[1], 64, 8192)
    memory = Memory.holding(nodes, _capacity(rule, nodes))
    labels = np.empty(count, np.int64)
    for block in blocks(count, block_rows):
        rows, start, stop = padded(encode(block), block_rows), 0, block.stop - block.start
        while start < stop:
            memory, found, reached = present(rule, memory, rows, start, stop, clock + block.start, plastic)
            labels[block][start : int(reached)] = np.asarray(found)[start : int(reached)]
            start = int(reached)
            if start < stop:
                nodes = memory.nodes()
                memory = Memory.holding(nodes, _capacity(rule, nodes))
    return memory.nodes() if plastic else nodes, labels


class OnlineClusterer(Clusterer):
    """An estimator that learns from each sample in turn, by the `Rule` that its subclass gives."""

    epochs: int

    def _rule(self) -> Rule:
        raise NotImplementedError

    def _encode(self, X: np.ndarray) -> np.ndarray:
        """Samples as the network sees them."""
        return X.astype(float, copy=False)

    def _start(self, X: np.ndarray) -> Nodes:
        return Nodes(self._encode(X[:1])[:0], np.empty(0))

    def _stream(self, X: np.ndarray, nodes: Nodes, clock: int, plastic: bool) -> tuple[Nodes, np.ndarray]:
        return stream(self._rule(), nodes, len(X), lambda block: self._encode(X[block]), clock, plastic)

    def _learn(self, X: np.ndarray, nodes: Nodes, clock: int, epochs: int) -> Self:
        for epoch in range(epochs):
            nodes, labels = self._stream(X, nodes, clock + epoch * len(X), plastic=True)
        self._nodes, self.labels_ = nodes, labels
        self.n_clusters_ = len(nodes.weights)
        self.n_samples_seen_ = clock + epochs * len(X)
        return self

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Forget everything, then learn from the rows of X in order."""
        check_number("epochs", self.epochs, "[1, inf)", whole=True)
        X = self._validated(X, first=True)
        return self._learn(X, self._start(X), 0, self.epochs)

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Go on learning, with one pass over X. `labels_` then belongs to these rows."""
        if self.__sklearn_is_fitted__():
            return self._learn(self._validated(X), self._nodes, self.n_samples_seen_, 1)
        X = self._validated(X, first=True)
        return self._learn(X, self._start(X), 0, 1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The cluster of each row, without learning: -1 where none matches."""
        return self._stream(self._validated(X), self._nodes, 0, plastic=False)[1]
