"""The identity of a game or a learner, from what its code computes at fixed points."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._digest import digest
from nashflow.core import AbstractSet, Game, Simplex
from nashflow.dynamics._identity import Identity, scattered, settings_of, sketch
from nashflow.dynamics._online import Online
from nashflow.dynamics._record import Measure
from nashflow.dynamics._rosters import Roster
from nashflow.dynamics._traced import Traced, arrays_of
from nashflow.dynamics.feedback import AbstractFeedback, Turn
from nashflow.learners import (
    Learners,
    Mixed,
    Setting,
    checked,
    functions_of,
    prepare,
    runs_users_code,
)
from nashflow.learners.steps import has_horizon

METHODS = {"costs", "gap", "potential", "residual"}
_POINTS = 16
# How far each point is aimed, as a multiple of the set's size, and how much of the way it goes.
_REACH = np.array([0.03, 0.3, 3.0, 30.0] * 4)
_PART = np.repeat([0.25, 0.5, 0.875, 1 - 2.0**-20], 4)
_ROUNDS = np.append(np.arange(1, 257), [257 * 21**k // 20**k for k in range(256)])
_MOST_COORDINATES_FOR_ALL_ROUNDS = 10_000

Sketches = dict[str, Array]


class BlackBox(Exception):
    """A function calls code that JAX cannot see into, and the caller would not have it run."""


def game_identity(
    game: Game,
    online: Online | None = None,
    *,
    methods: Collection[str] = (),
    measures: Mapping[str, Measure] | None = None,
    feedback: AbstractFeedback | None = None,
    black_box: bool = True,
) -> Identity:
    """That of the set, the `methods` that are used, and any `measures` and `feedback` of the user.

    A game that keeps data outside its pytree defines `identity()`, which stands for its methods.
    """
    own = online is None and hasattr(game, "identity")
    identity = game.identity() if own else settings_of(players=game.owner)  # type: ignore[attr-defined]
    if own and not measures and feedback is None:
        return identity
    ask = partial(_ask, () if own else methods, measures or {})
    rounds = _ROUNDS[: 1 if own else _POINTS] if online is None else _rounds(game.space)
    if online is not None:
        identity |= _listed_games(online, methods, black_box)
        rounds = np.minimum(rounds, online.rounds or rounds[-1])
    return identity | _probed("game", ask, (game, online, feedback), rounds, black_box)


def learner_identity(learner: Learners, setting: Setting, *, black_box: bool = True) -> Identity:
    """Its fields, and if it runs a user's code, its play against fixed losses."""
    given = checked(learner)
    members = given.learners if isinstance(given, Mixed) else (given,)
    identity = settings_of(
        learner=members if isinstance(given, Mixed) else given,
        choice=given.choice if isinstance(given, Mixed) else None,
        steps=setting.steps if has_horizon(members) else None,
    )
    if setting.game is not None and setting.game.refine_every is None:
        distinct = [given]
    else:  # Where each player starts with one action, all learners would look alike.
        setting = setting._replace(space=Simplex(3), game=None)
        distinct = list({id(member): member for member in members}.values())
    for k, one in enumerate(distinct):
        if functions_of(one) or runs_users_code(one):
            name = f"learner {k}" if k else "learner"
            parts = prepare(one, setting), setting.space
            ask = partial(_two_rounds, name)
            identity |= _probed(name, ask, parts, _rounds(setting.space), black_box)
    return identity


