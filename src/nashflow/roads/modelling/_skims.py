"""Zone-to-zone matrices of cost, and of what is met along the cheapest routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._jit import kernel
from nashflow._wording import check_choice
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network, Trips, VehicleClass
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.modelling._naming import class_position, zone_labels, zone_nodes
from nashflow.roads.modelling._totals import require_assignment
from nashflow.roads.paths._graph import Graph
from nashflow.roads.paths._lanes import LANES
from nashflow.roads.paths._router import Block, Router, Workspace
from nashflow.roads.paths._tree import Tree, climb, plant

MEASURES = ("cost", "time", "distance", "toll")
MOST_CELLS = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Skims(Tabular):
    """`skims["time"][i, j]` is from zone `zone_ids[i]` to zone `zone_ids[j]`.

    The diagonal is 0, and a pair with no route is infinite.
    """

    zone_ids: NDArray[Any]
    matrices: dict[str, Floats]

    def __getitem__(self, measure: str) -> Floats:
        check_choice("measure", measure, self.matrices)
        return self.matrices[measure]

    def table(self) -> Table:
        """A row for each pair of zones."""
        ids = self.zone_ids
        pairs = {"origin": ids.repeat(ids.size), "destination": np.tile(ids, ids.size)}
        return pairs | {name: matrix.ravel() for name, matrix in self.matrices.items()}

    def __repr__(self) -> str:
        return f"<Skims between {self.zone_ids.size} zones: {', '.join(self.matrices)}>"


def skims(
    source: Assignment | Network,
    vehicle_class: str | None = None,
    measures: Sequence[str] = MEASURES,
    *,
    zones: Any = None,
    threads: int | None = None,
) -> Skims:
    """Measure one cheapest route between each two zones.

    Where routes tie, as they do at equilibrium, the cost is unique but its split into time,
    distance and toll is that of one of them.

    Args:
        source: An assignment, for its times, or a network, for those with only the preload.
        vehicle_class: The name of the class whose factors and bans apply; by default the first.
        measures: Any of "cost", "time", "distance" and "toll". Turn penalties count as time.
        zones: The ids of the zones to cover; by default all.
        threads: For a network. An assignment keeps its own.
    """
    network, time = _times(source)
    measures = [measures] if isinstance(measures, str) else list(dict.fromkeys(measures))
    nodes = network.zones if zones is None else np.unique(zone_nodes(network, zones))
    _check(measures, nodes.size)
    router = Router(network, threads) if isinstance(source, Network) else source.solver.router
    cost = time + network.fixed_cost(_vehicles(network, vehicle_class))
    if not (cost >= 0).all():
        link = network.link_ids[np.argmin(cost >= 0)]
        raise InputError(f"Link {link} has a negative or missing cost. Check its time and toll.")
    turns = (0, router.penalty.size - network.n_links)
    parts = {
        "time": router.edge_cost(time),
        "distance": np.pad(network.length, turns),
        "toll": np.pad(network.toll, turns),
    }
    parts = {name: parts[name] for name in measures if name != "cost"}
    by_name = _by_name(router, router.edge_cost(cost), parts, nodes)
    return Skims(zone_labels(network, nodes), {name: by_name[name] for name in measures})


def _times(source: Assignment | Network) -> tuple[Network, Floats]:
    if isinstance(source, Network):
        return source, source.cost.time(source.background)
    require_assignment(source)
    return source.network, source.time


def _vehicles(network: Network, name: str | None) -> VehicleClass:
    if name is not None:
        return network.classes[class_position(network, name)]
    return network.classes[0] if network.classes else VehicleClass(Trips.of([], [], []))


def _check(measures: Sequence[str], n_zones: int) -> None:
    for name in measures:
        check_choice("measure", name, MEASURES)
    if not n_zones:
        raise InputError("There are no zones to skim. Give demand, or mark zones in the nodes.")
    if n_zones**2 * len({"cost", *measures}) > MOST_CELLS:
        raise InputError(
            f"Skims between {n_zones:,} zones pass the limit of {MOST_CELLS:,} cells. Ask for "
            "fewer `zones` or `measures`."
        )


def _by_name(
    router: Router, cost: Floats, parts: dict[str, Floats], nodes: Indices
) -> dict[str, Floats]:
    """A part that is the whole cost, as time often is, needs no routes to be traced."""
    traced = {name: x for name, x in parts.items() if not ((x == cost) | np.isinf(cost)).all()}
    least, *others = _measure(router, cost, list(traced.values()), nodes)
    whole = dict.fromkeys(parts.keys() - traced.keys(), least)
    return {"cost": least} | whole | dict(zip(traced, others, strict=True))


def _measure(router: Router, cost: Floats, parts: list[Floats], nodes: Indices) -> Floats:
    """The matrix of cheapest costs, and then one for each part summed along the same routes."""
    matrices = np.empty((1 + len(parts), nodes.size, nodes.size))
    by_edge = np.ascontiguousarray(np.reshape(parts, (len(parts), cost.size)).T, float)
    sinks = router.sink[nodes]

    def fill(block: Block, space: Workspace) -> None:
        summed = np.empty((router.n_vertices, len(parts)))
        _fill(
            router.graph, cost, by_edge, block, space.distance, space.tree, sinks, summed, matrices
        )

    blocks = router.blocks(Trips(nodes, nodes, np.ones(nodes.size)))
    list(router.search(router.metric(cost), blocks, fill))
    matrices.reshape(len(matrices), -1)[:, :: nodes.size + 1] = 0
    return matrices


@kernel
def _fill(
    graph: Graph,
    cost: Floats,
    parts: Floats,
    block: Block,
    distance: Floats,
    tree: Tree,
    sinks: Indices,
    summed: Floats,
    matrices: Floats,
) -> None:
    n_parts = parts.shape[1]
    for lane in range(block.source.size):
        row = block.number * LANES + lane
        plant(tree, block.source[lane])
        for k in range(n_parts):
            summed[block.source[lane], k] = 0.0
        for column in range(sinks.size):
            sink = sinks[column]
            least = matrices[0, row, column] = distance[sink, lane]
            if n_parts and least < np.inf:
                for i in range(climb(graph, cost, distance, lane, tree, sink, -1.0) - 1, -1, -1):
                    v = tree.trail[i]
                    edge = np.uint32(tree.via[v])
                    for k in range(n_parts):
                        summed[v, k] = summed[graph.tail[edge], k] + parts[edge, k]
            for k in range(n_parts):
                matrices[k + 1, row, column] = summed[sink, k] if least < np.inf else np.inf
