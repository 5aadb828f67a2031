"""Steps that need no constants, with or without noise."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Simplices
from nashflow.learners import _blocks
from nashflow.learners._base import Setting
from nashflow.learners.geometry import AbstractGeometry, Euclidean
from nashflow.learners.steps._base import AbstractStep, Round


class Travel(NamedTuple):
    """Evidence of how far from the start an equilibrium must be."""

    start: Array
    losses: Array
    squares: Array
    gain: Array
    radius: Array


class AdaptiveState(NamedTuple):
    size: Array
    squares: Array
    travel: Travel | None


class Adaptive(AbstractStep):
    """The step sqrt(modulus * D / sum of squared losses so far), for each simplex apart.

    D is the divergence that spans the set, so rescaling losses or strategies changes nothing, and
    on a bounded set regret grows as sqrt(T) against any losses. Optimistic learners sum the errors
    of their forecasts instead, so that their step levels off as play settles.

    On an unbounded set the radius starts at max(1, |x_1|) and grows with
    sum w_t `<z_t, x_1 - x_t>` / |sum w_t z_t|, which in a monotone game never exceeds the
    distance from x_1 to an equilibrium.
    """

    geometry: AbstractGeometry = Euclidean()

    def prepare(self, setting: Setting, geometry: AbstractGeometry) -> Adaptive:
        geometry.check_constants(setting.space)
        return Adaptive(geometry)

    def init(self, space: AbstractSet, x: Array) -> AdaptiveState:
        zero = _blocks.zeros(space)
        radius = jnp.maximum(1.0, _blocks.root(x @ x))
        travel = None if space.bounded else Travel(x, jnp.zeros_like(x), zero, zero, radius)
        return AdaptiveState(zero, zero, travel)

    def update(self, space: AbstractSet, state: AdaptiveState, seen: Round) -> AdaptiveState:
        squares = state.squares + self.geometry.dual_norm(space, seen.surprise) ** 2
        travel = None if state.travel is None else _travelled(state.travel, seen)
        size = _blocks.root(_blocks.divide(self.scale(space, travel), squares))
        return AdaptiveState(size, squares, travel)

    def scale(self, space: AbstractSet, travel: Travel | None) -> Array:
        """The modulus times D."""
        if travel is None:
            return self.geometry.modulus(space) * self.geometry.reach(space)
        # A player's part of an unbounded box may be bounded, which under `jit` shows only here.
        known = jax.lax.stop_gradient(self.scale(space, None))
        return jnp.where(jnp.isfinite(known), known, travel.radius**2 / 2)

    def shrink(self, before: AdaptiveState, after: AdaptiveState) -> Array:
        return _ratio(before.size, after.size)


class SecondOrderState(NamedTuple):
    size: Array
    variance: Array
    peak: Array


class SecondOrder(AbstractStep):
    """Hedge's step 1 / sqrt(V / log n + E^2), for each simplex of n actions apart.

    V sums the variances of the losses under the strategies played, and E is the most that an
    action has beaten the mean by. Costly actions that nobody plays therefore slow nothing down,
    and regret is of order sqrt(V log n) + E log n.
    """

    def init(self, space: AbstractSet, x: Array) -> SecondOrderState:
        return SecondOrderState(*[_blocks.zeros(space)] * 3)

    def update(self, space: Simplices, state: SecondOrderState, seen: Round) -> SecondOrderState:
        excess = _blocks.excess(space, seen.x, seen.loss)
        variance = state.variance + _blocks.mean(space, seen.x, excess**2)
        peak = jnp.maximum(state.peak, -space.min(excess))
        spread = variance / jnp.log(jnp.maximum(space.counts, 2)) + peak**2
        return SecondOrderState(_blocks.divide(1.0, _blocks.root(spread)), variance, peak)

    def shrink(self, before: SecondOrderState, after: SecondOrderState) -> Array:
        return _ratio(before.size, after.size)


def _ratio(before: Array, after: Array) -> Array:
    return jnp.where(before > 0, jnp.minimum(_blocks.divide(after, before), 1.0), 1.0)


def _travelled(travel: Travel, seen: Round) -> Travel:
    # Any weights give a valid bound. These let recent rounds, which went furthest, count most.
    loss = travel.radius**2 * seen.loss
    losses, squares = travel.losses + loss, travel.squares + loss @ loss
    gain = travel.gain + loss @ (travel.start - seen.x)
    # Noise can make the losses cancel by chance, so the divisor is kept above their usual sum.
    proven = _blocks.divide(gain, _blocks.root(jnp.maximum(losses @ losses, squares)))
    return Travel(travel.start, losses, squares, gain, jnp.maximum(travel.radius, proven))
