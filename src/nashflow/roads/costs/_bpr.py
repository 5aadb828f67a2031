"""The Bureau of Public Roads formula."""

from dataclasses import dataclass

from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost


@dataclass(frozen=True, eq=False)
class BPR(LinkCost):
    """time = free_time * (1 + b * (flow / capacity) ** power)."""

    free_time: Floats
    capacity: Floats
    b: Floats
    power: Floats

    def time(self, flow: Floats) -> Floats:
        return self.free_time * (1 + self.b * (flow / self.capacity) ** self.power)

    def integral(self, flow: Floats) -> Floats:
        return flow * (self.free_time + (self.time(flow) - self.free_time) / (self.power + 1))
