"""Two-way interference (Dafermos, Transportation Science 14(1), 1980)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network
from nashflow.roads.costs._base import Interacting, LinkCost
from nashflow.roads.costs._checks import numbers, settle
from nashflow.roads.costs._portable import nested, reused


@dataclass(frozen=True, eq=False)
class TwoWay(Interacting):
    """Each link is as slow as `cost` makes it at flow + weight * flow[opposite].

    Attributes:
        cost: The time without oncoming traffic.
        opposite: The position of the link that runs the other way. Any will do where weight is 0.
        weight: How much one oncoming vehicle counts on each link.
    """

    cost: LinkCost
    opposite: Indices
    weight: Floats

    def __post_init__(self) -> None:
        settle(self, "weight", least=0)
        self._as_arrays("opposite")
        super().__post_init__()
        opposite = self.opposite
        if not self.cost.separable:
            raise InputError("`cost` already interacts. Give a cost of each link's own flow.")
        if opposite.ndim != 1 or self.weight.shape != opposite.shape:
            raise InputError("`opposite` and `weight` differ in shape. Give one value per link.")
        if opposite.dtype.kind not in "iu" or ((opposite < 0) | (opposite >= opposite.size)).any():
            raise InputError(f"`opposite` must hold link positions from 0 to {opposite.size - 1}.")
        if ((opposite == np.arange(opposite.size)) & (self.weight > 0)).any():
            raise InputError("A link is its own `opposite`. Give it a weight of 0.")

    @classmethod
    def on(cls, network: Network, weight: ArrayLike) -> Self:
        """The network's cost, with each link opposed by the one between the same nodes, if any.

        Parallel links pair off in input order. `weight` is one number, or one for each link.
        """
        opposite, weights = np.arange(network.n_links), numbers("weight", weight, least=0)
        if weights.shape not in ((), opposite.shape):
            raise InputError(f"`weight` has shape {weights.shape}. Give one, or one per link.")
        unpaired: dict[tuple[int, int], list[int]] = {}
        for link, ends in enumerate(zip(network.tail.tolist(), network.head.tolist(), strict=True)):
            if waiting := unpaired.get(ends[::-1]):
                opposite[link] = other = waiting.pop(0)
                opposite[other] = link
            else:
                unpaired.setdefault(ends, []).append(link)
        return cls(network.cost, opposite, weights * (opposite != np.arange(opposite.size)))

    @property
    def formula(self) -> Callable[..., Any]:  # type: ignore[override]
        return _shifted(self.cost.formula, len(self.cost.parameters(self.weight)))

    def parameters(self, flow: Any) -> Sequence[Any]:
        return *self.cost.parameters(flow), self._oncoming(flow)

    def time(self, flow: Any) -> Any:
        return self.cost.time(flow + self._oncoming(flow))

    def slope(self, flow: Any) -> Any:
        return self.cost.slope(flow + self._oncoming(flow))

    def columns(self) -> dict[str, Any]:
        return self.cost.columns() | {"opposite": self.opposite, "weight": self.weight}

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        cost = self.cost.with_columns({name: columns[name] for name in self.cost.columns()})
        return type(self)(cost, columns["opposite"], columns["weight"])

    def _oncoming(self, flow: Any) -> Any:
        return self.weight * flow[self.opposite]


@reused
def _shifted(formula: Callable[..., Any], last: int) -> Callable[..., Any]:
    alone = nested(formula)

    def shifted(flow: Any, p: Any) -> tuple[Any, Any]:
        return alone(flow + p[last], p)

    shifted.__qualname__ = f"two_way_{formula.__qualname__}"  # cached code is linked by name
    return shifted
