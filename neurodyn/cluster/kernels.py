"""Compile the estimators' kernels, and share their work among the cores."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from neurodyn.compilation import CORES, as_one_kernel, compile_for, our_settings, thread_pool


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


def on_all_cores(work: Callable[[slice], Any], count: int, step: int, most: int) -> list[Any]:
    """`work` on even parts of range(count). Parts are multiples of `step`, up to `most`, which is one too."""
    calls = CORES * -(-count // (most * CORES))
    size = min(max(-(-count // (calls * step)), 2) * step, most)
    first, *rest = blocks(count, size)
    others = [thread_pool(CORES).submit(work, part) for part in rest]
    return [work(first), *(other.result() for other in others)]


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
