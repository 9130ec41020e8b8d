"""Equilibria, phase planes, continuation, gradients, fitting and accuracy, on Wilson and Cowan's model."""

import contextlib
import io
import itertools

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import optimistix
from scipy import optimize
from scipy.integrate import solve_ivp

import neurodyn as nd
from benchmarks.harness import Comparison, Contender, within

MODEL = nd.load("wilson_cowan")
TIMES = np.linspace(0, 120, 121)
TRUE, GUESS = np.array([8, 16, 1.25]), np.array([10, 14, 1.5])
NAMES = ("tau", "c1", "P")
WINDOW = (-0.05, 0.5)


def rates(xp, E, I, tau=8, c1=16, P=1.25):
    def drift(x, drive, a, theta):
        most = 1 / (1 + np.exp(-a * theta))
        return (-x + (most - x) * (1 / (1 + xp.exp(a * (theta - drive))) - 1 + most)) / tau

    return drift(E, c1 * E - 12 * I + P, 1.3, 4), drift(I, 15 * E - 3 * I, 2, 3.7)


def scipy_traces(values, method="DOP853", tolerance=1e-12):
    options = {"rtol": tolerance, "atol": tolerance / 100}
    return solve_ivp(lambda t, y: rates(np, *y, *values), (0, TIMES[-1]), [0, 0], method, TIMES, **options).y.T


def diffrax_traces(values, adjoint):
    return diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, y, values: jnp.stack(rates(jnp, *y, *values))),
        diffrax.Tsit5(),
        0,
        TIMES[-1],
        1.0,
        jnp.zeros(2),
        values,
        saveat=diffrax.SaveAt(ts=TIMES),
        stepsize_controller=diffrax.PIDController(rtol=1e-5, atol=1e-7),
        adjoint=adjoint,
    ).ys


def brainpy_analysis(kind, work, **options):
    """BrainPy's analysers print as they go, need float64, and are made anew for each question."""
    import brainpy

    pair = [
        brainpy.odeint(lambda E, t, I, P=1.0: rates(jnp, E, I, P=P)[0]),
        brainpy.odeint(lambda I, t, E: rates(jnp, E, I)[1]),
    ]

    def run():
        quiet = io.StringIO()
        with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet), jax.enable_x64(True):
            window = {"E": list(WINDOW), "I": list(WINDOW)}
            return work(getattr(brainpy.analysis, kind)(pair, target_vars=window, **options))

    return run


def scipy_roots(side=4):
    starts = itertools.product(np.linspace(*WINDOW, side), repeat=2)
    with np.errstate(over="ignore"):
        tries = [optimize.root(lambda y: rates(np, *y, P=1), start) for start in starts]
    return np.unique([one.x.round(7) for one in tries if one.success], axis=0)


def equilibria_and_plane():
    exact, quiet = scipy_roots(20), {"with_plot": False, "with_return": True}
    options = {"parameters": {"P": 1}, "bounds": dict.fromkeys(("E.x", "I.x"), WINDOW)}

    def check(points):
        return within(abs(np.sort(points, axis=0) - exact).max() if len(points) == 3 else np.inf)

    def fixed_points(plane):
        return plane.plot_fixed_point(select_candidates="aux_rank", tol_aux=1e-11, **quiet)

    def whole_plane(plane):
        plane.plot_vector_field(**quiet)
        plane.plot_nullcline(**quiet)
        return fixed_points(plane)

    def peer(work):
        return Contender("BrainPy PhasePlane2D", brainpy_analysis("PhasePlane2D", work, resolutions=0.002), check, 1)

    yield Comparison(
        "Three equilibria and their stability",
        Contender("neurodyn, 512 starts", lambda: nd.analysis.equilibria(MODEL, **options).points, check),
        [peer(fixed_points)],
        target=2,
        others=[Contender("SciPy root from 16 starts, no stability", scipy_roots, check)],
    )
    yield Comparison(
        "A phase plane: flow, nullclines and equilibria",
        Contender("neurodyn", lambda: nd.analysis.phase_plane(MODEL, starts=[], **options).points, check),
        [peer(whole_plane)],
        target=2,
    )


