"""The workloads' equations for other tools. Each is imported only when it is timed."""

from collections.abc import Callable
from typing import Any

import numpy as np


def with_scipy(slope: Callable[..., np.ndarray], start: np.ndarray, duration: float, **options: Any) -> np.ndarray:
    """The final state. By default the reference that errors are measured against."""
    from scipy.integrate import solve_ivp

    options = {"method": "DOP853", "rtol": 1e-10, "atol": 1e-10} | options
    solution = solve_ivp(
        lambda t, y: slope(y.reshape(start.shape), t).ravel(),
        (0, duration),
        start.ravel(),
        t_eval=[duration],
        **options,
    )
    return solution.y[:, -1].reshape(start.shape)


def with_brainpy(slope: Callable[..., Any], step: float, steps: int, method: str = "rk4") -> Callable[..., Any]:
    """A function from a tuple of starting arrays, and arguments, to the final arrays.

    `slope` takes the arrays, then `t`, then the arguments, as `brainpy.odeint` wants.
    """
    import brainpy
    import brainpy.math as bm

    integral = brainpy.odeint(slope, method=method, dt=step)

    def solve(start: tuple[Any, ...], *args: Any) -> tuple[Any, ...]:
        variables = [bm.Variable(array) for array in start]

        def advance(count: Any) -> None:
            new = integral(*(variable.value for variable in variables), count * step, *args)
            for variable, value in zip(variables, new if len(variables) > 1 else [new], strict=True):
                variable.value = value

        bm.for_loop(advance, np.arange(steps, dtype="f4"))
        return tuple(variable.value for variable in variables)

    return solve


def jitted(function: Callable[..., Any], *args: Any) -> Callable[[], np.ndarray]:
    """A call that waits for its result, with the arguments on the device already."""
    import jax

    compiled, placed = jax.jit(function), jax.device_put(args)
    return lambda: np.asarray(compiled(*placed))
