"""All tuning of XLA. It leans on experimental switches, so it is kept here and tested on old and new JAX."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax


def compile_for(function: Callable[..., Any], platform: str, *, one_kernel: bool = False, **options: Any) -> Any:
    """`jax.jit` with our options.

    On a small network XLA's CPU runtime spends most of its time between kernels. `one_kernel` builds the whole
    function, loops included, as one; it must hold no FFT, scatter, factorisation or large matrix product.
    """
    if platform != "cpu":
        return jax.jit(function, **options)
    flags: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if one_kernel:
        from jax.experimental.scheduling_groups import xla_metadata_call

        flags["xla_cpu_experimental_ynn_fusion_type"] = ""
        function = xla_metadata_call(function, xla_cpu_small_call="true", inlineable="false")
    return jax.jit(function, compiler_options=flags, **options)
