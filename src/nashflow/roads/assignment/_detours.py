"""Finding a block's detours: new ones where its flows waste cost, and old ones still of use."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._origins import OriginFlows, forget_slots, slot_for
from nashflow.roads.assignment._stream import HEADER, bounds
from nashflow.roads.assignment._survey import View, lesser, slack_on, survey
from nashflow.roads.assignment._trace import LOOPED, OTHER, USED, Walks, empty_walks, trace
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import (
    LANES,
    Row,
    above,
    filled,
    first_lane,
    least,
    load,
    store,
    times,
)
from nashflow.roads.paths._router import Block, Workspace
from nashflow.roads.paths._tree import Tree, plant

_FORGONE = 0.3  # of a detour's saving, to keep to edges that the origin already uses
_SERVED = 0.95  # of another origin's flow and slack: a detour that takes as much serves it too
_CRUMB = 1e-15  # of an origin's trips: the rounding that is left when a segment is emptied
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
_LENGTH, _COUNT, _PLACES = range(3)


class Search(NamedTuple):
    """What all blocks of one class share in a round.

    Slack below `tolerance` needs no detour. A `thorough` search still traces one wherever an
    origin's flows merge, in place of the old detours that carry flow on both sides.
    """

    graph: Graph
    cost: Floats
    flows: OriginFlows
    tolerance: float
    thorough: bool


class Found(NamedTuple):
    """A block's detours, what its trips would pay on cheapest routes, and what they pay beyond.

    `queue` ranks the detours, least saving first: each entry's low 32 bits say where one starts.
    """

    block: int
    stream: Indices
    queue: Indices
    cheapest: float
    excess: float


class Finder(NamedTuple):
    """One thread's work space.

    Attributes:
        slot: For each edge, its slot in the current block. All zero between blocks.
        wasteful: Slots from which to trace detours.
        row: A number for each lane.
        prints: Fingerprints of the detours in `stream`, each at a place of its own making.
        written: How much of `stream`, `queue` and `prints` is in use.
    """

    walks: Walks
    slot: Indices
    wasteful: Indices
    row: Floats
    prints: Indices
    stream: Indices
    queue: Indices
    written: Indices


def empty_finder(n_vertices: int, n_edges: int) -> Finder:
    slot, wasteful = np.zeros((2, n_edges), np.uint32)
    prints, stream = np.empty(n_edges // 2 + 64, np.uint64), np.empty(256 * n_edges, np.uint32)
    queue, row = np.empty(stream.size // HEADER, np.int64), np.empty(LANES)
    return Finder(
        empty_walks(n_vertices), slot, wasteful, row, prints, stream, queue, np.zeros(3, int)
    )


def find_detours(
    search: Search, earlier: Indices, finder: Finder, block: Block, space: Workspace
) -> Found:
    """The `earlier` detours are kept, unless found again. Any that do not fit are left out."""
    cheapest, excess = _find(search, earlier, finder, block, space.distance, space.tree)
    length, count, _ = finder.written.tolist()
    stream, queue = finder.stream[:length].copy(), np.sort(finder.queue[:count])
    return Found(block.number, stream, queue, cheapest, excess)


@kernel
def _find(
    search: Search, earlier: Indices, finder: Finder, block: Block, distance: Floats, tree: Tree
) -> tuple[float, float]:
    flows, b = search.flows, block.number
    view = View(search.graph, search.cost, distance, flows.edge[b], flows.flow[b], finder.slot)
    _clear(finder)
    cheapest = _cheapest(block, distance, finder.row)
    crumb = times(load(finder.row, 0), _CRUMB)
    size, count, excess = survey(view, flows.size[b], crumb, search.tolerance, finder.wasteful)
    flows.size[b] = size
    finder.written[_PLACES] = min(16 * count + earlier.size + 64, finder.prints.size)
    for i in range(finder.written[_PLACES]):
        finder.prints[i] = 0
    for i in range(size - 1 if search.thorough else count):
        _bypass(search, view, finder, block, tree, i + 1 if search.thorough else finder.wasteful[i])
    at = 0
    while at < earlier.size:
        at = _recall(search, view, finder, earlier, at)
    forget_slots(flows, b, finder.slot)
    return cheapest, excess


@subkernel
def _clear(finder: Finder) -> None:
    finder.written[_LENGTH] = finder.written[_COUNT] = 0
    for lane in range(LANES):
        finder.row[lane] = 0.0
    for v in range(finder.walks.mains.made.size):
        finder.walks.mains.made[v] = False


@subkernel
def _cheapest(block: Block, distance: Floats, trips: Floats) -> float:
    """What the block's trips would pay on cheapest routes. Also counts each lane's `trips`."""
    cheapest = 0.0
    for lane in range(block.source.size):
        count = 0.0
        for pair in range(block.first_pair[lane], block.end_pair[lane]):
            cheapest += block.volume[np.uint64(pair)] * distance[block.sink[np.uint64(pair)], lane]
            count += block.volume[np.uint64(pair)]
        trips[lane] = count
    return cheapest


@subkernel
def _bypass(
    search: Search, view: View, finder: Finder, block: Block, tree: Tree, slot: int
) -> None:
    """Trace detours round one edge, until each origin that wastes cost on it has one."""
    edge, flow, walks = view.edge[slot], load(view.flow, slot), finder.walks
    slack = slack_on(view, edge, flow)
    store(finder.row, 0, slack)
    lanes = above(slack, search.tolerance) | (lesser(view, edge, flow) if search.thorough else 0)
    while lanes:
        lane, lanes = first_lane(lanes), lanes & (lanes - 1)
        plant(tree, block.source[lane])
        # By way of edges in use if that works, and by cheapest edges alone if not.
        for allowance in (_allowance(finder.row[lane], search.tolerance), -np.inf):
            start, n_used, n_other = trace(view, lane, tree, walks, edge, allowance)
            if n_other != LOOPED:
                break
        if n_used:
            used, other = walks.edges[USED, start : start + n_used], walks.edges[OTHER, :n_other]
            saving = _length(view, used) - _length(view, other)
            if lanes:
                passing = above(_room(view, used, 1), times(flow, _SERVED))
                lanes &= ~passing | above(times(slack, _SERVED), saving)
            _append(search.flows, block.number, finder, used, other, 1, max(saving, 1e-30))


@subkernel
def _allowance(slack: float, tolerance: float) -> float:
    """A mere merge follows the main flows at any cost: a thin one would leave it no room."""
    return max(tolerance, _FORGONE * min(slack, 1e300)) if slack > tolerance else 1e300


@subkernel
def _length(view: View, edges: Indices) -> float:
    length = 0.0
    for i in range(edges.size):
        length += view.cost[edges[i]]
    return length


@subkernel
def _room(view: View, edges: Indices, stride: int) -> Row:
    room = filled(np.inf)
    for i in range(edges.size // stride):
        room = least(room, load(view.flow, view.slot[edges[np.uint64(stride * i)]]))
    return room


@subkernel
def _recall(search: Search, view: View, finder: Finder, earlier: Indices, at: int) -> int:
    """Keep the old detour that starts `at`. Returns where the next one does."""
    first, middle, end = bounds(earlier, at)
    used, other = earlier[first:middle], earlier[middle:end]
    if not search.thorough or (
        bool(above(_room(view, used, 2), 0.0)) != bool(above(_room(view, other, 2), 0.0))
    ):
        _append(search.flows, np.int64(earlier[at]), finder, used, other, 2, 0.0)
    return end


@subkernel
def _append(
    flows: OriginFlows,
    block: int,
    finder: Finder,
    used: Indices,
    other: Indices,
    stride: int,
    saving: float,
) -> None:
    """Write a detour, giving a slot to each edge that has none. Skip an old one that is there."""
    stream, start = finder.stream, finder.written[_LENGTH]
    if start + HEADER + 2 * (used.size + other.size) > stream.size:
        return
    stream[start], stream[start + 1] = block, used.size // stride
    stream[start + 2], at, fingerprint = other.size // stride, start + HEADER, np.uint64(0)
    for segment in (used, other):
        for i in range(segment.size // stride):
            edge = stream[np.uint64(at)] = segment[np.uint64(stride * i)]
            stream[np.uint64(at + 1)], at = slot_for(flows, block, finder.slot, edge), at + 2
            scrambled = _SCRAMBLE * (edge + np.uint64(1))
            fingerprint += scrambled ^ (scrambled >> np.uint64(29))
    place = fingerprint % np.uint64(finder.written[_PLACES])
    if saving or finder.prints[place] != fingerprint:
        rank = np.int64(np.float32(saving).view(np.int32))
        finder.prints[place], finder.queue[finder.written[_COUNT]] = fingerprint, rank << 32 | start
        finder.written[_LENGTH], finder.written[_COUNT] = at, finder.written[_COUNT] + 1
