"""The affine Wasserstein GAN."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Game, Players, Reals
from nashflow.core._arrays import numbers, on_device

from ._checks import parameter


class AffineGAN(Game):
    """A generator G minimises, and a critic d maximises, d' (data_mean - G noise_mean)."""

    data_mean: Array
    noise_mean: Array
    regularization: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        generator, critic = self.split(x)
        error = generator @ self.noise_mean - self.data_mean
        pulls = [-jnp.outer(critic, self.noise_mean).ravel(), error]
        return jnp.concatenate(pulls) + self.regularization * x

    def costs(self, x: Array) -> Array:
        generator, critic = self.split(x)
        value = critic @ (self.data_mean - generator @ self.noise_mean)
        sizes = jnp.stack([jnp.sum(generator**2), critic @ critic])
        return jnp.stack([value, -value]) + self.regularization * sizes / 2

    @property
    def smooth_convex(self) -> bool:
        return True


def affine_gan(samples: Any, noise: Any, *, regularization: Any = 0.0) -> Game:
    """The Wasserstein GAN with generator z -> G z and critic x -> d' x.

    `game.split(x)` is (G, d). Only the mean is learned: the equilibria have G mean(noise) =
    mean(samples) and d = 0, so the noise must not have mean zero (append a column of ones to give
    the generator a bias). OMoD spirals away from them; optimistic learners converge.

    Args:
        samples: The data, one sample a row.
        noise: The generator's inputs, one sample a row.
        regularization: Adds half this times its squared norm to each player's cost. It becomes
            the modulus of monotonicity, and biases the solution.
    """
    data_mean, noise_mean = _mean(samples, "samples"), _mean(noise, "noise")
    players = Players.of_shapes([(data_mean.size, noise_mean.size), data_mean.size])
    return AffineGAN(
        data_mean=data_mean,
        noise_mean=noise_mean,
        regularization=parameter(regularization, "regularization", least=0),
        space=Reals(int(players.sizes.sum())),
        players=players,
    )


def _mean(samples: Any, name: str) -> Array:
    rows = numbers(samples, name)
    if rows.ndim != 2 or rows.size == 0:
        raise InputError(
            f"`{name}` has shape {rows.shape}. Give one sample a row: [[1, 2]] is one sample of "
            "two numbers, and [[1], [2]] two samples of one."
        )
    return on_device(rows.mean(0))
