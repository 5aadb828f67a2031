"""Each origin's flow on the edges that its block uses."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._lanes import LANES, filled, load, most, store, total

_FLOWS_AT, _EDGES_AT, ROOM = range(_COLUMNS := 3)
_SPARE = 0.6  # of the slots asked for: the searches on real cities add up to about half
_FEW = 64  # slots


class OriginFlows(NamedTuple):
    """The origin in a block's `lane` sends its `flow_of[slot, lane]` along `edge_of[slot]`.

    Slots in use run from 1 to below `size[b]`. Slot 0 is all zero, and stands for any other edge.
    Row `b` of `place` says where the block's two arrays lie in a `FlowStore`, and their `ROOM`.
    """

    place: Indices
    size: Indices


class FlowStore:
    """The memory of `flows`, which must outlive them. Each block has its own, which can grow."""

    def __init__(self, n_blocks: int, n_edges: int) -> None:
        self.flows = OriginFlows(np.zeros((n_blocks, _COLUMNS), np.int64), np.ones(n_blocks, int))
        self._most = n_edges + 1
        self._arrays = [(np.zeros((1, LANES)), np.zeros(1, np.uint32))] * n_blocks
        self._publish()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._publish()

    def used(self, block: int) -> tuple[Floats, Indices]:
        """The flows and the edges of the block's slots in use."""
        flow, edge = self._arrays[block]
        return flow[1 : self.flows.size[block]], edge[1 : self.flows.size[block]]

    def reserve(self, block: int, slots: int) -> None:
        """Move a block to where it has these slots and more. Other threads may use the others."""
        room, size = min(int(slots * (1 + _SPARE)) + _FEW, self._most), self.flows.size[block]
        cells = np.empty(room * LANES + 8)
        skip = -cells.ctypes.data % 64 // 8  # so that rows start on cache lines
        flow, edge = (
            cells[skip : skip + room * LANES].reshape(room, LANES),
            np.empty(room, np.uint32),
        )
        flow[:size], edge[:size] = (old[:size] for old in self._arrays[block])
        self._arrays[block] = flow, edge
        self._publish(block)

    def _publish(self, *blocks: int) -> None:
        for block in blocks or range(len(self._arrays)):
            flow, edge = self._arrays[block]
            self.flows.place[block] = flow.ctypes.data, edge.ctypes.data, edge.size


def _array_at(column: int, dtype: Any, *row_shape: int) -> Any:
    """A kernel's `function(place, block)`, which gives the array at that column's address."""
    kind = types.Array(dtype, 1 + len(row_shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = context.make_array(signature.args[0])(context, builder, args[0]).data
        first = builder.mul(args[1], cgutils.intp_t(_COLUMNS))
        address, room = (
            builder.load(builder.gep(place, [builder.add(first, cgutils.intp_t(at))]))
            for at in (column, ROOM)
        )
        array, item = context.make_array(kind)(context, builder), dtype.bitwidth // 8
        strides = [cgutils.intp_t(item * size) for size in (*row_shape, 1)]
        shape = [room, *map(cgutils.intp_t, row_shape)]
        data = builder.inttoptr(address, array.data.type)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=item, meminfo=None
        )
        return array._getvalue()

    return intrinsic(lambda _, place, block: (kind(place, types.intp), emit))


flow_of = _array_at(_FLOWS_AT, types.float64, LANES)
edge_of = _array_at(_EDGES_AT, types.uint32)


@subkernel
def slot_for(flows: OriginFlows, block: int, slots: Indices, edge: int) -> int:
    """`slots[edge]`, after giving the edge an empty slot if it has none. There must be room."""
    if not slots[edge]:
        slot = slots[edge] = flows.size[block]
        edge_of(flows.place, block)[slot], flows.size[block] = edge, slot + 1
        store(flow_of(flows.place, block), slot, filled(0.0))
    return slots[edge]


@subkernel
def forget_slots(flows: OriginFlows, block: int, slots: Indices) -> None:
    edge = edge_of(flows.place, block)
    for slot in range(1, flows.size[block]):
        slots[edge[slot]] = 0


@kernel
def add_blocks(flows: OriginFlows, start: int, stop: int, sums: Floats) -> None:
    for block in range(start, stop):
        flow, edge = flow_of(flows.place, block), edge_of(flows.place, block)
        for slot in range(1, flows.size[block]):
            sums[edge[slot]] += total(most(load(flow, slot), 0.0))


def copy_block(old: FlowStore, source: int, new: FlowStore, block: int) -> Floats:
    """Copy one block's flows to an empty one, and return them there."""
    new.reserve(block, old.flows.size[source])
    new.flows.size[block] = old.flows.size[source]
    (old_flow, old_edge), (flow, edge) = old.used(source), new.used(block)
    edge[:] = old_edge
    flow[:] = old_flow
    return flow
