"""What stays the same for a whole run on a road network."""

import copy
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nashflow._digest import digest
from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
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
        self._keys = {step: _key(travellers) for step, travellers in self.stages.items()}

    def alone(self, stage: int) -> Plan:
        """The plan in which the travellers of one stage are there from start to end."""
        plan = copy.copy(self)
        plan.stages = {0: self.stages[stage]}
        plan._keys = {0: self._keys[stage]}
        return plan

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._keys == other._keys

    def __hash__(self) -> int:
        return hash(tuple(self._keys.values()))

    @property
    def digest(self) -> str:
        """The name under which format 1 stored a plan."""
        arrays = (a for travellers in self.stages.values() for a in _contents(travellers))
        return digest([repr(list(self.stages)), *arrays])


def _key(travellers: Travellers) -> Hashable:
    cost = travellers.cost
    flows = trial_flows(travellers.network.n_links)
    with np.errstate(all="ignore"):
        probes = [*map(cost.time, flows), *([cost.integral(flows[0])] if cost.separable else [])]
    return digest([*_contents(travellers), *probes]), cost.formula, travellers.threads


def trial_flows(n_links: int) -> list[Floats]:
    """Flows of every order of size, at which two link costs are compared."""
    uneven = 1 + np.arange(n_links) * 0.6180339887498949 % 1
    return [uneven * 10**power / 100 for power in range(8)]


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
