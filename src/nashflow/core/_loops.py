"""Control flow that runs in Python on concrete values, and as JAX loops on traced ones.

An ordinary call of `solve` thus compiles only the methods that it needs, or nothing at all.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from ._arrays import is_traced


def repeat(going: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
    """A while loop."""
    if is_traced(state):
        return lax.while_loop(going, body, state)
    while going(state):
        state = body(state)
    return state


def unless(skip: Any, change: Callable[[Any], Any], value: Any) -> Any:
    """A conditional written as a loop, which `vmap` skips when no member of the batch needs it."""
    if not is_traced(skip):
        return value if skip else change(value)
    return lax.while_loop(lambda s: ~s[0], lambda s: (True, change(s[1])), (skip, value))[1]


def plain(scalar: Any) -> Any:
    """A Python number where possible, since arithmetic on concrete JAX scalars is slow."""
    return scalar.item() if isinstance(scalar, Array) and not is_traced(scalar) else scalar


def pick(flag: Any, yes: Any, no: Any) -> Any:
    """`yes` if `flag` holds, else `no`."""
    return jnp.where(flag, yes, no) if is_traced(flag) else yes if flag else no


def negate(flag: Any) -> Any:
    """Logical not."""
    return plain(flag) ^ True


def both(first: Any, second: Any) -> Any:
    """Logical and."""
    return plain(first) & plain(second)
