"""Recognising affine maps."""

import equinox as eqx
import jax
from jax import Array

from ._degree import degree
from ._function import blank
from ._game import Game


def is_affine(game: Game) -> bool:
    """Whether F is declared affine, or its traced program shows that it is."""
    declared = jax.eval_shape(lambda: game.affine_form) is not None
    return declared or degree(game, blank(game.size)) <= 1


def dense_jacobian(game: Game, x: Array) -> Array:
    """The Jacobian of F, without differentiating where it is declared as a dense matrix."""
    form = game.affine_form
    return form[0] if form and eqx.is_array(form[0]) else jax.jacfwd(game)(x)
