"""Compile the estimators' kernels, and feed them arrays whose shapes do not depend on the sample count."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental.scheduling_groups import xla_metadata_call
from numpy.typing import DTypeLike

WIDE_VECTORS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
# A call that is compiled whole cannot hold XLA's library fusions.
ONE_LOOP = WIDE_VECTORS | {"xla_cpu_experimental_ynn_fusion_type": ""}


def kernel(function: Callable[..., Any], options: dict[str, Any] = WIDE_VECTORS) -> Callable[..., Any]:
    """Jit `function` with float64 at hand."""
    jitted = jax.jit(function, compiler_options=options)

    def call(*arguments: Any) -> Any:
        with jax.enable_x64(True):
            return jitted(*arguments)

    return call


def loop_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that is a single piece of machine code, and so must hold no matrix product.

    It is for loops over samples, whose steps are too short to be dispatched one operation at a time.
    """

    def touching_every_argument(*arguments: Any) -> tuple[Any, Any]:
        # XLA in JAX 0.10 aborts the process if such a call has an argument that nothing reads.
        firsts = [leaf[(0,) * leaf.ndim].astype("float32") for leaf in jax.tree.leaves(arguments)]
        return function(*arguments), sum(firsts)

    whole = xla_metadata_call(touching_every_argument, xla_cpu_small_call="true", inlineable="false")
    call = kernel(whole, ONE_LOOP)
    return lambda *arguments: call(*arguments)[0]


def power_of_two(size: float, least: int = 1, most: float = math.inf) -> int:
    """The first power of two that holds `size`, within limits."""
    return int(min(max(1 << max(math.ceil(size) - 1, 0).bit_length(), least), most))


def padded(array: np.ndarray, rows: int, dtype: DTypeLike | None = None) -> np.ndarray:
    """A copy that is filled up to `rows` with zeros, and aligned so that JAX need not copy it again."""
    shape, dtype = (rows, *array.shape[1:]), np.dtype(dtype or array.dtype)
    size = math.prod(shape) * dtype.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    result = raw[start : start + size].view(dtype).reshape(shape)
    result[: len(array)] = array
    return result


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
