"""W3: two periodic 128 x 128 sheets joined by Gaussian kernels."""

import numpy as np

from benchmarks.harness import MODELS, Comparison, Contender, within
from benchmarks.peers import jitted, with_brainpy, with_scipy

TUNED = {"method": "rk4", "step": 0.25, "precision": "float32"}


def start(side):
    return np.random.default_rng(0).uniform(0, 0.5, (side, side))


def profile(sigma, side):
    """One axis of the kernel, with offset zero first."""
    offsets = (np.arange(side) + side // 2) % side - side // 2
    weights = np.exp(-(offsets**2) / (2 * sigma**2)) * (abs(offsets) <= 3 * sigma)
    return weights / weights.sum()


def blurs(xp, side, dtype, way):
    """The two kernels, applied as circulant matrices or through the FFT."""
    if way == "matrices":
        places = (np.arange(side)[:, None] - np.arange(side)) % side
        return [lambda x, m=profile(sigma, side)[places].astype(dtype): m @ x @ m for sigma in (2, 4)]  # noqa: B008
    spectra = [np.fft.rfft2(np.outer(*[profile(sigma, side)] * 2)).real.astype(dtype) for sigma in (2, 4)]
    return [lambda x, spectrum=spectrum: xp.fft.irfft2(spectrum * xp.fft.rfft2(x)) for spectrum in spectra]


def slopes(xp, narrow, wide, E, I):
    near = narrow(E)
    return 1 / (1 + xp.exp(2 + 10 * wide(I) - 12 * near)) - E, 2 * (1 / (1 + xp.exp(4 - 10 * near)) - I)


def ours(solver=TUNED, side=128):
    import neurodyn as nd

    model = nd.load(MODELS / "sheet.yaml").replace(parameters={"side": side, "E0": start(side)})

    def run():
        final = nd.simulate(model, solver=solver).final
        return np.array([final["E.x"].values, final["I.x"].values])

    return run


def brainpy(side=128, steps=80, way="matrices"):
    import jax.numpy as jnp

    narrow, wide = blurs(jnp, side, "f4", way)

    def sheets(E, I, t):
        return slopes(jnp, narrow, wide, E, I)

    solve = with_brainpy(sheets, 20 / steps, steps)
    return jitted(lambda E: jnp.stack(solve((E, jnp.zeros_like(E)))), start(side).astype("f4"))


def scipy(side=128, **options):
    narrow, wide = blurs(np, side, float, "matrices" if side <= 128 else "fft")
    state = np.array([start(side), np.zeros((side, side))])
    return with_scipy(lambda state, t: np.array(slopes(np, narrow, wide, *state)), state, 20, **options)


def compare(title, side, steps, repeats):
    exact = scipy(side)

    def check(state):
        return within(abs(state - exact).max())

    return Comparison(
        title,
        Contender("neurodyn, rk4, float32", ours(TUNED | {"step": 20 / steps}, side), check),
        [Contender(f"BrainPy, rk4, float32, {way}", brainpy(side, steps, way), check) for way in ("matrices", "fft")],
        target=2,
        others=[Contender("neurodyn, default solver", ours(None, side), check, repeats=1)],
        repeats=repeats,
    )


def comparisons():
    yield compare("W3: two 128 x 128 sheets", 128, 80, 10)
