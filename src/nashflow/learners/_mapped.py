"""Listed learners, each on its player's own set, mapped over the players that are alike."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import AbstractSet, Remap, Simplices
from nashflow.core._arrays import is_traced
from nashflow.core._compile import users_objects
from nashflow.learners import _blocks
from nashflow.learners._base import (
    AbstractLearner,
    Setting,
    functions_of,
    layout,
    runs_users_code,
)
from nashflow.learners._cohorts import Cohort, cohorts_of, own_sets, take
from nashflow.learners.steps import has_horizon


class MappedState(NamedTuple):
    """`states` has each team's, with a row for each player.

    Where the game adds actions, `starts` has each player's first coordinate, for `remap`.
    """

    x: Array
    states: tuple[Any, ...]
    starts: tuple[Array, ...] | None


class Team(eqx.Module):
    """A cohort whose learners differ only in their numbers.

    Attributes:
        learner: The one that they all follow, or if `stacked`, their numbers with a row for each.
    """

    cohort: Cohort
    learner: AbstractLearner
    stacked: bool = eqx.field(static=True)

    def own(self, values: Array) -> Array:
        """A row for each player, from one value for each coordinate."""
        return take(values, self.cohort.coordinates)


class Mapped(AbstractLearner):
    """Teams that between them play the whole set.

    Attributes:
        place: Where each coordinate lies among all teams' rows; None if they are in its order.
        setting: What each learner has yet to be prepared with, beside its own set; else None.
    """

    teams: tuple[Team, ...]
    place: Array | None
    setting: Setting | None
    refines: bool = eqx.field(static=True)

    def init(self, space: AbstractSet, x: Array) -> MappedState:
        def init(learner: AbstractLearner, own: AbstractSet, x: Array) -> Any:
            return learner.init(own, x)

        return self._joined(
            space, [self.each(team, space, init, team.own(x)) for team in self.teams]
        )

    def update(self, space: AbstractSet, state: MappedState, loss: Array, t: Array) -> MappedState:
        def update(learner: AbstractLearner, own: AbstractSet, state: Any, loss: Array) -> Any:
            return learner.update(own, state, loss, t)

        pairs = zip(self.teams, state.states, strict=True)
        states = [self.each(team, space, update, rows, team.own(loss)) for team, rows in pairs]
        return self._joined(space, states)

    def remap(self, space: AbstractSet, state: MappedState, remap: Remap) -> MappedState:
        def follow(learner: AbstractLearner, own: Any, state: Any, start: Array, row: Array) -> Any:
            source = jnp.maximum(take(remap.source, row) - start, 0)
            fresh = take(remap.fresh, row) | ~own.active
            same_group = jnp.zeros(1, int), jnp.zeros(1, bool)
            strategy = take(remap.strategy, row)
            own_remap = Remap(source, fresh, *same_group, strategy, changed=remap.changed)
            return learner.remap(own, state, own_remap)

        parts = zip(self.teams, state.states, state.starts or (), strict=True)
        states = [self.each(a, space, follow, *rows, a.cohort.coordinates) for a, *rows in parts]
        return self._joined(space, states)

    def step_size(self, space: AbstractSet, state: MappedState) -> Array:
        def size(learner: AbstractLearner, own: AbstractSet, state: Any) -> Array:
            return jnp.zeros(own.size) + _blocks.spread(own, learner.step_size(own, state))

        sizes = self._by_coordinate(space, size, state.states)
        return jnp.maximum(space.max(sizes), 0.0) if isinstance(space, Simplices) else sizes

    def each(self, team: Team, space: AbstractSet, function: Callable[..., Any], *rows: Any) -> Any:
        """`function(learner, set, *row)` for each player of `team`."""

        def one(learner: AbstractLearner, coordinates: Array, row: tuple[Any, ...]) -> Any:
            own = team.cohort.own_set(space, coordinates)
            if self.setting is not None:
                learner = learner.prepare(self.setting._replace(space=own))
            return function(learner, own, *row)

        axis = jax.tree.map(lambda a: 0 if team.stacked and eqx.is_array(a) else None, team.learner)
        return jax.vmap(one, (axis, 0, 0))(team.learner, team.cohort.coordinates, rows)

    def _joined(self, space: AbstractSet, states: Sequence[Any]) -> MappedState:
        x = self._by_coordinate(space, lambda a, own, state: a.strategy(own, state), states)
        starts = tuple(team.cohort.coordinates[:, 0] for team in self.teams)
        return MappedState(x, tuple(states), starts if self.refines else None)

    def _by_coordinate(
        self, space: AbstractSet, function: Callable[..., Array], states: Sequence[Any]
    ) -> Array:
        pairs = zip(self.teams, states, strict=True)
        values = jnp.concatenate([self.each(a, space, function, s).ravel() for a, s in pairs])
        return values if self.place is None else take(values, self.place)


def mapped(
    learners: Sequence[AbstractLearner], choice: np.ndarray, owner: Any, setting: Setting
) -> Mapped:
    """The learner in which each player learns alone, on the coordinates that `owner` gives it."""
    refines = setting.game is not None and setting.game.refine_every is not None
    on_host = any(map(_prepares_itself, users_objects(learners)))
    if on_host:
        learners = [learners[k] for k in choice]
        for player, own in own_sets(setting.space, owner, len(choice), refines).items():
            learners[player] = learners[player].prepare(setting._replace(space=own))
        choice = np.arange(len(choice))
    kind, same = _kinds(learners)
    teams = []
    for players, cohort in cohorts_of(setting.space, owner, kind[choice], refines):
        followed = same[choice[players]]
        if not on_host:
            _check(learners, followed, cohort, setting)
        teams.append(_team(learners, followed, cohort))
    steps: Any = np.asarray(setting.steps) if has_horizon(teams) else None
    later = setting._replace(space=None, game=None, steps=steps)  # type: ignore[arg-type]
    return Mapped(tuple(teams), _place(teams, setting.space), None if on_host else later, refines)


def _prepares_itself(users: Any) -> bool:
    """Whether it has a `prepare` of the user's, which is promised a set that is not traced."""
    return not getattr(users, "prepare", mapped).__module__.startswith("nashflow.")


