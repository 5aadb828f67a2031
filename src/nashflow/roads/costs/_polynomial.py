"""Polynomial link costs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._checks import settle


@dataclass(frozen=True, eq=False)
class Polynomial(LinkCost):
    """time = a0 + a1 * flow + a2 * flow**2 + ..., with a row of `coefficients` for each link."""

    coefficients: Floats

    def __post_init__(self) -> None:
        settle(self, "coefficients")
        super().__post_init__()
        if self.coefficients.ndim != 2 or not self.coefficients.shape[1]:
            raise InputError(
                f"`coefficients` has shape {self.coefficients.shape}. Give a row for each link, "
                "with the constant first."
            )

    @property
    def formula(self) -> Callable[..., Any]:  # type: ignore[override]
        return _horner(self.coefficients.shape[1] - 1)

    def parameters(self, flow: Any) -> Sequence[Any]:
        return tuple(self.coefficients.T)

    def integral(self, flow: Any) -> Any:
        return flow * self.formula(flow, (self.coefficients / self._orders).T)[0]

    def marginal(self) -> Self:
        return type(self)(self.coefficients * self._orders)

    def columns(self) -> dict[str, Any]:
        return {f"a{k}": column for k, column in enumerate(self.coefficients.T)}

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        return type(self)(np.column_stack([columns[name] for name in self.columns()]))

    @property
    def _orders(self) -> Floats:
        return np.arange(1.0, self.coefficients.shape[1] + 1)


@cache
def _horner(degree: int) -> Callable[..., Any]:
    def formula(flow: Any, p: Any) -> tuple[Any, Any]:
        time, slope = p[degree] + 0.0 * flow, 0.0 * flow
        for k in range(degree - 1, -1, -1):
            time, slope = time * flow + p[k], slope * flow + time
        return time, slope

    formula.__qualname__ = f"horner{degree}"  # cached machine code is linked by name
    return formula
