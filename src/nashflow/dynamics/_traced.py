"""Compiling users' code as it is now.

Our own classes compute from their fields alone, so code compiled for one serves any other. A
user's class or function may also read a global, or branch on a Python number in a field. It is
therefore traced afresh in each call, and only that trace reaches `jit`.
"""

import copy
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np

from nashflow.core._compile import is_eager, users_objects
from nashflow.core._function import Function


class Traced(eqx.Module):
    """What `function` computes now, for arguments that differ from these in their arrays alone.

    Whatever else they hold is fixed in the trace, so a call may leave it out.

    Args:
        name: How errors name the user's code.
    """

    function: Function

    def __init__(self, function: Callable[..., Any], *arguments: Any, name: str) -> None:
        arrays, rest = eqx.partition(arguments, _is_array)
        leaves, tree = jax.tree.flatten(arrays)

        def of_arrays(leaves: list[Any]) -> Any:
            return function(*eqx.combine(jax.tree.unflatten(tree, leaves), rest))

        self.function = Function(of_arrays, [leaves], name, "a part of play")

    @property
    def output(self) -> Any:
        """The shapes that it returns."""
        return self.function.output

    def __call__(self, *arguments: Any) -> Any:
        return self.function(arrays_of(arguments))


def compiles() -> bool:
    """Whether a call made now compiles code that a later call could meet."""
    return is_eager() and not jax.config.values["jax_disable_jit"]


def call_compiled(function: Callable[..., Any], *arguments: Any, users: bool) -> Any:
    """`function(*arguments)`, compiled. `users` says whether it runs code of theirs."""
    if not users:
        return _call(function, *arguments)
    traced = Traced(function, *arguments, name="the game or the learner")
    return _call(traced, arrays_of(arguments))


@eqx.filter_jit
def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def arrays_of(tree: Any) -> list[Any]:
    """The leaves that a trace takes as arguments."""
    return [leaf for leaf in jax.tree.leaves(tree) if _is_array(leaf)]


def with_own_arrays[Tree](tree: Tree) -> Tree:
    """`tree`, with copies of what a caller could change: a list, and their objects' arrays."""
    if any(isinstance(leaf, np.ndarray) for leaf in jax.tree.leaves(users_objects(tree))):
        return jax.tree.map(lambda a: a.copy() if isinstance(a, np.ndarray) else a, tree)
    return copy.copy(tree) if isinstance(tree, list) else tree


def _is_array(leaf: Any) -> bool:
    return eqx.is_array(leaf) or isinstance(leaf, jax.ShapeDtypeStruct)
