"""Who learns what in a run, in the terms that the theorems use."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from nashflow.core import AbstractSet, Blocks, Simplices
from nashflow.core._affine import is_affine
from nashflow.dynamics import Drivers, Run
from nashflow.dynamics._round import is_exact
from nashflow.dynamics.feedback import Full
from nashflow.learners import DualAveraging, Mixed, Setting
from nashflow.learners._cohorts import own_sets
from nashflow.learners._mirror import AbstractMirrorDescent
from nashflow.learners.geometry import Bregman, Entropy, Euclidean, SmoothedEntropy
from nashflow.learners.steps import AbstractSchedule, Constant, Horizon

from ._constants import Constants, Losses, constants_of, losses_of
from ._intervals import Opaque


class NoBound(Exception):
    """A theorem does not apply. The message says why, and what would make it."""


class Party(NamedTuple):
    """A prepared learner, with the constants of the blocks that it plays.

    Block k steps by `scale[k] * schedule(t)`.
    """

    learner: Any
    constants: Constants
    scale: np.ndarray
    schedule: AbstractSchedule


def parties_of(run: Run, player: int | None, loss_bound: float | None) -> list[Party]:
    """The learners of `player`, or of all players. Raises `NoBound` if one has no constants."""
    _check_setting(run)
    game, losses = run.game, _losses(run, loss_bound)
    start = np.asarray(game.space.default_point() if run.start is None else run.start)
    counted = np.ones(game.size, bool) if player is None else np.asarray(game.owner) == player
    descent = is_exact(run.feedback, run.noise) and game.has_potential
    parties = []
    for given, space, part, own in _shares(run):
        if (own := own & counted[part]).any():
            learner = _checked(given.prepare(Setting(space, game, run.steps, descent)))
            seen = Losses(*(np.where(own, values[part], 0.0) for values in losses))
            parties.append(_party(learner, space, start[part], seen, own))
    return [party for party in parties if party.scale.size]


def _check_setting(run: Run) -> None:
    if run.online is not None:
        raise NoBound("the constants are those of one fixed game, and this one changes")
    if run.game.refine_every is not None:
        raise NoBound("the theorems assume fixed actions. Give `routing` its `routes`")
    if not run.game.space.bounded:
        raise NoBound("the set is unbounded, so divergences are too. Bound the strategies")
    if not isinstance(run.feedback, Full | Drivers):
        raise NoBound("bandit estimates have no bounded second moment, or are biased")
    if isinstance(run.feedback, Drivers) and not is_affine(run.game):
        raise NoBound("sampled drivers see biased losses unless the map is affine")


def _losses(run: Run, loss_bound: float | None) -> Losses:
    remedy = "If each coordinate of F is bounded, give `loss_bound`"
    try:
        losses = losses_of(run.game, run.noise, isinstance(run.feedback, Drivers), loss_bound)
    except Opaque as operation:
        raise NoBound(f"the map uses `{operation}`, whose range is unknown. {remedy}") from None
    if not np.isfinite([losses.low, losses.high]).all():
        raise NoBound(f"no finite bound on the losses was found. {remedy}")
    return losses


def _shares(run: Run) -> Iterator[tuple[Any, AbstractSet, slice, np.ndarray]]:
    """Each learner, the set it runs on, that set's coordinates, and those in its care."""
    given, space = run.learner, run.game.space
    if not isinstance(given, Mixed | list | tuple):
        yield given, space, slice(None), np.ones(space.size, bool)
        return
    mixed = given if isinstance(given, Mixed) else Mixed(given)
    _, first, same = np.unique(list(map(id, mixed.learners)), True, True)
    which, end = first[same][mixed.choice][np.asarray(run.game.owner)], 0
    for factor in space.factors if isinstance(space, Blocks) else [space]:
        part = slice(end, end := end + factor.size)
        for k in np.unique(which[part]):
            learner, own = mixed.learners[k], which[part] == k
            if isinstance(factor, Simplices) or not isinstance(
                getattr(learner, "step", 0), Horizon
            ):
                yield learner, factor, part, own
                continue
            # A listed learner plans its step for its own player's set.
            owner = np.asarray(run.game.owner)[part]
            for i, alone in own_sets(factor, owner - owner[0], np.ptp(owner) + 1).items():
                first = np.searchsorted(owner, owner[0] + i)
                coordinates = slice(part.start + first, part.start + first + alone.size)
                yield learner, alone, coordinates, own[first : first + alone.size]


def _checked(learner: Any) -> Any:
    name = type(learner).__name__
    if not isinstance(learner, AbstractMirrorDescent | DualAveraging):
        raise NoBound(f"the theorems are for Hedge, OMoD, DSMD and DualAveraging, not {name}")
    if not isinstance(learner.step, AbstractSchedule):
        raise NoBound(
            f"the theorems are for steps fixed in advance, and this {name} adapts its own. "
            "Give it a step size, and a decay"
        )
    if not isinstance(learner.geometry, Euclidean | Entropy | SmoothedEntropy | Bregman):
        raise NoBound(f"the norm of the {type(learner.geometry).__name__} geometry is unknown")
    return learner


def _party(learner: Any, space: AbstractSet, start: Any, seen: Losses, own: np.ndarray) -> Party:
    blocks = np.ones(1, bool)
    if isinstance(space, Simplices):
        group, size = np.asarray(space.group), space.n_groups
        choices = np.bincount(group, own & np.asarray(space.active), size)
        blocks = (choices > 1) & (np.asarray(space.mass) > 0)

    def played(values: Any) -> np.ndarray:
        return np.broadcast_to(values, blocks.shape)[blocks]

    constants = jax.tree.map(played, constants_of(learner.geometry, space, start, seen))
    if isinstance(learner.step, Constant) or getattr(learner.step, "decay", None) == 0:
        return Party(learner, constants, played(learner.step.rate), Constant(jnp.ones(())))
    return Party(learner, constants, played(1.0), learner.step)
