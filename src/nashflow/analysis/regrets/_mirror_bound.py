"""Theorem 5: the regret bound of mirror descent."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow import learners
from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._compile import compiled
from nashflow.dynamics import Run
from nashflow.dynamics.feedback import Full
from nashflow.learners._mirror import AbstractMirrorDescent
from nashflow.learners.steps import AbstractSchedule, Constant

from ._hindsight import best_fixed
from ._replay import Replay, each_run


@each_run
def regret_bound(run: Run, comparator: Any = None) -> np.ndarray:
    """Theorem 5's bound on the linear regret after each round.

    It bounds the one-step regret too if F is monotone, and the sum of the players' regrets if each
    cost is convex in its player's strategy, with F as a subgradient. A fixed cost is not.

    With a constant step it is D(u, x_1) / step + step / (2 * modulus) * sum |z_t|^2, where the
    divergence D, the modulus and the dual norm are those of the learner's geometry. `OMoD`,
    `Hedge` and `DSMD` may follow any schedule: each change of step then adds
    D(u, x_t) (1 / step_t - 1 / step_(t-1)). Under noise it holds in expectation.

    Args:
        run: Played with `record="x"`; under noise or partial feedback, with "observed" too.
        comparator: u, a joint strategy. By default `best_fixed(run)`.
    """
    replay, learner = Replay.of(run), _covered(run)
    u = best_fixed(run).x if comparator is None else run.game.point(comparator, "comparator")
    observed = run.history.get("observed")
    if observed is None and (run.noise is not None or not isinstance(run.feedback, Full)):
        raise InputError('The bound needs the losses that were seen. Record "observed" too.')
    return np.cumsum(np.asarray(_rounds(replay, learner, u, observed)))


def _covered(run: Run) -> Any:
    """The prepared learner, if the theorem speaks of it."""
    learner: Any = learners.prepare(
        run.learner, learners.Setting(run.game.space, run.game, run.steps)
    )
    if isinstance(learner, AbstractMirrorDescent) and isinstance(learner.step, AbstractSchedule):
        return learner
    lazy = isinstance(learner, learners.OMoMD) and learner.link is None
    if lazy and isinstance(learner.step, Constant):
        return learner
    raise InputError(
        "Theorem 5 does not cover this run's learner. It covers one OMoD, Hedge or DSMD with a "
        "given step or schedule, and OMoMD with a geometry and a constant step."
    )


@compiled
def _rounds(replay: Replay, learner: Any, u: Array, observed: Array | None) -> Array:
    space, geometry = replay.first.space, learner.geometry

    def one(game: Game, x: Array, t: Array) -> Array:
        loss, step = game(x) if observed is None else observed[t - 1], learner.step(t)
        change = 1 / step - jnp.where(t > 1, 1 / learner.step(t - 1), 0)
        distance = jnp.where(change == 0, 0, geometry.divergence(space, u, x)) * change
        stride = step * geometry.dual_norm(space, loss) ** 2 / (2 * geometry.modulus(space))
        return jnp.where((step > 0) & (geometry.modulus(space) > 0), distance + stride, 0).sum()

    return replay.each(one, jnp.arange(1, len(replay.plays) + 1))
