"""Games given by their map, in JAX or as a NumPy black box."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core._arrays import is_traced
from nashflow.core._function import Function, as_parameters, blank, check_callable
from nashflow.core._game import Game
from nashflow.core._players import Players, gather
from nashflow.core._untraced import Untraced
from nashflow.core.sets import AbstractSet


class MapGame(Game):
    """F is a JAX function."""

    field: Function
    parameters: Any
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        return self.field(self._vector(x), parameters=self.parameters)


class BlackBoxGame(Game):
    """F is NumPy code, called on the host and differentiated by finite differences."""

    field: Untraced
    parameters: Any
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        frozen = jax.lax.stop_gradient(self.space.default_point())
        return _black_box(self.field, self.parameters, frozen, self._vector(x))


def from_map(field: Callable[..., Any], space: Any, parameters: Any, black_box: bool) -> Game:
    """See `Game.from_map`."""
    space, players = joint_space(space)
    check_callable(field, "`field`")
    parameters = as_parameters(parameters)
    if black_box:
        game: Any = BlackBoxGame(Untraced(field), parameters, space, players=players)
        if is_traced((inside := space.default_point(), parameters)):
            return game
        shape = _evaluate(game.field, parameters, inside).shape
    else:
        function = Function(
            partial(_as_vector, field),
            [blank(space.size)],
            "`field`",
            f"F(x) with x of shape {(space.size,)}",
            parameters=parameters,
            remedy=", or pass black_box=True for NumPy code",
        )
        game = MapGame(function, parameters, space, players=players)
        shape = function.output.shape
    if shape != (space.size,):
        raise InputError(
            f"`field` returns shape {shape}, but `space` has {space.size} coordinates. Return one "
            "flat vector of that length, or give the set a size, as in nf.Box(0, 1, 5)."
        )
    return game


def joint_space(space: Any) -> tuple[AbstractSet, Players | None]:
    """The joint set and its players, from one set or from a list with one per player."""
    return (space, None) if isinstance(space, AbstractSet) else gather(space)


def _as_vector(field: Callable[..., Any], *arguments: Any) -> Array:
    return jnp.asarray(field(*arguments), float)


def _evaluate(field: Untraced, parameters: Any, x: Any) -> np.ndarray:
    x = np.array(x)
    extra = () if parameters is None else (jax.tree.map(np.array, parameters),)
    # Solvers try points where F may be undefined, and step back from the NaN that they get.
    with np.errstate(all="ignore"):
        return np.asarray(field(x, *extra), dtype=x.dtype)


def _jacobian(field: Untraced, parameters: Any, inside: Any, x: Any) -> np.ndarray:
    """One-sided differences towards `inside`, so that a bound is not crossed."""
    x, inside = np.asarray(x), np.asarray(inside)
    steps = np.sqrt(np.finfo(x.dtype).eps) * (1 + np.abs(x)) * np.where(x > inside, -1, 1)
    at = partial(_evaluate, field, parameters)
    moved = np.stack([at(x + step) for step in np.diag(steps)], axis=1)
    with np.errstate(all="ignore"):
        return ((moved - at(x)[:, None]) / steps).astype(x.dtype)


def _on_host(function: Callable[..., Any], shape: tuple[int, ...], *arguments: Any) -> Array:
    result = jax.ShapeDtypeStruct(shape, arguments[-1].dtype)
    return jax.pure_callback(function, result, *arguments, vmap_method="sequential")


@jax.custom_jvp
def _black_box(field: Untraced, parameters: Any, inside: Array, x: Array) -> Array:
    return _on_host(_evaluate, x.shape, field, parameters, x)


@partial(_black_box.defjvp, symbolic_zeros=True)
def _black_box_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    zero = jax.custom_derivatives.SymbolicZero
    if not all(isinstance(leaf, zero) for leaf in jax.tree.leaves(tangents[:2])):
        raise InputError("A black-box map has no derivative in its `parameters`. Write it in JAX.")
    return _black_box(*primals), _on_host(_jacobian, primals[-1].shape * 2, *primals) @ tangents[-1]
