"""Games made of other games, from which a round's game is picked inside the compiled loop."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Game
from nashflow.core._arrays import is_traced

_MOST_BRANCHES = 8
_LARGE = 2**14


class Roster(eqx.Module):
    """Games grouped by form, with the numbers of each form stacked.

    Game k is row `row[k]` of `forms[form[k]]`, so compile time grows with forms, not games.
    """

    forms: tuple[Game, ...]
    form: Array
    row: Array

    def pick(self, index: Array) -> Game:
        """Game number `index`. Outside the list its numbers are NaN, which stops the run."""
        listed = (index >= 0) & (index < len(self.row))

        def take(stacked: Array) -> Array:
            leaf = stacked[self.row[index]]
            return jnp.where(listed, leaf, jnp.nan) if eqx.is_inexact_array(leaf) else leaf

        games = jax.tree.map(take, self.forms)
        first = games[0]
        return first if len(games) == 1 else Either(first.space, first, games, self.form[index])

    @property
    def is_few_and_large(self) -> bool:
        """Whether `branch` is worth its compile time."""
        count, numbers = len(self.row), sum(leaf.size for leaf in jax.tree.leaves(self.forms))
        return len(self.forms) == 1 and count <= _MOST_BRANCHES and numbers >= count * _LARGE

    def branch(self, index: Array) -> Game:
        """As `pick`, with a branch of code for each game, so that no round copies its numbers."""
        count = len(self.row)
        games = tuple(map(self.pick, jnp.arange(count + 1)))
        return Either(games[0].space, games[0], games, jnp.where(index < 0, count, index))


def roster(games: Sequence[Game]) -> Roster:
    """Stack `games`, which must share one set."""
    if not games or not all(isinstance(game, Game) for game in games):
        raise InputError("`games` must be a list of one or more games.")
    groups: dict[Any, list[Game]] = {}
    places = []
    for game in games:
        leaves, tree = jax.tree.flatten(game)
        group = groups.setdefault(key := (tree, tuple(map(jnp.shape, leaves))), [])
        places.append((list(groups).index(key), len(group)))
        group.append(game)
    _check_one_set(games)
    stack = jnp.stack if is_traced(games) else np.stack
    forms = [jax.tree.map(lambda *a: jnp.asarray(stack(a)), *group) for group in groups.values()]
    return Roster(tuple(forms), *jnp.asarray(np.array(places).T))


def _check_one_set(games: Sequence[Game]) -> None:
    first = jax.tree.leaves(games[0].space)
    for k, game in enumerate(games):
        leaves = jax.tree.leaves(game.space)
        if game.space is games[0].space or is_traced((first, leaves)):
            continue
        if len(leaves) != len(first) or not all(map(np.array_equal, leaves, first, strict=True)):
            raise InputError(f"Game {k} has another set than game 0. All rounds must share one.")


class AbstractDerived(Game):
    """A game with the set and the players of `model`."""

    space: AbstractSet
    model: Game

    @property
    def n_players(self) -> int:
        return self.model.n_players

    @property
    def owner(self) -> Array:
        return self.model.owner

    @property
    def noise_size(self) -> int:
        return self.model.noise_size

    def split(self, x: Any) -> list[Any]:
        return self.model.split(x)


class Either(AbstractDerived):
    """Whichever of `games` has the number `index`."""

    games: tuple[Game, ...]
    index: Array

    def __call__(self, x: Array) -> Array:
        return self._ask(lambda game: game(x))

    def observe(self, x: Array, noise: Array) -> Array:
        return self._ask(lambda game: game.observe(x, noise))

    @property
    def has_costs(self) -> bool:
        return all(game.has_costs for game in self.games)

    def costs(self, x: Array) -> Array:
        return self._ask(lambda game: game.costs(x))

    def deviation_costs(self, y: Array, x: Array) -> Array:
        return self._ask(lambda game: game.deviation_costs(y, x))

    @property
    def has_potential(self) -> bool:
        return all(game.has_potential for game in self.games)

    def potential(self, x: Array) -> Array:
        return self._ask(lambda game: game.potential(x))

    def _ask(self, question: Callable[[Game], Array]) -> Array:
        return jax.lax.switch(self.index, [lambda g=g: question(g) for g in self.games])


class Attended(AbstractDerived):
    """`model` among the players who are `present`, with the rest held at `idle`.

    It is monotone if `model` is monotone on a set that includes the idle strategies.
    """

    present: Array
    idle: Array

    def __call__(self, x: Array) -> Array:
        return self._own(self.model(self._seen(x)))

    def observe(self, x: Array, noise: Array) -> Array:
        return self._own(self.model.observe(self._seen(x), noise))

    @property
    def has_costs(self) -> bool:
        return self.model.has_costs

    def costs(self, x: Array) -> Array:
        return jnp.where(self.present, self.model.costs(self._seen(x)), 0.0)

    def deviation_costs(self, y: Array, x: Array) -> Array:
        costs = self.model.deviation_costs(self._seen(y), self._seen(x))
        return jnp.where(self.present, costs, 0.0)

    @property
    def has_potential(self) -> bool:
        return self.model.has_potential

    def potential(self, x: Array) -> Array:
        return self.model.potential(self._seen(x))

    @property
    def affine_form(self) -> tuple[Array, Array] | None:
        form = self.model.affine_form
        if form is None or not eqx.is_array(form[0]):
            return None
        mask = self.present[self.owner]
        return jnp.where(jnp.outer(mask, mask), form[0], 0.0), self(jnp.zeros(self.size))

    def _seen(self, x: Array) -> Array:
        return jnp.where(self.present[self.owner], x, self.idle)

    def _own(self, loss: Array) -> Array:
        return jnp.where(self.present[self.owner], loss, 0.0)
