"""Cost formulas as C functions, so that one compiled solver serves every family."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from nashflow._jit import c_function
from nashflow.roads.costs._base import raised
from nashflow.roads.costs._portable import is_from, reused

_TIME_AND_SLOPE = types.UniTuple(types.float64, 2)
_SIGNATURE = _TIME_AND_SLOPE(types.float64, types.CPointer(types.float64))


@reused
def compiled(formula: Callable[..., Any]) -> Any:
    """The formula for one link. Only our own are cached on disk."""
    return c_function(formula, _SIGNATURE, is_from(("nashflow.",), formula))


@overload(raised)
def _raised(base: Any, power: Any) -> Any:
    def on_numbers(base: Any, power: Any) -> Any:
        """The usual power, 4, is several times faster as two squares."""
        return (base * base) * (base * base) if power == 4 else base**power

    return on_numbers


@intrinsic
def evaluate(_: Any, address: Any, flow: Any, parameters: Any) -> Any:
    """Time and slope from the compiled formula at `address`, given one link's parameters."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.make_array(signature.args[2])(context, builder, args[2]).data
        returns = context.get_value_type(_TIME_AND_SLOPE)
        function = ir.FunctionType(returns, [ir.DoubleType(), pointer.type])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), [args[1], pointer])

    return _TIME_AND_SLOPE(address, types.float64, parameters), emit
