"""Polynomial link costs, until they have their place among the cost families."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost


@dataclass(frozen=True, eq=False)
class Polynomial(LinkCost):
    coefficients: Floats

    @staticmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        time, slope = 0.0 * flow, 0.0 * flow
        for k in range(len(p) - 1, -1, -1):
            time, slope = time * flow + p[k], slope * flow + time
        return time, slope

    def parameters(self, flow: Any) -> Sequence[Any]:
        return tuple(self.coefficients.T)

    def integral(self, flow: Any) -> Any:
        return sum(a * flow ** (k + 1) / (k + 1) for k, a in enumerate(self.parameters(flow)))

    def marginal(self) -> "Polynomial":
        return Polynomial(self.coefficients * np.arange(1, self.coefficients.shape[1] + 1)[None])
