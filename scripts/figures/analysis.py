"""Draw the figures of docs/analysis.md, docs/accuracy.md and docs/classic-models.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import neurodyn as nd
from neurodyn.plot.style import COLOURS, new_figure

FOLDER = Path(__file__).parents[2] / "docs" / "figures"


def save(figure, name):
    """With a small palette, which keeps the file small."""
    figure.savefig(FOLDER / name, dpi=100)
    plt.close(figure)
    Image.open(FOLDER / name).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(FOLDER / name, optimize=True)


def dynamics():
    figure, [[left, right]] = new_figure(1, 2, (4.8, 3.7))
    nd.analysis.phase_plane("wilson_cowan").plot(ax=left)
    nd.analysis.continuation("wilson_cowan", "P", (0, 3)).plot(ax=right)
    save(figure, "dynamics.png")


def fit():
    traces = nd.simulate("wilson_cowan", protocol={"duration": 120, "record": {"samples": 400}}).traces
    rng = np.random.default_rng(0)
    data = traces.map(lambda trace: trace + rng.normal(0, 0.01, trace.shape))
    save(nd.fit("wilson_cowan", data, {"tau": 10, "c1": 14, "P": 1.5}).plot(), "fit.png")


def errors():
    save(nd.analysis.accuracy("wilson_cowan", solver={"rtol": 1e-4}).plot(), "accuracy.png")


def decisions(sure, fast):
    evidence, seeds = np.array([0.1, 0.25, 0.5, 0.75, 1, 1.5]), 10_000
    trials = nd.sweep("decision", {"evidence": evidence, "seed": range(seeds)}).trials.isel(trial=0)
    smooth = np.linspace(0.01, 1.5)
    for ax, label, values, theory in (
        (sure, "share correct", trials["F.lead"] > 0, lambda drift: 1 / (1 + np.exp(-4 * drift))),
        (fast, "mean reaction time", trials["duration"], lambda drift: np.tanh(2 * drift) / drift),
    ):
        ax.plot(smooth, theory(smooth), color=COLOURS[-1], label="random walk")
        ax.plot(evidence, values.mean("seed"), "o", color=COLOURS[0], label="model")
        ax.set(xlabel="evidence", ylabel=label, title="decision")
        print(label, values.mean("seed").values.round(3), "in theory", theory(evidence).round(3))
    sure.legend(frameon=False)


def classics():
    figure, axes = new_figure(3, 3, (3.3, 2.4))
    panels = iter(axes.flat)
    for name, draw, variable in [
        ("wilson_cowan", nd.plot.traces, "E.x"),
        ("amari_field", nd.plot.space_time, "F.u"),
        ("ring_attractor", nd.plot.space_time, "F.r"),
        ("hopfield", nd.plot.traces, "F.energy"),
        ("gated_dipole", nd.plot.traces, "ON.output"),
        ("delayed_inhibition", nd.plot.traces, "F.x"),
    ]:
        run = nd.simulate(name)
        ax = draw(run, variable, ax=next(panels))
        ax.set(title=name)
        if name == "gated_dipole":
            nd.plot.traces(run, "OFF.output", ax=ax).set(ylabel="output")
            ax.text(200, 0.2, "ON", color=COLOURS[0])
            ax.text(390, 0.07, "OFF", color=COLOURS[1])
    responses = nd.simulate("bcm").trials["cell.y"].values.reshape(-1, 4)
    ax = next(panels)
    ax.plot(responses)
    ax.set(xlabel="epoch", ylabel="response to each pattern", title="bcm")
    decisions(*panels)
    save(figure, "classic-models.png")


if __name__ == "__main__":
    for drawing in (dynamics, fit, errors, classics):
        drawing()
