import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra


@pytest.fixture
def folder(tmp_path):
    """Writes files, given as name_ext=text, and returns their folder."""

    def write(**files):
        for name, content in files.items():
            path = tmp_path / ".".join(name.rsplit("_", 1))
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write


@pytest.fixture(scope="session")
def trips():
    """A class's demand as a dict between the user's node ids."""

    def listed(network, which=0):
        table, ids = network.classes[which].trips, network.node_ids
        pairs = zip(ids[table.origin].tolist(), ids[table.destination].tolist(), strict=True)
        return dict(zip(pairs, table.volume.tolist(), strict=True))

    return listed


@pytest.fixture(scope="session")
def free_flow_total():
    """Demand times cheapest cost on the empty network, by SciPy."""

    def total(network):
        (vehicles,), n = network.classes, network.n_nodes
        cost = network.cost.time(np.zeros(network.n_links)) + network.fixed_cost(vehicles)
        # Links leave a copy of each blocked node, which only its own trips start from.
        start = np.arange(n) + n * ~network.through
        order = np.argsort(cost)
        _, first = np.unique((start[network.tail] * 2 * n + network.head)[order], return_index=True)
        kept = order[first]
        ends = start[network.tail[kept]].astype(np.int32), network.head[kept]
        graph = csr_array((cost[kept] + 1e-300, ends), shape=(2 * n, 2 * n))
        origins, row = np.unique(vehicles.trips.origin, return_inverse=True)
        cheapest = dijkstra(graph, indices=start[origins])
        return vehicles.trips.volume @ cheapest[row, vehicles.trips.destination]

    return total
