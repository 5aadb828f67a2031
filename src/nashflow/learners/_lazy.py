"""Learners that sum their losses and map the sum to a strategy."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Remap
from nashflow.core._arrays import is_traced
from nashflow.core._function import blaming
from nashflow.learners import _blocks, steps
from nashflow.learners import geometry as geometries
from nashflow.learners._base import Setting
from nashflow.learners._mirror import AbstractMirrorLearner
from nashflow.learners.geometry import AbstractGeometry, Entropy
from nashflow.learners.steps import AbstractStep, Adaptive, Round, SecondOrder, StepSize


class LazyState(NamedTuple):
    """`anchor` is the mirror image of the start, and `total` sums the losses or the pushes."""

    x: Array
    anchor: Array
    total: Array
    step: Any


class AbstractLazyLearner(AbstractMirrorLearner):
    """The regulariser is centred on the first strategy, and again on each refined one."""

    guarantees = frozenset({"no-regret"})

    def init(self, space: AbstractSet, x: Array) -> LazyState:
        anchor = self.geometry.dual(space, x)
        return LazyState(x, anchor, jnp.zeros_like(x), self.step.init(space, x))

    def remap(self, space: AbstractSet, state: LazyState, remap: Remap) -> LazyState:
        step = self.step.remap(space, state.step, remap)
        start = self.init(space, jnp.asarray(remap.strategy))
        return start._replace(step=step)


class OMoMD(AbstractLazyLearner):
    """Online monotone mirror descent (Gemp and Mahadevan).

    theta <- theta - step * loss, and x = link(theta). The Euclidean link projects theta, so this
    differs from `OMoD` once a constraint binds. With a constant step, regret against u is at most
    (psi(u) - min psi) / step + step / (2 * modulus) * sum of squared dual norms of the losses.

    Args:
        step_size: A number, a step rule, or a JAX function of the round. The default adapts to the
            losses, and rescales theta as it falls, which keeps it no-regret.
        decay: Makes the step `step_size * t ** -decay`.
        geometry: "euclidean", "entropy", "smoothed" or a geometry. The default is entropy on
            simplices and Euclidean elsewhere. Its regulariser is centred on the start.
        link: In place of a geometry, a JAX function from theta to a point of the set. Play starts
            at link(0).
    """

    link: Callable[[Array], Array] | None = eqx.field(static=True)

    def __init__(
        self,
        step_size: StepSize = None,
        *,
        decay: float | None = None,
        geometry: AbstractGeometry | str | None = None,
        link: Callable[[Array], Array] | None = None,
    ) -> None:
        if link is not None and (geometry is not None or not callable(link)):
            raise InputError("`link` must be a function of theta, given in place of `geometry`.")
        self.geometry = geometries.chosen("euclidean" if link else geometry)
        self.step = steps.chosen(step_size, decay)
        self.link = link

    @property
    def _holds_function(self) -> bool:
        return self.link is not None

    def prepare(self, setting: Setting) -> Self:
        if self.link is not None:
            _check_link(self.link, setting)
        return super().prepare(setting)

    def init(self, space: AbstractSet, x: Array) -> LazyState:
        state = super().init(space, x)
        if self.link is None:
            return state
        return state._replace(x=self.link(state.total), anchor=state.total)

    def update(self, space: AbstractSet, state: LazyState, loss: Array, t: Array) -> LazyState:
        step = self.step.update(space, state.step, Round(t, state.x, loss, loss))
        shrink = self.step.shrink(state.step, step)
        kept = state.total if shrink is None else _blocks.spread(space, shrink) * state.total
        total = kept + self.step.push(space, step, loss)
        theta = state.anchor - total
        x = self.geometry.link(space, theta) if self.link is None else self.link(theta)
        return LazyState(x, state.anchor, total, step)


class DualAveraging(AbstractLazyLearner):
    """Follow the regularised leader (Nesterov): x = link(-step * sum of all losses so far).

    Every loss counts the same however the step decays, so with the entropy geometry it keeps the
    regret bound mass * log(n) / step that `Hedge` loses under a decaying step.

    Args:
        step_size: A number, a step rule, or a JAX function of the round. The default adapts.
        decay: Makes the step `step_size * t ** -decay`.
        geometry: As for `OMoMD`.
    """

    def default_step(self, setting: Setting, geometry: AbstractGeometry) -> AbstractStep:
        return SecondOrder() if isinstance(geometry, Entropy) else Adaptive()

    def update(self, space: AbstractSet, state: LazyState, loss: Array, t: Array) -> LazyState:
        step = self.step.update(space, state.step, Round(t, state.x, loss, loss))
        total = state.total + loss
        x = self.geometry.link(space, state.anchor - _blocks.spread(space, step.size) * total)
        return LazyState(x, state.anchor, total, step)


def _check_link(link: Callable[[Array], Array], setting: Setting) -> None:
    if setting.start_given or (setting.game is not None and setting.game.refine_every):
        raise InputError(
            "OMoMD with a `link` starts at link(0), so it can neither take `start` nor follow a "
            "game that adds actions. Use a geometry instead."
        )
    with blaming("`link`", "link(theta)"):
        first = link(jnp.zeros(setting.space.size))
    inside = jnp.shape(first) == (setting.space.size,) and setting.space.contains(first)
    if not is_traced(inside) and not inside:
        raise InputError(f"`link` must map theta into the set, but link(0) is {first}.")
