"""Rows of a table that kernels hold in vector registers.

A row has a lane for each origin of a block, or for each direction of an arc. Written as a plain
loop, it would go to memory and back at every step. Where a row is expected after the first
argument, a number stands for itself in every lane. A set of lanes is an integer, with one bit for
each.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 16


class Row(types.Type):
    """Numba's type for a row."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Row{width}")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.VectorType(ir.DoubleType(), row.width))


def _address(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    cells = ir.VectorType(context.get_data_type(signature.args[0].dtype), width)
    return builder.gep(builder.bitcast(data, cells.as_pointer()), [index])


def _picked(builder: Any, row: Any, lanes: Any) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(row, row, order)


def _spread(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, width), None)
    return _picked(builder, builder.insert_element(empty, value, ir.IntType(32)(0)), [0] * width)


def _loader(width: int) -> Any:
    def typed(_: Any, table: Any, row: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, width), align=8)

        return Row(width)(table, row), emit

    return intrinsic(typed)


def _operation(build: Callable[..., Any], kinds: tuple[Any, ...], returns: Any = None) -> Any:
    """The signature and code of `build(builder, *rows)`, which by default returns a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return build(builder, *(_spread(builder, value, kinds[0].width) for value in args))

    return (returns or kinds[0])(*(k if isinstance(k, Row) else types.float64 for k in kinds)), emit


def _binary(build: Callable[..., Any], returns: Any = None) -> Any:
    return intrinsic(lambda _, a, b: _operation(build, (a, b), returns))


def _if_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


def _above(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
    return builder.zext(bits, ir.IntType(64))


def _total(builder: Any, row: Any) -> Any:
    while half := row.type.count // 2:
        row = builder.fadd(*(_picked(builder, row, range(i, i + half)) for i in (0, half)))
    return builder.extract_element(row, ir.IntType(32)(0))


load, load_pair = _loader(LANES), _loader(2)
plus = _binary(ir.IRBuilder.fadd)
minus = _binary(ir.IRBuilder.fsub)
times = _binary(ir.IRBuilder.fmul)
least = _binary(lambda builder, a, b: _if_less(builder, b, a, b, a))
most = _binary(lambda builder, a, b: _if_less(builder, a, b, b, a))
above = _binary(_above, types.int64)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`where(a < b, then, otherwise)`."""
    return _operation(_if_less, (a, b, then, otherwise))


@intrinsic
def total(_: Any, row: Any) -> Any:
    """The sum, taken by halves so that every processor gives the same."""
    return _operation(_total, (row,), types.float64)


@intrinsic
def swapped(_: Any, pair: Any) -> Any:
    """`pair[::-1]`."""
    return _operation(lambda builder, pair: _picked(builder, pair, (1, 0)), (pair,))


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """A row with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _spread(builder, args[0], LANES)

    return Row(LANES)(types.float64), emit


@intrinsic
def store(_: Any, table: Any, row: Any, values: Any) -> Any:
    """`table[row] = values`, for a table of floats or of signed integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = ir.VectorType(context.get_data_type(table.dtype), values.width)
        row = args[2] if table.dtype == types.float64 else builder.fptosi(args[2], cells)
        builder.store(row, _address(context, builder, signature, args, values.width), align=4)
        return context.get_dummy_value()

    return types.none(table, row, values), emit


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """The lowest of a set of lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.uint64(types.int64), emit
