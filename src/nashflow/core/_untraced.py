"""Functions that are held as they are, and not by their trace."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax


class Untraced(eqx.Module):
    """A callable whose arrays, if it is a pytree, are leaves; the rest of it is static.

    Compiled code knows it by identity. So it suits our own code and code that runs on the host; a
    user's JAX function belongs in a `Function`.
    """

    arrays: list[Any]
    rest: tuple[Any, ...] = eqx.field(static=True)
    tree: Any = eqx.field(static=True)

    def __init__(self, function: Callable[..., Any]) -> None:
        leaves, self.tree = jax.tree.flatten(function)
        self.arrays = [leaf if eqx.is_array(leaf) else None for leaf in leaves]
        self.rest = tuple(None if eqx.is_array(leaf) else leaf for leaf in leaves)

    def __call__(self, *arguments: Any) -> Any:
        leaves = [a if r is None else r for a, r in zip(self.arrays, self.rest, strict=True)]
        return jax.tree.unflatten(self.tree, leaves)(*arguments)
