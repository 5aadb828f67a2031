"""The order in which vertices are contracted: least degree first.

Contracting a vertex joins all its neighbours. Each pass takes vertices of about the least degree
that are not neighbours of one another. The ranks are then dealt out branch by branch, which leaves
the hierarchy as it is and gives nearby vertices nearby ranks.
"""

from typing import NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices, Mask
from nashflow.roads.paths._graph import grouped

MAX_NEIGHBOURS = 2000


class _Neighbours(NamedTuple):
    """Growing lists: `v` has `pool[start[v] : start[v] + degree[v]]`, and `room[v]` in all."""

    pool: Indices
    start: Indices
    degree: Indices
    room: Indices
    used: Indices


def eliminate(n_vertices: int, tail: Indices, head: Indices) -> tuple[Indices, Indices, Indices]:
    """Each vertex's rank, and the arcs (lower rank, higher rank) of the hierarchy, with repeats.

    Dead ends, which only receive or only send, rank lowest and join nothing: no route passes them.
    """
    sends, receives = (np.bincount(end, minlength=n_vertices) > 0 for end in (tail, head))
    passable = sends & receives
    inner = passable[tail] & passable[head]
    order, one, other = _contract(passable, tail[inner], head[inner])
    order = _by_branch(order, one, other, n_vertices)
    order = np.concatenate((np.flatnonzero(~sends), np.flatnonzero(sends & ~receives), order))
    rank = np.empty(n_vertices, np.int64)
    rank[order] = np.arange(n_vertices)
    one = rank[np.concatenate((one, tail[~inner]))]
    other = rank[np.concatenate((other, head[~inner]))]
    return rank, np.minimum(one, other), np.maximum(one, other)


def _contract(passable: Mask, tail: Indices, head: Indices) -> tuple[Indices, Indices, Indices]:
    ends, others = np.concatenate((tail, head)), np.concatenate((head, tail))
    by_end, first = grouped(ends, passable.size)
    size = 16 * ends.size + 1024
    while True:
        pool, order = np.empty(size, np.uint32), np.flatnonzero(passable)
        pool[: ends.size] = others[by_end]
        lists = _Neighbours(pool, first[:-1].copy(), np.diff(first), np.diff(first), first[-1:] + 0)
        marks = np.full((2, passable.size), -1)
        stuck_at = _contract_all(lists, order, order.copy(), marks[0], marks[1])
        if stuck_at < 0:
            break
        if stuck_at > MAX_NEIGHBOURS:
            raise InputError(
                f"The network is too entangled for a road network: every way to cut it in parts "
                f"crosses more than {MAX_NEIGHBOURS} nodes. Check that links join nearby nodes."
            )
        size *= 4
    degree = lists.degree[order]
    offset = np.repeat(lists.start[order] + degree - np.cumsum(degree), degree)
    return order, np.repeat(order, degree), pool[offset + np.arange(offset.size)]


def _by_branch(order: Indices, lower: Indices, upper: Indices, n_vertices: int) -> Indices:
    """Postorder in the tree where a vertex's parent is its first neighbour to be contracted."""
    turn, parent = np.empty(n_vertices, np.int64), np.full(order.size, order.size)
    turn[order] = np.arange(order.size)
    np.minimum.at(parent, turn[lower], turn[upper])
    dealt, size = np.empty_like(order), np.ones(order.size + 1, np.int64)
    _deal(order, parent, size, size.copy(), dealt)
    return dealt


@kernel
def _deal(order: Indices, parent: Indices, size: Indices, free: Indices, dealt: Indices) -> None:
    """Each vertex takes the highest ranks that its parent has `free`, enough for its branch."""
    for v in range(order.size):
        size[parent[v]] += size[v]
    free[-1] = order.size
    for v in range(order.size - 1, -1, -1):
        free[v] = free[parent[v]] - 1
        free[parent[v]] -= size[v]
        dealt[free[v]] = order[v]


@kernel
def _contract_all(
    lists: _Neighbours, order: Indices, waiting: Indices, seen: Indices, disturbed: Indices
) -> int:
    """Fill `order`. Returns -1, or the degree at which the pool or the limit ran out."""
    left, done, stamp, least = waiting.size, 0, 0, 0
    for i in range(left):
        stamp += 1
        _prune(lists, waiting[i], waiting[i], seen, stamp)
    while left:
        bound, start, kept, least = least + least // 8, done, 0, 1 << 30
        for i in range(left):
            v = waiting[i]
            if lists.degree[v] > bound or disturbed[v] > start:
                waiting[kept] = v
                kept += 1
                continue
            order[done] = v
            done += 1
            for j in range(lists.start[v], lists.start[v] + lists.degree[v]):
                stamp += 1
                disturbed[lists.pool[j]] = done
                if not _inherit(lists, np.int64(lists.pool[j]), v, seen, stamp):
                    return lists.degree[v]
        left = kept
        for i in range(left):
            least = min(least, lists.degree[waiting[i]])
        if left and least > MAX_NEIGHBOURS:
            return least
    return -1


@subkernel
def _prune(lists: _Neighbours, u: int, gone: int, seen: Indices, stamp: int) -> None:
    """Drop `gone`, `u` itself and repeats from the list of `u`, and stamp the rest."""
    seen[u] = seen[gone] = stamp
    end = lists.start[u]
    for j in range(lists.start[u], lists.start[u] + lists.degree[u]):
        w = lists.pool[np.uint64(j)]
        lists.pool[np.uint64(end)] = w
        end += seen[w] != stamp
        seen[w] = stamp
    lists.degree[u] = end - lists.start[u]


@subkernel
def _inherit(lists: _Neighbours, u: int, gone: int, seen: Indices, stamp: int) -> bool:
    """Give `u` the neighbours of `gone`. False if the pool is full."""
    _prune(lists, u, gone, seen, stamp)
    need = lists.degree[u] + lists.degree[gone]
    if need > lists.room[u]:
        if lists.used[0] + 2 * need > lists.pool.size:
            return False
        for j in range(lists.degree[u]):
            lists.pool[lists.used[0] + j] = lists.pool[lists.start[u] + j]
        lists.start[u], lists.room[u] = lists.used[0], 2 * need
        lists.used[0] += 2 * need
    end = lists.start[u] + lists.degree[u]
    for j in range(lists.start[gone], lists.start[gone] + lists.degree[gone]):
        w = lists.pool[np.uint64(j)]
        lists.pool[np.uint64(end)] = w
        end += seen[w] != stamp
    lists.degree[u] = end - lists.start[u]
    return True
