"""Check samples and parameters before anything is learnt."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from neurodyn.errors import InputError, suggest


class DomainError(InputError):
    """A value that the algorithm is not defined for. `row` and `column` index X, from 0."""

    def __init__(self, row: int, column: int, cause: str) -> None:
        super().__init__(row, column, cause)
        self.row, self.column, self.cause = row, column, cause

    def __str__(self) -> str:
        return f"X, row {self.row}, column {self.column} (counting from 0): {self.cause}"


def refuse(X: np.ndarray, bad: np.ndarray, cause: Callable[[Any], str]) -> None:
    """Raise for the first value marked `bad`, if there is one."""
    if bad.any():
        row, column = map(int, np.unravel_index(bad.argmax(), bad.shape))
        raise DomainError(row, column, cause(X[row, column]))


def check_number(name: str, value: Any, interval: str, *, whole: bool = False) -> None:
    """Require `value` to lie in an interval that is written like "(0, 1]" or "[1, inf)"."""
    low, high = map(float, interval[1:-1].split(","))
    if not (
        isinstance(value, Integral if whole else Real)
        and not isinstance(value, bool)
        and (value > low if interval[0] == "(" else value >= low)  # type: ignore[operator]
        and (value < high if interval[-1] == ")" else value <= high)
    ):
        raise InputError(f"{name} must be a {'whole ' * whole}number in {interval}, got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_) or value not in choices:
        raise InputError(f"{name} cannot be {value!r}; {suggest(str(value), map(str, choices))}")


def safe_scale(*arrays: np.ndarray) -> float:
    """A power of two, usually 1, that brings the arrays to where even float32 can hold their squares."""
    exponent = math.frexp(max(max(float(a.max()), -float(a.min())) for a in arrays))[1]
    return 1.0 if -20 <= exponent <= 40 else math.ldexp(1, min(40 - exponent, 1000))


class Clusterer(ClusterMixin, BaseEstimator):
    """What all the estimators share: a refused call leaves a fitted one as it was."""

    labels_: np.ndarray
    n_features_in_: int

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _check_samples(self, X: np.ndarray, first: bool) -> None:
        """Refuse finite samples that the algorithm cannot take."""

    def _validated(self, given: ArrayLike, *, first: bool = False) -> np.ndarray:
        """X in its own numeric type. `first` marks the samples that start a fit."""
        if not first:
            check_is_fitted(self)
        self._check_parameters()
        X = check_array(given, ensure_all_finite=False, estimator=self, input_name="X")
        if X.dtype.kind not in "biuf" or X.dtype.itemsize > 8:
            X = check_array(X, dtype=np.float64, ensure_all_finite=False)
        if not first:
            validate_data(self, given, skip_check_array=True, reset=False)
        if X.dtype.kind == "f" and not np.isfinite(np.einsum("ij->", X)):  # the quickest pass that NaN spoils
            refuse(X, ~np.isfinite(X), lambda value: f"{'NaN' if np.isnan(value) else value} is not allowed")
        self._check_samples(X, first)
        if first:
            validate_data(self, given, skip_check_array=True)
        return X
