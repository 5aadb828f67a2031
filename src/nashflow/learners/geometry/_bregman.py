"""A geometry that the user writes down."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Simplices
from nashflow.core._arrays import is_traced
from nashflow.core._function import Function, scalar_function
from nashflow.learners import _blocks
from nashflow.learners.geometry._base import AbstractGeometry

_HALVINGS = 64
_GRID = 257
_FLAT = 1e-100


class Bregman(AbstractGeometry):
    """psi(x) = sum of `psi` over the coordinates, on simplices and boxes.

    Args:
        psi: A strictly convex JAX function of one number.
        inverse: The inverse of its derivative.

    `modulus` is the least second derivative on a grid over the set: an estimate, not a proof.
    """

    psi: Function
    inverse: Function

    def __init__(self, psi: Callable[[Array], Array], inverse: Callable[[Array], Array]) -> None:
        one = [jax.ShapeDtypeStruct((), jnp.result_type(float))]
        self.psi = scalar_function(psi, one, "`psi`", "psi(x)", None)
        self.inverse = scalar_function(inverse, one, "`inverse`", "inverse(y)", None)

    def check(self, space: AbstractSet) -> None:
        if not isinstance(space, Box | Simplices):
            raise InputError(
                "A Bregman geometry needs simplices, a box, an orthant or all space, but the set "
                f"is a {type(space).__name__}. Use the Euclidean geometry, or OMoMD with a link."
            )
        x = space.default_point()
        back = jax.vmap(self.inverse)(self.dual(space, x))
        if not is_traced(back) and not jnp.allclose(back, x, rtol=1e-5):
            raise InputError(
                f"`inverse` must invert the derivative of `psi`, but takes it at {x} to {back}."
            )

    def check_constants(self, space: AbstractSet) -> None:
        scale = self.modulus(space) * self.reach(space)
        usable = jnp.all(jnp.isfinite(scale) & ((scale > _FLAT) | (self.reach(space) == 0)))
        if not is_traced(usable) and not usable:
            raise InputError(
                "No step size follows from this `psi`: on the set it is not strongly convex, or "
                "its divergences are unbounded. Give a number as the step size (`rate`)."
            )

    def dual(self, space: AbstractSet, x: Array) -> Array:
        return jax.vmap(jax.grad(self.psi))(_nudged(x))

    def link(self, space: AbstractSet, theta: Array) -> Array:
        if isinstance(space, Simplices):
            return self._onto_simplices(space, theta)
        return space.project(jax.vmap(self.inverse)(theta))

    def divergence(self, space: AbstractSet, u: Array, x: Array) -> Array:
        return _blocks.total(space, self._divergences(space, u, x))

    def max_divergence(self, space: AbstractSet) -> Array:
        low, high = _ends(space)
        up, down = self._divergences(space, high, low), self._divergences(space, low, high)
        worst = up + down if isinstance(space, Simplices) else jnp.sum(jnp.maximum(up, down))
        return jnp.where(jnp.isfinite(worst), worst, jnp.inf)

    def modulus(self, space: AbstractSet) -> Array:
        grid = _nudged(jnp.linspace(*_ends(space), _GRID))
        curvature = jnp.nanmin(jnp.vectorize(jax.grad(jax.grad(self.psi)))(grid), axis=0)
        return curvature if isinstance(space, Simplices) else jnp.min(curvature)

    def dual_norm(self, space: AbstractSet, loss: Array) -> Array:
        return _blocks.root(_blocks.total(space, space.tangent(loss) ** 2))

    def _divergences(self, space: AbstractSet, u: Array, x: Array) -> Array:
        psi = jax.vmap(self.psi)
        return psi(_nudged(u)) - psi(_nudged(x)) - self.dual(space, x) * (u - x)

    def _onto_simplices(self, space: Simplices, theta: Array) -> Array:
        """Bisect for the shift of `theta` that gives each simplex its mass."""
        theta = theta - space.spread(space.max(theta))
        floor = self.dual(space, jnp.zeros(space.size))

        def shifted(shift: Array) -> Array:
            level = theta + space.spread(shift)
            x = jax.vmap(self.inverse)(jnp.maximum(level, floor))
            return _blocks.masked(space, jnp.where(level <= floor, 0.0, x))

        def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
            middle = (bracket[0] + bracket[1]) / 2
            over = space.sum(shifted(middle)) > space.mass
            return jnp.where(over, bracket[0], middle), jnp.where(over, middle, bracket[1])

        even = _blocks.divide(space.mass, space.counts)
        bracket = self.dual(space, even), self.dual(space, jnp.asarray(space.mass))
        return space.normalize(shifted(jax.lax.fori_loop(0, _HALVINGS, halve, bracket)[1]))


def _nudged(x: Array) -> Array:
    """`x` moved off zero, where many regularisers have only a limit."""
    return jnp.where(x == 0, jnp.finfo(x.dtype).tiny ** 0.5, x)


def _ends(space: AbstractSet) -> tuple[Array, Array]:
    """The range of a coordinate: one for each simplex, or for each coordinate of a box."""
    if isinstance(space, Simplices):
        return _blocks.zeros(space), jnp.asarray(space.mass)
    far = jnp.full(space.size, jnp.inf)
    return space.project(-far), space.project(far)
