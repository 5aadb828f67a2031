"""The Bureau of Public Roads formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost, raised
from nashflow.roads.costs._checks import settle


@dataclass(frozen=True, eq=False)
class BPR(LinkCost):
    """time = free_time * (1 + b * (flow / capacity) ** power).

    Where b is 0, capacity may be unknown: 0 or NaN.
    """

    free_time: Floats
    capacity: Floats
    b: Floats
    power: Floats

    def __post_init__(self) -> None:
        for name in ("free_time", "b", "power"):
            settle(self, name, least=0)
        self._as_arrays("capacity", dtype=np.float64)
        super().__post_init__()
        if len({values.shape for values in self.columns().values()} - {()}) > 1:
            raise InputError("The cost's arrays differ in shape. Give each one value per link.")
        if (~(self.capacity > 0) & (self.b > 0)).any():
            raise InputError("`b` is set on a link that has no capacity. Set `capacity` too.")

    @staticmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        free_time, scale, capacity, power = p[0], p[1], p[2], p[3]
        delay = scale * raised(flow / capacity, power)
        empty = flow == 0
        slope = power * delay / (flow + empty) + (empty & (power == 1)) * scale / capacity
        return free_time + delay, slope

    def parameters(self, flow: Any) -> Sequence[Any]:
        scale = self.free_time * self.b
        capacity = np.where(self.capacity > 0, self.capacity, 1.0)
        return self.free_time, scale, capacity, self.power * (scale > 0)

    def integral(self, flow: Any) -> Any:
        return flow * (self.free_time + (self.time(flow) - self.free_time) / (self.power + 1))

    def marginal(self) -> Self:
        return replace(self, b=self.b * (self.power + 1))
