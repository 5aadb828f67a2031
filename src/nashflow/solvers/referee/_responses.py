"""What each player could gain by deviating alone, judged by its cost and nothing else."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.core._compile import compiled
from nashflow.solvers._constraints import own_game, rows_of
from nashflow.solvers._problem import SMALL, TINY, Problem, choose, ripple, scattered

from ._feasible import Unilateral
from ._players import Seats

_STEPS = 60
_TRIALS = 16
_REACHES = (2.0, 2.0, 10.0, 100.0, 2.0, 1e3, 10.0, 1e4, 2.0, 30.0, 1e5)
_MOST_RANKS = 2048  # How many of one player's coordinates are each tried at their bounds


class BestResponses(NamedTuple):
    """`x` joins each player's best deviation found, and `gains` is what each would save."""

    x: Array
    gains: Array


class _Descent(NamedTuple):
    """All players descend at once, each with its own cost and step length."""

    y: Array
    costs: Array
    slope: Array
    direction: Array
    length: Array


@compiled
def respond(problem: Problem, z: Array, hint: Array) -> BestResponses:
    """Best responses to the strategy in `z` that keep to the constraints.

    Points on the way to `hint` are tried too.
    """
    return _Search(problem, z, priced=False).run(hint)


@compiled
def respond_to_prices(problem: Problem, z: Array, hint: Array) -> BestResponses:
    """Best responses that pay the multipliers in `z`, in place of keeping to the constraints.

    At a point of rest that can only overstate a feasible deviation's gain, and it is quicker.
    """
    return _Search(problem, z, priced=True).run(hint)


