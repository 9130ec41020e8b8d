"""All tuning of XLA. It leans on experimental switches, so it is kept here and tested on old and new JAX."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, TypeVar

import jax
import platformdirs
from jax.experimental.scheduling_groups import xla_metadata_call

Function = TypeVar("Function", bound=Callable[..., Any])
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_TRACING_FOR_CPU = ContextVar("tracing for CPU", default=False)


@contextmanager
def our_settings(device: Any = None) -> Iterator[None]:
    """JAX as neurodyn needs it, in this thread only, whatever the user has chosen globally."""
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.default_device(device) if device else nullcontext(),
    ):
        yield


def apart(function: Function) -> Function:
    """Keep a function's work out of the kernels around it.

    XLA on a CPU would rather work a value out again for each use than store it, which repeats a whole stencil in
    every later stage of a step. JAX 0.10 drops `optimization_barrier` too early to stop that.
    """
    return xla_metadata_call(function, inlineable="false") if _TRACING_FOR_CPU.get() else function  # type: ignore[no-any-return]


def as_one_kernel(function: Function, wanted: bool = True) -> Function:
    """Build a function, loops included, as one kernel: on a small network XLA spends most of its time between them.

    It must hold no FFT, scatter, factorisation or large matrix product, and must close over no traced value.
    """
    if not (wanted and _TRACING_FOR_CPU.get()):
        return function

    def reading_every_argument(*args: Any) -> tuple[Any, Any]:
        # XLA aborts the process if such a kernel has an argument that nothing reads.
        firsts = [leaf[(0,) * leaf.ndim].astype("float32") for leaf in jax.tree.leaves(args) if leaf.size]
        return function(*args), sum(firsts)

    kernel = xla_metadata_call(reading_every_argument, xla_cpu_small_call="true", inlineable="false")
    return lambda *args: jax.lax.optimization_barrier(kernel(*args))[0]  # type: ignore[return-value]


def compile_for(
    function: Callable[..., Any], platform: str, *, one_kernel: bool = False, threads: bool = True, **options: Any
) -> Any:
    """`jax.jit` with our options. `one_kernel` says that the function uses `as_one_kernel` throughout.

    Without `threads` a call stays on one core, which suits work that is shared out already.
    """
    if platform != "cpu":
        return jax.jit(function, **options)
    # XLA's library does matrix products well, but for a sum it first stores every term; one kernel cannot call it.
    flags = {
        "xla_cpu_prefer_vector_width": 512,
        "xla_cpu_experimental_ynn_fusion_type": "" if one_kernel else "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
        "xla_disable_hlo_passes": "tree_reduction_rewriter"
        + ",cpu-parallel-task-assigner" * (one_kernel or not threads),
    }
    if not threads:
        flags["xla_cpu_enable_concurrency_optimized_scheduler"] = False

    def program(*args: Any) -> Any:
        token = _TRACING_FOR_CPU.set(True)
        try:
            return function(*args)
        finally:
            _TRACING_FOR_CPU.reset(token)

    return jax.jit(program, compiler_options=flags, **options)


@lru_cache(maxsize=4)
def thread_pool(size: int) -> ThreadPoolExecutor:
    """Threads that are kept between calls, because a new one is slow to make its first call into JAX."""
    return ThreadPoolExecutor(size, "neurodyn")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=thread_pool.cache_clear)


def use_disk_cache() -> None:
    """Keep compiled programs between processes. This sets JAX's global options, so only the command line does it.

    JAX_COMPILATION_CACHE_DIR moves the cache, and JAX_ENABLE_COMPILATION_CACHE=false turns it off.
    """
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", str(platformdirs.user_cache_path("neurodyn")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    # A damaged entry or a read-only folder only means compiling again.
    warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
