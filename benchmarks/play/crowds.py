"""A congestion game on many simplices, written for nashflow and for NumPy."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

import nashflow as nf

Loss = Callable[[np.ndarray], np.ndarray]


class Crowds(nf.Game):
    """An action costs a player its own price, plus its own share and the mean share of all."""

    price: jax.Array
    space: nf.Simplices

    def __call__(self, x: jax.Array) -> jax.Array:
        shares = x.reshape(self.price.shape)
        return (self.price + shares + shares.mean(axis=0, keepdims=True)).ravel()

    def potential(self, x: jax.Array) -> jax.Array:
        return x @ (self(x) + self.price.ravel()) / 2


def crowds(players: int, actions: int) -> tuple[Crowds, Loss, np.ndarray]:
    """A fresh game, its loss in NumPy, and the uniform strategy.

    NumPy's arrays have actions on the first axis, along which it reduces fastest.
    """
    price = np.random.default_rng().uniform(0, 1, (actions, players))
    np.empty(2**21)  # Until it has freed a large block, glibc maps each of NumPy's arrays afresh.

    def loss(x: np.ndarray) -> np.ndarray:
        return price + x + x.mean(axis=-1, keepdims=True)

    game = Crowds(jnp.asarray(price.T), nf.Simplices.of_sizes([actions] * players))
    return game, loss, np.full(price.shape, 1 / actions)


def flat(x: np.ndarray) -> np.ndarray:
    """A NumPy strategy in nashflow's order."""
    return x.T.ravel()


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)
