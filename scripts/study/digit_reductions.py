"""MNIST: what each reduction keeps."""

from __future__ import annotations

import numpy as np
from scipy.stats import kurtosis

from neurodyn.plot.style import new_figure

from . import published
from .figures import image_rows, plot_by_method
from .plan import Study, progress
from .reductions import METHODS
from .report import Report, spread


def run(study: Study, report: Report) -> None:
    _errors(study, report)
    _components(study, report)


def _errors(study: Study, report: Report) -> None:
    plan, reductions = study.plan, study.reductions
    sizes = dict.fromkeys(METHODS, plan.components)
    sizes |= {"PCA": (1, *plan.components), "Random projection": plan.projections}
    training: dict[tuple[str, int], list[float]] = {}
    validation = training.copy()
    for method, size in progress([(m, size) for m in METHODS for size in sizes[m]], "MNIST reductions"):
        for errors, digits in ((training, study.training), (validation, study.validation)):
            errors[method, size] = [reductions.error(digits.images, method, size, seed) for seed in plan.seeds]
    mistaken = {("PCA without the mean", size): [reductions.pca_error_without_mean(size)] for size in sizes["PCA"]}

    omitted = np.mean(study.training.images.mean(axis=0) ** 2)
    report.section(
        "MNIST: reconstruction",
        f"""Errors are mean squares per pixel. The rows named PCA are its true error. The study's PCA errors
        match a reconstruction that leaves out the mean image, which adds {omitted:.4f}, so they stand beside
        that. ICA works on standardised pixels, as in the study; it does not optimise reconstruction, and its
        error is that of PCA on the same input. An autoencoder neuron is a choice among 8 values.""",
    )
    report.compare("Training error", ["Method", "Size"], training | mistaken, published.DIGIT_ERRORS, 4)
    report.text(
        """The same reductions, on the validation images. Standardising harms ICA here: a pixel that was
        hardly ever inked in training can lie thousands of standard deviations out when it is."""
    )
    report.table(
        ["Method", "Size", "Validation error"], ([*key, spread(errors, 4)] for key, errors in validation.items())
    )
    figure, axes = new_figure(1, 2, sharey=True)
    for ax, errors, name in zip(axes.flat, (training, validation), ("training", "validation"), strict=True):
        plot_by_method(ax, errors, "components", f"{name} error per pixel")
        ax.set(xscale="log")
    report.figure(figure, "digit-errors", "Reconstruction error against size.")

    shown = study.validation.images[:12]
    rebuilt = {
        f"{method}, {size}": reductions.reconstruct(shown, method, size)
        for method in METHODS
        for size in sizes[method]
        if size > 1
    }
    report.figure(image_rows({"Original": shown} | rebuilt), "reconstructions", "Validation digits, rebuilt.")


def _components(study: Study, report: Report) -> None:
    plan, reductions = study.plan, study.reductions
    largest = max(plan.components)
    pca, ica = (reductions.fitted(method, largest) for method in ("PCA", "ICA"))
    variance = 100 * np.cumsum(pca.explained_variance_ratio_)
    report.section(
        "MNIST: variance and kurtosis",
        f"""A Gaussian has an excess kurtosis of 0. The study finds ICA's components far less Gaussian than
        PCA's. {reductions.ica_convergence()} That changes its axes but not its error.""",
    )
    kept = {("PCA", size): variance[size - 1] for size in (1, *plan.components)}
    report.compare("Variance kept, %", ["Method", "Size"], kept, published.VARIANCE, 2)

    excess = {method: np.sort(kurtosis(reductions.codes(method, largest)))[::-1] for method in METHODS[:3]}
    report.table(
        ["Method", "Size", "Excess kurtosis of the components: median (range)"],
        ([method, largest, spread(values, 2, np.median)] for method, values in excess.items()),
    )
    figure, ((left, right),) = new_figure(1, 2)
    numbers = np.arange(1, largest + 1)
    left.plot(numbers, variance)
    left.set(xlabel="principal components", ylabel="variance kept, %", ylim=(0, 100))
    for method, values in excess.items():
        right.plot(numbers, values, label=method)
    right.set(xlabel="component, by kurtosis", ylabel="excess kurtosis", yscale="symlog")
    right.legend(frameon=False, fontsize="small")
    report.figure(figure, "variance-kurtosis", "Variance kept by PCA, and how far components are from Gaussian.")

    shown = np.eye(largest)[:12]
    patterns = ica.inverse_transform(shown) - study.training.images.mean(axis=0)
    axes = {"PCA": pca.components_[:12], "ICA": patterns}
    report.figure(image_rows(axes, signed=True), "components", "What one component adds to the mean image.")
