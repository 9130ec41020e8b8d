"""Fuzzy ART, one pass over 5000 MNIST images with complement coding."""

from collections.abc import Iterator

import numpy as np
from artlib.optimized.backends.cpp.FuzzyART import FuzzyART as PeerFuzzyART

from benchmarks.harness import Comparison, Contender
from benchmarks.w4 import mnist
from neurodyn.cluster import FuzzyART

# At 0.6 some images match a category exactly at the vigilance, and artlib rounds those to a mismatch.
VIGILANCE = 0.601


def comparisons() -> Iterator[Comparison]:
    """Both must give artlib's labels. artlib is handed the complement code, and neurodyn makes its own."""
    X = mnist()
    coded = np.hstack([X, 1 - X])

    def with_artlib() -> np.ndarray:
        return PeerFuzzyART(rho=VIGILANCE, alpha=0.001, beta=1.0).fit(coded).labels_

    reference = with_artlib()

    def check(labels: np.ndarray) -> tuple[bool, str]:
        differing = (labels != reference).sum()
        return differing == 0, f"{labels.max() + 1} categories, {differing} labels differ"

    yield Comparison(
        "Fuzzy ART, MNIST 5000 x 784",
        Contender("neurodyn FuzzyART", lambda: FuzzyART(vigilance=VIGILANCE).fit(X).labels_, check),
        [Contender("artlib FuzzyART, C++", with_artlib, check)],
        target=3,
        repeats=2,
    )
