"""Compile the estimators' kernels, and feed them arrays whose shapes do not depend on the sample count."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from neurodyn.compilation import CORES, as_one_kernel, compile_for, our_settings


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jit `function` to run under neurodyn's settings. Each call stays on one core; `on_all_cores` shares out work."""
    jitted = compile_for(function, "cpu", threads=False)

    def call(*arguments: Any) -> Any:
        with our_settings():
            return jitted(*arguments)

    return call


def loop_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` for a loop whose steps are too short to dispatch one by one. It must hold no matrix product."""
    return kernel(lambda *arguments: as_one_kernel(function)(*arguments))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, "neurodyn-cluster")


def on_all_cores(work: Callable[[slice], Any], count: int, step: int, most: int) -> list[Any]:
    """`work` on even parts of range(count). Parts are multiples of `step`, up to `most`, which is one too."""
    calls = CORES * -(-count // (most * CORES))
    size = min(max(-(-count // (calls * step)), 2) * step, most)
    first, *rest = blocks(count, size)
    others = [_pool(os.getpid()).submit(work, part) for part in rest]
    return [work(first), *(other.result() for other in others)]


def power_of_two(size: float, least: int = 1, most: float = math.inf) -> int:
    """The first power of two that holds `size`, within limits."""
    return int(min(max(1 << max(math.ceil(size) - 1, 0).bit_length(), least), most))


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


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
