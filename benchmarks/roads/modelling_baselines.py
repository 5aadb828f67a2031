"""Skims, routes and the gap by SciPy. As a program, FOLDER FLOWS.csv GAP checks flows' gap."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra


def searchable(network, cost):
    """Links into an uncrossable node end at a copy of it. Of parallel ones the cheapest stays.

    Returns the graph, and where trips to each node end.
    """
    n = network.through.size
    arrival, order = np.arange(n) + n * ~network.through, np.argsort(cost)
    tail, head = network.tail.astype(int), arrival[network.head]
    kept = order[np.unique((tail * 2 * n + head)[order], return_index=True)[1]]
    graph = sparse.csr_matrix((cost[kept] + 1e-300, (tail[kept], head[kept])), (2 * n, 2 * n))
    return graph, arrival


def zone_costs(network, cost):
    graph, arrival = searchable(network, cost)
    least = dijkstra(graph, indices=network.zones)[:, arrival[network.zones]]
    np.fill_diagonal(least, 0)
    return least


def relative_gap(network, trips, flow, cost):
    pairs = tuple(np.searchsorted(network.zones, [trips.origin, trips.destination]))
    return 1 - trips.volume @ zone_costs(network, cost)[pairs] / (flow @ cost)


def cheapest_routes(network, trips, cost):
    """Each pair's cost, and the nodes of one route for each, traced back a step at a time."""
    graph, arrival = searchable(network, cost)
    least, before = dijkstra(graph, indices=network.zones, return_predecessors=True)
    row, node = np.searchsorted(network.zones, trips.origin), arrival[trips.destination]
    costs, pair, steps = least[row, node], np.arange(row.size), []
    while pair.size:
        steps.append((pair, node))
        node = before[row[pair], node]
        pair, node = pair[node >= 0], node[node >= 0]
    return costs, steps


def check_files(folder, flows, most):
    links, demand = (pd.read_csv(Path(folder, f"{name}.csv")) for name in ("links", "demand"))
    flow, zones = pd.read_csv(flows)["flow"].to_numpy(), demand["origin"].max()
    time = links.free_time * (1 + links.b * (flow / links.capacity) ** links.power)
    tail, head = links["from"].to_numpy() - 1, links["to"].to_numpy() - 1
    through = np.arange(tail.max() + 1) >= zones
    network = SimpleNamespace(tail=tail, head=head, through=through, zones=np.arange(zones))
    trips = pd.DataFrame({"volume": demand["trips"], **(demand[["origin", "destination"]] - 1)})
    return 0 <= relative_gap(network, trips, flow, time.to_numpy()) <= float(most)


if __name__ == "__main__":
    sys.exit(not check_files(*sys.argv[1:]))
