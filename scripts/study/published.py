"""The study's own figures, keyed as the rows of the report's tables are.

A figure has a tolerance where the study gives enough detail to rerun it. The tolerance allows for the study's
rounding and for the spread between seeds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple


class Published(NamedTuple):
    value: float
    tolerance: float | None = None


Figures = Mapping[tuple[Any, ...], Published]


def _series(method: str, values: dict[int, float], tolerance: float | None = None) -> Figures:
    return {(method, size): Published(value, tolerance) for size, value in values.items()}


PURITY: Figures = {
    ("k-means", 10): Published(61, 3),
    ("k-means", 20): Published(70, 5),
    ("k-means", 50): Published(79, 3),
    ("k-means, standardised", 10): Published(52, 4),
    ("Diagonal mixture", 10): Published(44, 5),
    ("Full mixture", 10): Published(61, 4),
    **_series("Full mixture", {20: 70, 50: 69}),
}

VARIANCE = _series("PCA", {1: 10, 10: 48, 30: 73, 50: 82, 100: 92}, 0.5)

DIGIT_ERRORS: Figures = {
    **_series("PCA without the mean", {1: 0.097, 10: 0.073, 30: 0.058, 50: 0.051, 100: 0.045}, 0.001),
    **_series("ICA", {10: 0.036, 30: 0.024, 50: 0.019, 100: 0.012}, 0.001),
    **_series("Random projection", {50: 0.097, 150: 0.084, 400: 0.051, 700: 0.011}, 0.003),
    **_series("Autoencoder", {10: 0.036, 30: 0.016, 50: 0.010, 100: 0.005}),
}

ACCURACY: Figures = {
    ("Pixels", ""): Published(95, 2),
    ("PCA", "100"): Published(94, 1),
    ("ICA", "100"): Published(92),
    ("Random projection", "100"): Published(92),
    ("Autoencoder", "100"): Published(92),
    ("k-means codes", "16, 32, 64, 128"): Published(85),
    ("k-means codes", "2, 4, 8, 16, 32, 64, 128"): Published(84),
    ("k-means codes", "8, 16, 32"): Published(76),
    ("Diagonal mixture codes", "8, 16, 32"): Published(61),
}

TEXT_COUNTS: Figures = {("Words in the vocabulary",): Published(1629, 0)}

# In units of 1e-5.
WORD_ERRORS: Figures = {
    **_series("PCA without the mean", {10: 52, 30: 48, 50: 46, 100: 44}, 2),
    **_series("ICA", {10: 20, 30: 18, 50: 17, 100: 14}, 2),
    **_series("Autoencoder", {10: 24, 30: 23, 50: 22, 100: 24}),
}

TOY_COOCCURRENCE = [[0, 5, 3], [5, 0, 3], [3, 3, 0]]
