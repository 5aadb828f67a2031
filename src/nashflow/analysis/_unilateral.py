"""One player's view of a game, in which the others stand still."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import Box, Game
from nashflow.core._compile import users_objects
from nashflow.core._game import deviation_gradient
from nashflow.dynamics._rosters import AbstractDerived


class Unilateral(AbstractDerived):
    """The game in which each player faces the others' parts of `play`, whatever they now do."""

    play: Array

    def __init__(self, model: Game, play: Array) -> None:
        self.space = model.space
        self.model = model
        self.play = play

    def __call__(self, u: Array) -> Array:
        if self._by_costs:
            return deviation_gradient(self.model, u, self.play)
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
        form = None if self._by_costs else self.model.affine_form
        if form is None or not eqx.is_array(form[0]):
            return None
        own = jnp.where(self.owner[None] == self.owner[:, None], form[0], 0)
        return own, self.model(self.play) - own @ self.play

    @property
    def _by_costs(self) -> bool:
        """Whether to differentiate the costs. F serves where it is vouched for and cheaper."""
        model = self.model
        has_deviations = type(model).deviation_costs is not Game.deviation_costs
        vouched_for = model.smooth_convex or not users_objects(model)
        return model.has_costs and (has_deviations or not vouched_for)
