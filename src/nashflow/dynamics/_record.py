"""What can be recorded of a round."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow._wording import did_you_mean
from nashflow.core import Game
from nashflow.core._function import blaming, check_callable
from nashflow.dynamics._online import Online
from nashflow.dynamics._sums import Regret
from nashflow.learners import _blocks


class Played(NamedTuple):
    """Round `t` just after its update. `total` and `sums` include it.

    The last three fields are filled in only where the round is recorded.
    """

    t: Any
    x: Any
    seen: Any
    step_size: Any
    total: Any
    sums: dict[str, Regret]
    game: Any = None
    online: Online | None = None
    exact: bool = False

    @property
    def loss(self) -> Array:
        """F(x), whatever the learner saw."""
        return self.seen if self.exact else _blocks.masked(self.game.space, self.game(self.x))


def _index(played: Played) -> Array:
    online = played.online or Online(played.game)
    return online.index_at(played.t, played.x)


MEASURES: dict[str, Callable[[Played], Array]] = {
    "x": lambda p: p.x,
    "average": lambda p: p.total / p.t,
    "loss": lambda p: p.loss,
    "observed": lambda p: p.seen,
    "step_size": lambda p: p.step_size,
    "game": _index,
    "gap": lambda p: p.game.gap(p.x),
    "residual": lambda p: p.game.residual(p.x),
    "potential": lambda p: p.game.potential(p.x),
    "costs": lambda p: p.game.costs(p.x),
    "regret": lambda p: p.sums["regret"].by_player(p.game),
    "discounted_regret": lambda p: p.sums["discounted_regret"].by_player(p.game, mean=True),
}
BY_COORDINATE = {"x", "average", "loss", "observed"}
_WEIGHTS: dict[str, Callable[[Played], Array | float]] = {
    "regret": lambda p: 1.0,
    "discounted_regret": lambda p: _blocks.spread(p.game.space, p.step_size),
}

Measure = Callable[[Game, Array], Any]
Record = str | Mapping[str, Measure] | Sequence[Any]


class Recorder(eqx.Module):
    """Measures by name, and the caller's own functions of the round's game and strategy."""

    names: tuple[str, ...] = eqx.field(static=True, default=())
    functions: tuple[tuple[str, Measure], ...] = eqx.field(static=True, default=())

    @staticmethod
    def of(record: Record) -> Recorder:
        """The recorder for `play`'s `record`."""
        items = record if isinstance(record, list | tuple | set) else [record]
        own = {k: f for item in items if isinstance(item, Mapping) for k, f in item.items()}
        names = {_known(item) for item in items if not isinstance(item, Mapping)}
        for name in own.keys() & {*MEASURES, "step"}:
            raise InputError(f"`record` already has a measure {name!r}. Give yours another name.")
        for name, function in own.items():
            check_callable(function, f"`record[{name!r}]`")
        return Recorder(tuple(sorted(names)), tuple(own.items()))

    @property
    def idle(self) -> bool:
        return not self.names and not self.functions

    @property
    def needs_step_size(self) -> bool:
        return "step_size" in self.names or "discounted_regret" in self.names

    @property
    def users_functions(self) -> dict[str, Measure]:
        """The functions but for any of the library's own."""
        return {name: f for name, f in self.functions if not _is_ours(f)}

    def without_functions(self) -> Recorder:
        """One that has their names alone, to stand beside their trace."""
        return Recorder((*self.names, *dict(self.functions)))

    def init(self, x: Array) -> dict[str, Regret]:
        return {name: Regret.zero(x) for name in self.names if name in _WEIGHTS}

    def add(self, played: Played) -> dict[str, Regret]:
        """The running sums with this round in them."""
        return {
            name: sums.add(played.game.space, played.x, played.loss, _WEIGHTS[name](played))
            for name, sums in played.sums.items()
        }

    def row(self, played: Played) -> dict[str, Array]:
        row = {name: MEASURES[name](played) for name in self.names}
        for name, function in self.functions:
            with blaming(f"`record[{name!r}]`", "function(game, x)"):
                row[name] = jnp.asarray(function(played.game, played.x))
        return row


def _is_ours(function: Measure) -> bool:
    return inspect.isfunction(function) and str(function.__module__).startswith("nashflow.games.")


def _known(name: Any) -> str:
    if isinstance(name, str) and name in MEASURES:
        return name
    near = did_you_mean(name, MEASURES)
    raise InputError(
        f"`record` has no measure {name!r}.{near} Choose from {', '.join(MEASURES)}, or give "
        "{name: function(game, x)}."
    )