class _Search:
    """Descents from the strategy, from points across the set, and from the faces of the set.

    A fixed cost vanishes only on a face, and no gradient points there. So a descent that starts
    with a coordinate at a bound, or at zero, holds it.
    """

    def __init__(self, problem: Problem, z: Array, priced: bool) -> None:
        self.game, rows, units = own_game(problem.game), rows_of(problem.game), problem.units
        n = self.game.size
        self.x, self.space, self.seats = z[:n], self.game.space, Seats(self.game)
        self.prices = rows.prices(self.x, z[n:]) if rows and priced else jnp.zeros(n)
        self.limits = Unilateral(self.game, rows, self.x) if rows and not priced else None
        self.unknown = jnp.full(self.seats.count, jnp.inf, z.dtype)
        ends = jnp.isfinite(jax.vmap(self._bound)(jnp.outer(jnp.array([1.0, -1.0]), jnp.ones(n))))
        self.endless, self.has_bounds = ~ends.all(axis=0), ends.any()
        self.slope = self.seats.mean(problem.tol / (units.gain * units.weight[:n]))
        self.kinked = units.kinked
        self.scattered = 24 if units.kinked and n <= SMALL else 8 if n <= TINY else 3
        self.faces = 24 if units.kinked and n <= SMALL else 3

    def run(self, hint: Array) -> BestResponses:
        """Each descent starts from the best point of its own share of the trials."""
        shares = jnp.arange(self.scattered + self.faces + 1)
        starts, held = jax.vmap(lambda share: self._best_trial(share, hint))(shares)
        starts, held = jnp.concatenate([self.x[None], starts]), jnp.pad(held, ((1, 0), (0, 0)))
        wary = jnp.pad(self._is_wary(shares), (1, 0))
        ends = jax.vmap(self._descend)(starts, held, wary)
        best = ends.y[ends.costs.argmin(axis=0)[self.seats.owner], jnp.arange(self.x.size)]
        before, after = jax.vmap(self._costs)(jnp.stack([self.x, best]))
        gains = jnp.nan_to_num(before - after, nan=0.0, posinf=jnp.inf)
        return BestResponses(jnp.where((gains > 0)[self.seats.owner], best, self.x), gains.clip(0))

    def _is_wary(self, share: Array) -> Array:
        """Descents from corners, and from half the scattered points, look out for jumps."""
        corner = (share > self.scattered) & (share <= self.scattered + 3)
        return self.kinked & (corner | ((share < self.scattered) & (share % 2 == 1)))

    def _best_trial(self, share: Array, hint: Array) -> tuple[Array, Array]:
        ranks = min(self.seats.widest, _MOST_RANKS)
        on_faces = -(-3 * (ranks + 1) // self.faces)
        trials = jnp.maximum(_TRIALS, on_faces * (self.kinked | self.has_bounds))
        # The best of many points lies near the strategy, and so on its side of every jump.
        counted = jnp.where(share > self.scattered, on_faces, trials)
        counted = jnp.where(self._is_wary(share) & (share < self.scattered), 1, counted)

        def keep(k: Array, best: tuple[tuple[Array, Array], Array]) -> tuple[tuple, Array]:
            reach = (1 + abs(self.x)) * jnp.array(_REACHES)[(share + k) % len(_REACHES)]
            anywhere = scattered(self.space, share * trials + k, reach)
            anywhere = jnp.where(
                share == self.scattered, self.x + (hint - self.x) * 0.3**k, anywhere
            )
            face, held = self._face(k * self.faces + share - self.scattered - 1, ranks)
            on_face = share > self.scattered
            y, inside = self._retract(jnp.where(on_face, face, anywhere))
            costs = self._charged(self._costs(y), y, inside)
            better = (costs < best[1]) & (k < counted) & (self.seats.norm(y - self.x) > 0)
            kept = choose(better[self.seats.owner], (y, held & on_face), best[0])
            return kept, jnp.where(better, costs, best[1])

        nothing = (self.x, jnp.zeros(self.x.size, bool)), self.unknown
        return lax.fori_loop(0, trials, keep, nothing)[0]

    def _face(self, index: Array, ranks: int) -> tuple[Array, Array]:
        """The strategy with some coordinates at their lower bounds, their upper ones, or zero.

        First all of a player's coordinates move, then each alone, then one half or another. Also
        returns the coordinates to hold: those that moved, unless all did.
        """
        rank, side = index // 3 - 1, index % 3
        some = ripple(self.x.size, index) > 0
        held = (rank < 0) | jnp.where(rank < ranks, self.seats.rank == rank, some)
        bound = self._bound(jnp.where(side == 0, 1.0, -1.0) * held)
        to_bound = held & (side < 2) & jnp.isfinite(bound)
        # Aim past the bound, since a projection onto a simplex would give some of the move back.
        past = jnp.where(side == 0, -4, 4) * self.seats.norm(self.x)[self.seats.owner]
        return jnp.where(to_bound, bound + past, self.x * ~held), held & (rank >= 0)

    def _bound(self, direction: Array) -> Array:
        return self.space.minimize_linear(direction)

    def _descend(self, y: Array, held: Array, wary: Array) -> _Descent:
        """A `wary` descent stops at the foot of a jump, where another may leap over it."""
        length = 0.1 * (self.seats.norm(y) + self.seats.norm(y - self.x))
        first = _Descent(y, self.unknown, 0 * y, 0 * y, jnp.where(length > 0, length, 0.1))
        return lax.fori_loop(0, _STEPS, lambda _, state: self._step(state, held, wary), first)

    def _step(self, state: _Descent, held: Array, wary: Array) -> _Descent:
        y, inside = self._retract(state.y - self.seats.resized(state.direction, state.length))
        costs, pull_back = jax.vjp(self._costs, y)
        costs, slope = self._charged(costs, y, inside), pull_back(jnp.ones_like(costs))[0]
        slope = self.space.tangent(jnp.nan_to_num(slope, posinf=1e15, neginf=-1e15))
        slope = jnp.where(held, 0.0, slope)
        fall, foreseen = state.costs - costs, self.seats.dot(state.slope + slope, state.y - y) / 2
        better = (fall > 0) & ~(wary & (fall < 0.999 * foreseen))
        stay = state.y, state.slope, self._blend(state.direction, slope)
        y, slope, direction = choose(better[self.seats.owner], (y, slope, slope), stay)
        length = state.length * jnp.where(better, 1.5, 0.35)
        return _Descent(y, jnp.where(better, costs, state.costs), slope, direction, length)

    def _blend(self, old: Array, new: Array) -> Array:
        """The shortest mix of two slopes, which runs along a ridge that both would cross."""
        dot = self.seats.dot
        gap = dot(old - new, old - new)
        share = jnp.clip(dot(old, old - new) / jnp.where(gap > 0, gap, 1.0), 0, 1)
        mixed = old + share[self.seats.owner] * (new - old)
        cancelled = dot(mixed, mixed) <= 1e-20 * dot(old, old)
        return jnp.where(cancelled[self.seats.owner], old, mixed)

    def _retract(self, y: Array) -> tuple[Array, Array | bool]:
        return (self.space.project(y), True) if self.limits is None else self.limits.retract(y)

    def _costs(self, y: Array) -> Array:
        return self.game.deviation_costs(y, self.x) + self.seats.dot(self.prices, y - self.x)

    def _charged(self, costs: Array, y: Array, inside: Array | bool) -> Array:
        """`costs`, infinite where they are undefined or infeasible.

        On an endless set any slope at all, rounding error included, would gain without limit. So
        far out, a slope within the tolerance is no reason to go on.
        """
        away = self.seats.norm(jnp.where(self.endless, y - self.x, 0.0))
        costs += self.slope * jnp.maximum(away - 10 * (1 + self.seats.norm(self.x)), 0.0)
        return jnp.where(jnp.isnan(costs) | ~jnp.asarray(inside), jnp.inf, costs)
