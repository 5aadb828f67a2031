"""Each origin's flow on the edges that its block uses."""

import math
import mmap
from typing import Any, NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.paths._lanes import LANES, filled, load, most, store, times, total


class OriginFlows(NamedTuple):
    """The origin in `lane` of block `b` sends `flow[b, slot, lane]` along `edge[b, slot]`.

    Slots in use run from 1 to below `size[b]`. Slot 0 is all zero, and stands for any other edge.
    Blocks have room for every edge, but the system only lends memory for the part that is written.
    """

    edge: Indices
    flow: Floats
    size: Indices


def no_flows(n_blocks: int, n_edges: int) -> OriginFlows:
    shape = n_blocks, n_edges + 1
    try:
        edge, flow = _lent(shape, np.uint32), _lent((*shape, LANES), np.float64)
    except OSError:
        raise InputError(
            f"About {n_blocks * LANES:,} origins on {n_edges:,} links need "
            f"{8e-9 * math.prod(shape) * LANES:.0f} GB of address space, which this machine "
            "refuses. Merge zones, or use a machine with more memory."
        ) from None
    return OriginFlows(edge, flow, np.ones(n_blocks, int))


def _lent(shape: tuple[int, ...], dtype: Any) -> Any:
    """Zeros in small pages. NumPy would ask for huge ones, and so commit every block whole."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY))


def edges_of(flows: OriginFlows, block: int) -> Indices:
    return flows.edge[block, 1 : flows.size[block]]


@subkernel
def slot_for(flows: OriginFlows, block: int, slots: Indices, edge: int) -> int:
    """`slots[edge]`, after giving the edge an empty slot if it has none."""
    if not slots[edge]:
        slot = slots[edge] = flows.size[block]
        flows.edge[block, slot], flows.size[block] = edge, slot + 1
        store(flows.flow[block], slot, filled(0.0))
    return slots[edge]


@subkernel
def forget_slots(flows: OriginFlows, block: int, slots: Indices) -> None:
    for slot in range(1, flows.size[block]):
        slots[flows.edge[block, slot]] = 0


@kernel
def add_blocks(flows: OriginFlows, start: int, stop: int, sums: Floats) -> None:
    for block in range(start, stop):
        flow = flows.flow[block]
        for slot in range(1, flows.size[block]):
            sums[flows.edge[block, slot]] += total(most(load(flow, slot), 0.0))


@kernel
def copy_block(old: OriginFlows, source: int, new: OriginFlows, block: int, scale: Floats) -> None:
    """Copy one block's flows, each lane times its `scale`."""
    new.size[block] = old.size[source]
    for slot in range(1, old.size[source]):
        new.edge[block, slot] = old.edge[source, slot]
        store(new.flow[block], slot, times(load(old.flow[source], slot), load(scale, 0)))
