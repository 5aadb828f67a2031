"""Derivatives of an equilibrium, from the equation that it solves rather than from the search."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from nashflow.core import Game
from nashflow.core._arrays import in_numpy
from nashflow.core._compile import compiled
from nashflow.core._kinks import kinks
from nashflow.core._loops import unless
from nashflow.core.forms import AffineGame

from ._constraints import own_game
from ._linearised import linearised
from ._problem import DENSE, SMALL, finite, norm, ripple
from ._relax import bounds, is_polyhedron, membership
from .direct import Factors, Program
from .methods._linear import dense_solver, remembered

Linear = Callable[[Array], Array]

_UNDEFINED = (
    "The equilibrium has no derivative: `solve` did not converge, or stopped on a kink of a cost. "
    "Smooth the kink, or leave this game out of what is differentiated."
)
_UNSOLVED = (
    "The derivative of the equilibrium could not be found: the Jacobian of its conditions is "
    "singular, not finite, or too badly conditioned. Make the game strongly monotone, for example "
    "with a small quadratic cost, or give a large one as a sparse `Game.affine`."
)
_NOT_FINITE = (
    "The derivative of the equilibrium is not finite, since that of F or of a set is not. Look for "
    "a root, a logarithm or a norm at zero."
)


def without_derivatives(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` with derivatives cut off, also from values that a subclass closes over."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)
    constants, leaves = lax.stop_gradient((closed.consts, jax.tree.leaves(arguments)))
    outputs = jax.core.eval_jaxpr(closed.jaxpr, constants, *leaves)
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


@compiled
def as_root(game: Game, x: Array, smooth: Array) -> Array:
    """The equilibrium `x` itself, moving with the game so as to keep its natural map at zero.

    Its derivative raises unless `smooth`, which says that the natural map is zero there.
    """
    game = jax.tree.map(lambda a: _finite_slope(a) if eqx.is_inexact_array(a) else a, game)

    equation = partial(_natural_map, game)
    if kinks(game, x):
        smooth &= ~_jumps(*lax.stop_gradient((game, x)))

    def solve_linear(linear: Linear, right: Array) -> Array:
        solve = partial(_checked, *lax.stop_gradient((game, x)), smooth)
        forward, backward = partial(solve, False), partial(solve, True)
        return lax.custom_linear_solve(linear, right, forward, backward)

    numbers = [leaf for leaf in jax.tree.leaves(game) if eqx.is_inexact_array(leaf)]
    return lax.custom_root(equation, x, lambda _, x: x, solve_linear) + _veto(x, smooth, numbers)


def _natural_map(game: Game, x: Array) -> Array:
    return game.space.natural_map(x, game(x))


def _jumps(game: Game, x: Array) -> Array:
    """Whether F jumps at `x`, though the value that JAX gives it there happens to be at rest."""
    sides = jnp.outer(jnp.array([1e-10, -1e-10, 1e-7, -1e-7]), (1 + abs(x)) * ripple(x.size))
    steps = lax.map(lambda y: _natural_map(game, game.space.project(y)), x[None] + sides)
    near, far = norm(steps[0] - steps[1]), norm(steps[2] - steps[3])
    return (near > 0.5 * far) & (near > 1e-9 * (1 + norm(game(x))))


@jax.custom_jvp
def _veto(x: Array, smooth: Array, numbers: list[Array]) -> Array:
    """Zeros, whose derivative in `numbers` raises unless `smooth`.

    A kink can move with the game while F stays as it is, so the equation alone would say zero.
    """
    return jnp.zeros_like(x)


@_veto.defjvp
def _veto_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    x, smooth, _ = primals

    def check(_: Linear, slope: Array) -> Array:
        return eqx.error_if(jnp.zeros_like(slope), jnp.any(slope != 0) & ~smooth, _UNDEFINED)

    # Uneven weights keep two numbers that move apart from cancelling.
    slopes = [t.ravel() @ (2 + ripple(t.size, k + 1)) for k, t in enumerate(tangents[2])]
    moved = sum(slopes) * jnp.ones_like(x)
    return jnp.zeros_like(x), lax.custom_linear_solve(lambda slope: slope, moved, check, check)


@jax.custom_jvp
def _finite_slope(value: Array) -> Array:
    """`value`. A derivative that passes through it, in either direction, must be finite."""
    return value


@_finite_slope.defjvp
def _finite_slope_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    def check(_: Linear, slope: Array) -> Array:
        return eqx.error_if(slope, ~jnp.isfinite(slope).all(), _NOT_FINITE)

    return primals[0], lax.custom_linear_solve(lambda slope: slope, tangents[0], check, check)


def _checked(
    game: Game, x: Array, smooth: Array, transposed: bool, linear: Linear, right: Array
) -> Array:
    """The solution of `linear`(v) = `right`. Nothing is asked of a member whose `right` is zero."""
    asked = jnp.any(right != 0)
    right = eqx.error_if(right, asked & ~smooth, _UNDEFINED)

    def solves(v: Array) -> Array:
        return norm(linear(v) - right) <= 1e-6 * norm(right)

    if right.size <= SMALL:
        v, followed = _least_movement(game, x, linear, right, transposed)
        solved = solves(v) | followed
    else:
        v = _factored(game, x, linear, right, transposed)
        v = unless(solves(v), partial(_gmres, linear, right), v)
        solved = solves(v)
    return eqx.error_if(jnp.where(asked, v, 0.0), asked & ~solved, _UNSOLVED)


def _least_movement(
    game: Game, x: Array, linear: Linear, right: Array, transposed: bool
) -> tuple[Array, Array]:
    """The shortest of the best solutions, and whether what it leaves unmet runs along equilibria.

    Of many equilibria the nearest is followed, so a cotangent along them need not be met. But F
    may also be flat at a lone one, as x**3 is at 0, which then moves infinitely fast.
    """
    matrix = jax.jacfwd(linear)(jnp.zeros_like(right))
    matrix = matrix.T if transposed else matrix
    largest = abs(matrix).max(axis=1, keepdims=True)
    scale = 1 / jnp.where(largest > 0, largest, 1.0)
    inverse = jnp.linalg.pinv(scale * matrix) * scale.T
    if not transposed:
        return inverse @ right, jnp.array(False)
    v = inverse.T @ right
    unmet = right - matrix.T @ v

    def can_be_restored(length: Array) -> Array:
        step = _natural_map(game, x + length * (1 + norm(x)) * unmet / norm(unmet))
        left = norm(step - matrix @ (inverse @ step))
        return left <= 0.5 * norm(step) + 1e-12 * (1 + norm(x) * largest.max())

    return v, lax.map(can_be_restored, jnp.array([1e-2, -1e-2])).any()


def _factored(game: Game, x: Array, linear: Linear, right: Array, transposed: bool) -> Array:
    """By sparse factors on the host where the set allows, or dense ones; NaN if neither serves."""
    own = own_game(game)
    sparse = right.size > DENSE or (isinstance(own, AffineGame) and own.is_sparse)
    if sparse and is_polyhedron(game.space):
        wished = game.space.project(x - game(x))
        solve = partial(_on_face, transposed=transposed)
        arguments = linearised(game, x), wished, right
        result = jax.ShapeDtypeStruct(right.shape, right.dtype)
        return jax.pure_callback(solve, result, *arguments, vmap_method="sequential")
    if right.size > DENSE:
        return jnp.nan * right
    return dense_solver(jax.jacfwd(linear)(jnp.zeros_like(right)))(right)


def _on_face(game: Game, projected: Any, right: Any, transposed: bool) -> np.ndarray:
    """The natural map's derivative is the identity where bounds hold, and F's on the face."""
    game, projected, right = in_numpy((game, projected, right))
    program, sums = Program.of(game), membership(game.space).matrix
    if not (np.isfinite(program.offset).all() and program.can_be_factored()):
        return np.nan * right
    lower, upper = bounds(game.space)
    moving = (lower < projected) & (projected < upper)
    free = np.append(moving, sums @ moving.astype(float) > 0)
    if not free.any():
        return right
    conditions, n = program.conditions, len(right)
    face = remembered(_face, game, free)
    v = np.zeros(program.size)
    if transposed:
        v[free] = face.solve(np.append(right, np.zeros(len(v) - n))[free], transposed=True)
        held = np.where(moving, 0.0, right - (conditions.T @ v)[:n])
        return (held + v[:n] - sums.T @ v[n:]).astype(right.dtype)
    v[:n] = np.where(moving, 0.0, right)
    v[free] = face.solve((np.append(right, -(sums @ right)) - conditions @ v)[free])
    return v[:n].astype(right.dtype)


def _face(game: Game, free: np.ndarray) -> Factors:
    return Factors(Program.of(game).conditions[free][:, free])


def _gmres(linear: Linear, right: Array, guess: Array) -> Array:
    """Depending on `guess` also keeps XLA from hoisting the iteration out of a skipped loop."""
    right, guess = lax.optimization_barrier((right, finite(guess)))
    v, _ = jax.scipy.sparse.linalg.gmres(linear, right, guess, tol=1e-11, restart=30, maxiter=300)
    return v
