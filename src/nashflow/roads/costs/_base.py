"""What every family of link costs provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads._frozen import Frozen


def raised(base: Any, power: Any) -> Any:
    """`base ** power`, for which kernels have a shortcut."""
    return base**power


class LinkCost(Frozen, ABC):
    """Travel time on each link, nondecreasing in the link's own flow.

    A family writes its time and slope once, in `formula`, as plain arithmetic. NumPy and JAX apply
    it to whole arrays, and Numba compiles it for one link.
    """

    separable: ClassVar[bool] = True
    """Whether each link's time depends on its own flow alone, so that a potential exists."""

    @staticmethod
    @abstractmethod
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        """Time and its derivative at `flow`, for a link with parameters `p[0]`, `p[1]`, ..."""

    @abstractmethod
    def parameters(self, flow: Any) -> Sequence[Any]:
        """The arrays `p`, one value per link. Only interacting costs look at `flow`."""

    @abstractmethod
    def integral(self, flow: Any) -> Any:
        """Each link's time, integrated from zero flow: its term of the Rosenthal potential."""

    def marginal(self) -> LinkCost:
        """The cost time + flow * slope, whose equilibrium is the system optimum."""
        raise InputError(f"{type(self).__name__} costs have no system optimum that can be found.")

    def time(self, flow: Any) -> Any:
        """Travel time on each link."""
        return self.formula(flow, self.parameters(flow))[0]

    def slope(self, flow: Any) -> Any:
        """The derivative of each link's time in its own flow."""
        return self.formula(flow, self.parameters(flow))[1]

    def table(self, flow: Floats) -> Floats:
        """The parameters with one row per link, as kernels read them."""
        return np.stack(self.parameters(flow), axis=1, dtype=np.float64)

    def columns(self) -> dict[str, Any]:
        """The values that define the cost, by name, each with one entry per link."""
        return dict(vars(self))

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        """The same family with other `columns`, which may cover more links."""
        return replace(self, **columns)  # type: ignore[type-var]


class Interacting(LinkCost):
    """Costs that feel other links' flows unevenly, so that no potential exists."""

    separable = False

    def integral(self, flow: Any) -> Any:
        raise InputError(f"{type(self).__name__} costs interact, so they have no potential.")

    def marginal(self) -> LinkCost:
        raise InputError(
            f"{type(self).__name__} costs interact, so total cost need not be convex and no "
            "system optimum can be certified. Use a cost of each link's own flow, such as BPR."
        )
