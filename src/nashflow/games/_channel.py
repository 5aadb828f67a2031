"""Users who share a channel of capacity 1 in proportion to what they ask for."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Box, Game
from nashflow.core._checks import whole
from nashflow.core.forms._base import AbstractCostGame

from ._checks import checked, parameter


class ResourceAllocation(AbstractCostGame):
    """Each user pays for its bid, and values its share of all bids."""

    bid_costs: Array
    value: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        total = jnp.sum(x)
        return self.bid_costs - (total - x) * (self.value / total**2)

    def deviation_costs(self, y: Array, x: Array) -> Array:
        return self.bid_costs * y - self.value * y / _totals(y, x)

    @property
    def smooth_convex(self) -> bool:
        return True


class TailDrop(AbstractCostGame):
    """Each sender gains 1 for a packet that passes, and loses `penalty - 1` for one dropped."""

    penalty: Array
    space: AbstractSet

    def deviation_costs(self, y: Array, x: Array) -> Array:
        totals = _totals(y, x)
        return (self.penalty - 1) * y - self.penalty * y / jnp.where(totals > 1, totals, 1)


def resource_allocation(bid_costs: Any, value: Any = 1.0, *, min_bid: Any = 0.01) -> Game:
    """Users bid between `min_bid` and 1, and user i gains `value * share - bid_costs[i] * bid`.

    Its share is its bid over the sum of all bids. The game is strictly monotone.
    """
    bid_costs = parameter(bid_costs, "bid_costs", 1, above=0)
    if bid_costs.size < 2:
        raise InputError("`bid_costs` has one entry. Give one for each of at least two users.")
    checked(min_bid, "min_bid", above=0, most=1)
    space = Box(min_bid, 1, bid_costs.size)
    return ResourceAllocation(
        bid_costs=bid_costs, value=parameter(value, "value", above=0), space=space
    )


def tail_drop(senders: int, penalty: Any) -> Game:
    """Congestion control: each sender picks a rate in [0, 1], and the router drops the excess.

    With s the total rate, a sender gains its rate x if s <= 1, and otherwise
    `penalty * x / s - (penalty - 1) * x`. The game is convex but not monotone: F jumps at s = 1,
    where it takes the uncongested value.
    """
    space = Box(0, 1, whole("senders", senders, 2))
    return TailDrop(penalty=parameter(penalty, "penalty", above=1), space=space)


def _totals(y: Array, x: Array) -> Array:
    """The total that each user would face if it alone moved from `x` to `y`."""
    return x.sum() + (y - x)
