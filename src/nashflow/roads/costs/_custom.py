"""Link costs from the user's own function."""

import copy
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.costs._checks import numbers
from nashflow.roads.costs._portable import namespace
from nashflow.roads.costs._terms import ALLOWED, Term, defined, lift_constants, source

_NODES = 64
_CELLS = 16_000  # that NumPy works on at a time, so that they stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False, init=False)
class CustomCost(LinkCost):
    """time = function(flow, **parameters), which must not fall as the flow rises.

    The function is run once, here, on placeholders: the cost keeps the numbers that it read then.
    Its slope is derived exactly, and both are compiled. A cost that differs only in its numbers
    reuses that code.

    Args:
        function: Gives one link's time. It may use + - * / **, comparisons, `abs`, and NumPy's
            `exp`, `log`, `log1p`, `sqrt`, `tanh`, `minimum`, `maximum` and `where`.
        integral: The same for the time integrated from zero flow, which only the objective needs.
            By default Gaussian quadrature: exact to rounding for smooth functions, and good to
            about 1e-4 of a link's term where the function has a kink.
        **parameters: Each a number, or an array with a value for each link.
    """

    values: Mapping[str, Floats]
    _constants: tuple[float, ...]
    _time: str
    _time_and_slope: str
    _area: str | None

    def __init__(
        self,
        function: Callable[..., Any],
        /,
        *,
        integral: Callable[..., Any] | None = None,
        **parameters: ArrayLike,
    ) -> None:
        self._hold(parameters)
        time = self._record(function)
        area = [] if integral is None else [self._record(integral)]
        self._set(_constants=tuple(lift_constants([*area, time], len(parameters))))
        self._set(_time=source([time]), _time_and_slope=source([time, time.slope]))
        self._set(_area=source(area) if area else None)

    def _hold(self, parameters: Mapping[str, ArrayLike]) -> None:
        self._set(values={name: numbers(name, values) for name, values in parameters.items()})
        self.__post_init__()

    @property
    def formula(self) -> Callable[..., Any]:  # type: ignore[override]
        return defined(self._time_and_slope)

    def parameters(self, flow: Any) -> Sequence[Any]:
        columns: list[Any] = [*self.values.values(), *self._constants] or [0.0]  # kernels want one
        return [c if np.ndim(c) else np.full(flow.shape[-1], c) for c in columns]

    def time(self, flow: Any) -> Any:
        return self._apply(self._time, flow, self.parameters(flow))[0]

    def slope(self, flow: Any) -> Any:
        return self._apply(self._time_and_slope, flow, self.parameters(flow))[1]

    def integral(self, flow: Any) -> Any:
        parameters = self.parameters(flow)
        if self._area is not None:
            return self._apply(self._area, flow, parameters)[0]

        def mean_time(shares: Floats, weights: Floats) -> Any:
            times = self._apply(self._time, shares * flow[None], [p[None] for p in parameters])[0]
            return (weights * times).sum(axis=0)

        step = max(_CELLS // (flow.size + 1), 1) if namespace(flow) is np else _NODES
        parts = (mean_time(*_quadrature()[:, i : i + step]) for i in range(0, _NODES, step))
        return flow * reduce(operator.add, parts)

    def marginal(self) -> Self:
        def time(flow: Term, /, **parameters: Term) -> Term:
            return defined(self._time)(flow, [*parameters.values(), *self._constants])[0]

        def marginal(flow: Term, /, **parameters: Term) -> Term:
            own = time(flow, **parameters)
            return own + flow * own.slope

        def total(flow: Term, /, **parameters: Term) -> Term:
            return flow * time(flow, **parameters)

        return type(self)(marginal, integral=total, **self.values)

    def columns(self) -> dict[str, Any]:
        return dict(self.values)

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        changed = copy.copy(self)
        changed._hold({name: columns[name] for name in self.values})
        return changed

    def _record(self, function: Callable[..., Any]) -> Term:
        parameters = {name: Term(f"p[{i}]") for i, name in enumerate(self.values)}
        try:
            inspect.signature(function).bind(0, **parameters)
        except TypeError as error:
            raise InputError(
                f"The cost function must take the flow and then {list(parameters)}: {error}. "
                "Pass each of its parameters as a keyword argument."
            ) from None
        try:
            return Term.of(function(Term("flow"), **parameters))
        except (TypeError, AttributeError) as error:
            raise InputError(f"The cost function is not arithmetic: {error}. {ALLOWED}") from error

    @staticmethod
    def _apply(text: str, flow: Any, parameters: Sequence[Any]) -> Any:
        with np.errstate(all="ignore"):  # both sides of each `where` are computed
            return defined(text)(flow, parameters)


@cache
def _quadrature() -> Floats:
    """A column of shares of the flow at which to take the time, and a column of their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    root = (nodes + 1) / 2  # integrating over a fourth root smooths fractional powers at 0
    return np.array([root**4, 2 * root**3 * weights])[:, :, None]
