"""What stays the same for a whole run on a road network."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nashflow._digest import digest
from nashflow._errors import InputError
from nashflow.roads._network import Network
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.paths._reachable import routable
from nashflow.roads.paths._router import Router
from nashflow.roads.routes._travellers import Travellers


class Plan:
    """The travellers at the start, and after each change of the network.

    Plans with the same contents are equal, so that they share compiled code.

    Attributes:
        stages: For each number of steps after which the network changes, and for 0, the travellers.
        digest: A hash of everything that bears on play.
    """

    def __init__(
        self,
        network: Network,
        changes: Mapping[int, Network],
        objective: str,
        shares: Sequence[float],
        drop_unreachable: bool,
        threads: int | None,
    ) -> None:
        if objective not in ("user", "system"):
            raise InputError(f'`objective` is {objective!r}. Give "user" or "system".')
        if not any(len(vehicles.trips) for vehicles in network.classes):
            raise InputError(f"{network.name} has no trips. Give a trip table as its demand.")

        def ready(network: Network) -> tuple[Network, Router, LinkCost]:
            router = Router(network, threads)
            cost = network.cost.marginal() if objective == "system" else network.cost
            return routable(network, router, drop_unreachable), router, cost

        self.objective, self.stages = objective, {0: Travellers(*ready(network), shares)}
        for step in sorted(changes):
            latest, changed = self.stages[max(self.stages)], ready(changes[step])
            _check_change(latest.network, changed[0], step)
            self.stages[step] = latest.with_network(*changed)
        arrays = (a for travellers in self.stages.values() for a in _contents(travellers))
        self.digest = digest([repr(list(self.stages)), *arrays])
        self._key = self.digest, *((t.cost.formula, t.threads) for t in self.stages.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self.digest)


def _contents(travellers: Travellers) -> Iterator[Any]:
    network = travellers.network
    yield from (network.tail, network.head, network.through, travellers.preload, travellers.mass)
    yield from travellers.fixed
    for vehicles in network.classes:
        yield from (vehicles.trips.origin, vehicles.trips.destination)
    if network.turns is not None:
        yield from (network.turns.inbound, network.turns.outbound, network.turns.penalty)
    probe = np.random.default_rng(0).uniform(1, 2, network.n_links)
    for cost in (travellers.cost, network.cost):
        yield from (*cost.parameters(probe), cost.time(probe))


def _check_change(before: Network, after: Network, step: int) -> None:
    n = before.n_links
    kept = all(
        np.array_equal(a[:n], b) for a, b in ((after.tail, before.tail), (after.head, before.head))
    )
    if not kept or len(after.classes) != len(before.classes):
        raise InputError(
            f"The network after step {step} must have the same vehicle classes and begin with the "
            "same links. Close a link by banning it, and append new ones, as a Scenario does."
        )
    for old, new in zip(before.classes, after.classes, strict=True):
        if not np.isin(new.trips.keys, old.trips.keys).all():
            raise InputError(
                f"After step {step} there are trips between pairs that had none with a route "
                "before. A change may scale or drop trips, but not add pairs."
            )
