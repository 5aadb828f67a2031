"""Conical volume-delay functions (Spiess, Transportation Science 24(2), 1990)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._checks import settle
from nashflow.roads.costs._custom import CustomCost
from nashflow.roads.costs._portable import namespace


@dataclass(frozen=True, eq=False)
class Conical(LinkCost):
    """time = free_time * (2 + sqrt(u**2 + beta**2) + u - beta), which doubles at capacity.

    Here u = alpha * (flow / capacity - 1) and beta = (2 alpha - 1) / (2 alpha - 2), with alpha
    above 1. Far past capacity it grows only linearly.
    """

    free_time: Floats
    capacity: Floats
    alpha: Floats

    def __post_init__(self) -> None:
        settle(self, "free_time", least=0)
        settle(self, "capacity", above=0)
        settle(self, "alpha", above=1)
        super().__post_init__()

    @staticmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        free_time, rate, alpha, beta = p[0], p[1], p[2], p[3]
        u = rate * flow - alpha
        root = (u * u + beta * beta) ** 0.5
        return free_time * (2 + root + u - beta), free_time * rate * (1 + u / root)

    def parameters(self, flow: Any) -> Sequence[Any]:
        beta = (2 * self.alpha - 1) / (2 * self.alpha - 2)
        return self.free_time, self.alpha / self.capacity, self.alpha, beta

    def integral(self, flow: Any) -> Any:
        free_time, rate, alpha, beta = self.parameters(flow)

        def area(u: Any) -> Any:
            arc = beta * beta * namespace(u).asinh(u / beta)
            return (u * ((u * u + beta * beta) ** 0.5 + u) + arc) / 2

        return free_time * ((2 - beta) * flow + (area(rate * flow - alpha) - area(-alpha)) / rate)

    def marginal(self) -> LinkCost:
        parameters = {f"p{i}": values for i, values in enumerate(self.parameters(None))}
        return CustomCost(_time, **parameters).marginal()


def _time(flow: Any, **p: Any) -> Any:
    return Conical.formula(flow, list(p.values()))[0]