def _rounds(space: AbstractSet) -> np.ndarray:
    """The rounds at which to try a function of time: all of the first, then ever fewer."""
    small = space.size <= _MOST_COORDINATES_FOR_ALL_ROUNDS
    return _ROUNDS if small else _ROUNDS[:: len(_ROUNDS) // _POINTS]


def _point(space: AbstractSet, k: Array) -> Array:
    """Point number `k`. Some are close to corners of the set, and none is on its boundary."""
    centre = space.default_point()
    reach, part = (jnp.asarray(table)[k % _POINTS] for table in (_REACH, _PART))
    aim = reach * (space.diameter if space.bounded else 1.0) * scattered(space.size, k)
    return centre + part * (space.project(centre + aim) - centre)


def _ask(
    methods: Collection[str], measures: Mapping[str, Measure], parts: Any, k: Array, t: Array
) -> Sketches:
    first, online, feedback = parts
    space, x = first.space, _point(first.space, k)
    game = first if online is None else online.game_at(t, x)
    found = {"set": jnp.stack([x, space.minimize_linear(scattered(space.size, k))])}
    found |= {name: _answer(game, name, x, k) for name in sorted(methods)}
    found |= {f"measure {name}": measure(game, x) for name, measure in measures.items()}
    if feedback is not None:
        draws = feedback.draw(game, jax.random.key(k))
        found["feedback"] = feedback.observe(Turn(t, game, x, draws, None, feedback.init(game)))[0]
    return {name: sketch(values, k) for name, values in found.items()}


def _answer(game: Game, method: str, x: Array, k: Array) -> Array:
    if method == "observe":
        return game.observe(x, scattered(game.noise_size, k))
    return game(x) if method == "map" else getattr(game, method)(x)


def _listed_games(online: Online, methods: Collection[str], black_box: bool) -> Identity:
    """An `Online`'s tables, and each game of its list, whether or not a tried round has it."""
    identity = settings_of(order=online.order, present=online.present, idle=online.idle)
    if not isinstance(online.games, Roster):
        return identity

    def ask(roster: Roster, k: Array, index: Array) -> Sketches:
        game = roster.pick(index)
        x = _point(game.space, k)
        return {f"listed {name}": sketch(_answer(game, name, x, k), k) for name in methods}

    count = len(online.games.row)
    indices = np.arange(max(count, _POINTS)) % count
    return identity | _probed("list", ask, online.games, indices, black_box)


def _two_rounds(name: str, parts: Any, k: Array, t: Array) -> Sketches:
    """Rounds t and t + 1 of a learner that begins there. A longer run could magnify rounding."""
    learner, space = parts

    def at_round(path: Any, leaf: Any) -> Any:
        is_clock = jax.tree_util.keystr(path).endswith(".count")  # Optax's schedules read it.
        return jnp.full_like(leaf, t - 1) if is_clock else leaf

    state = jax.tree.map_with_path(at_round, learner.init(space, space.default_point()))
    for later in range(2):
        loss = 2.0 ** (k % 9 - 6) * scattered(space.size, 2 * k + later)
        state = learner.update(space, state, loss, t + later)
    size = jnp.asarray(learner.step_size(space, state))
    return {name: sketch(learner.strategy(space, state), k), f"{name}'s step": sketch(size, k)}


def _probed(
    name: str, ask: Callable[..., Sketches], subject: Any, rounds: np.ndarray, black_box: bool
) -> Identity:
    """From `ask(subject, k, t)` for each t of `rounds`, and its number k."""
    with jax.disable_jit(False):  # Without jit, the same code would leave another trace.
        traced = Traced(ask, subject, rounds[0], rounds[0], name=f"the {name}")
        function, arrays = traced.function, arrays_of(subject)
        if not black_box and "callback" in str(function.program.body):
            raise BlackBox
        values = {k: _folded(np.asarray(rows)) for k, rows in _each(traced, arrays, rounds).items()}
    parts = [function.program.fingerprint.digest, function.scalars]
    if jax.default_backend() == "cpu":  # An array that a GPU summed is rounded anew in each run.
        parts += map(_plain, [*function.arrays, *arrays])
    return Identity(values=values, traces={name: digest(parts)})


@jax.jit
def _each(ask: Traced, arrays: list[Any], rounds: Array) -> Sketches:
    return jax.lax.map(lambda row: ask(arrays, *row), (jnp.arange(len(rounds)), rounds))


def _plain(array: Any) -> Any:
    is_key = jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(array) if is_key else array


def _folded(rows: np.ndarray) -> list[list[float]]:
    """Many sketches as few, by adding neighbours."""
    starts = np.unique(np.arange(_POINTS) * len(rows) // _POINTS)
    limited = np.clip(np.nan_to_num(rows.astype(np.float64)), -1e290, 1e290)
    return np.add.reduceat(limited, starts).tolist()
