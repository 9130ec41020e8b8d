"""The study's discrete autoencoder, as a scikit-learn transformer."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data


class Weights(NamedTuple):
    encoder: Any  # (features, neurons * values)
    encoder_bias: Any  # (neurons, values)
    decoder: Any  # (neurons * values, features)
    decoder_bias: Any  # (features,)


class DiscreteAutoencoder(TransformerMixin, BaseEstimator):
    """One hidden layer of `n_components` neurons, each a one-hot choice among `n_values`.

    Encoder and decoder are affine, and are trained with Adam on the squared reconstruction error. The choice
    has no gradient, so that of its softmax stands in: the straight-through estimator. `transform` gives the
    codes side by side, as (samples, n_components * n_values) zeros and ones.
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        n_values: int = 8,
        epochs: int = 30,
        batch_size: int = 100,
        learning_rate: float = 0.003,
        random_state: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_values = n_values
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> DiscreteAutoencoder:
        for name in ("n_components", "n_values", "epochs", "batch_size"):
            check_scalar(getattr(self, name), name, (int, np.integer), min_val=1)
        check_scalar(self.learning_rate, "learning_rate", (int, float), min_val=0, include_boundaries="neither")
        samples = validate_data(self, X, dtype=float)
        # One scale for all features leaves the loss as it is, and lets one learning rate suit any units.
        self.mean_, self.scale_ = samples.mean(axis=0), np.sqrt(samples.var(axis=0).mean()) or 1.0

        random = check_random_state(self.random_state)
        count, features = samples.shape
        width = self.n_components * self.n_values
        start = Weights(
            random.normal(scale=features**-0.5, size=(features, width)),
            np.zeros((self.n_components, self.n_values)),
            np.zeros((width, features)),
            np.zeros(features),
        )
        size = min(self.batch_size, count)
        order = np.concatenate([random.permutation(count) for _ in range(self.epochs)])
        batches = order[: len(order) // size * size].reshape(-1, size)
        trained = _train(start, (samples - self.mean_) / self.scale_, batches, self.learning_rate)
        self.weights_ = Weights(*(np.asarray(array, float) for array in trained))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=float, reset=False)
        choices = _scores(self.weights_, (samples - self.mean_) / self.scale_).argmax(axis=-1)
        return np.eye(self.n_values)[choices].reshape(len(samples), -1)

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return _decode(self.weights_, check_array(X)) * self.scale_ + self.mean_


def _scores(weights: Weights, samples: Any) -> Any:
    return (samples @ weights.encoder).reshape(-1, *weights.encoder_bias.shape) + weights.encoder_bias


def _decode(weights: Weights, codes: Any) -> Any:
    return codes @ weights.decoder + weights.decoder_bias


def straight_through(scores: jax.Array) -> jax.Array:
    """The one-hot choice along the last axis, with the gradient of the softmax."""
    soft = jax.nn.softmax(scores)
    return jax.nn.one_hot(scores.argmax(axis=-1), scores.shape[-1]) + (soft - jax.lax.stop_gradient(soft))


def _loss(weights: Weights, samples: jax.Array) -> jax.Array:
    codes = straight_through(_scores(weights, samples)).reshape(len(samples), -1)
    return jnp.square(_decode(weights, codes) - samples).sum(axis=1).mean()


@partial(jax.jit, static_argnames="learning_rate")
def _train(weights: Weights, samples: jax.Array, batches: jax.Array, learning_rate: float) -> Weights:
    optimiser = optax.adam(optax.cosine_decay_schedule(learning_rate, len(batches)))

    def step(carry: tuple[Any, Any], batch: jax.Array) -> tuple[tuple[Any, Any], None]:
        weights, state = carry
        updates, state = optimiser.update(jax.grad(_loss)(weights, samples[batch]), state)
        return (optax.apply_updates(weights, updates), state), None

    return jax.lax.scan(step, (weights, optimiser.init(weights)), batches)[0][0]
