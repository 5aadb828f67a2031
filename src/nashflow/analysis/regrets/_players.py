"""Each player's own regret, with the others' plays held as they were."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.analysis._traces import once_per_program, own_kinks
from nashflow.analysis._unilateral import Unilateral
from nashflow.core import AbstractSet, Game
from nashflow.core._compile import compiled, users_objects
from nashflow.core._path_integral import judged, trusted
from nashflow.core._quadrature import Integral, Tolerance
from nashflow.dynamics import Run
from nashflow.dynamics._rosters import AbstractDerived
from nashflow.solvers import best_responses

from ._hindsight import Hindsight, averaged, local_minimum, minimum, quadratic_minimum
from ._replay import Replay, each_run

_INSIDE = 64 * float(jnp.finfo(float).eps)


class PlayerRegret(NamedTuple):
    """`regret[t - 1, i]` sums C_i(x_s) - C_i(u_i, x_s without i) over rounds s up to t.

    Attributes:
        step: The rounds 1, ..., T.
        comparator: u.
        exact: False if u was found by a search that proves nothing. The regret against u is still
            right, but another strategy may give more.
    """

    step: np.ndarray
    regret: np.ndarray
    comparator: np.ndarray
    exact: bool


@each_run
def player_regret(run: Run, comparator: Any = None) -> PlayerRegret:
    """Each player's external regret after each round, from the values of its cost.

    A round in which a player is absent adds nothing to its regret. A game without costs has
    them through the integral of F along the player's own move.

    Args:
        run: Played with `record="x"`.
        comparator: A joint strategy. By default each player's best fixed reply in hindsight.
    """
    replay = Replay.of(run)
    costs = _costs_of(replay)
    found, exact = _best_replies(replay, costs) if comparator is None else (comparator, True)
    found = run.game.point(found, "comparator")
    regrets = (_by_costs if costs.given else _by_map)(replay, found)
    return PlayerRegret(np.arange(1, run.steps + 1), regrets, np.asarray(found), exact)


class _Costs(NamedTuple):
    """What is known of the costs of every round."""

    given: bool
    smooth: bool
    convex: bool


@once_per_program
def _costs_of(replay: Replay) -> _Costs:
    game = replay.game(jnp.array(0))
    if not game.has_costs and any(map(own_kinks, _parts(game))):
        raise InputError(
            "Some games of this run have no costs, so regret would have to follow F, but others "
            "have costs with kinks or jumps that F may miss. Give every game its costs."
        )
    return _Costs(game.has_costs, not own_kinks(game), game.smooth_convex)


def _parts(game: Game) -> list[Game]:
    """The games that `game` is made of, at any depth."""
    fields = eqx.tree_flatten_one_level(game)[0]
    nodes = jax.tree.leaves(fields, is_leaf=lambda node: isinstance(node, Game))
    return [part for node in nodes if isinstance(node, Game) for part in (node, *_parts(node))]


def _best_replies(replay: Replay, costs: _Costs) -> Hindsight:
    alone = replace(replay, view=Unilateral)
    owner = np.asarray(replay.first.owner)
    if not costs.given:
        return minimum(alone, replay.plays, owner)
    plays = np.asarray(replay.plays)
    if costs.smooth:
        if not users_objects(replay):  # A user's own F may be affine where its costs are not
            alone, _ = averaged(alone, alone.plays)
        if (found := quadratic_minimum(alone, alone.plays, owner)) is not None:
            return found
    past = _AgainstThePast(replace(alone, view=None))
    descend = partial(local_minimum, partial(_loss, past), past.space, owner, plays)
    if costs.convex:
        return descend([plays.mean(0), plays[-1]])
    local = descend([plays.mean(0), plays[-1], *np.asarray(_landmarks(past.space))]).x
    return descend([np.asarray(local), np.asarray(best_responses(past, local).x)])


@compiled
def _landmarks(space: AbstractSet) -> Array:
    """The centre, the lower and the upper bounds, and zero: no slope leads over a fixed cost."""
    center, ones = space.default_point(), jnp.ones(space.size)
    points = jnp.stack(
        [center, space.minimize_linear(ones), space.minimize_linear(-ones), 0 * ones]
    )
    return jnp.where(jnp.isfinite(points), points, center[None])


class _AgainstThePast(AbstractDerived):
    """Each player pays the mean over the rounds of its cost against the others' plays."""

    replay: Replay

    def __init__(self, replay: Replay) -> None:
        self.space = replay.first.space
        self.model = replay.first
        self.players = replay.first.players
        self.replay = replay

    def __call__(self, u: Array) -> Array:
        return self.replay.each(lambda game, play: Unilateral(game, play)(u)).mean(0)

    def costs(self, u: Array) -> Array:
        return self.replay.each(lambda game, play: game.deviation_costs(u, play)).mean(0)

    def deviation_costs(self, y: Array, x: Array) -> Array:
        return self.costs(y)


@compiled
def _loss(past: _AgainstThePast, u: Array) -> tuple[Array, Array, Array]:
    u = past.space.project(u)
    return u, past.costs(u), past(u)


def _by_costs(replay: Replay, comparator: Array) -> np.ndarray:
    regrets = np.asarray(_cost_sums(replay, comparator))
    if np.isnan(regrets[-1]).any():
        last, player = np.argwhere(np.isnan(regrets))[0]
        raise InputError(
            f"In round {last + 1}, the cost of player {player} is undefined at its play or at the "
            "`comparator`. Define the cost on the whole set, or give another comparator."
        )
    return regrets


@compiled
def _cost_sums(replay: Replay, u: Array) -> Array:
    """A cost that is undefined at `u`, as x log x is at 0, takes its value from just inside."""
    inside = u + _INSIDE * (replay.first.space.default_point() - u)

    def one(game: Game, x: Array) -> Array:
        paid, at_u, near_u = jax.vmap(game.deviation_costs, (0, None))(jnp.stack([x, u, inside]), x)
        return paid - jnp.where(jnp.isnan(at_u), near_u, at_u)

    return _running(replay.each(one))


def _by_map(replay: Replay, comparator: Array) -> np.ndarray:
    return np.asarray(trusted(*_integral_sums(replace(replay, view=Unilateral), comparator)))


@compiled
def _integral_sums(replay: Replay, comparator: Array) -> tuple[Integral, Array]:
    """The running sums, beside each round's own error."""

    def one(game: Game, x: Array, negligible: Array) -> tuple[Integral, Array]:
        return judged(game, comparator, x, by_player=True, tol=Tolerance(absolute=negligible))

    found, accurate = replay.each(one, replay.negligible())
    return found._replace(value=_running(found.value)), accurate


def _running(values: Array) -> Array:
    """Cumulative sums, which a scan adds faster than `cumsum` does."""
    return jax.lax.scan(lambda s, v: (s + v, s + v), jnp.zeros_like(values[0]), values)[1]
