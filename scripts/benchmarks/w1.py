"""W1: a 32-cell competitive field, swept over 64 decays by 64 signal shapes."""

import numpy as np

from benchmarks.harness import MODELS, Comparison, Contender, within
from benchmarks.peers import jitted, with_brainpy, with_scipy

DECAYS, HALVES = np.linspace(0.1, 1, 64), np.linspace(0.2, 1, 64)
INPUT = 0.25 * (1 + np.sin(1.7 * np.arange(32)))
TUNED = {"method": "ralston4", "step": 0.24, "precision": "float32"}


def slope(x, A, c, I):
    f = x * x / (c * c + x * x)
    return f + I - x * (A + I + f.sum(axis=-1, keepdims=True))


def pairs(decays=DECAYS, dtype="f4"):
    return [grid.reshape(-1, 1).astype(dtype) for grid in np.meshgrid(decays, HALVES, indexing="ij")]


def ours(solver=TUNED, decays=DECAYS, **options):
    import neurodyn as nd

    model = nd.load(MODELS / "field.yaml")
    return lambda: nd.sweep(model, {"A": decays, "c": HALVES}, solver=solver, **options).final["F.x"].values


def brainpy(steps=(5, 36)):
    import jax

    def field(x, t, A, c, I):
        return slope(x, A, c, I)

    shown, stored = (with_brainpy(field, time / n, n, "ralston4") for time, n in zip((1, 9), steps, strict=True))
    return jitted(
        jax.vmap(lambda A, c: stored(shown((np.zeros(32, "f4"),), A, c, INPUT.astype("f4")), A, c, 0.0)[0]), *pairs()
    )


def vmapped_diffrax(decays=DECAYS):
    import diffrax
    import jax

    def run(A, c):
        x = jax.numpy.zeros(32)
        for I, time in ((INPUT.astype("f4"), 1), (0.0, 9)):
            term = diffrax.ODETerm(lambda t, x, args, I=I: slope(x, A, c, I))
            control = diffrax.PIDController(rtol=1e-4, atol=1e-6)
            x = diffrax.diffeqsolve(term, diffrax.Tsit5(), 0, time, 0.2, x, stepsize_controller=control).ys[0]
        return x

    return jitted(jax.vmap(run), *pairs(decays))


def scipy(decays=DECAYS, **options):
    A, c = pairs(decays, float)
    shown = with_scipy(lambda x, t: slope(x, A, c, INPUT), np.zeros((len(A), 32)), 1, **options)
    return with_scipy(lambda x, t: slope(x, A, c, 0), shown, 9, **options)


def error_against(exact):
    """Of the run at the 99th percentile: the few on the edge between two outcomes magnify any error."""
    return lambda x: np.quantile(abs(x.reshape(exact.shape) - exact).max(axis=1), 0.99)


def comparisons():
    error = error_against(scipy())

    def check(x):
        return within(error(x))

    yield Comparison(
        "W1: a sweep of 4096 competitive fields",
        Contender("neurodyn, ralston4, float32", ours(), check),
        [Contender("BrainPy, ralston4, float32", brainpy(), check)],
        target=2,
        others=[
            Contender("jax.vmap over diffrax, Tsit5, float32", vmapped_diffrax(), check),
            Contender("SciPy, RK45, all runs as one system", lambda: scipy(method="RK45", rtol=1e-4, atol=1e-6), check),
            Contender("neurodyn, default solver", ours(None), check),
        ],
        repeats=15,
    )
