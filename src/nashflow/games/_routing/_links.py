"""Link costs inside JAX. Differentiating the formulas themselves would give NaN on empty links."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from nashflow.roads.routes._travellers import Travellers, dot


def link_cost(travellers: Travellers, flow: Array) -> Array:
    """The part of each link's cost that flow decides."""
    if travellers.cost.separable:
        return _separable_cost(travellers, flow)
    return travellers.link_cost(flow)


@partial(jax.custom_jvp, nondiff_argnums=[0])
def _separable_cost(travellers: Travellers, flow: Array) -> Array:
    return travellers.link_cost(flow)


@_separable_cost.defjvp
def _slope(travellers: Travellers, primals: Any, tangents: Any) -> tuple[Array, Array]:
    slope = travellers.cost.slope(primals[0] + travellers.preload)
    return _separable_cost(travellers, *primals), slope * tangents[0]


@partial(jax.custom_jvp, nondiff_argnums=[0])
def link_potential(travellers: Travellers, flow: Array) -> Array:
    """The part of the potential whose gradient is `link_cost`."""
    return travellers.potential(flow, 0.0)


@link_potential.defjvp
def _gradient(travellers: Travellers, primals: Any, tangents: Any) -> tuple[Array, Array]:
    return link_potential(travellers, *primals), _separable_cost(travellers, *primals) @ tangents[0]


def least_total(travellers: Travellers, flow: Array) -> Array:
    """What all would pay on the network's cheapest routes, found on the host."""

    def search(cost: Array) -> Any:
        least = travellers.least_costs(np.asarray(cost, np.float64))
        return np.asarray(dot(travellers.mass, least), cost.dtype)

    cost = jax.lax.stop_gradient(travellers.link_cost(flow))
    number = jax.ShapeDtypeStruct((), cost.dtype)
    return jax.pure_callback(search, number, cost, vmap_method="sequential")
