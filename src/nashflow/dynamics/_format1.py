"""Opening checkpoints and saved learners of format 1.

It named the state's arrays by position and held no settings, and its listed learners ran on the
joint set, where they could share a step.
"""

import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from nashflow._digest import digest
from nashflow.core import AbstractSet, Blocks, Simplices
from nashflow.core._function import Function
from nashflow.dynamics import _loop, _store
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._round import Setup
from nashflow.dynamics._store import Arrays, Misfit, Saved, named
from nashflow.learners import AbstractLearner, Mixed, _blocks, checked
from nashflow.learners._base import JointState
from nashflow.learners._mapped import Mapped, Team
from nashflow.learners._mixed import Apart
from nashflow.learners._overlaid import Overlaid, kinds_of, overlaid
from nashflow.learners.steps import AbstractSchedule, Adaptive

_FORMER_NAMES = {"Apart": "_Apart", "Overlaid": "_Overlaid", "Planned": "Constant"}
_LATER_FIELDS = {"elementwise"}


def live_name(driver: Driver) -> str:
    """The digest by which a `Live` knew its files. `driver` has played no round."""
    learner = _former_learner(driver)
    parts = driver.setup.space, learner, driver.reached.x
    leaves = jax.tree.leaves(parts, is_leaf=lambda node: isinstance(node, Function))
    return digest([_outline(learner), *(a for a in leaves if not isinstance(a, Function))])


def _outline(node: Any) -> str:
    """The classes, flags and function names in a module."""
    if isinstance(node, Function):
        return _outline(node.given)
    if dataclasses.is_dataclass(node):
        names = [f.name for f in dataclasses.fields(node) if f.name not in _LATER_FIELDS]
        name = type(node).__name__
        return _FORMER_NAMES.get(name, name) + _outline([getattr(node, n) for n in names])
    if isinstance(node, list | tuple):
        return f"({','.join(map(_outline, node))})"
    return repr(node) if isinstance(node, bool | str) else getattr(node, "__name__", "")


def bring_back(driver: Driver, saved: Saved) -> None:
    """Put `driver` where the saved run stood, after checking all that the file allows."""
    _restore_game(driver, saved.sections.get("game"))
    former = dataclasses.replace(driver.setup, learner=_former_learner(driver))
    shapes = jax.eval_shape(lambda: _loop.begin(former, driver.runs, None))
    reached = _by_position(shapes, saved.sections.get("state", {}))

    def carried(setup: Setup, reached: Chunk) -> Chunk:
        state = _converted(setup.learner, former.learner, setup.space, reached.carry.state)
        return reached._replace(carry=reached.carry._replace(state=state))

    reached = over_runs(carried, driver.setup, driver.runs, reached)
    _check_state(driver, reached, saved.done)
    _store.arrive(driver, saved, reached)


def _restore_game(driver: Driver, saved: Arrays | None) -> None:
    game: Any = driver.setup.game
    if (saved is None) != (game.refine_every is None):
        raise Misfit("only one of the two games adds actions")
    if saved is None:
        return
    if hasattr(game, "plan"):
        if np.asarray(saved.get("digest")).tobytes() != game.plan.digest.encode():
            raise Misfit("its network, demand, populations or scenario differ")
    elif len(saved) == len(names := named(game)):
        saved = {name: saved[str(i)] for i, name in enumerate(names)}
    else:
        raise Misfit("its game has other arrays")
    if np.shape(saved.get("active", ()))[:-1] not in ((), (driver.runs,)):
        raise Misfit("it has another number of runs")
    driver.move_to(_store.restore(game, saved))


def _by_position(shapes: Chunk, saved: Arrays) -> Chunk:
    wanted, structure = jax.tree.flatten(shapes)
    if {str(i): a.shape for i, a in enumerate(wanted)} != {i: a.shape for i, a in saved.items()}:
        raise Misfit("its state has other shapes, so its set, learner, feedback or batch differs")
    if saved[str(len(wanted) - 2)].dtype != shapes.average.dtype:
        raise Misfit("it has another precision")
    return jax.tree.unflatten(structure, [jnp.asarray(saved[str(i)]) for i in range(len(wanted))])


