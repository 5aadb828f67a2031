"""The store of routes. Routes from one origin share the links on which they begin."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nashflow.roads._arrays import Indices

_ALIGNMENT = 64  # bytes; JAX takes such an array without a copy


class Forest(NamedTuple):
    """Tree `t` has nodes `first_node[t]` to `first_node[t + 1]`, and routes likewise.

    A node is its `parent`'s route followed by one `link`, and a route is the node `leaf`. Both
    count within the tree, where node 0 is the origin and parents precede children. Routes are in
    order of their `pair`. The arrays may be padded beyond the last tree.
    """

    first_node: Indices
    first_route: Indices
    parent: Indices
    link: Indices
    leaf: Indices
    pair: Indices

    @property
    def n_trees(self) -> int:
        return self.first_node.size - 1

    @property
    def n_nodes(self) -> int:
        return int(self.first_node[-1])

    @property
    def n_routes(self) -> int:
        return int(self.first_route[-1])

    def part(self, start: int, stop: int) -> Forest:
        """Trees `start` to `stop`."""
        first_node, first_route = (a[start : stop + 1] for a in self[:2])
        nodes, routes = slice(*first_node[[0, -1]]), slice(*first_route[[0, -1]])
        return Forest(
            first_node - nodes.start,
            first_route - routes.start,
            *(self.parent[nodes], self.link[nodes], self.leaf[routes], self.pair[routes]),
        )


def blank(n_trees: int, n_nodes: int, n_routes: int) -> Forest:
    """Room for a kernel to write a forest in."""
    first_node, first_route = np.zeros((2, n_trees + 1), np.int64)
    parent, link, leaf = (np.empty(n, np.uint32) for n in (n_nodes, n_nodes, n_routes))
    return Forest(first_node, first_route, parent, link, leaf, np.empty(n_routes, np.int32))


def bare(n_trees: int) -> Forest:
    """Trees with no routes."""
    roots = np.zeros(n_trees, np.uint32)
    return blank(n_trees, 0, 0)._replace(
        first_node=np.arange(n_trees + 1), parent=roots, link=roots
    )


def stack(forests: Sequence[Forest], nodes: int = 0, routes: int = 0) -> Forest:
    """All trees in turn, with arrays padded to at least `nodes` and `routes`.

    Padding routes count as the last pair's, so that pairs stay in order.
    """

    def offsets(field: int) -> Indices:
        return np.concatenate([[0], *(np.diff(forest[field]) for forest in forests)]).cumsum()

    stacked = Forest(
        offsets(0),
        offsets(1),
        _joined([forest.parent[: forest.n_nodes] for forest in forests], nodes),
        _joined([forest.link[: forest.n_nodes] for forest in forests], nodes),
        _joined([forest.leaf[: forest.n_routes] for forest in forests], routes),
        _joined([forest.pair[: forest.n_routes] for forest in forests], routes),
    )
    stacked.pair[stacked.n_routes :] = stacked.pair[max(stacked.n_routes - 1, 0) :][:1]
    return stacked


def zeros(shape: int | tuple[int, ...], dtype: Any = np.float64) -> Any:
    """As `np.zeros`, but aligned."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    skip = -memory.ctypes.data % _ALIGNMENT
    return memory[skip : skip + size].view(dtype).reshape(shape)


def _joined(parts: list[Indices], room: int) -> Indices:
    size = sum(part.size for part in parts)
    joined = zeros(max(size, room), parts[0].dtype)
    np.concatenate(parts, out=joined[:size])
    return joined
