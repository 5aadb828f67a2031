"""Who travels on a network, what links cost them, and which routes are cheapest."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads._threads import in_order
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.paths._lanes import LANES
from nashflow.roads.paths._router import Block, Router, Workspace
from nashflow.roads.routes._forest import Forest, bare
from nashflow.roads.routes._growth import traced


class Layer(NamedTuple):
    """One population's part of one vehicle class, and its run of the pairs and of the trees."""

    population: int
    vehicles: int
    pairs: slice
    trees: slice


class Travellers:
    """The demand as pairs: by population, then vehicle class, then origin and destination.

    Each origin of each layer has one tree of routes.

    Attributes:
        cost: What travellers respond to: the travel time, or its marginal cost.
        shares: The fraction of all demand that each population has.
        mass: Each pair's demand in passenger-car units. After a change it may be 0.
        bounds: The first tree of each block of origins that a sweep serves, and the end.
    """

    def __init__(
        self, network: Network, router: Router, cost: LinkCost, shares: Sequence[float]
    ) -> None:
        self.network, self.router, self.cost, self.shares = network, router, cost, tuple(shares)
        self.preload = network.background
        self.fixed = [network.fixed_cost(vehicles) for vehicles in network.classes]
        self.blocks = [router.blocks(vehicles.trips) for vehicles in network.classes]
        self.layers: list[Layer] = []
        pair = tree = 0
        for population in range(len(shares)):
            for k, vehicles in enumerate(network.classes):
                pairs = slice(pair, pair := pair + len(vehicles.trips))
                trees = slice(tree, tree := tree + sum(b.source.size for b in self.blocks[k]))
                self.layers.append(Layer(population, k, pairs, trees))
        volume = np.concatenate([c.pce * c.trips.volume for c in network.classes])
        self.mass = np.outer(shares, volume).ravel()
        starts = [t for a in self.layers for t in range(a.trees.start, a.trees.stop, LANES)]
        self.bounds = [*starts, tree]

    @property
    def threads(self) -> int:
        return self.router.threads

    @property
    def vehicle_class(self) -> Indices:
        """The number of each pair's class."""
        sizes = [layer.pairs.stop - layer.pairs.start for layer in self.layers]
        return np.repeat([layer.vehicles for layer in self.layers], sizes)

    def each_run[Result](self, runs: int, work: Callable[[Self, int], Result]) -> list[Result]:
        """`work(travellers, run)` for every run. A batch spends its threads on runs, not within."""
        if runs == 1:
            return [work(self, 0)]
        alone = copy.copy(self)
        alone.router = copy.copy(self.router)
        alone.router.threads = 1
        return list(in_order(partial(work, alone), range(runs), self.threads))

    # These four are plain arithmetic on link flows, for NumPy and JAX alike.

    def link_cost(self, flow: Any) -> Any:
        """The part of each link's cost that flow decides."""
        return self.cost.time(flow + self.preload)

    def link_time(self, flow: Any) -> Any:
        """Each link's travel time."""
        return self.network.cost.time(flow + self.preload)

    def potential(self, flow: Any, charges: Any) -> Any:
        """The Rosenthal potential, given the sum over routes of flow times fixed cost."""
        preloaded = self.cost.integral(self.preload)
        return (self.cost.integral(flow + self.preload) - preloaded).sum() + charges

    def measures(self, flow: Any, charges: Any, turning: Any, least: Any) -> dict[str, Any]:
        """How far flows are from equilibrium, given the `least` that all could pay at their costs.

        `turning` is the part of the `charges` that is time spent on turns.
        """
        total = (flow * self.link_cost(flow)).sum() + charges
        return {
            "gap": total - least,
            "relative_gap": (total - least) / (total + (total == 0)),
            "total_cost": total,
            "total_travel_time": (flow * self.link_time(flow)).sum() + turning,
        } | ({"potential": self.potential(flow, charges)} if self.cost.separable else {})

    def least_costs(self, link_cost: Floats) -> Floats:
        """What each pair's cheapest route costs, with `link_cost` the part that flow decides."""
        router, classes = self.router, zip(self.fixed, self.network.classes, strict=True)
        costs = [router.pair_costs(router.edge_cost(link_cost + f), c.trips) for f, c in classes]
        least = np.concatenate(costs * len(self.shares))
        least[self.mass == 0] = 0.0
        return least

    def cheapest_routes(self, link_cost: Floats, wanted: Mask) -> list[Forest]:
        """For each block of origins, a cheapest route of each of its wanted pairs."""
        return [f for a in self.layers for f in self._cheapest_of(a, link_cost, wanted[a.pairs])]

    def _cheapest_of(self, layer: Layer, link_cost: Floats, wanted: Mask) -> list[Forest]:
        router, blocks = self.router, self.blocks[layer.vehicles]
        edge_cost = router.edge_cost(link_cost + self.fixed[layer.vehicles])

        def trace(block: Block, space: Workspace) -> tuple[int, Forest]:
            view = router.graph, edge_cost, block, space.distance, space.tree
            forest = traced(*view, wanted, self.network.n_links)
            return block.number, forest._replace(pair=forest.pair + np.int32(layer.pairs.start))

        busy = [b for b in blocks if wanted[b.first_pair[0] : b.end_pair[-1]].any()]
        found = dict(router.search(router.metric(edge_cost), busy, trace)) if busy else {}
        return [found.get(block.number) or bare(block.source.size) for block in blocks]

    def describe(self, pair: int) -> str:
        """A pair in the user's terms."""
        layer = next(layer for layer in self.layers if pair < layer.pairs.stop)
        vehicles, ids = self.network.classes[layer.vehicles], self.network.node_ids
        ends = vehicles.trips.origin, vehicles.trips.destination
        of_class = f" of class {vehicles.name}" if len(self.network.classes) > 1 else ""
        return " -> ".join(str(ids[end[pair - layer.pairs.start]]) for end in ends) + of_class

    def with_network(self, network: Network, router: Router, cost: LinkCost) -> Travellers:
        """The same pairs on a changed network, whose trips must be among the present ones."""
        classes = []
        for old, new in zip(self.network.classes, network.classes, strict=True):
            volume = np.zeros(len(old.trips))
            volume[np.searchsorted(old.trips.keys, new.trips.keys)] = new.trips.volume
            classes.append(replace(new, trips=replace(old.trips, volume=volume)))
        return Travellers(replace(network, classes=tuple(classes)), router, cost, self.shares)


def dot(a: Floats, b: Floats) -> float:
    """A sum whose order, unlike in BLAS, does not depend on the number of cores."""
    return float(np.einsum("i,i->", a, b))
