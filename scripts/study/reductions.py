"""The study's four ways to reduce dimensions, and their reconstruction errors."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from .autoencoder import DiscreteAutoencoder

METHODS = ("PCA", "ICA", "Random projection", "Autoencoder")
ICA_ITERATIONS = 300


def new_reduction(method: str, size: int, seed: int) -> Any:
    """An unfitted transformer with an `inverse_transform`."""
    ica = FastICA(size, max_iter=ICA_ITERATIONS, random_state=seed)
    return {
        "PCA": PCA(size, svd_solver="covariance_eigh"),
        # The study standardises for ICA. FastICA loses components if its first column is constant, so those
        # are dropped; after the scaler they are zero, which is also what the inverse puts back.
        "ICA": make_pipeline(StandardScaler(), VarianceThreshold(), ica),
        "Random projection": GaussianRandomProjection(size, compute_inverse_components=True, random_state=seed),
        "Autoencoder": DiscreteAutoencoder(size, random_state=seed),
    }[method]


class Reductions:
    """Reductions of one training set. Each is fitted once, however many tables use it."""

    def __init__(self, training: np.ndarray) -> None:
        self.training = training
        self._fitted: dict[tuple[str, int, int], Any] = {}

    def fitted(self, method: str, size: int, seed: int = 0) -> Any:
        key = (method, size, 0 if method == "PCA" else seed)
        if key not in self._fitted:
            with warnings.catch_warnings():
                # The report says how many fits ran out of iterations: see `ica_convergence`.
                warnings.simplefilter("ignore", ConvergenceWarning)
                self._fitted[key] = new_reduction(*key).fit(self.training)
        return self._fitted[key]

    def codes(self, method: str, size: int, seed: int = 0) -> np.ndarray:
        return self.fitted(method, size, seed).transform(self.training)

    def reconstruct(self, samples: np.ndarray, method: str, size: int, seed: int = 0) -> np.ndarray:
        reduction = self.fitted(method, size, seed)
        return reduction.inverse_transform(reduction.transform(samples))

    def error(self, samples: np.ndarray, method: str, size: int, seed: int = 0) -> float:
        """The mean square error per feature."""
        return float(np.mean((self.reconstruct(samples, method, size, seed) - samples) ** 2))

    def pca_error_without_mean(self, size: int) -> float:
        """The training error of PCA if the mean is not added back, which is what the study reports."""
        shifted = self.reconstruct(self.training, "PCA", size) - self.training.mean(axis=0)
        return float(np.mean((shifted - self.training) ** 2))

    def ica_convergence(self) -> str:
        steps = [fit[-1].n_iter_ for (method, *_), fit in self._fitted.items() if method == "ICA"]
        stopped = steps.count(ICA_ITERATIONS)
        return f"FastICA stopped at its limit of {ICA_ITERATIONS} iterations in {stopped} of {len(steps)} fits."
