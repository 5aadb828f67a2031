"""Players who see only their own cost."""

import copy
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game, Simplices
from nashflow.core._checks import number, whole
from nashflow.dynamics.feedback._base import AbstractFeedback, Turn
from nashflow.dynamics.feedback._drivers import frequencies
from nashflow.dynamics.feedback._exploring import Pools, draw_moves, explore, pools_of

_FORGETTING = 0.25


class Bandit(AbstractFeedback):
    """Each player sees one number, its own cost, and estimates its losses from that.

    In round t it moves a fraction `exploration * t ** -decay` of the way to an exploring strategy.

    On simplices that is the uniform one. Each simplex draws an action, sees that action's cost,
    and divides it by the chance of drawing it, which is unbiased.

    On boxes and balls it is a random corner of a box inside the set. The cost there less the
    player's recent mean cost, times the corner's signs, over its distance, estimates the gradient
    with a bias that shrinks with the exploration. On any other set, with or without an interior,
    it is one of a pool of that set's points. The game must have costs.

    Args:
        drivers: On simplices, how many members of each draw an action and so make up the flows;
            1 is the classic repeated matrix game. By default the flows are the mixed strategy.
    """

    exploration: Array
    decay: Array
    drivers: int | None = eqx.field(static=True)
    pools: Pools = eqx.field(repr=False)

    def __init__(
        self, exploration: float = 0.5, decay: float = 0.25, drivers: int | None = None
    ) -> None:
        self.exploration = number("exploration", exploration, 0, 1, ends="(]")
        self.decay = number("decay", decay, 0, 0.5, ends="[]")
        self.drivers = None if drivers is None else whole("drivers", drivers)
        self.pools = None

    def prepare(self, game: Game) -> Bandit:
        if isinstance(game.space, Simplices):
            return self
        if not game.has_costs or self.drivers:
            raise InputError(
                "Off simplices, bandit feedback takes no `drivers` and needs each player's cost. "
                "Build the game with `Game.from_costs`, or use `noise`."
            )
        prepared = copy.copy(self)
        vars(prepared).update(pools=pools_of(game.space))
        return prepared

    def draw(self, game: Game, key: Array) -> Any:
        if isinstance(game.space, Simplices):
            return jax.random.uniform(key, (game.space.n_groups, self.drivers or 1))
        return draw_moves(game.space, self.pools, key)

    def init(self, game: Game) -> Array | None:
        return None if isinstance(game.space, Simplices) else jnp.zeros(game.n_players)

    def observe(self, turn: Turn) -> tuple[Array, Array | None]:
        space, x = turn.game.space, turn.x
        fraction = self.exploration * jnp.asarray(turn.t, float) ** -self.decay
        if not isinstance(space, Simplices):
            return _one_point(turn, fraction, self.pools)
        mixed = x + fraction * (space.default_point() - x)
        drawn = frequencies(space, mixed, turn.draws)
        loss = turn.look(mixed if self.drivers is None else space.normalize(drawn))
        return drawn * space.spread(space.mass) / jnp.where(mixed > 0, mixed, 1.0) * loss, None


def _one_point(turn: Turn, fraction: Array, pools: Pools) -> tuple[Array, Array]:
    """The estimate, and each player's recent mean cost. Subtracting that leaves the mean alone."""
    game, x = turn.game, turn.x
    target, weights = explore(game.space, pools, x, turn.draws)
    costs = game.costs(x + fraction * (target - x))
    if turn.noise is not None:
        costs += turn.noise[: game.n_players]
    usual = jnp.where(turn.t == 1, costs, turn.memory)
    slope = (costs - usual)[game.owner] * weights / fraction
    return slope, usual + _FORGETTING * (costs - usual)
