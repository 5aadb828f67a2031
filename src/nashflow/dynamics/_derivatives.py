"""Refusing a derivative that is NaN or infinite, in forward and in reverse mode."""

from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array


def with_finite_derivatives[Tree](tree: Tree, message: str) -> Tree:
    """`tree` itself. A tangent or cotangent that passes through it and is not finite raises.

    Forward mode needs this on the results of a computation, and reverse mode on its arguments.
    """

    def guard(leaf: Any) -> Any:
        traced = isinstance(leaf, jax.core.Tracer) and eqx.is_inexact_array(leaf)
        return _guarded(message, leaf) if traced else leaf

    return jax.tree.map(guard, tree)


def checked_result(result: Array, valid: Array, message: str) -> Array:
    """`result`, or NaN where it is not `valid`. Its derivative raises unless all of it is."""
    # A cotangent meets the first guard after the NaN, and a tangent the second.
    marked = with_finite_derivatives(result, message) * jnp.where(valid, 1.0, jnp.nan)
    return with_finite_derivatives(marked, message)


@partial(jax.custom_jvp, nondiff_argnums=[0])
def _guarded(message: str, x: Array) -> Array:
    return x


@_guarded.defjvp
def _tangent(message: str, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    def check(_: Any, v: Array) -> Array:
        return eqx.error_if(v, ~jnp.isfinite(v).all(), message)

    # A check is not linear, so JAX could not transpose it. As the solution of I v = b it can.
    return primals[0], jax.lax.custom_linear_solve(lambda v: v, tangents[0], check, symmetric=True)
