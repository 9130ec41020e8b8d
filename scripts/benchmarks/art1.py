"""ART1 as an ODE: models/art1.yaml against the same equations, protocol and early ending in SciPy."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

import neurodyn as nd
from benchmarks.harness import Comparison, Contender
from neurodyn.analysis import search
from neurodyn.cluster import ART1

MODEL = nd.load("art1")
RHO, L, K, HOLD = 0.6, 2, 4, 9
# Both tools are fastest, and still exact, with the Bogacki-Shampine pair at these tolerances. The others
# tried were the fifth-order pairs and SciPy's DOP853, at rtol 1e-2 to 1e-4.
LOOSE = {"rtol": 1e-2, "atol": 1e-4, "max_step": 0.3}
SHIPPED = {"rtol": 1e-4, "atol": 1e-6, "max_step": 0.3}


def step(value: float, low: float, high: float) -> float:
    share = min(max((value - low) / (high - low), 0.0), 1.0)
    return share * share * (3 - 2 * share)


def steps(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.minimum(np.maximum((values - low) / (high - low), 0), 1)
    return share * share * (3 - 2 * share)


def with_scipy(inputs: np.ndarray, N: int, **solver: Any) -> tuple[np.ndarray, np.ndarray]:
    """Categories and templates. The state is x, y, q, the two sets of weights, r, e and the stopwatch."""
    M = inputs.shape[1]
    ends = np.cumsum([0, M, N, N, N * M, N * M])
    parts = [slice(*pair) for pair in pairwise(ends)]
    bias = 0.2 + (N - np.arange(N)) / (4 * N * (M + 1) ** 2)

    def slopes(_: float, state: np.ndarray, I: np.ndarray, G: float, needed: float) -> np.ndarray:
        x, y, q, u, v = (state[part] for part in parts)
        u, v, (r, e, _) = u.reshape(N, M), v.reshape(N, M), state[-3:].tolist()
        h, f, Q, R = steps(x, 0.005, 0.02), steps(y, 0.5, 0.7), steps(q, 0.5, 0.8), step(r, 0.2, 0.25)
        X, F, positive = float(h.sum()), float(f.sum()), np.maximum(y, 0)
        g, E = 3 * positive * (1 + positive), (1 - Q) * (G * (1 - R * (1 - F)))
        resonance = G * (1 - R) * step(e, 0.7, 0.9)
        change = np.zeros_like(state)
        change[parts[0]] = -x + (1 - x) * (I + 0.9 * (f @ v)) - (1.5 + 5 * x) * F
        change[parts[1]] = (1 - y) * E * (bias + u @ h / L + g) - (1 + y) * (g.sum() - g) - (6 - 5 * E) * y
        change[parts[2]] = 3 * (1 - q) * (f * step(r, 0.6, 0.8) + steps(q, 0.1, 0.3)) if G else -2 * q
        if resonance:
            plasticity = K * resonance * f[:, None]
            change[parts[3]] = (plasticity * (h * (L / (L - 1 + X)) - u)).ravel()
            change[parts[4]] = (plasticity * (h - v)).ravel()
        mismatch = step(needed - X, 0.001, 0.01) + 1 - G
        change[-3:] = 4 * (1 - r) * mismatch - r / 5, F * (1 - R) - e, resonance + Q.min() + 1 - G
        return change

    def decided(_: float, state: np.ndarray, *args: Any) -> float:
        return float(state[-1] - HOLD)

    decided.terminal = True  # type: ignore[attr-defined]
    state, categories = np.zeros(ends[-1] + 3), []
    state[parts[3]], state[parts[4]], state[-3] = 1 / (M + 1), 1, 20 / 21
    for I in inputs.astype(float):
        state[-1], shown = 0, (I, min(I.sum(), 1), np.ceil(RHO * I.sum() - 1e-9))
        state = solve_ivp(slopes, (0, 20 * N + 20 + HOLD), state, events=decided, args=shown, **solver).y[:, -1]
        categories.append(state[parts[1]].argmax() if state[parts[1]].max() > 0.7 else -1)
        state = solve_ivp(slopes, (0, 3), state, args=(0 * I, 0, 0), **solver).y[:, -1].copy()
    return np.array(categories), state[parts[4]].reshape(N, M)


def with_neurodyn(inputs: np.ndarray, N: int, **solver: Any) -> tuple[np.ndarray, np.ndarray]:
    parameters = {"M": inputs.shape[1], "N": N, "rho": RHO}
    run = nd.simulate(MODEL, parameters=parameters, patterns={"F0.I": inputs}, solver=solver, progress=False)
    return search(run).categories, run.weights("top_down").T


def equal_to_the_algorithm(inputs: np.ndarray) -> Callable[[Any], tuple[bool, str]]:
    exact = ART1(RHO).fit(inputs)

    def check(result: tuple[np.ndarray, np.ndarray]) -> tuple[bool, str]:
        same = int((result[0] == exact.labels_).sum())
        error = abs(result[1][: len(exact.templates_)] - exact.templates_).max()
        return same == len(inputs) and error < 1e-6, f"{same}/{len(inputs)} categories, error {error:.0e}"

    return check


def noisy_copies(count: int, M: int, prototypes: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return (rng.random((prototypes, M)) < 0.4)[rng.integers(prototypes, size=count)] ^ (rng.random((count, M)) < 0.03)


def compare(count: int, M: int, N: int) -> Comparison:
    inputs = noisy_copies(count, M, N // 2)
    check = equal_to_the_algorithm(inputs)
    return Comparison(
        f"ART1 as an ODE: {count} presentations, M = {M}, N = {N}",
        Contender("neurodyn, bosh3, rtol 1e-2", lambda: with_neurodyn(inputs, N, method="bosh3", **LOOSE), check),
        [
            Contender("SciPy, RK23, rtol 1e-2", lambda: with_scipy(inputs, N, method="RK23", **LOOSE), check, 2),
            Contender("SciPy, RK45, rtol 1e-4", lambda: with_scipy(inputs, N, **SHIPPED), check, 1),
        ],
        target=10,
        others=[Contender("neurodyn as shipped: tsit5, rtol 1e-4", lambda: with_neurodyn(inputs, N), check)],
        repeats=3,
    )


def comparisons() -> Iterator[Comparison]:
    yield compare(40, 25, 10)
    yield compare(100, 100, 20)
