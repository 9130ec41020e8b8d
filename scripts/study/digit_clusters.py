"""MNIST: how pure the clusters are, of pixels and of reduced pixels."""

from __future__ import annotations

import numpy as np
from sklearn.metrics.cluster import contingency_matrix

from neurodyn.cluster import purity
from neurodyn.plot.style import new_figure

from . import published
from .clusterers import THRESHOLDED, labels_near_count, new_clusterer
from .figures import image_rows, plot_by_method
from .plan import Study, progress, side_by_side
from .reductions import METHODS
from .report import Report, spread

BATCH = ("k-means", "k-means, standardised", "Diagonal mixture", "Full mixture")
AFTER_REDUCTION = ("k-means", "Diagonal mixture")
KEYS = ["Method", "k"]


def run(study: Study, report: Report) -> None:
    plan, (images, digits) = study.plan, study.training
    fewest = plan.cluster_counts[0]

    def fitted(method: str, count: int) -> list[np.ndarray]:
        # Each full mixture factorises a 784 × 784 matrix per cluster and step: the study's slowest fits.
        seeds = plan.seeds[:1] if method == "Full mixture" and count > fewest else plan.seeds
        return [new_clusterer(method, count, seed).fit_predict(images) for seed in seeds]

    labels = side_by_side(fitted, [(m, k) for m in BATCH for k in plan.cluster_counts], "MNIST clusters")
    purities = {key: [100 * purity(digits, run) for run in runs] for key, runs in labels.items()}
    online, settings = _online(study)

    report.section(
        "MNIST: purity of clusters",
        f"""Purity is the share of the {len(digits)} training images that show their cluster's commonest
        digit. k-means is neurodyn's, with ten restarts; the mixtures are scikit-learn's, with its defaults.
        Full mixtures above k={fewest} use one seed.""",
    )
    report.compare("Purity, %", KEYS, purities | online, published.PURITY)
    report.text(
        """The last four methods are not in the study. They learn from each image once, in an order that the
        seed shuffles. Leader, ART1 (on pixels above one half) and FuzzyART take a radius or vigilance and
        not a count, so that is bisected to come near k:"""
    )
    report.table([*KEYS, "Clusters found", "Radius or vigilance"], settings)
    figure, axes = new_figure(size=(7, 4))
    plot_by_method(axes[0, 0], purities | online, "clusters sought", "purity, %")
    report.figure(figure, "purity", "Purity against the number of clusters.")

    _describe(study, {method: labels[method, fewest][0] for method in BATCH}, report)
    _reduce_then_cluster(study, [purities[method, fewest] for method in AFTER_REDUCTION], report)


def _online(study: Study) -> tuple[dict[tuple[str, int], list[float]], list[list[object]]]:
    jobs = [(m, k) for m in ("Competitive learning", *THRESHOLDED) for k in study.plan.cluster_counts]
    purities, settings = {}, []
    for method, count in progress(jobs, "MNIST online clusters"):
        runs = []
        for seed in study.plan.seeds:
            order = np.random.default_rng(seed).permutation(len(study.training.labels))
            images, digits = (array[order] for array in study.training)
            if method in THRESHOLDED:
                threshold, labels = labels_near_count(method, images, count)
            else:
                threshold, labels = np.nan, new_clusterer(method, count, seed).fit_predict(images)
            runs.append((100 * purity(digits, labels), len(np.unique(labels)), threshold))
        purities[method, count], found, thresholds = np.transpose(runs).tolist()
        if method in THRESHOLDED:
            settings.append([method, count, spread(found, 0), spread(thresholds, 3)])
    return purities, settings


def _describe(study: Study, labels: dict[str, np.ndarray], report: Report) -> None:
    images, digits = study.training
    rows, means = [], {}
    for method, run in labels.items():
        table = contingency_matrix(run, digits)
        majority = np.unique(digits)[table.argmax(axis=1)]
        order = np.argsort(majority, kind="stable")
        shares = 100 * table.max(axis=1) / table.sum(axis=1)
        rows.append([method, ", ".join(f"{majority[at]} ({shares[at]:.0f}%)" for at in order)])
        means[method] = np.array([images[run == label].mean(axis=0) for label in np.unique(run)[order]])
    report.text("The study's ten k-means clusters had two of 6s and none of 5s. Ours, from the first seed:")
    report.table(["Method", "Commonest digit of each cluster, and its share"], rows)
    report.figure(image_rows(means), "cluster-means", "The mean image of each of those clusters.")


def _reduce_then_cluster(study: Study, on_pixels: list[list[float]], report: Report) -> None:
    plan, count = study.plan, study.plan.cluster_counts[0]

    def score(clusterer: str, method: str, size: int, seed: int) -> float:
        labels = new_clusterer(clusterer, count, seed).fit_predict(study.reductions.codes(method, size, seed))
        return 100 * purity(study.training.labels, labels)

    rows = [["Pixels", study.training.images.shape[1], *map(spread, on_pixels)]]
    for job in progress([(m, size) for m in METHODS for size in plan.clustered_components], "MNIST reduce, cluster"):
        cells = ([score(name, *job, seed) for seed in plan.seeds] for name in AFTER_REDUCTION)
        rows.append([*job, *map(spread, cells)])
    report.section(
        "MNIST: reduce, then cluster",
        f"Purity at k={count}. The study finds that PCA leaves it as it was and the other three lower it.",
    )
    report.table(["Features", "Size", *(f"{name}, %" for name in AFTER_REDUCTION)], rows)
