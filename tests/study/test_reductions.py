import jax
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.preprocessing import StandardScaler

from scripts.study.autoencoder import DiscreteAutoencoder, straight_through
from scripts.study.reductions import Reductions

DIGITS = load_digits().data / 16


@pytest.fixture(scope="module")
def reductions():
    return Reductions(DIGITS)


def test_pca_error_is_the_discarded_variance(reductions):
    discarded = np.linalg.eigvalsh(np.cov(DIGITS.T, bias=True))[:-10].sum() / 64
    assert reductions.error(DIGITS, "PCA", 10) == pytest.approx(discarded, abs=1e-12)
    omitted = np.mean(DIGITS.mean(axis=0) ** 2)
    assert reductions.pca_error_without_mean(10) == pytest.approx(discarded + omitted, abs=1e-12)


def test_ica_keeps_every_component_although_the_first_pixel_is_constant(reductions):
    assert DIGITS[:, 0].std() == 0
    assert np.abs(np.cov(reductions.codes("ICA", 30).T, bias=True) - np.eye(30)).max() < 1e-8


def test_ica_rebuilds_what_pca_does_from_standardised_pixels(reductions):
    scaler = StandardScaler().fit(DIGITS)
    standardised = scaler.transform(DIGITS)
    axes = np.linalg.svd(standardised, full_matrices=False)[2][:30]
    expected = scaler.inverse_transform(standardised @ axes.T @ axes)
    assert np.abs(reductions.reconstruct(DIGITS, "ICA", 30) - expected).max() < 1e-8


def test_random_projection_loses_the_share_of_dimensions_dropped(reductions):
    errors = [reductions.error(DIGITS, "Random projection", 16, seed) for seed in range(100)]
    assert np.mean(errors) == pytest.approx(np.mean(DIGITS**2) * (1 - 16 / 64), rel=0.03)


def test_the_choice_is_one_hot_with_the_gradient_of_the_softmax():
    scores = np.array([0.2, 1.5, -1.0])
    soft = softmax(scores)
    assert straight_through(scores).tolist() == [0, 1, 0]
    assert np.abs(jax.jacobian(straight_through)(scores) - (np.diag(soft) - np.outer(soft, soft))).max() < 1e-6


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_the_autoencoder_learns_a_few_patterns_exactly_in_any_units(unit):
    samples = unit * np.repeat(DIGITS[:5], 20, axis=0)
    autoencoder = DiscreteAutoencoder(4, epochs=1000, learning_rate=0.01, random_state=0)
    rebuilt = autoencoder.inverse_transform(autoencoder.fit_transform(samples))
    assert np.abs(rebuilt - samples).max() < 1e-3 * unit


def test_autoencoder_codes_are_discrete_seeded_and_better_than_one_principal_component_each(reductions):
    codes = reductions.codes("Autoencoder", 5)
    assert (np.sort(codes.reshape(-1, 5, 8)) == [0] * 7 + [1]).all()
    assert (clone(reductions.fitted("Autoencoder", 5)).fit_transform(DIGITS) == codes).all()
    assert reductions.error(DIGITS, "Autoencoder", 5) < reductions.error(DIGITS, "PCA", 5)


@pytest.mark.parametrize("setting", ["n_components", "n_values", "epochs", "batch_size", "learning_rate"])
def test_the_autoencoder_names_a_bad_setting(setting):
    with pytest.raises(ValueError, match=setting):
        DiscreteAutoencoder(**{setting: 0}).fit(DIGITS)
