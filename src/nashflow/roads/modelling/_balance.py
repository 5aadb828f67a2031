"""The rules that link flows must keep at each link and node to carry a demand."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, VehicleClass

_NAMED = 3


class Breach(NamedTuple):
    """By how much a rule is broken at each link or node, and how to say so for one of them."""

    size: Floats
    describe: Callable[[int], str]

    def lines(self, allowed: float) -> list[str]:
        """The worst few places that pass the allowance."""
        places = np.flatnonzero(self.size > allowed)
        worst = places[np.argsort(-self.size[places], kind="stable")[:_NAMED]]
        lines = [f"{self.describe(at)}." for at in worst]
        if places.size > _NAMED:
            lines[-1] += f" So it is in {places.size - _NAMED:,} more places."
        return lines


def breaches(network: Network, vehicles: VehicleClass, flow: Floats) -> Iterator[Breach]:
    """Signs, bans, conservation and zone rules. `flow` is in the same unit as the class's trips."""
    links, nodes, trips = network.link_ids, network.node_ids, vehicles.trips
    yield Breach(-flow, lambda a: f"Link {links[a]} has a negative flow, {flow[a]:.6g}")
    if vehicles.banned is not None:
        barred = flow * vehicles.banned
        yield Breach(barred, lambda a: f"Link {links[a]} is banned but carries {flow[a]:.6g}")
    leaving, entering = (np.bincount(end, flow, nodes.size) for end in (network.tail, network.head))
    starting, ending = (
        np.bincount(end, trips.volume, nodes.size) for end in (trips.origin, trips.destination)
    )
    sent, received = leaving - starting, entering - ending  # both should be what passes through
    yield Breach(
        np.abs(sent - received),
        lambda v: (
            f"At node {nodes[v]}, {entering[v] + starting[v]:.8g} arrive or start but "
            f"{leaving[v] + ending[v]:.8g} leave or end"
        ),
    )
    yield Breach(
        -np.maximum(sent, received),
        lambda v: f"{starting[v]:.8g} trips start at node {nodes[v]} but {leaving[v]:.8g} leave it",
    )
    yield Breach(
        np.minimum(sent, received) * ~network.through,
        lambda v: f"{sent[v]:.6g} pass through node {nodes[v]}, which routes may not cross",
    )
