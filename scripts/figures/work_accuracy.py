"""Time W1 to W3 over a range of steps and tolerances, and draw docs/figures/work-accuracy.png."""

import sys
import timeit
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import w1, w2, w3

from neurodyn.plot.style import new_figure

FIXED, ADAPTIVE, BRAINPY, SCIPY = "neurodyn, fixed step", "neurodyn, adaptive", "BrainPy, fixed step", "SciPy, RK45"


def point(run, error):
    found, once = error(run()), timeit.timeit(run, number=1)
    return found, min(timeit.repeat(run, number=1, repeat=max(round(2 / once), 2)))


def adaptive(rtol):
    return {"method": "tsit5", "rtol": rtol, "atol": rtol / 100}


def field():
    error, tolerances = w1.error_against(w1.scipy()), (1e-3, 1e-4, 1e-6, 1e-8)
    return {
        FIXED: [point(w1.ours(w1.TUNED | {"step": 1 / n}), error) for n in (4, 5, 8, 16)],
        ADAPTIVE: [point(w1.ours(adaptive(rtol)), error) for rtol in tolerances],
        BRAINPY: [point(w1.brainpy((n, 9 * n)), error) for n in (4, 5, 8, 16)],
        SCIPY: [point(lambda r=r: w1.scipy(method="RK45", rtol=r, atol=r / 100), error) for r in tolerances],
    }


def orientation_map():
    exact = w2.exact_trials()

    def ours(solver):
        return point(w2.ours(solver), lambda _: abs(w2.our_trials(solver) - exact).max())

    return {
        FIXED: [ours(w2.TUNED | {"step": step}) for step in (0.2, 0.1, 0.05)],
        ADAPTIVE: [ours(adaptive(rtol)) for rtol in (1e-4, 1e-5, 1e-6, 1e-7)],
        BRAINPY: [
            point(w2.brainpy(steps=n), lambda _, n=n: abs(w2.brainpy_trials(n) - exact).max()) for n in (100, 200, 400)
        ],
    }


def sheet():
    exact, tolerances = w3.scipy(), (1e-3, 1e-4, 1e-6, 1e-8)

    def error(state):
        return abs(state - exact).max()

    return {
        FIXED: [point(w3.ours(w3.TUNED | {"step": 20 / n}), error) for n in (60, 80, 160, 320)],
        ADAPTIVE: [point(w3.ours(adaptive(rtol)), error) for rtol in tolerances],
        BRAINPY: [point(w3.brainpy(steps=n), error) for n in (60, 80, 160, 320)],
        SCIPY: [point(lambda r=r: w3.scipy(method="RK45", rtol=r, atol=r / 100), error) for r in tolerances],
    }


if __name__ == "__main__":
    figure, axes = new_figure(1, 3, (3.6, 3.3))
    for ax, (title, measure) in zip(axes.flat, {"W1": field, "W2": orientation_map, "W3": sheet}.items(), strict=True):
        for (label, points), marker in zip(measure().items(), "os^v", strict=False):
            ax.loglog(*zip(*points, strict=True), marker=marker, markersize=4, label=label)
        ax.axvline(1e-3, color="0.8", zorder=0)
        ax.yaxis.set_minor_formatter("")
        ax.set(title=title, xlabel="error", ylabel="seconds")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(Path(__file__).parents[2] / "docs" / "figures" / "work-accuracy.png", dpi=90)
