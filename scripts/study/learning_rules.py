"""PCA and ICA as continuous-time learning: the models oja, sanger and ica."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity

import neurodyn as nd
from neurodyn.plot.style import new_figure

from .figures import image_rows
from .plan import Study, progress
from .report import Report, spread

COMPONENTS = 5
# Two components part as age^-(eta * halving * the gap in their variances). The digits' is only 0.04.
HALVING = 5000
LEAST_COSINE = 0.99
LEAST_CORRELATION = 0.95


def _learn(model: str, samples: np.ndarray, epochs: int, seed: int, **parameters: int) -> np.ndarray:
    run = nd.simulate(
        model,
        parameters={"n": samples.shape[1], "halving": HALVING, **parameters},
        patterns={"input.x": samples},
        protocol={"epochs": epochs, "order": "shuffle"},
        seed=seed,
        progress=False,
    )
    return run.final["afferent.w"].values


def sanger(centred: np.ndarray, count: int, epochs: int, seed: int) -> np.ndarray:
    return _learn("sanger", centred, epochs, seed, components=count)


def oja(centred: np.ndarray, count: int, epochs: int, seed: int) -> np.ndarray:
    """Oja's cell finds one component, so it is run again on what the ones before leave unexplained."""
    axes = []
    for number in range(count):
        weights = _learn("oja", centred, epochs, seed * count + number)
        centred = centred - np.outer(centred @ weights, weights) / (weights @ weights)
        axes.append(weights)
    return np.array(axes)


def recovery(sources: np.ndarray, signals: np.ndarray) -> np.ndarray:
    """Each source's absolute correlation with a signal of its own. Both are (time, channel)."""
    count = sources.shape[1]
    correlations = np.abs(np.corrcoef(sources.T, signals.T)[:count, count:])
    return correlations[linear_sum_assignment(correlations, maximize=True)]


def run(study: Study, report: Report) -> None:
    _principal_components(study, report)
    _separation(study, report)


def _principal_components(study: Study, report: Report) -> None:
    plan = study.plan
    digits = load_digits().data / 16
    centred = digits - digits.mean(axis=0)
    exact = PCA(COMPONENTS).fit(digits).components_
    rows, shown = [], {"scikit-learn": exact}
    for name, rule in progress({"Oja": oja, "Sanger": sanger}.items(), "Learning rules"):
        learnt = [rule(centred, COMPONENTS, plan.learning_epochs, seed) for seed in plan.seeds]
        cosines = np.array([np.diag(cosine_similarity(weights, exact)) for weights in learnt])
        verdict = report.check(f"{name}'s rule", np.abs(cosines).min() > LEAST_COSINE)
        rows.append([name, *(f"{least:.4f}" for least in np.abs(cosines).min(axis=0)), verdict])
        shown[name] = learnt[0] * np.sign(cosines[0])[:, None]
    report.section(
        "Principal components by Hebbian learning",
        f"""The models `oja` and `sanger` see scikit-learn's 8 × 8 digits, centred, for
        {plan.learning_epochs} epochs. Oja's single cell is run once per component, on what the earlier ones
        leave. Each entry is the worst seed's absolute cosine with scikit-learn's component.""",
    )
    report.table(["Rule", *map(str, range(1, COMPONENTS + 1)), f"All above {LEAST_COSINE}"], rows)
    report.figure(image_rows(shown, signed=True), "hebbian-components", "The components, with signs matched.")


def _separation(study: Study, report: Report) -> None:
    traces = [nd.simulate("ica", seed=seed, progress=False).traces.isel(trial=-1) for seed in study.plan.seeds]
    mixed, separated = (
        np.array([recovery(trace["sources.s"].values, trace[name].values) for trace in traces])
        for name in ("sensors.x", "output.y")
    )
    report.section(
        "Source separation by the natural gradient",
        """The model `ica` mixes three waves and learns to unmix them. Each entry is the absolute correlation
        of a source with a channel of its own, over the last trial.""",
    )
    verdict = report.check("Source separation", separated.min() > LEAST_CORRELATION)
    report.table(
        ["Channels", "Sine", "Square", "Triangle", f"All above {LEAST_CORRELATION}"],
        [
            ["Mixtures", *(spread(source, 4) for source in mixed.T), ""],
            ["Outputs", *(spread(source, 4) for source in separated.T), verdict],
        ],
    )
    figure, axes = new_figure(3, 3, size=(3.4, 1.2), sharex=True)
    columns = {"Sources": "sources.s", "Mixtures": "sensors.x", "Outputs": "output.y"}
    for column, (title, name) in zip(axes.T, columns.items(), strict=True):
        for ax, channel in zip(column, traces[0][name].values.T, strict=True):
            ax.plot(traces[0]["time"], channel, linewidth=1)
        column[0].set(title=title)
        column[-1].set(xlabel="time")
    report.figure(figure, "separation", "The last trial (first seed).")
