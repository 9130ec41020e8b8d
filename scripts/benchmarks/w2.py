"""W2: 900 trials of the orientation map. W2s: the same for 32 seeds.

Learning magnifies rounding, so accuracy is judged on the nine single trials from the initial weights.
"""

import numpy as np

from benchmarks.harness import Comparison, Contender, within
from benchmarks.peers import jitted, with_brainpy, with_scipy

TUNED = {"method": "rk4", "step": 0.1, "precision": "float32"}
ORDER = np.tile([0, 5, 1, 6, 2, 7, 3, 8, 4], 100)


def starting_weights(seed=0):
    weights = np.random.default_rng(seed).uniform(0, 0.25, (169, 19))
    return weights * 2.375 / weights.sum(axis=1, keepdims=True)


def wiring(dtype):
    """The excitatory, driving and inhibitory matrices, and the bars."""
    from neurodyn.model.geometry import Geometry

    distance = Geometry("hexagon", 15, 15).pair_offsets()["distance"]
    arrays = (
        0.4 * (distance == 1),
        0.286 * (distance <= 1),
        0.3 * (distance == 2),
        Geometry("hexagon", 5, 5).bars(9, 7),
    )
    return [array.astype(dtype) for array in arrays]


def ours(solver=TUNED, seeds=None):
    import neurodyn as nd

    model, start = nd.load("malsburg1973"), {"afferent.w": starting_weights()}
    if seeds:
        return lambda: nd.sweep(model, {"seed": range(seeds)}, solver=solver).final["afferent.w"].values
    return lambda: nd.simulate(model, start=start, solver=solver).final["afferent.w"].values


def our_trials(solver):
    import neurodyn as nd

    options = {"patterns": {"retina.R": "bars(9, 7)"}, "start": {"afferent.w": starting_weights()}, "learn": False}
    trials = nd.simulate("malsburg1973", solver=solver, **options).trials
    return np.stack([trials["E.x"], trials["I.x"]], axis=1)


def brainpy_trial(steps=200):
    import jax.numpy as jnp

    excite, drive, inhibit, _ = wiring("f4")
    both = np.hstack([excite, drive])

    def sheet(E, I, t, afferent):
        lateral = jnp.maximum(E - 1, 0) @ both
        return lateral[:169] + afferent - jnp.maximum(I - 1, 0) @ inhibit - E, lateral[169:] - I

    solve = with_brainpy(sheet, 20 / steps, steps)
    return lambda weights, bar: jnp.stack(solve((jnp.zeros(169), jnp.zeros(169)), weights @ bar))


def brainpy_trials(steps=200):
    import jax

    return jitted(jax.vmap(brainpy_trial(steps), (None, 0)), starting_weights().astype("f4"), wiring("f4")[3])()


def brainpy(seeds=None, steps=200):
    import brainpy.math as bm
    import jax

    trial, bars = brainpy_trial(steps), wiring("f4")[3]

    def learn(start):
        weights = bm.Variable(start)

        def present(bar):
            grown = weights.value + 0.05 * bm.outer(bm.maximum(trial(weights.value, bar)[0] - 1, 0), bar)
            weights.value = grown * 2.375 / grown.sum(axis=1, keepdims=True)

        bm.for_loop(present, bars[ORDER])
        return weights.value

    if seeds:
        return jitted(jax.vmap(learn), np.array([starting_weights(seed) for seed in range(seeds)], "f4"))
    return jitted(learn, starting_weights().astype("f4"))


def exact_trials():
    excite, drive, inhibit, bars = wiring(float)

    def trial(afferent):
        def slope(state, t):
            E, I = np.maximum(state - 1, 0)
            return np.array([excite @ E - inhibit @ I + afferent, drive @ E]) - state

        return with_scipy(slope, np.zeros((2, 169)), 20)

    return np.array([trial(starting_weights() @ bar) for bar in bars])


def checks():
    """For our solver's settings, and for BrainPy."""
    exact = exact_trials()

    def judged_by(trials):
        return lambda weights: within(abs(trials() - exact).max() if np.isfinite(weights).all() else np.inf)

    return lambda solver: judged_by(lambda: our_trials(solver)), judged_by(brainpy_trials)


def comparisons():
    our_check, brainpy_check = checks()
    adaptive = {"method": "tsit5"}
    yield Comparison(
        "W2: the orientation map, 900 trials",
        Contender("neurodyn, rk4, float32", ours(), our_check(TUNED)),
        [Contender("BrainPy, rk4, float32", brainpy(), brainpy_check)],
        target=10,
        others=[
            Contender("neurodyn, as shipped: rk4, float64", ours(None), our_check(None)),
            Contender("neurodyn, default solver", ours(adaptive), our_check(adaptive), repeats=1),
        ],
        repeats=3,
    )
