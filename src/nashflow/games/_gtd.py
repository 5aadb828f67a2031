"""Off-policy evaluation by gradient temporal differences, as a two-player game."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet, Game, Players, Reals
from nashflow.core._arrays import on_device, workable
from nashflow.core._compile import compiled_alone
from nashflow.dynamics import Online

from ._checks import parameter

_PIECE = 2048  # steps


class Transitions(eqx.Module):
    """Logged steps of a behaviour policy, from which to value a target policy.

    Args:
        features: The features of each step's state, one step a row.
        rewards: Each step's reward.
        next_features: The features of the state that followed.
        discount: Between 0 and 1.
        importance: Each action's probability under the target policy over that under the
            behaviour policy. The default, 1, values the behaviour policy itself.
        terminal: Whether the episode ended there, so that the next state is worth 0. An episode
            cut short by a time limit did not end.
    """

    features: Array
    rewards: Array
    next_features: Array
    discounts: Array
    importance: Array

    def __init__(
        self,
        features: Any,
        rewards: Any,
        next_features: Any,
        discount: Any,
        *,
        importance: Any = 1.0,
        terminal: Any = False,
    ) -> None:
        self.features = parameter(features, "features", 2)
        steps = self.features.shape[:1]
        self.rewards = parameter(rewards, "rewards", steps)
        self.next_features = parameter(next_features, "next_features", self.features.shape)
        self.importance = parameter(importance, "importance", steps, least=0)
        discount = parameter(discount, "discount", least=0, most=1)
        xp, discount, terminal = workable(discount, parameter(terminal, "terminal", steps))
        self.discounts = on_device(xp.where(terminal != 0, 0.0, discount))

    def moments(self) -> tuple[Array, Array, Array]:
        """A, b and the features' second moment C. The values' weights solve A w = b."""
        return _moments(self)

    def stream(self, method: Callable[[Transitions], Game]) -> Online:
        """One step a round, over and over, as `gtd`, `gtd2` or `td` sees it.

        OMoD on it is that method's usual update from samples.
        """
        return Online(_Stream(self, method))


@compiled_alone
def _moments(data: Transitions) -> tuple[Array, Array, Array]:
    """Summed in pieces whose temporaries stay in the cache."""

    def add_piece(i: Array, sums: Any) -> Any:
        piece = jax.tree.map(lambda a: jax.lax.dynamic_slice_in_dim(a, i * _PIECE, _PIECE), data)
        return jax.tree.map(jnp.add, sums, _sums(piece))

    steps = len(data.rewards)
    sums = _sums(jax.tree.map(lambda rows: rows[steps - steps % _PIECE :], data))
    if steps >= _PIECE:
        sums = jax.lax.fori_loop(0, steps // _PIECE, add_piece, sums)
    return jax.tree.map(lambda total: total / steps, sums)


def _sums(data: Transitions) -> tuple[Array, Array, Array]:
    change, rows = data.features - data.discounts[:, None] * data.next_features, data.features.T
    matrix = rows @ (data.importance[:, None] * change)
    return matrix, rows @ (data.importance * data.rewards), rows @ data.features


class _Stream(eqx.Module):
    transitions: Transitions
    method: Callable[[Transitions], Game] = eqx.field(static=True)

    def __call__(self, t: Array, x: Array) -> Game:
        step = (t - 1) % len(self.transitions.rewards)
        return self.method(jax.tree.map(lambda rows: rows[step][None], self.transitions))


class GTD(Game):
    """F(y, w) = (M y + A w - b, -A' y): y estimates M^-1 (b - A w), and w holds the weights.

    Args:
        matrix: A.
        target: b.
        metric: M, symmetric and positive semidefinite.
    """

    matrix: Array
    target: Array
    metric: Array
    space: AbstractSet

    def __init__(self, matrix: Any, target: Any, metric: Any) -> None:
        self.target = parameter(target, "target", 1)
        size = self.target.size
        self.matrix = parameter(parameter(matrix, "matrix", 2), "matrix", (size, size))
        self.metric = parameter(parameter(metric, "metric", 2), "metric", (size, size))
        self.space, self.players = Reals(2 * size), Players.of_shapes([size, size])

    def __call__(self, x: Array) -> Array:
        helper, weights = self.split(x)
        return jnp.concatenate([self.metric @ helper - self._error(weights), -helper @ self.matrix])

    def costs(self, x: Array) -> Array:
        helper, weights = self.split(x)
        estimating = helper @ (self.metric @ helper / 2 - self._error(weights))
        return jnp.stack([estimating, -helper @ self.matrix @ weights])

    def objective(self, weights: Any) -> Array:
        """|b - A w|^2 in the norm of M's pseudo-inverse: for GTD2, the projected Bellman error."""
        error = self._error(parameter(weights, "weights", self.target.shape))
        return error @ jnp.linalg.pinv(self.metric, hermitian=True) @ error

    def value_weights(self, start: Any = 0.0) -> Array:
        """The weights at which play from the weights `start` comes to rest, computed directly.

        They minimise `objective`. Where the data leave them open, they stay nearest to `start`.
        """
        start = parameter(start, "start", self.target.shape)
        xp, matrix, target, metric, start = workable(self.matrix, self.target, self.metric, start)
        spread, axes = xp.linalg.eigh((metric + metric.T) / 2)
        seen = spread > spread[-1] * spread.size * xp.finfo(spread.dtype).eps
        whiten = (seen / xp.sqrt(xp.where(seen, spread, 1)))[:, None] * axes.T
        move = xp.linalg.lstsq(whiten @ matrix, whiten @ (target - matrix @ start))[0]
        return on_device(start + move)

    @property
    def smooth_convex(self) -> bool:
        return True

    def _error(self, weights: Array) -> Array:
        return self.target - self.matrix @ weights


def gtd(transitions: Transitions) -> GTD:
    """The game on which OMoD is the expected GTD update. It is monotone, with modulus 0."""
    matrix, target, _ = transitions.moments()
    return GTD(matrix, target, np.eye(target.size))


def gtd2(transitions: Transitions) -> GTD:
    """The game on which OMoD is the expected GTD2 update. It is monotone, with modulus 0."""
    return GTD(*transitions.moments())


def td(transitions: Transitions) -> Game:
    """The map A w - b, on which OMoD is the expected TD(0) update. Off policy it may diverge."""
    matrix, target, _ = transitions.moments()
    return Game.affine(matrix, -target, [Reals(target.size)])


def baird() -> Transitions:
    """Baird's counterexample: every pair of its seven states once, as the behaviour policy has it.

    The target policy always moves to the last state, and every true value is 0. The usual first
    weights are (1, 1, 1, 1, 1, 1, 10, 1).
    """
    features = np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])
    state, successor = np.divmod(np.arange(49), 7)
    return Transitions(
        features[state], 0, features[successor], 0.99, importance=7 * (successor == 6)
    )
