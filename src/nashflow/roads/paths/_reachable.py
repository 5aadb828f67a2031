"""Trips that have no route: an error, unless the caller chooses to drop them."""

from dataclasses import replace

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Mask
from nashflow.roads._network import Network, Trips, VehicleClass
from nashflow.roads.paths._router import Router

_NAMED = 5


def routable(network: Network, router: Router, drop: bool) -> Network:
    """The network with a route for every trip. Dropped trips are counted in its notes."""
    classes, notes = [], []
    for vehicles in network.classes:
        trips, barred = vehicles.trips, np.isinf(network.fixed_cost(vehicles))
        stranded = np.isinf(router.pair_costs(router.edge_cost(np.where(barred, np.inf, 0)), trips))
        if stranded.any():
            which = _describe(network, vehicles, stranded)
            if stranded.all() and len(network.classes) == 1:
                raise InputError(
                    f"No trip has a route: {which}. Check that links join the zones, that they "
                    "point the right way, and whether traffic may cross zones."
                )
            if not drop:
                raise InputError(
                    f"No route for {which}. Connect them, or drop them with "
                    "--drop-unreachable (in Python, drop_unreachable=True)."
                )
            notes.append(f"Dropped for want of a route: {which}.")
            keep = ~stranded
            trips = Trips(trips.origin[keep], trips.destination[keep], trips.volume[keep])
        classes.append(replace(vehicles, trips=trips))
    return replace(network, classes=tuple(classes), notes=(*network.notes, *notes))


def _describe(network: Network, vehicles: VehicleClass, stranded: Mask) -> str:
    trips, ids, pairs = vehicles.trips, network.node_ids, np.flatnonzero(stranded)
    named = [f"{ids[trips.origin[p]]} -> {ids[trips.destination[p]]}" for p in pairs[:_NAMED]]
    more = f" and {pairs.size - _NAMED:,} more" if pairs.size > _NAMED else ""
    of_class = f" of class {vehicles.name}" if len(network.classes) > 1 else ""
    return (
        f"{trips.volume[pairs].sum():,.6g} trips{of_class} between {pairs.size:,} "
        f"pair{'s' * (pairs.size > 1)} ({', '.join(named)}{more})"
    )
