"""MNIST: reduced pixels and cluster memberships as the input of a classifier."""

from __future__ import annotations

import copy
import functools
import itertools
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from . import published
from .clusterers import new_clusterer
from .plan import Study, side_by_side
from .reductions import METHODS
from .report import Report

PATIENCE = 10
Labelled = tuple[np.ndarray, np.ndarray]


def run(study: Study, report: Report) -> None:
    plan = study.plan

    @functools.cache
    def clusterer(method: str, count: int, seed: int) -> Any:
        return new_clusterer(method, count, seed).fit(study.training.images)

    def features(images: np.ndarray, kind: str, sizes: tuple[int, ...], seed: int) -> np.ndarray:
        if kind == "Pixels":
            return images
        if kind in METHODS:
            return study.reductions.fitted(kind, sizes[0], seed).transform(images)
        method = kind.removesuffix(" codes")
        return np.hstack([np.eye(count)[clusterer(method, count, seed).predict(images)] for count in sizes])

    def accuracy(kind: str, sizes: tuple[int, ...], seed: int) -> float:
        training, validation, test = (
            (features(digits.images, kind, sizes, seed).astype(np.float32), digits.labels)
            for digits in (study.training, study.validation, study.test)
        )
        return 100 * _early_stopped(plan.hidden_units, training, validation, seed).score(*test)

    jobs = [
        ("Pixels", ()),
        *((method, (max(plan.components),)) for method in METHODS),
        *(("k-means codes", counts) for counts in plan.k_means_codes),
        ("Diagonal mixture codes", plan.mixture_codes),
    ]
    for method, seed in itertools.product(METHODS, plan.seeds):  # Fitting one sets warning filters, so not in a thread.
        study.reductions.fitted(method, max(plan.components), seed)
    scores = side_by_side(accuracy, [(*job, seed) for job in jobs for seed in plan.seeds], "MNIST classifier")
    measured = {
        (kind, ", ".join(map(str, sizes))): [scores[kind, sizes, s] for s in plan.seeds] for kind, sizes in jobs
    }
    report.section(
        "MNIST: features for a classifier",
        f"""A network of {plan.hidden_units} hidden units is trained with Adam, and stopped early on the
        validation images. It is tested on {len(study.test.labels)} other digits, which stand in for the
        study's test split. Codes are an image's one-hot clusters at each k, side by side. Which kind of
        mixture the study took its codes from is not known to us.""",
    )
    report.compare("Accuracy, %", ["Features", "Size"], measured, published.ACCURACY)


def _early_stopped(hidden_units: int, training: Labelled, validation: Labelled, seed: int) -> MLPClassifier:
    # scikit-learn's own early stopping takes no validation set: it would give up a tenth of the training set.
    classifier = MLPClassifier(hidden_units, random_state=np.random.RandomState(seed))
    best, best_score, stale = classifier, -1.0, 0
    while stale < PATIENCE:
        score = classifier.partial_fit(*training, classes=np.unique(training[1])).score(*validation)
        stale += 1
        if score > best_score:
            best, best_score, stale = copy.deepcopy(classifier), score, 0
    return best
