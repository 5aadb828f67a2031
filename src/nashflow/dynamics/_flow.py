"""Learning in continuous time."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError, NotConverged
from nashflow.core import Game
from nashflow.core._arrays import is_traced, numbers
from nashflow.core._checks import number, whole
from nashflow.core._compile import users_objects
from nashflow.dynamics._arguments import game_of
from nashflow.dynamics._derivatives import checked_result, with_finite_derivatives
from nashflow.dynamics._traced import Traced
from nashflow.learners import _blocks
from nashflow.learners.geometry import Entropy

_POINTS = 101
_PROBE = 1e-11
_NO_DERIVATIVE = (
    "The derivative of this trajectory is NaN or infinite. Either the integrator did not get to "
    "the end, or the game has no derivative on the way. Raise `max_steps`, or ask for less time."
)


class Trajectory(NamedTuple):
    """The strategy `x[i]` at each time `t[i]`."""

    t: Array
    x: Array


def replicator(
    game: Game, times: Any, *, start: Any = None, tol: float = 1e-9, max_steps: int = 1_000_000
) -> Trajectory:
    """Integrate dx/dt = x * (mean loss on its simplex - F(x)), on simplices.

    It is solved for the logarithms of x, so x stays on the simplices exactly and a share that
    starts at zero stays there. In a potential game the potential never rises. The game's actions
    are taken as they are: one that would add more does not.

    Args:
        times: The times to report, ascending from 0 or later. One number means 101 up to it.
        start: The strategy at time 0; by default the uniform one.
        tol: The relative and absolute error allowed in each step.
        max_steps: The most steps to take before raising `NotConverged`.
    """
    _blocks.simplices(_fixed(game).space, "The replicator (unlike `projected_dynamics`)")
    return _integrate(_Replicator, game, times, start, tol, max_steps)


def projected_dynamics(
    game: Game, times: Any, *, start: Any = None, tol: float = 1e-9, max_steps: int = 1_000_000
) -> Trajectory:
    """Integrate dx/dt = -F(x), projected onto the directions that stay in the set, on any set.

    In a monotone game the distance to an equilibrium never rises. Arguments are as for
    `replicator`.
    """
    return _integrate(_Projected, _fixed(game), times, start, tol, max_steps)


class _Replicator(eqx.Module):
    """The state y is how far each logarithm has moved since the start."""

    game: Game
    start: Array

    def strategy(self, y: Array) -> Array:
        space: Any = self.game.space
        return Entropy().link(space, Entropy().dual(space, self.start) + y)

    def __call__(self, t: Any, y: Array, args: None) -> Array:
        x = self.strategy(y)
        return -_blocks.excess(self.game.space, x, self.game(x))  # type: ignore[arg-type]


class _Projected(eqx.Module):
    """The state y is the move since the start. It may overshoot the boundary by the tolerance."""

    game: Game
    start: Array

    def strategy(self, y: Array) -> Array:
        return self.game.space.project(self.start + y)

    def __call__(self, t: Any, y: Array, args: None) -> Array:
        x = self.strategy(y)
        pull = -self.game(x)
        # Just past x, the projection's derivative keeps exactly the part of a pull that stays in.
        nudge = _blocks.divide(_PROBE * (1 + jnp.max(jnp.abs(x))), jnp.max(jnp.abs(pull)))
        return jax.jvp(self.game.space.project, (x + nudge * pull,), (pull,))[1]


class _TracedFlow(eqx.Module):
    """A flow in a game or on a set of the user's own class, as it computes now."""

    strategy: Traced
    velocity: Traced
    start: Array

    def __init__(self, flow: _Replicator | _Projected) -> None:
        self.strategy = Traced(flow.strategy, flow.start, name="the set")
        self.velocity = Traced(lambda y: flow(None, y, None), flow.start, name="the game")
        self.start = flow.start

    def __call__(self, t: Any, y: Array, args: None) -> Array:
        return self.velocity(y)


def _fixed(game: Any) -> Game:
    game, online = game_of(game)
    if online is not None:
        raise InputError("Continuous time needs one fixed game, not an Online.")
    return game


def _integrate(kind: Any, game: Game, times: Any, start: Any, tol: Any, limit: int) -> Trajectory:
    times = _times(times)
    start = game.space.default_point() if start is None else game.point(start, "start")
    tol = number("tol", tol, 10 * jnp.finfo(float).eps, 1)
    flow, times = with_finite_derivatives((kind(game, start), times), _NO_DERIVATIVE)
    if users_objects((game, game.space)):
        flow = _TracedFlow(flow)
    x = _compiled_solve(flow, times, tol, whole("max_steps", limit))
    if not is_traced(x) and not (finite := np.isfinite(x).all(axis=1)).all():
        reached = int(finite.argmin())
        raise NotConverged(
            f"The integrator did not get to time {times[reached]:g} in {limit} steps. The map may "
            "be stiff or not finite on the way. Raise `max_steps` or `tol`, or ask for less time.",
            Trajectory(times[:reached], x[:reached]),
        )
    return Trajectory(times, x)


def _times(times: Any) -> Any:
    times = numbers(times, "times")
    times = times * np.linspace(0, 1, _POINTS) if times.ndim == 0 else times
    if times.ndim != 1 or not times.size:
        raise InputError(f"`times` has shape {times.shape}. Give an end time, or a list of times.")
    if not is_traced(times) and (np.diff(times, prepend=0) < 0).any():
        raise InputError("`times` must ascend from 0 or later.")
    return times


def _solve(flow: Any, times: Array, tol: Array, max_steps: int) -> Array:
    """The strategy at each time; NaN at those that were not reached."""
    import diffrax  # Slow to import, and `play` does not need it.

    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(flow),
        diffrax.Tsit5(),
        t0=0.0,
        t1=times[-1],
        dt0=None,
        y0=jnp.zeros_like(flow.start),
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol=tol, atol=tol),
        max_steps=max_steps,
        throw=False,
    )
    reached = jnp.isfinite(solution.ys).all(axis=1, keepdims=True)
    return checked_result(jax.vmap(flow.strategy)(solution.ys), reached, _NO_DERIVATIVE)


_compiled_solve = eqx.filter_jit(_solve)
