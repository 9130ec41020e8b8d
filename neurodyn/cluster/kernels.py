"""Compile the estimators' kernels, and feed them arrays whose shapes do not depend on the sample count."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.experimental.scheduling_groups import xla_metadata_call
from numpy.typing import DTypeLike

from neurodyn.compilation import our_settings

XLA_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,
    # Sharing operations on cache-sized tiles among cores costs more than it gains.
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    # Code that is compiled in one piece cannot call XLA's library, so only matrix products go there.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jit `function` with the options above, to run under neurodyn's settings."""
    jitted = jax.jit(function, compiler_options=XLA_OPTIONS)

    def call(*arguments: Any) -> Any:
        with our_settings():
            return jitted(*arguments)

    return call


def in_one_piece(function: Callable[..., Any]) -> Callable[..., tuple[Any, Any]]:
    """Have a loop whose steps are too short to dispatch one by one compiled as a single piece of code.

    It must hold no matrix product. Its result comes with a by-product, which the kernel must return too.
    """

    def reading_every_argument(*arguments: Any) -> tuple[Any, Any]:
        # XLA in JAX 0.10 aborts the process if such a call has an argument that nothing reads.
        firsts = [leaf[(0,) * leaf.ndim].astype("float32") for leaf in jax.tree.leaves(arguments)]
        return function(*arguments), sum(firsts)

    return xla_metadata_call(reading_every_argument, xla_cpu_small_call="true", inlineable="false")


def loop_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that is all `in_one_piece`."""
    call = kernel(in_one_piece(function))
    return lambda *arguments: call(*arguments)[0]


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
