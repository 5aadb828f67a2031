"""Finding a block's detours: new ones where its flows waste cost, and old ones still of use."""

from typing import NamedTuple

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.assignment._listing import Listing, append, begin, empty_listing, listed
from nashflow.roads.assignment._origins import OriginFlows, edge_of, flow_of, forget_slots
from nashflow.roads.assignment._stream import bounds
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
    """One thread's work space. `wasteful` lists slots, and `row` has a number for each lane."""

    walks: Walks
    listing: Listing
    wasteful: Indices
    row: Floats


def empty_finder(n_vertices: int, n_edges: int) -> Finder:
    wasteful = np.empty(n_edges, np.uint32)
    return Finder(empty_walks(n_vertices), empty_listing(n_edges), wasteful, np.empty(LANES))


def find_detours(
    search: Search, earlier: Indices, finder: Finder, block: Block, space: Workspace
) -> Found:
    """The `earlier` detours are kept, unless found again. Any that do not fit are left out."""
    cheapest, excess = _find(search, earlier, finder, block, space.distance, space.tree)
    return Found(block.number, *listed(finder.listing), cheapest, excess)


@kernel
def _find(
    search: Search, earlier: Indices, finder: Finder, block: Block, distance: Floats, tree: Tree
) -> tuple[float, float]:
    flows, b, slots = search.flows, block.number, finder.listing.slot
    edge, flow = edge_of(flows.place, b), flow_of(flows.place, b)
    view = View(search.graph, search.cost, distance, edge, flow, slots)
    cheapest = _cheapest(block, distance, finder.row)
    crumb = times(load(finder.row, 0), _CRUMB)
    size, count, excess = survey(view, flows.size[b], crumb, search.tolerance, finder.wasteful)
    flows.size[b] = size
    begin(finder.listing, 16 * count + earlier.size)
    for v in range(finder.walks.mains.made.size):
        finder.walks.mains.made[v] = False
    for i in range(size - 1 if search.thorough else count):
        _bypass(search, view, finder, block, tree, i + 1 if search.thorough else finder.wasteful[i])
    at = 0
    while at < earlier.size:
        at = _recall(search, view, finder, earlier, at)
    forget_slots(flows, b, slots)
    return cheapest, excess


@subkernel
def _cheapest(block: Block, distance: Floats, trips: Floats) -> float:
    """What the block's trips would pay on cheapest routes. Also counts each lane's `trips`."""
    cheapest = 0.0
    store(trips, 0, filled(0.0))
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
            append(finder.listing, search.flows, block.number, (used, other), 1, max(saving, 1e-30))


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
        append(finder.listing, search.flows, np.int64(earlier[at]), (used, other), 2, 0.0)
    return end
