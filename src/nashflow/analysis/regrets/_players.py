"""Each player's own regret, with the others' plays held as they were."""

from dataclasses import replace
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Box, Game
from nashflow.core._compile import compiled
from nashflow.core._path_integral import integral, trusted
from nashflow.core._quadrature import Integral
from nashflow.dynamics import Run
from nashflow.dynamics._rosters import AbstractDerived

from ._hindsight import minimum
from ._replay import Replay, each_run


class PlayerRegret(NamedTuple):
    """`regret[t - 1, i]` sums C_i(x_s) - C_i(u_i, x_s without i) over rounds s up to t.

    Attributes:
        step: The rounds 1, ..., T.
        comparator: u.
        exact: False if u was found by a search that is only local.
    """

    step: np.ndarray
    regret: np.ndarray
    comparator: np.ndarray
    exact: bool


class Unilateral(AbstractDerived):
    """The game in which each player faces the others' parts of `play`, whatever they now do."""

    play: Array

    def __init__(self, model: Game, play: Array) -> None:
        self.space, self.model, self.play = model.space, model, play

    def __call__(self, u: Array) -> Array:
        if type(self.model).deviation_costs is not Game.deviation_costs:
            return jax.grad(lambda u: self.model.deviation_costs(u, self.play).sum())(u)
        if (form := self.affine_form) is not None:
            move = u - self.play
            scalars = isinstance(self.space, Box) and self.n_players == self.size
            return self.model(self.play) + (
                form[0].diagonal() * move if scalars else form[0] @ move
            )
        own = self.owner[None] == jnp.arange(self.n_players)[:, None]
        fields = jax.vmap(self.model)(jnp.where(own, u[None], self.play[None]))
        return jnp.where(own, fields, 0).sum(0)

    @property
    def affine_form(self) -> tuple[Array, Array] | None:
        form = self.model.affine_form
        if form is None or not eqx.is_array(form[0]):
            return None
        own = jnp.where(self.owner[None] == self.owner[:, None], form[0], 0)
        return own, self.model(self.play) - own @ self.play


@each_run
def player_regret(run: Run, comparator: Any = None) -> PlayerRegret:
    """Each player's external regret after each round. A game without costs has them through F.

    Args:
        run: Played with `record="x"`.
        comparator: A joint strategy. By default each player's best fixed reply in hindsight.
    """
    replay = replace(Replay.of(run), view=Unilateral)
    found, exact = minimum(replay, replay.plays) if comparator is None else (comparator, True)
    found = run.game.point(found, "comparator")
    gains = np.array(trusted(_running(replay, found)))
    return PlayerRegret(np.arange(1, run.steps + 1), gains, np.asarray(found), exact)


@compiled
def _running(replay: Replay, comparator: Array) -> Integral:
    """Each round's error beside the running sums, which a scan adds faster than `cumsum` does."""
    found = replay.each(lambda game, x: integral(game, comparator, x, by_player=True))
    _, sums = jax.lax.scan(lambda s, v: (s + v, s + v), jnp.zeros_like(found.value[0]), found.value)
    return found._replace(value=sums)
