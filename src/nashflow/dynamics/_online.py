"""Games that change from round to round."""

from collections.abc import Callable, Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._arrays import is_traced, numbers
from nashflow.core._function import Function, blank, check_callable
from nashflow.dynamics._rosters import Attended, Roster, roster


class Online(eqx.Module):
    """A game for each round t = 1, 2, ..., all on one set. `play` takes it in place of a game.

    - `Online([g1, g2, ...])` is a recorded sequence, and `Online(games, order)` plays
      `games[order[t - 1]]`.
    - `Online(games, choose)` plays `games[choose(t, x)]`, having seen the round's strategy x.
    - `Online(rule)` plays `rule(t, x)`: a function of time, or an adversary, written in JAX.
    - `Online(game, present=...)` keeps one game, which players leave and join.

    Args:
        present: Who plays: a (rounds, players) table of flags, or a JAX function from t to one row.
            An absent player sees no loss, and comes back with what it had learnt.
        idle: What the others see of an absent player: one number, or a joint strategy.
        space: The set, needed only by a `rule` that reads x.

    Attributes:
        first: Round 1's game at the default point. It stands for the set and the players.
    """

    first: Game
    games: Roster | Function | None
    fields: Game | None
    order: Array | Function | None
    present: Array | Function | None
    idle: Array

    def __init__(
        self,
        games: Game | Sequence[Game] | Callable[[Array, Array], Game],
        choose: Any = None,
        *,
        present: Any = None,
        idle: Any = 0.0,
        space: Any = None,
    ) -> None:
        if choose is not None and not isinstance(games, Sequence):
            raise InputError("`choose` picks from a list, but `games` is not one.")
        self.games = self.fields = self.order = None
        if isinstance(games, Game):
            self.first = games
        elif isinstance(games, Sequence):
            self.games, self.first = roster(games), games[0]
            self.order = _order(choose, len(games), self.first)
        else:
            self.first = _first(games, space)
            self.games, self.fields = _traced_rule(games, self.first.size)
        if self.first.refine_every is not None:
            raise InputError("A game that adds actions cannot also be Online. Fix its actions.")
        self.present = _presence(present, self.first.n_players)
        self.idle = numbers(idle, "idle")
        if self.idle.shape not in ((), (self.first.size,)):
            raise InputError(f"`idle` must be one number, or {self.first.size}: a joint strategy.")

    @property
    def rounds(self) -> int | None:
        """How many rounds are described, or None if there is no end."""
        tables = [table for table in (self.order, self.present) if eqx.is_array(table)]
        return min((len(table) for table in tables), default=None)  # type: ignore[arg-type]

    def index_at(self, t: Array, x: Array) -> Array:
        """Which of the listed games round `t` has, when `x` is played."""
        if self.order is None:
            raise InputError('Recording "game" needs an Online made from a list of games.')
        return jnp.asarray(_at(self.order, t, x))

    def game_at(self, t: Array, x: Array) -> Game:
        """The game of round `t`, when `x` is played. Pure, so `vmap` can replay a run."""
        if isinstance(self.games, Function):
            game = eqx.combine(self.games(t, x), self.fields)
        else:
            game = self.first if self.games is None else self.games.pick(self.index_at(t, x))
        return self._attended(game, t)

    def stand_in_at(self, t: Array, x: Array) -> Game:
        """A game with the losses and costs of `game_at`, which may be of another class."""
        if isinstance(self.games, Roster) and self.games.is_few_and_large:
            return self._attended(self.games.branch(self.index_at(t, x)), t)
        return self.game_at(t, x)

    def _attended(self, game: Game, t: Array) -> Game:
        if self.present is None:
            return game
        return Attended(game.space, game, jnp.asarray(_at(self.present, t), bool), self.idle)


def _at(table: Any, t: Array, *more: Array) -> Array:
    return table(t, *more) if isinstance(table, Function) else jnp.asarray(table)[t - 1]


def _round() -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((), jnp.result_type(int))


def _first(rule: Callable[[Array, Array], Game], space: Any) -> Game:
    """Round 1's game. Without `space`, the size of x is unknown, so the rule first sees a zero."""
    check_callable(rule, "`games`")
    x = jnp.zeros(()) if space is None else space.default_point()
    try:
        game = rule(jnp.ones((), int), x)
    except (TypeError, ValueError, IndexError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"Calling `games` as rule(t, x) raised {type(error).__name__}: {error}. It takes the "
            "round and the strategy; if it reads x, also pass the set as `space`."
        ) from error
    if not isinstance(game, Game):
        raise InputError(f"`games` must return a Game, but returned {type(game).__name__}.")
    return rule(jnp.ones((), int), game.space.default_point()) if space is None else game


def _traced_rule(rule: Callable[[Array, Array], Game], size: int) -> tuple[Function, Game]:
    """The arrays of a round's game as a function, and the fields of it that are not arrays."""
    fields = []

    def arrays(t: Array, x: Array) -> Game:
        numbers, rest = eqx.partition(rule(t, x), eqx.is_array)
        fields.append(rest)
        return numbers

    return Function(arrays, [_round(), blank(size)], "`games`", "rule(t, x)"), fields[0]


def _order(choose: Any, count: int, game: Game) -> Array | Function:
    if callable(choose):
        rule = Function(choose, [_round(), blank(game.size)], "`choose`", "choose(t, x)")
        index = rule.output
        if getattr(index, "shape", None) != () or index.dtype.kind not in "iu":
            raise InputError("`choose` must return one integer: the index of the round's game.")
        return rule
    if is_traced(choose):
        return choose
    order = np.arange(count) if choose is None else np.asarray(choose)
    if order.ndim != 1 or order.dtype.kind not in "iu" or ((order < 0) | (order >= count)).any():
        raise InputError(f"`choose` must list each round's game as an index from 0 to {count - 1}.")
    return jnp.array(order)


def _presence(present: Any, n_players: int) -> Array | Function | None:
    if present is None:
        return None
    if callable(present):
        table: Any = Function(present, [_round()], "`present`", "present(t)")
        shape = jax.eval_shape(jnp.asarray, table.output).shape
    else:
        table = jnp.asarray(numbers(present, "present"), bool)
        shape = table.shape[1:]
    if shape != (n_players,):
        raise InputError(
            f"`present` gives shape {shape} for a round, but there are {n_players} players. "
            "Give one flag for each player in each round."
        )
    return table
