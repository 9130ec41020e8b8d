"""Round sizes up and fill arrays out to them, so that like sizes share a compiled program."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import DTypeLike


def power_of_two(size: float, least: int = 1, most: float = math.inf) -> int:
    """The first power of two that holds `size`, within limits."""
    return int(min(max(1 << max(math.ceil(size) - 1, 0).bit_length(), least), most))


def room_for(count: int) -> int:
    """A capacity that many counts share, so that a longer run seldom needs compiling anew."""
    unit = 16 if count <= 16 else power_of_two(count) // (1 if count <= 1024 else 8)
    return 1 if count == 1 else -(-count // unit) * unit


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An unfilled array that JAX on a CPU can use without copying it."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def padded(array: np.ndarray, rows: int, dtype: DTypeLike | None = None) -> np.ndarray:
    """An `aligned` copy that is filled up to `rows` with zeros."""
    result = aligned((rows, *array.shape[1:]), dtype or array.dtype)
    result[: len(array)], result[len(array) :] = array, 0
    return result
