"""What can be recorded of a round."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow._wording import did_you_mean
from nashflow.core import Game
from nashflow.core._function import check_callable
from nashflow.core._untraced import Untraced
from nashflow.dynamics._online import Online
from nashflow.dynamics._sums import Regret
from nashflow.learners import _blocks


class Played(NamedTuple):
    """Round `t` just after its update. `total` and `sums` include it."""

    t: Array
    game: Game
    online: Online | None
    x: Array
    seen: Array
    exact: bool
    step_size: Array
    total: Array
    sums: dict[str, Regret]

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

Record = str | Mapping[str, Callable[[Game, Array], Any]] | Sequence[Any]


class Recorder(eqx.Module):
    """Measures by name, and the caller's own functions of the round's game and strategy."""

    names: tuple[str, ...] = eqx.field(static=True, default=())
    functions: dict[str, Untraced] = eqx.field(default_factory=dict)

    @staticmethod
    def of(record: Record) -> "Recorder":
        """The recorder for `play`'s `record`."""
        items = record if isinstance(record, list | tuple | set) else [record]
        own = {k: f for item in items if isinstance(item, Mapping) for k, f in item.items()}
        names = {_known(item) for item in items if not isinstance(item, Mapping)}
        for name in own.keys() & {*MEASURES, "step"}:
            raise InputError(f"`record` already has a measure {name!r}. Give yours another name.")
        for name, function in own.items():
            check_callable(function, f"`record[{name!r}]`")
        functions = {name: Untraced(f) for name, f in own.items()}
        return Recorder(tuple(sorted(names)), functions)

    @property
    def idle(self) -> bool:
        return not self.names and not self.functions

    def init(self, x: Array) -> dict[str, Regret]:
        return {name: Regret.zero(x) for name in self.names if name in _WEIGHTS}

    def add(self, played: Played) -> dict[str, Regret]:
        """The running sums with this round in them."""
        return {
            name: sums.add(played.game.space, played.x, played.loss, _WEIGHTS[name](played))
            for name, sums in played.sums.items()
        }

    def row(self, played: Played) -> dict[str, Array]:
        own = {name: jnp.asarray(f(played.game, played.x)) for name, f in self.functions.items()}
        return {name: MEASURES[name](played) for name in self.names} | own


def _known(name: Any) -> str:
    if isinstance(name, str) and name in MEASURES:
        return name
    near = did_you_mean(name, MEASURES)
    raise InputError(
        f"`record` has no measure {name!r}.{near} Choose from {', '.join(MEASURES)}, or give "
        "{name: function(game, x)}."
    )
