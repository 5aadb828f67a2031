"""Players who see only their own cost."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Blocks, Box, Game, Simplices
from nashflow.core._checks import number, whole
from nashflow.dynamics.feedback._base import AbstractFeedback, Turn
from nashflow.dynamics.feedback._drivers import frequencies

_FORGETTING = 0.25


class Bandit(AbstractFeedback):
    """Each player sees one number, its own cost, and estimates its losses from that.

    In round t it moves a fraction `exploration * t ** -decay` of the way to an exploring strategy.

    On simplices that is the uniform one. Each simplex draws an action, sees that action's cost,
    and divides it by the chance of drawing it, which is unbiased.

    On other sets it is a random corner of a box inside the set. The cost there less the player's
    recent mean cost, times the corner's signs, over its distance, estimates the gradient with a
    bias that shrinks with the exploration. The game must have costs.

    Args:
        drivers: On simplices, how many members of each draw an action and so make up the flows;
            1 is the classic repeated matrix game. By default the flows are the mixed strategy.
    """

    exploration: Array
    decay: Array
    drivers: int | None = eqx.field(static=True)

    def __init__(
        self, exploration: float = 0.5, decay: float = 0.25, drivers: int | None = None
    ) -> None:
        self.exploration = number("exploration", exploration, 0, 1, ends="(]")
        self.decay = number("decay", decay, 0, 0.5, ends="[]")
        self.drivers = None if drivers is None else whole("drivers", drivers)

    def check(self, game: Game) -> None:
        if not isinstance(game.space, Simplices) and (not game.has_costs or self.drivers):
            raise InputError(
                "Off simplices, bandit feedback takes no `drivers` and needs each player's cost. "
                "Build the game with `Game.from_costs`, or use `noise`."
            )

    def draw(self, game: Game, key: Array) -> Array:
        if isinstance(game.space, Simplices):
            return jax.random.uniform(key, (game.space.n_groups, self.drivers or 1))
        return jax.random.rademacher(key, (game.size,), float)

    def init(self, game: Game) -> Array | None:
        return None if isinstance(game.space, Simplices) else jnp.zeros(game.n_players)

    def observe(self, turn: Turn) -> tuple[Array, Array | None]:
        space, x = turn.game.space, turn.x
        fraction = self.exploration * jnp.asarray(turn.t, float) ** -self.decay
        if not isinstance(space, Simplices):
            return _one_point(turn, fraction)
        mixed = x + fraction * (space.default_point() - x)
        drawn = frequencies(space, mixed, turn.draws)
        loss = turn.look(mixed if self.drivers is None else space.normalize(drawn))
        return drawn * space.spread(space.mass) / jnp.where(mixed > 0, mixed, 1.0) * loss, None


def _one_point(turn: Turn, fraction: Array) -> tuple[Array, Array]:
    """The estimate, and each player's recent mean cost. Subtracting that leaves the mean alone."""
    game, x, signs = turn.game, turn.x, turn.draws
    centre, radius = _inner_box(game.space, x)
    costs = game.costs(x + fraction * (centre + game.space.tangent(radius * signs) - x))
    if turn.noise is not None:
        costs += turn.noise[: game.n_players]
    usual = jnp.where(turn.t == 1, costs, turn.memory)
    slope = (costs - usual)[game.owner] * signs / jnp.where(radius > 0, fraction * radius, jnp.inf)
    return slope, usual + _FORGETTING * (costs - usual)


def _inner_box(space: AbstractSet, x: Array) -> tuple[Array, Array]:
    """The centre and half-widths of a box whose corners, along the set's directions, are in it."""
    if isinstance(space, Blocks):
        boxes = map(_inner_box, space.factors, space.split(x))
        centres, radii = zip(*boxes, strict=True)
        return jnp.concatenate(centres), jnp.concatenate(radii)
    centre = space.default_point()
    if isinstance(space, Simplices):
        return centre, centre / 2
    if isinstance(space, Box):
        width = space.upper - space.lower
        radius = jnp.where(jnp.isfinite(width), width / 2, 1.0)
        return jnp.clip(x, space.lower + radius, space.upper - radius), radius
    return centre, space.project(centre + space.diameter) - centre
