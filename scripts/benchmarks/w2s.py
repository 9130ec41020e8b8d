"""W2s: the orientation map for 32 seeds."""

from benchmarks import w2
from benchmarks.harness import Comparison, Contender


def comparisons():
    our_check, brainpy_check = w2.checks()
    yield Comparison(
        "W2s: the orientation map, 32 seeds",
        Contender("neurodyn, rk4, float32", w2.ours(seeds=32), our_check(w2.TUNED)),
        [Contender("BrainPy, rk4, float32, vmap", w2.brainpy(seeds=32), brainpy_check, repeats=1)],
        target=10,
        repeats=3,
    )
