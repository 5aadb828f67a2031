"""What link flows reveal of turning flows: whether bans can be kept, and the penalties' range.

The turns at the ruled junctions are the unknowns of a linear programme.
"""

from typing import Any

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, Trips
from nashflow.roads.modelling._balance import Breach
from nashflow.roads.paths._graph import expand


def turning(network: Network, trips: Trips, flow: Floats) -> tuple[Breach, float, float]:
    """The flow at each node that only a banned turn could pass, and the least and most penalty."""
    from scipy import sparse

    edges, n_links = expand(network), network.n_links
    tail, head, penalty = edges.tail[n_links:], edges.head[n_links:], edges.penalty[n_links:]
    node = np.empty(edges.n_vertices, int)
    node[edges.source] = node[edges.sink] = np.arange(network.n_nodes)
    node[edges.tail[:n_links]], node[edges.head[:n_links]] = network.tail, network.head
    arrivals = np.append(edges.head[:n_links], edges.source[trips.origin])
    departures = np.append(edges.tail[:n_links], edges.sink[trips.destination])
    amounts = np.append(flow, trips.volume)
    surplus = np.bincount(arrivals, amounts, node.size) - np.bincount(
        departures, amounts, node.size
    )
    vertices, rows = np.unique(np.append(tail, head), return_inverse=True)
    columns, signs = np.tile(np.arange(tail.size), 2), np.repeat([1.0, -1.0], tail.size)
    passes = sparse.csr_array((signs, (rows, columns)), (vertices.size, tail.size))
    spare = sparse.eye_array(vertices.size)
    lenient = sparse.hstack([passes, spare, -spare])
    price = np.append(np.zeros(tail.size), np.ones(2 * vertices.size))
    passed = passes @ _least(price, lenient, surplus[vertices])[: tail.size]
    stuck = np.bincount(node[vertices], np.abs(surplus[vertices] - passed), network.n_nodes) / 2
    least, most = (
        float(penalty @ _least(sign * penalty, passes, passed)) if penalty.any() else 0.0
        for sign in (1, -1)
    )
    ids = network.node_ids
    return (
        Breach(stuck, lambda v: f"At node {ids[v]}, {stuck[v]:.6g} must make a banned turn"),
        least,
        most,
    )


def _least(price: Floats, matrix: Any, totals: Floats) -> Floats:
    """The cheapest x >= 0 with matrix @ x = totals."""
    from scipy.optimize import linprog

    scale = max(np.abs(totals).max(), 1e-300) / 1e4  # the solver's tolerances are absolute
    solution = linprog(price, A_eq=matrix, b_eq=totals / scale, options={"presolve": False})
    if not solution.success:
        raise RuntimeError(f"The turning flows could not be found: {solution.message}")
    return np.maximum(solution.x, 0) * scale
