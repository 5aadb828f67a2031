"""What stored work on a road network was computed from."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nashflow._digest import digest
from nashflow.dynamics._identity import Identity, sketch
from nashflow.roads._network import Network
from nashflow.roads.routes._plan import trial_flows


def network_identity(network: Network, name: str = "network") -> Identity:
    """All of a network that bears on play: no names, notes, coordinates or unused columns.

    The cost is known by its times, whatever its family and however that holds its numbers.
    """
    with np.errstate(all="ignore"):
        times = [network.cost.time(flow) for flow in trial_flows(network.n_links)]
        # In logarithms, one steep link does not hide all the others.
        values = [sketch(np.log1p(time), k, np).tolist() for k, time in enumerate(times)]
    data = digest(np.asarray(part, np.float64) + 0.0 for part in _data(network))
    exact = digest(network.cost.parameters(np.zeros(network.n_links)))
    return Identity({name: data}, {name: values}, {name: exact})


def _data(network: Network) -> Iterator[Any]:
    yield from (network.tail, network.head, network.through, network.background)
    for vehicles in network.classes:
        trips = vehicles.trips
        yield from (trips.origin, trips.destination, trips.volume, vehicles.pce)
        yield network.fixed_cost(vehicles)
    if network.turns is not None:
        yield from (network.turns.inbound, network.turns.outbound, network.turns.penalty)
