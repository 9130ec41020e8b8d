"""W5: binary ART, one pass over 5000 MNIST images, binarised and complement-coded, about 300 categories."""

from collections.abc import Callable, Iterator

import numpy as np
from artlib.optimized.backends.cpp.BinaryFuzzyART import BinaryFuzzyART

from benchmarks.harness import Comparison, Contender
from benchmarks.w4 import mnist
from neurodyn.cluster import ART1


def categories_between(least: int, most: int) -> Callable[[np.ndarray], tuple[bool, str]]:
    return lambda labels: (least <= labels.max() + 1 <= most, f"{labels.max() + 1} categories")


def comparisons() -> Iterator[Comparison]:
    """The two choice functions differ a little, so the tools are compared at a like category count."""
    bits = mnist() > 0.5
    X, check = np.hstack([bits, ~bits]), categories_between(270, 330)
    yield Comparison(
        "W5: binary ART, MNIST 5000 x 1568",
        Contender("neurodyn ART1", lambda: ART1(vigilance=0.6).fit(X).labels_, check),
        [Contender("artlib BinaryFuzzyART, C++", lambda: BinaryFuzzyART(rho=0.6).fit(X).labels_, check)],
        target=10,
    )
