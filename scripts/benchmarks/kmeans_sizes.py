"""k-means away from W4: many short rows, and so few rows that only the overhead counts."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.harness import Comparison
from benchmarks.w4 import lloyd


def blobs(samples: int, features: int, centres: int) -> np.ndarray:
    return make_blobs(samples, features, centers=centres, cluster_std=3, random_state=0)[0].astype(np.float32)


def comparisons() -> Iterator[Comparison]:
    yield lloyd("k-means, blobs 200 x 2", blobs(200, 2, 4), 4, repeats=50)
    yield lloyd("k-means, blobs 500,000 x 16", blobs(500_000, 16, 20), 20, repeats=2)
