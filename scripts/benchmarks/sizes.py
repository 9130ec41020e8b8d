"""Other models and sizes. Both tools take the same RK4 steps in float32; our default solver is shown too."""

import jax.numpy as jnp
import numpy as np
from jax import lax

import neurodyn as nd
from benchmarks import w3
from benchmarks.harness import Comparison, Contender, within
from benchmarks.peers import jitted, with_brainpy, with_scipy


def compare(title, model, variable, step, peers, exact, target=2, repeats=3, others=()):
    def ours(solver):
        return lambda: nd.simulate(model, solver=solver).final[variable].values

    def check(result):
        return within(abs(result - exact).max())

    return Comparison(
        title,
        Contender("neurodyn, rk4, float32", ours(nd.Solver(step=step, precision="float32")), check),
        [Contender(label, run, check) for label, run in peers.items()],
        target=target,
        others=[Contender("neurodyn, default solver", ours(None), check, repeats=1), *others],
        repeats=repeats,
    )


def recurrent(title, start, wiring, mixers, duration, step, shape="size", **options):
    """dx/dt = -x + tanh(W x) + sin(t), where `mixers` holds ways to work out W x: NumPy's "exact", and BrainPy's."""
    layer = {shape: len(start), "equations": "dx/dt = -x + tanh(mix) + sin(t)", "initial": {"x": start}}
    model = nd.Model(
        layers={"F": layer},
        projections={"mix": {"from": "F.x", "to": "F", **wiring}},
        protocol={"duration": duration, "record": {"variables": []}},
    )
    exact_mix = mixers.pop("exact")

    def peer(mix, arrays):
        def slope(x, t, arrays):
            return -x + jnp.tanh(mix(arrays, x)) + jnp.sin(t)

        solve = with_brainpy(slope, step, round(duration / step))
        return jitted(lambda x, arrays: solve((x,), arrays)[0], start.astype("f4"), arrays)

    peers = {f"BrainPy, {label}": peer(*mixer) for label, mixer in mixers.items()}
    exact = with_scipy(lambda x, t: -x + np.tanh(exact_mix(x)) + np.sin(t), start, duration)
    return compare(title, model, "F.x", step, peers, exact, **options)


def dense(title, cells, duration, step, **options):
    rng = np.random.default_rng(0)
    matrix = rng.normal(0, 0.9 / np.sqrt(cells), (cells, cells))
    mixers = {"exact": matrix.dot, "rk4, float32": (jnp.dot, matrix.astype("f4"))}
    return recurrent(title, rng.normal(size=cells), {"weights": matrix}, mixers, duration, step, **options)


def dense_limits(cells, products):
    """What the machine allows: the products alone, one by one (bound by memory) and all at once (by arithmetic)."""
    matrix, vectors = np.ones((cells, cells), "f4"), np.ones((products, cells), "f4")
    ways = {"one by one": lambda: np.array([matrix @ x for x in vectors]), "all at once": lambda: vectors @ matrix}
    return [
        Contender(f"NumPy, only the products, {label}", run, lambda sums: within(abs(sums - cells).max()))
        for label, run in ways.items()
    ]


def wide_ring():
    cells = 10_000
    offsets = (np.arange(cells) + cells // 2) % cells - cells // 2
    spectrum = np.fft.rfft((2 * np.exp(-((offsets / 300) ** 2)) - np.exp(-((offsets / 900) ** 2))) / 300)
    mixers = {
        "exact": lambda x: np.fft.irfft(spectrum * np.fft.rfft(x)),
        "rk4, float32, FFT": (lambda spectrum, x: jnp.fft.irfft(spectrum * jnp.fft.rfft(x)), spectrum.astype("c8")),
    }
    kernel = {"kernel": "(2 * exp(-(distance/300)^2) - exp(-(distance/900)^2)) / 300"}
    start = np.sin(np.arange(cells) * 10 * np.pi / cells)
    return recurrent("A ring of 10,000 cells with a wide kernel", start, kernel, mixers, 20, 0.1, "ring")


def learning():
    rng = np.random.default_rng(0)
    start, inputs = rng.random((100, 784)) / 784, rng.random((20, 784))
    rule = {"from": "In.I", "to": "F", "weights": start, "learn": "dw/dt = 0.1 * post.y * (pre.I / 784 - w)"}
    model = nd.Model(
        layers={"In": {"size": 784, "inputs": ["I"]}, "F": {"size": 100, "equations": "dy/dt = -y + up"}},
        projections={"up": rule},
        protocol={"patterns": {"In.I": inputs}, "duration": 5, "record": {"variables": []}},
    )

    def slope(y, w, t, I):
        return w @ I - y, 0.1 * y[:, None] * (I / 784 - w)

    solve = with_brainpy(slope, 0.25, 20)
    peer = jitted(
        lambda w, rows: lax.scan(lambda s, I: (solve(s, I), None), (jnp.zeros(100), w), rows)[0][0],
        start.astype("f4"),
        inputs.astype("f4"),
    )
    state = np.column_stack([np.zeros(100), start])
    for I in inputs:
        state = with_scipy(lambda s, t, I=I: np.column_stack(slope(s[:, 0], s[:, 1:], t, I)), state, 5)
    return compare(
        "784 x 100 weights learning inside the ODE", model, "F.y", 0.25, {"BrainPy, rk4, float32": peer}, state[:, 0]
    )


def many_trials():
    inputs, trials = np.random.default_rng(0).random((100, 10)), 100_000
    rule = {"from": "In.I", "to": "F", "weights": 0.1, "after_trial": "w = w + 0.001 * post.y * (pre.I - post.y * w)"}
    model = nd.Model(
        layers={"In": {"size": 10, "inputs": ["I"]}, "F": {"size": 4, "equations": "dy/dt = -y + up"}},
        projections={"up": rule},
        protocol={
            "patterns": {"In.I": inputs},
            "epochs": 1000,
            "duration": 2,
            "reset": ["F"],
            "record": {"variables": ["F.y"], "samples": 0},
        },
    )

    def slope(y, t, drive):
        return drive - y

    def trial(w, I):
        y = solve((jnp.zeros(4),), w @ I)[0]
        return w + 0.001 * y[:, None] * (I - y[:, None] * w), y

    solve, rows = with_brainpy(slope, 0.25, 8), np.tile(inputs, (trials // 100, 1))
    peer = jitted(lambda rows: lax.scan(trial, jnp.full((4, 10), 0.1), rows)[1][-1], rows.astype("f4"))
    w = np.full(10, 0.1)
    for I in rows:
        y = (1 - np.exp(-2)) * w @ I
        w = w + 0.001 * y * (I - y * w)
    return compare("100,000 trials of a small learner", model, "F.y", 0.25, {"BrainPy, rk4, float32": peer}, y)


def comparisons():
    yield dense("5 cells for 10,000 steps", 5, 1000, 0.1, repeats=10)
    yield dense("5 cells for 100 steps: the cost of a call", 5, 10, 0.1, target=None, repeats=10)
    yield dense("A dense network of 2000 cells", 2000, 20, 0.2, others=dense_limits(2000, 400))
    yield wide_ring()
    yield learning()
    yield many_trials()
    yield w3.compare("Two 512 x 512 sheets", 512, 100, 2)