def _check_state(driver: Driver, reached: Chunk, done: int) -> None:
    def inside(setup: Setup, x: jax.Array) -> jax.Array:
        return setup.space.contains(x, float(jnp.finfo(float).eps) ** 0.4)

    if _shapes(reached) != _shapes(driver.shapes()):
        raise Misfit("its learner's state has other shapes")
    if not over_runs(inside, driver.setup, driver.runs, reached.x).all():
        raise Misfit("its strategy is outside the set")
    step = getattr(driver.setup.learner, "step", None)
    if isinstance(step, AbstractSchedule) and driver.setup.game.refine_every is None:
        taken = reached.carry.state.step.size
        if not np.allclose(taken, step(jnp.asarray(max(done, 1))), 1e-6, 0):
            raise Misfit("its last step had another size")


def _shapes(tree: Any) -> list[tuple[int, ...]]:
    return [leaf.shape for leaf in jax.tree.leaves(tree)]


def _former_learner(driver: Driver) -> AbstractLearner:
    """The prepared learner whose state format 1 stored."""
    given, setting = checked(driver.learner), driver.setting
    if not isinstance(given, Mixed):
        return driver.setup.learner
    parts = [
        overlaid(kinds_of(learners, own.space), jnp.asarray(choice)[owner], own)
        for learners, choice, owner, own in given.shares(setting)
    ]
    return Apart(tuple(parts)) if isinstance(setting.space, Blocks) else parts[0]


def _converted(learner: Any, former: Any, space: Any, state: Any) -> Any:
    """The state of `learner` that goes on from the `state` of `former`."""
    if isinstance(learner, Apart):
        parts = learner.learners, former.learners, space.factors, state.states
        return JointState(state.x, tuple(map(_converted, *parts, strict=True)))
    several = isinstance(former, Overlaid)
    if not isinstance(learner, Mapped):
        lone = several and not isinstance(learner, Overlaid)
        return state.states[int(former.which[0])] if lone else state
    x = former.strategy(space, state)
    kinds = [named(own) for own in (state.states if several else [state])]
    which = np.asarray(former.which) if several else np.zeros(space.size, int)
    fresh = learner.init(space, x)
    teams = zip(learner.teams, fresh.states, strict=True)
    states = [
        learner.each(team, space, _with_its_step, _split(team, space, rows, kinds, which))
        for team, rows in teams
    ]
    return fresh._replace(x=x, states=tuple(states))


def _split(
    team: Team, space: AbstractSet, fresh: Any, kinds: list[dict[str, Any]], which: np.ndarray
) -> Any:
    """Each player's part of the arrays of its kind, and `fresh` where there is none."""
    kind = which[np.minimum(team.cohort.coordinates[:, 0], space.size - 1)]
    leaves = named(fresh)
    for k in np.unique(kind):
        for name in leaves.keys() & kinds[k].keys():
            # How far the players together had to travel says nothing of one, but its radius does.
            if "travel/" not in name or name.endswith("radius"):
                rows = _rows(team, space, kinds[k][name], leaves[name])
                mine = (kind == k).reshape(-1, *[1] * (rows.ndim - 1))
                leaves[name] = jnp.where(mine, rows, leaves[name])
    return jax.tree.unflatten(jax.tree.structure(fresh), list(leaves.values()))


def _rows(team: Team, space: AbstractSet, joint: jax.Array, fresh: jax.Array) -> jax.Array:
    """An array that is by coordinate, by simplex or common to all, with a row for each player."""
    index = team.cohort.coordinates
    if isinstance(space, Simplices) and joint.shape == (space.n_groups,) != (space.size,):
        index = space.group[index[:, :1]] + jnp.arange(team.cohort.n_groups)[None]
    elif joint.shape[-1:] != (space.size,):
        fits = joint.shape == fresh.shape[1:]
        return jnp.broadcast_to(joint, fresh.shape) if fits else fresh
    rows = jnp.moveaxis(jnp.take(joint, index, -1, mode="fill", fill_value=0), -2, 0)
    rows = rows[:, 0] if fresh.ndim == 1 else rows
    return rows if rows.shape == fresh.shape else fresh


def _with_its_step(learner: Any, own: AbstractSet, state: Any) -> Any:
    """Give a player the sum of squares from which the step that it shared would follow."""
    if not isinstance(getattr(learner, "step", None), Adaptive):
        return state
    squares = _blocks.divide(learner.step.scale(own, state.step.travel), state.step.size**2)
    return eqx.tree_at(lambda s: s.step.squares, state, squares)