def folds():
    """BrainPy looks for equilibria on a grid of values, and so places a fold only to the grid's spacing."""

    def at_fold(z):
        shifts = 1e-20j * np.eye(2)
        jacobian = [np.imag(rates(np, *(z[:2] + shift), P=z[2])) * 1e20 for shift in shifts]
        return [*rates(np, *z[:2], P=z[2]), np.linalg.det(jacobian)]

    exact = [optimize.fsolve(at_fold, start, xtol=1e-12)[2] for start in ([0.14, 0.03, 0.9], [0.05, 0, 1.1])]

    def check(values):
        return within(abs(np.subtract(values, exact)).max(), 1e-2)

    def ours(**options):
        return lambda: [fold.value for fold in nd.analysis.continuation(MODEL, "P", (0, 3), **options).folds]

    def on_grid(diagram):
        values, counts = np.unique(
            diagram.plot_bifurcation(with_plot=False, with_return=True, num_rank=6)[1], return_counts=True
        )
        return values[counts > 1][[0, -1]]

    peer = brainpy_analysis("Bifurcation2D", on_grid, target_pars={"P": [0, 3]}, resolutions={"P": 0.01})
    yield Comparison(
        "A bifurcation diagram with two folds and a Hopf point",
        Contender("neurodyn", ours(oscillations=0), check),
        [Contender("BrainPy Bifurcation2D, 300 values", peer, check, 1)],
        target=2,
        others=[Contender("neurodyn, with the range of oscillation", ours(), check)],
    )


def gradient():
    import brainpy

    def loss(traces):
        return (traces**2).mean()

    shifts = 1e-5 * np.eye(3)
    exact = [(loss(scipy_traces(TRUE + s)[:, 0]) - loss(scipy_traces(TRUE - s)[:, 0])) / 2e-5 for s in shifts]

    def contender(label, traces, differentiate=jax.grad):
        compiled, values = jax.jit(differentiate(lambda values: loss(traces(values)))), jnp.asarray(TRUE)
        return Contender(
            label, lambda: np.asarray(compiled(values)), lambda slopes: within(abs(slopes / exact - 1).max())
        )

    def ours(**options):
        protocol = {"duration": TIMES[-1], "record": {"variables": ["E.x"], "samples": len(TIMES)}}
        function = nd.differentiable(MODEL, protocol=protocol, **options)
        return lambda values: function(dict(zip(NAMES, values, strict=True))).traces["E.x"]

    def stepped(values):
        integral = brainpy.odeint(lambda y, t, values: jnp.stack(rates(jnp, *y, *values)), method="rk4", dt=1.0)
        return jax.lax.scan(lambda y, t: (integral(y, t, values), y[0]), jnp.zeros(2), TIMES)[1]

    yield Comparison(
        "The gradient of a trace by three parameters, under jax.jit",
        contender("neurodyn, rk4, float32", ours(solver={"step": 1, "precision": "float32"})),
        [
            contender("BrainPy, rk4, float32", stepped),
            contender("diffrax, forward", lambda v: diffrax_traces(v, diffrax.ForwardMode())[:, 0], jax.jacfwd),
        ],
        target=2,
        others=[contender("neurodyn, default solver", ours())],
        repeats=20,
    )


def fitting():
    data = scipy_traces(TRUE) + np.random.default_rng(0).normal(0, 0.01, (len(TIMES), 2))

    def with_scipy(start, *options):
        return optimize.least_squares(lambda v: (scipy_traces(v, *options) - data).ravel(), start, x_scale=start).x

    best = with_scipy(TRUE)

    def check(values):
        return within(abs(values / best - 1).max())

    def ours(solver):
        traces, free = {"E.x": data[:, 0], "I.x": data[:, 1]}, dict(zip(NAMES, GUESS, strict=True))
        model = MODEL.replace(protocol={"duration": TIMES[-1]}, solver=solver)
        return lambda: np.array([*nd.fit(model, traces, free, times=TIMES).parameters.values()])

    @jax.jit
    def by_hand(start):
        def misses(values, _):
            return diffrax_traces(values, diffrax.ForwardMode()) - data

        return optimistix.least_squares(misses, optimistix.LevenbergMarquardt(1e-3, 1e-3), start, throw=False).value

    yield Comparison(
        "Three parameters fitted to noisy traces",
        Contender("neurodyn, rk4", ours({"step": 1}), check),
        [
            Contender("SciPy least_squares, LSODA", lambda: with_scipy(GUESS, "LSODA", 1e-6), check),
            Contender("diffrax and optimistix, by hand", lambda: np.asarray(by_hand(GUESS)), check),
        ],
        target=2,
        others=[Contender("neurodyn, default solver", ours(None), check)],
    )


def accuracy():
    """No peer has this check, so it is set beside the one run that it judges."""
    options = {"protocol": {"duration": TIMES[-1], "record": {"samples": len(TIMES)}}, "solver": {"rtol": 1e-4}}

    def run():
        return nd.simulate(MODEL, **options).traces["E.x"].values[0]

    true = abs(run() - scipy_traces(TRUE)[:, 0]).max()
    yield Comparison(
        "The accuracy check",
        Contender(
            "neurodyn",
            lambda: nd.analysis.accuracy(MODEL, **options).errors["E.x"],
            lambda error: within(abs(error / true - 1)),
        ),
        [],
        others=[Contender("the run alone", run, lambda _: within(true))],
    )


def comparisons():
    for workload in (equilibria_and_plane, folds, gradient, fitting, accuracy):
        yield from workload()
