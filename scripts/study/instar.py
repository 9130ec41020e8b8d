"""MNIST: the continuous-time instar network beside the estimator that is its limit."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

import neurodyn as nd
from neurodyn.cluster import CompetitiveLearning, purity

from .figures import image_rows
from .plan import Study, progress
from .report import Report

MODEL = Path(__file__).with_name("instar.yaml")
ETA = 0.02


def network(images: np.ndarray, start: np.ndarray, tau: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights after one pass, and the most active cell at the end of each presentation."""
    parameters = {"cells": len(start), "pixels": images.shape[1], "start": start, "tau": tau, "eta": ETA}
    run = nd.simulate(MODEL, parameters=parameters, patterns={"image.x": images}, progress=False)
    return run.final["afferent.w"].values, run.trials["code.y"].values.argmax(axis=1)


def limit(images: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `network` tends to as tau falls to 0."""
    fitted = CompetitiveLearning(len(start), learning_rate=-np.expm1(-ETA), init=start).fit(images)
    return fitted.cluster_centers_, fitted.winners_


def run(study: Study, report: Report) -> None:
    images, digits = study.training
    start = images[: study.plan.cluster_counts[0]]
    results = {
        f"Network, τ = {tau:g}": network(images, start, tau)
        for tau in progress(study.plan.competition_times, "MNIST instar network")
    }
    centres, winners = results["Limit"] = limit(images, start)
    report.section(
        "MNIST: the instar network and its limit",
        f"""{len(start)} cells start from the first images, and see each image for one time unit. They compete
        with time constant τ while their weights follow dw/dt = {ETA}·y·(x − w). As τ falls this becomes
        `CompetitiveLearning` at a constant rate. Purity is that of the nearest final weights.""",
    )
    report.table(
        ["Run", "Purity, %", "Winners as in the limit, %", "Largest weight difference"],
        (
            [
                name,
                f"{100 * purity(digits, pairwise_distances_argmin(images, weights)):.1f}",
                f"{100 * np.mean(chosen == winners):.2f}",
                f"{np.abs(weights - centres).max():.2g}",
            ]
            for name, (weights, chosen) in results.items()
        ),
    )
    learnt = {name: weights for name, (weights, _) in results.items()}
    report.figure(image_rows(learnt), "instar", "The weights after one pass.")
