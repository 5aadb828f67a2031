"""Priority junctions, as in the Terrassa and Winnipeg asymmetric test networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.costs._base import Interacting
from nashflow.roads.costs._bpr import BPR
from nashflow.roads.costs._checks import settle
from nashflow.roads.costs._portable import exp, logaddexp, namespace, nested

_SHARPNESS, _STEEPNESS = 0.2, 4.0
_bpr = nested(BPR.formula)


@dataclass(frozen=True, eq=False)
class PriorityJunctions(Interacting):
    """Major links follow BPR. A minor link gives way to those that enter the same junction.

    Its time is free_time + log(1 + exp(0.2 * 4 * (x - 1))) / 0.2, where x is its own flow over its
    capacity plus the same ratio on each of those major links. These costs are not monotone, so
    there may be several equilibria.

    Attributes:
        capacity: Over the whole period that the demand covers.
        junction: The position of the node that each link enters.
        minor: Which links give way.
    """

    free_time: Floats
    capacity: Floats
    b: Floats
    power: Floats
    junction: Indices
    minor: Mask

    def __post_init__(self) -> None:
        for name in ("free_time", "b", "power"):
            settle(self, name, least=0)
        settle(self, "capacity", above=0)
        self._as_arrays("minor", dtype=bool)
        self._as_arrays("junction")
        super().__post_init__()
        if self.junction.dtype.kind not in "iu" or self.junction.min(initial=0) < 0:
            raise InputError("`junction` must hold node positions. Pass the network's `head`.")

    @staticmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        time, slope = _bpr(flow, p)
        capacity, minor, crossing = p[2], p[4], p[5]
        overload = _SHARPNESS * _STEEPNESS * (flow / capacity + crossing - 1)
        wait = logaddexp(0.0, overload)
        growth = exp(overload - wait) * _STEEPNESS / capacity
        return time + minor * wait / _SHARPNESS, slope + minor * growth

    def parameters(self, flow: Any) -> Sequence[Any]:
        scale = self.free_time * self.b * ~self.minor
        major = self.free_time, scale, self.capacity, self.power * (scale > 0)
        load = _sums(self.junction, flow / self.capacity * ~self.minor)
        return *major, 1.0 * self.minor, load[self.junction]


def _sums(groups: Indices, values: Any) -> Any:
    arrays = namespace(values)
    size = {} if arrays is np else {"length": int(groups.max()) + 1}  # JAX needs static shapes
    return arrays.bincount(groups, values, **size)
