"""Call our programs from inside the user's JAX code, whose 64-bit mode may be off.

`our_settings` covers tracing, but `jax.jit` lowers a program after that context has ended, and then fails
on our 64-bit values. As one primitive, a call is always traced and lowered under our settings.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from neurodyn.compilation import our_settings
from neurodyn.errors import InputError

_CALL = Primitive("neurodyn")
_CALL.multiple_results = True


def _apply(*leaves: Any, function: Any, structure: Any, depth: int, staged: bool) -> list[Any]:
    """`depth` leading axes are mapped over, one run after another."""
    if not depth:
        with our_settings():
            return jax.tree.leaves(function(staged, *jax.tree.unflatten(structure, leaves)))
    each = functools.partial(_apply, function=function, structure=structure, depth=depth - 1, staged=staged)
    if staged:
        return jax.lax.map(lambda row: each(*row), leaves)  # type: ignore[no-any-return]
    return [jnp.stack(parts) for parts in zip(*map(each, *leaves), strict=True)]


def _shapes(*arrays: Any, shapes: Any, **_: Any) -> list[Any]:
    return [jax.core.ShapedArray(shape.shape, shape.dtype) for shape in shapes]


def _lower(context: Any, *arrays: Any, shapes: Any, **options: Any) -> Any:
    with our_settings():
        return mlir.lower_fun(functools.partial(_apply, staged=True, **options))(context, *arrays)


def _batch(arrays: Any, axes: Any, *, depth: int, shapes: Any, **options: Any) -> Any:
    size = next(array.shape[axis] for array, axis in zip(arrays, axes, strict=True) if axis is not None)
    rows = [
        jnp.broadcast_to(array, (size, *array.shape)) if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(arrays, axes, strict=True)
    ]
    shapes = tuple(jax.ShapeDtypeStruct((size, *shape.shape), shape.dtype) for shape in shapes)
    return _CALL.bind(*rows, depth=depth + 1, shapes=shapes, **options), [0] * len(shapes)


def _refuse_derivative(*_: Any, **__: Any) -> Any:
    raise InputError("a simulation has only first derivatives; take differences of its gradient")


_CALL.def_impl(lambda *arrays, shapes, **options: _apply(*arrays, staged=False, **options))
_CALL.def_abstract_eval(_shapes)
mlir.register_lowering(_CALL, _lower)
batching.primitive_batchers[_CALL] = _batch
ad.primitive_jvps[_CALL] = _refuse_derivative


def call_sealed(function: Callable[..., Any], result: Any, *args: Any) -> Any:
    """`function(staged, *args)`, where `staged` says that it is becoming part of someone else's program.

    `result` is a tree of the shapes and types that it returns.
    """
    leaves, structure = jax.tree.flatten(args)
    shapes, outer = jax.tree.flatten(result)
    outputs = _CALL.bind(*leaves, function=function, structure=structure, depth=0, shapes=tuple(shapes))
    return jax.tree.unflatten(outer, outputs)
