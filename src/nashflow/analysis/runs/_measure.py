"""Measures of a run, from what it recorded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow._wording import did_you_mean
from nashflow.core import Game
from nashflow.core._checks import whole
from nashflow.core._compile import compiled
from nashflow.dynamics import Online, Run
from nashflow.dynamics._run import check_run
from nashflow.solvers import Equilibrium, solve

from ._curve import Curve

_ROUNDING = 64 * np.finfo(float).eps
_NUMBERS_AT_ONCE = 2**20

Formula = Callable[[Game, Array, Any], Array]

# Each is a function of the round's game, a strategy, and the strategy it is compared with.
_FORMULAS: dict[str, Formula] = {
    "x": lambda game, x, u: x,
    "loss": lambda game, x, u: game(x),
    "costs": lambda game, x, u: game.costs(x),
    "gap": lambda game, x, u: game.gap(x),
    "residual": lambda game, x, u: game.residual(x),
    "potential": lambda game, x, u: game.potential(x),
    "instantaneous_regret": lambda game, x, u: game(x) @ (x - u),
    "distance": lambda game, x, u: jnp.linalg.norm(x - u),
    "squared_distance": lambda game, x, u: jnp.sum((x - u) ** 2),
}
REGRETS = ("regret", "average_regret", "discounted_regret")
_COMPARED = ("instantaneous_regret", "distance", "squared_distance", "excess_potential")
_NAMES = (*_FORMULAS, "excess_potential", "relative_gap", "average", *REGRETS)


def measure(
    run: Run, name: str, *, average: bool = False, against: Any = None, player: int | None = None
) -> Curve:
    """One measure of `run` in each recorded round.

    A measure that `play` recorded is returned as it is. The rest follow from the recorded "x",
    except for the regrets, which are sums over all rounds and must be recorded themselves.

    Args:
        name: "potential", "excess_potential" (less its value at equilibrium), "gap",
            "relative_gap" (of a routing game), "residual", "distance", "squared_distance",
            "instantaneous_regret", "regret", "average_regret", "discounted_regret", "x",
            "average", "loss", "costs", or any other name in `run.history` or `run.measures`.
        average: Measure the average strategy so far, which must have been recorded, in place of
            the one played.
        against: The strategy or `Equilibrium` to compare with. By default, instantaneous regret is
            against the best response, and the others against the equilibrium that `solve` finds
            from where each run ended.
        player: One player's regret, in place of the sum over all.
    """
    check_run(run)
    _check_options(run, name, average, against, player)
    if name in REGRETS:
        return _regret(run, name, player)
    if name == "excess_potential":
        return _excess_potential(run, average, against)
    if name == "instantaneous_regret" and against is None:
        gap = _of_strategies(run, "gap", average)
        return Curve(name, gap.step, gap.values, gap.runs, gap.floor)
    if name in _COMPARED:
        return _compared(run, name, average, against)
    return _of_strategies(run, name, average)


def check_player(run: Run, name: str, player: int | None) -> None:
    if player is not None and name not in REGRETS:
        raise InputError(f"`player` goes with {', '.join(REGRETS)}, not with {name!r}.")
    if player is not None and whole("player", player, 0) >= run.game.n_players:
        raise InputError(f"`player` is {player}. Give 0 to {run.game.n_players - 1}.")


def _check_options(run: Run, name: str, average: bool, against: Any, player: int | None) -> None:
    known = [*dict.fromkeys([*_NAMES, *run.history, *run.measures])]
    if name not in known:
        near = did_you_mean(name, known)
        raise InputError(f"There is no measure {name!r}.{near} Choose from {', '.join(known)}.")
    if against is not None and name not in _COMPARED:
        raise InputError(f"`against` goes with {', '.join(_COMPARED)}, not with {name!r}.")
    if average and name not in (*_FORMULAS, "excess_potential", "relative_gap"):
        raise InputError(f"{name!r} is not a function of one strategy, so leave `average` out.")
    check_player(run, name, player)


def _regret(run: Run, name: str, player: int | None) -> Curve:
    step, by_player = _recorded(run, name.removeprefix("average_"), name)
    total = by_player.sum(axis=-1) if player is None else by_player[..., int(player)]
    return Curve(name, step, total / step if "average" in name else total, run.runs)


def _of_strategies(run: Run, name: str, average: bool) -> Curve:
    if not average and name in run.history:
        step, values = _recorded(run, name, name)
    elif not average and name in run.measures:
        # These count updates, and the strategy after n of them is that of round n + 1.
        step, values = run.measures["step"] + 1, run.measures[name]
    else:
        step, values = _replayed(run, name, average, run.x)
    return Curve(name, step, values, run.runs, _floor(run, name))


def _excess_potential(run: Run, average: bool, against: Any) -> Curve:
    potential = _of_strategies(run, "potential", average)
    _check_fixed(run)
    if against is None:
        game = run.game.of_run(0) if hasattr(run.game, "of_run") else run.game
        against = solve(game, start=np.reshape(run.x, (-1, game.size))[0])
    game = against.game if isinstance(against, Equilibrium) else run.game
    x = _reference(game, against)
    least, doubt = float(game.potential(x)), abs(float(game.gap(x)))
    # The gap bounds the error of the least potential, but only an equilibrium has one to bound.
    doubt = doubt if isinstance(against, Equilibrium) and np.isfinite(doubt) else 0.0
    floor = _ROUNDING * abs(least) + doubt
    return Curve("excess_potential", potential.step, potential.values - least, run.runs, floor)


def _compared(run: Run, name: str, average: bool, against: Any) -> Curve:
    _strategies(run, name, average)
    ends = np.asarray(run.average if average else run.x)
    if against is None:
        _check_fixed(run)
        found = [solve(run.game, start=end) for end in ends.reshape(-1, run.game.size)]
        others = np.reshape([equilibrium.x for equilibrium in found], ends.shape)
    else:
        found = [against] if isinstance(against, Equilibrium) else []
        others = np.broadcast_to(_reference(run.game, against), ends.shape)
    doubt = 10 * max([float(equilibrium.residual) for equilibrium in found], default=0.0)
    floor = doubt + _ROUNDING * float(np.abs(others).max())
    floor = floor**2 if name == "squared_distance" else floor
    return Curve(name, *_replayed(run, name, average, others), run.runs, floor)


def _reference(game: Game, against: Any) -> Array:
    return game.point(against.x if isinstance(against, Equilibrium) else against, "against")


def _check_fixed(run: Run) -> None:
    if run.online is not None:
        raise InputError(
            "A game that changes from round to round has no one equilibrium. Measure its 'gap' or "
            "'residual', or the 'distance' to a strategy given as `against`."
        )


def _floor(run: Run, name: str) -> float:
    """The rounding error of a measure that is a difference of large terms."""
    if name not in ("gap", "residual"):
        return _ROUNDING if name == "relative_gap" else 0.0
    x = np.reshape(run.x, (-1, run.game.size))[0]
    sizes = np.abs(x * np.asarray(_loss(run.game, x))) if name == "gap" else np.abs(x)
    return float(_ROUNDING * sizes[np.isfinite(sizes)].sum())


_loss = compiled(lambda game, x: game(x))


def _recorded(run: Run, name: str, wanted: str) -> tuple[np.ndarray, np.ndarray]:
    if name not in run.history:
        raise InputError(
            f"This run did not record {name!r}"
            + ("" if name == wanted else f", which {wanted!r} needs")
            + f'. Play it with record="{name}", and with at="log" if it is long.'
        )
    return np.asarray(run.history["step"]), np.asarray(run.history[name])


def _strategies(run: Run, name: str, average: bool) -> tuple[np.ndarray, np.ndarray]:
    if name == "average":
        return _recorded(run, name, name)
    if run.game.refine_every is not None:
        raise InputError(
            f"{name!r} cannot be worked out afterwards, since the game's actions changed during "
            "play. Record it in `play`, or fix the routes."
        )
    return _recorded(run, "average" if average else "x", name)


def _replayed(run: Run, name: str, average: bool, others: Any) -> tuple[np.ndarray, np.ndarray]:
    step, x = _strategies(run, name, average)
    if name not in _FORMULAS and not hasattr(run.game, name):
        raise InputError(f"Only a routing game has a {name!r}. Measure the 'gap'.")
    if average:
        _check_fixed(run)
    rows = x.reshape(-1, len(step), run.game.size)
    values = _replay(run.game, run.online, name, step, rows, np.reshape(others, (len(rows), -1)))
    return step, np.asarray(values[0] if run.runs is None else values)


@partial(compiled, static_argnums=2)
def _replay(
    game: Game, online: Online | None, name: str, step: Any, rows: Any, others: Any
) -> Array:
    formula = _FORMULAS.get(name, lambda game, x, u: getattr(game, name)(x))

    def of_round(u: Array, row: tuple[Array, Array]) -> Array:
        return formula(game if online is None else online.game_at(*row), row[1], u)

    def of_run(one: tuple[Array, Array]) -> Array:
        at_once = min(len(step), max(1, _NUMBERS_AT_ONCE // game.size))
        return jax.lax.map(partial(of_round, one[1]), (step, one[0]), batch_size=at_once)

    return jax.lax.map(of_run, (rows, others))
