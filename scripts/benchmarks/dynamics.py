"""Noise, sparse wiring, delays, events, stiffness and sampled input."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp

import neurodyn as nd
from benchmarks.harness import Comparison, Contender, within
from benchmarks.peers import jitted, with_scipy
from benchmarks.sizes import recurrent


def model_of(equations, protocol, parameters=None, **layer):
    protocol = protocol | {"record": {"variables": []}}
    return nd.Model(parameters=parameters, layers={"F": {"equations": equations, **layer}}, protocol=protocol)


def final_x(model, **options):
    return lambda: nd.simulate(model, **options).final["F.x"].values


def noisy_sweep():
    """Equal accuracy: the variance over all cells is within 1% of the closed form."""
    import brainpy
    import brainpy.math as bm

    rates, cells, duration = np.linspace(0.5, 2, 4096), 32, 10
    model = model_of("dx/dt = -k*x", {"duration": duration}, {"k": 1}, size=cells, noise={"x": 1})
    over = {"k": rates, "seed": range(len(rates))}

    def check(x):
        return within(abs((x**2 * 2 * rates[:, None]).mean() - 1), 0.01)

    def ours(solver):
        return lambda: nd.sweep(model, over, paired=True, solver=solver).final["F.x"].values

    def peer(method, step, kind):
        integral = brainpy.sdeint(
            f=lambda x, t, k: -k * x, g=lambda x, t, k: jnp.ones_like(x), method=method, dt=step, intg_type=kind
        )

        def run():
            x = bm.Variable(jnp.zeros((len(rates), cells)))

            def advance(_):
                x.value = integral(x.value, 0.0, rates[:, None].astype("f4"))

            bm.for_loop(advance, np.arange(round(duration / step)))
            return x.value

        compiled = bm.jit(run)
        return Contender(f"BrainPy, {method}, step {step}, float32", lambda: np.asarray(compiled()), check)

    return Comparison(
        "A sweep of 4096 noisy layers of 32 cells",
        Contender("neurodyn, heun, step 0.1, float32", ours(nd.Solver(step=0.1, precision="float32")), check),
        [peer("euler", 0.01, "Ito"), peer("heun", 0.1, "Stratonovich"), peer("exp_euler", 0.01, "Ito")],
        target=2,
        others=[Contender("neurodyn, default solver", ours(None), check, repeats=1)],
        repeats=2,
    )


def sparse_network():
    import brainevent

    cells, fan_in = 100_000, 100
    rng = np.random.default_rng(0)
    starts = np.arange(0, cells * fan_in + 1, fan_in)
    matrix = sparse.csr_array((rng.normal(0, 0.09, cells * fan_in), rng.integers(cells, size=cells * fan_in), starts))
    matrix.sum_duplicates()

    csr = brainevent.CSR(
        (matrix.data.astype("f4"), matrix.indices.astype("i4"), matrix.indptr.astype("i4")), shape=matrix.shape
    )
    mixers = {"exact": matrix.dot, "rk4, float32, CSR": (lambda csr, x: csr @ x, csr)}
    title = "A sparse network of 100,000 cells with 100 inputs each"
    return recurrent(title, rng.normal(size=cells), {"weights": matrix}, mixers, 4, 0.25, repeats=2)


def delayed():
    import brainpy.math as bm

    cells, step = 1000, 0.05
    model = model_of("dx/dt = -delay(x, 1)", {"duration": 6}, size=cells, initial={"x": 1})
    exact = sum((-1) ** n * (7 - n) ** n / math.factorial(n) for n in range(7))

    def peer():
        x, lag = bm.Variable(jnp.ones(cells)), round(1 / step)
        past = bm.LengthDelay(x, lag, initial_delay_data=1.0)

        def advance(_):
            x.value = x.value - step * (past(lag) + past(lag - 1)) / 2
            past.update(x.value)

        bm.for_loop(advance, np.arange(round(6 / step)))
        return x.value

    def check(x):
        return within(abs(x - exact).max())

    return Comparison(
        "1000 cells with a delay",
        Contender("neurodyn, rk4, float32", final_x(model, solver=nd.Solver(step=0.5, precision="float32")), check),
        [Contender("BrainPy, LengthDelay, trapezoid, float32", jitted(peer), check)],
        others=[Contender("neurodyn, default solver", final_x(model), check)],
    )


def crossings():
    levels = np.linspace(0.1, 0.9, 200)
    model = model_of("dx/dt = 1 - x", {"duration": 10, "until": "x > level"}, {"level": 0.5})

    def crossing(level):
        def event(t, x):
            return x[0] - level

        event.terminal = True
        return solve_ivp(lambda t, x: 1 - x, (0, 10), [0], events=event, rtol=1e-5).t[-1]

    def check(times):
        return within(abs(times + np.log(1 - levels)).max())

    return Comparison(
        "200 located threshold crossings",
        Contender(
            "neurodyn, default solver",
            lambda: nd.sweep(model, {"level": levels}, summaries={"t": "t"}).summary["t"].values,
            check,
        ),
        [Contender("SciPy, RK45 with an event", lambda: np.array([*map(crossing, levels)]), check)],
        target=2,
    )


def stiff():
    model = model_of("dx/dt = y; dy/dt = 1000*(1 - x^2)*y - x", {"duration": 2000}, initial={"x": 2})

    def scipy(**options):
        return with_scipy(
            lambda s, t: np.array([s[1], 1000 * (1 - s[0] ** 2) * s[1] - s[0]]), np.array([2.0, 0]), 2000, **options
        )[0]

    exact = scipy(method="Radau")

    def check(x):
        return within(abs(x - exact))

    return Comparison(
        "Van der Pol's oscillator at mu = 1000",
        Contender("neurodyn, stiff", final_x(model, solver=nd.Solver(method="stiff", rtol=1e-2, atol=1e-4)), check),
        [Contender("SciPy, LSODA", lambda: scipy(method="LSODA", rtol=1e-5, atol=1e-7), check)],
        target=2,
    )


def sampled_input():
    samples, interval = np.random.default_rng(0).normal(size=(10_001, 50)), 0.1
    inputs = {"F.I": nd.Series(series=samples, interval=interval)}
    model = model_of("dx/dt = I - x", {"duration": 1000, "inputs": inputs}, size=50, inputs=["I"])
    exact, kept = np.zeros(50), math.exp(-interval)
    for left, right in itertools.pairwise(samples):
        rise = (right - left) / interval
        exact = right - rise + (exact - left + rise) * kept

    def peer(samples):
        import brainpy

        integral = brainpy.odeint(lambda x, t, left, rise: left + rise * t - x, method="rk4", dt=interval)
        return jax.lax.scan(
            lambda x, s: (integral(x, 0.0, s[0], (s[1] - s[0]) / interval), None),
            jnp.zeros(50),
            (samples[:-1], samples[1:]),
        )[0]

    def check(x):
        return within(abs(x - exact).max())

    return Comparison(
        "50 cells driven by 10,000 samples",
        Contender(
            "neurodyn, rk4, float32", final_x(model, solver=nd.Solver(step=interval, precision="float32")), check
        ),
        [Contender("BrainPy, rk4, float32", jitted(peer, samples.astype("f4")), check)],
        others=[Contender("neurodyn, default solver", final_x(model), check)],
    )


def comparisons():
    for workload in (noisy_sweep, sparse_network, delayed, crossings, stiff, sampled_input):
        yield workload()
