"""A routing game's equilibrium, from the assignment solver."""

from dataclasses import replace
from typing import TYPE_CHECKING

import jax.numpy as jnp
import numpy as np
from jax import Array

import nashflow as nf
from nashflow.roads._network import Trips
from nashflow.roads.routes._growth import of_links
from nashflow.roads.routes._known import KnownRoutes, padded
from nashflow.roads.routes._travellers import Travellers

if TYPE_CHECKING:
    from nashflow.games._routing._game import RoutingGame


def assigned(
    travellers: Travellers, objective: str, gap: float, strict: bool = True
) -> nf.roads.Assignment:
    """The equilibrium of the travellers' network, to the relative `gap`."""
    classes = []
    for vehicles in travellers.network.classes:
        trips = vehicles.trips
        classes.append(
            replace(vehicles, trips=Trips.of(trips.origin, trips.destination, trips.volume))
        )
    network = replace(travellers.network, classes=tuple(classes))
    return nf.roads.assign(
        network, gap, objective=objective, threads=travellers.threads, strict=strict
    )


def solved(game: RoutingGame, gap: float) -> tuple[RoutingGame, Array]:
    """The game on the routes that an equilibrium uses, and the flows on them."""
    travellers = game.travellers
    used = nf.roads.route_flows(assigned(travellers, game.plan.objective, gap))
    forests, flows = [], []
    for layer in (a for a in travellers.layers if a.pairs.start < a.pairs.stop):
        vehicles = travellers.network.classes[layer.vehicles]
        own = slice(*np.searchsorted(used.vehicle_class, [layer.vehicles, layer.vehicles + 1]))
        first = used.first[own.start : own.stop + 1].astype(np.int64)
        pair = np.flatnonzero(vehicles.trips.volume)[used.pair[own]]
        origins = np.unique(vehicles.trips.origin)
        first_route = np.append(np.searchsorted(vehicles.trips.origin[pair], origins), pair.size)
        route = first - first[0], used.links[first[0] : first[-1]], pair + layer.pairs.start
        forest, position = of_links(*route, first_route, travellers.network.n_links)
        forests.append(forest)
        share = travellers.shares[layer.population] * vehicles.pce
        flows.append(share * np.bincount(position, used.flow[own], forest.n_routes))
    routes, x = KnownRoutes.of(travellers, padded(forests)), np.concatenate(flows)
    return game.on(routes), jnp.asarray(np.pad(x, (0, routes.fixed_cost.size - x.size)))
