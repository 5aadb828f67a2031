"""The two products with the links-by-routes incidence matrix, each one pass over the trees."""

from collections.abc import Callable

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._threads import in_order
from nashflow.roads.routes._chains import Condensed

_WORTH_THREADS = 100_000  # nodes


def along_routes(routes: Condensed, per_link: Floats, out: Floats, threads: int = 1) -> None:
    """Set `out[run, route]` to the sum of `per_link[run]` over the route's links."""
    _share_out(_descend, routes, per_link, out, threads)
    out[:, routes.first_route[-1] :] = 0


def onto_links(routes: Condensed, per_route: Floats, out: Floats, threads: int = 1) -> None:
    """Set `out[run, link]` to the sum of `per_route[run]` over the routes that use the link."""
    sums = np.empty((len(out), _count_shares(routes), out.shape[1]))
    _share_out(_ascend, routes, per_route, sums, threads)
    sums.sum(axis=1, out=out)


def route_sums(routes: Condensed, per_link: Floats, threads: int = 1) -> Floats:
    """`along_routes` for one vector."""
    out = np.empty((1, routes.leaf.size))
    along_routes(routes, per_link[None], out, threads)
    return out[0]


def link_sums(routes: Condensed, per_route: Floats, n_links: int, threads: int = 1) -> Floats:
    """`onto_links` for one vector."""
    out = np.empty((1, n_links))
    onto_links(routes, per_route[None], out, threads)
    return out[0]


def _count_shares(routes: Condensed) -> int:
    return int(routes.bounds.argmax())


def _share_out(
    sweep: Callable[..., None], routes: Condensed, values: Floats, out: Floats, threads: int
) -> None:
    shares = _count_shares(routes)
    worthwhile = len(out) * routes.first_node[-1] >= _WORTH_THREADS
    team = min(threads, len(out) * shares) if worthwhile else 1
    list(in_order(lambda me: sweep(routes, values, out, shares, me, team), range(team), threads))


@kernel
def _descend(r: Condensed, values: Floats, out: Floats, shares: int, me: int, team: int) -> None:
    per_chain, per_node = np.empty(_widest(r.first_chain)), np.empty(_widest(r.first_node))
    for job in range(me, len(out) * shares, team):
        run, share = divmod(job, shares)
        _down(r.first_chain, r.chain_parent, r.chain_link, share, values[run], per_chain)
        for tree in range(r.bounds[share], r.bounds[share + 1]):
            _down(r.first_node, r.parent, r.chain, tree, per_chain, per_node)
            start, stop = r.first_route[tree], r.first_route[tree + 1]
            leaf, per_route = r.leaf[start:stop], out[run, start:stop]
            for route in range(leaf.size):
                per_route[route] = per_node[leaf[route]]


@kernel
def _ascend(r: Condensed, values: Floats, sums: Floats, shares: int, me: int, team: int) -> None:
    per_chain, per_node = np.zeros(_widest(r.first_chain)), np.zeros(_widest(r.first_node))
    for job in range(me, len(sums) * shares, team):
        run, share = divmod(job, shares)
        for tree in range(r.bounds[share], r.bounds[share + 1]):
            start, stop = r.first_route[tree], r.first_route[tree + 1]
            leaf, per_route = r.leaf[start:stop], values[run, start:stop]
            for route in range(leaf.size):
                per_node[leaf[route]] = per_route[route]
            _up(r.first_node, r.parent, r.chain, tree, per_node, per_chain)
        sums[run, share] = 0.0
        _up(r.first_chain, r.chain_parent, r.chain_link, share, per_chain, sums[run, share])


@subkernel
def _down(
    first: Indices, parents: Indices, labels: Indices, tree: int, cost: Floats, out: Floats
) -> None:
    """Sum the `cost` of the labels on the way to each node of one tree."""
    parent, label = parents[first[tree] : first[tree + 1]], labels[first[tree] : first[tree + 1]]
    out[0] = 0.0
    for node in range(1, parent.size):
        out[node] = out[parent[node]] + cost[label[node]]


@subkernel
def _up(
    first: Indices, parents: Indices, labels: Indices, tree: int, flow: Floats, out: Floats
) -> None:
    """Move each node's `flow` to the root, adding it to `out` for each label. Zeroes `flow`."""
    parent, label = parents[first[tree] : first[tree + 1]], labels[first[tree] : first[tree + 1]]
    for i in range(parent.size - 1, 0, -1):
        node = np.uint64(i)
        passing, flow[node] = flow[node], 0.0
        flow[parent[node]] += passing
        out[label[node]] += passing
    flow[0] = 0.0


@subkernel
def _widest(first: Indices) -> int:
    widest = 1
    for tree in range(first.size - 1):
        widest = max(widest, first[tree + 1] - first[tree])
    return widest
