"""A row of distances, one per origin, that kernels hold in vector registers.

Written as a plain loop, the row goes to memory and back for every arc.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Row(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Row")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row_type: Any) -> None:
        super().__init__(manager, row_type, _VECTOR)


_ROW = _Row()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    )


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """`table[row]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return _ROW(table, row), emit


@intrinsic
def store(_: Any, table: Any, row: Any, values: Any) -> Any:
    """`table[row] = values`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.none(table, row, values), emit


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """A row with `value` in every lane."""
    return _ROW(types.float64), lambda context, builder, signature, args: _repeat(builder, args[0])


@intrinsic
def relax(_: Any, best: Any, values: Any, weight: Any) -> Any:
    """`minimum(best, values + weight)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offer = builder.fadd(args[1], _repeat(builder, args[2]))
        return builder.select(builder.fcmp_ordered("<", offer, args[0]), offer, args[0])

    return _ROW(best, values, types.float64), emit
