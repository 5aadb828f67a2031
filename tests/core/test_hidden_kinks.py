"""Steps and false derivatives that no comparison in the user's own code gives away."""

import jax
import jax.numpy as jnp
import pytest

import nashflow as nf
from nashflow.core._kinks import kinks


@jax.custom_jvp
def reversed_gradient(x):
    return x


reversed_gradient.defjvps(lambda tangent, *_: -tangent)


@pytest.mark.parametrize(
    "function",
    [reversed_gradient, lambda x: jnp.copysign(1.0, x), lambda x: jnp.digitize(x, jnp.arange(3.0))],
)
def test_a_step_or_a_false_derivative_is_found(function):
    assert any(kink.may_jump for kink in kinks(function, 0.5))


def test_constants_in_a_map_or_a_branch_are_no_kinks():
    ring = nf.Game.from_costs(lambda i, x: x[i] * (x[i] + x[i - 1]), [nf.Orthant()] * 1000)
    assert not kinks(ring.costs, jnp.ones(1000))
    two = jnp.array(2.0)
    assert not kinks(lambda x: jax.lax.cond(two > 0, lambda: x * jnp.sqrt(two), lambda: x), 0.5)