def _kinds(learners: Sequence[AbstractLearner]) -> tuple[np.ndarray, np.ndarray]:
    """For each learner, the first that differs only in its numbers, and the first that is it."""
    kinds: dict[Hashable, int] = {}
    seen: dict[int, tuple[int, int]] = {}
    for k, learner in enumerate(learners):
        if id(learner) not in seen:
            seen[id(learner)] = kinds.setdefault(layout(learner), k), k
    kind, same = np.array([seen[id(learner)] for learner in learners]).T
    return kind, same


def _check(
    learners: Sequence[AbstractLearner], followed: np.ndarray, cohort: Cohort, setting: Setting
) -> None:
    """Prepare on the host, where a learner can refuse a set. Only functions need a check each."""
    first = learners[followed[0]]
    each = functions_of(first) or runs_users_code(first)
    for player in np.unique(followed, return_index=True)[1] if each else [0]:
        own = cohort.own_set(setting.space, cohort.coordinates[player])
        learners[followed[player]].prepare(setting._replace(space=own))


def _team(learners: Sequence[AbstractLearner], followed: np.ndarray, cohort: Cohort) -> Team:
    distinct, row = np.unique(followed, return_inverse=True)
    if len(distinct) == 1:
        return Team(cohort, learners[distinct[0]], stacked=False)

    def stack(*leaves: Any) -> Any:
        if not eqx.is_array(leaves[0]):
            return leaves[0]
        return (jnp.stack if is_traced(leaves) else np.stack)(leaves)[row]

    return Team(cohort, jax.tree.map(stack, *(learners[k] for k in distinct)), stacked=True)


def _place(teams: list[Team], space: AbstractSet) -> Array | None:
    listed = jnp.concatenate([team.cohort.coordinates.ravel() for team in teams])
    if not is_traced(listed) and np.array_equal(listed, np.arange(space.size)):
        return None
    nowhere = jnp.full(space.size, listed.size, listed.dtype)
    return nowhere.at[listed].set(jnp.arange(listed.size, dtype=listed.dtype), mode="drop")
