"""The Bureau of Public Roads formula."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost, raised


@dataclass(frozen=True, eq=False)
class BPR(LinkCost):
    """time = free_time * (1 + b * (flow / capacity) ** power). Capacity may be 0 where b is."""

    free_time: Floats
    capacity: Floats
    b: Floats
    power: Floats

    @staticmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        free_time, scale, capacity, power = p[0], p[1], p[2], p[3]
        delay = scale * raised(flow / capacity, power)
        empty = flow == 0
        slope = power * delay / (flow + empty) + (empty & (power == 1)) * scale / capacity
        return free_time + delay, slope

    def parameters(self, flow: Any) -> Sequence[Any]:
        scale = self.free_time * self.b
        return self.free_time, scale, self.capacity + (self.capacity == 0), self.power * (scale > 0)

    def integral(self, flow: Any) -> Any:
        return flow * (self.free_time + (self.time(flow) - self.free_time) / (self.power + 1))

    def marginal(self) -> Self:
        return replace(self, b=self.b * (self.power + 1))
