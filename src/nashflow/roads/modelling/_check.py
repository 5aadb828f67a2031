"""The feasibility and true gap of anyone's link flows.

Balance at every node does not show that flows carry the right trips: they may join the wrong
origins to the wrong destinations. But flows that do carry them pay, under any link costs, at least
what cheapest routes cost. That is tested under the flows' own costs c(f), at free flow, and under
the equilibrium's costs c(f*). With the last, the gap bounds (c(f) - c(f*)) . (f - f*) over the
total cost, so only flows near the equilibrium can pass with a small gap.
"""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import check_choice
from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, VehicleClass
from nashflow.roads.assignment._assign import assign
from nashflow.roads.assignment._rounds import reaches
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.modelling._balance import breaches
from nashflow.roads.modelling._claims import Claim, claims
from nashflow.roads.modelling._turning import turning
from nashflow.roads.paths._reachable import routable
from nashflow.roads.paths._router import Router


@dataclass(frozen=True)
class Check:
    """What is wrong with some flows, and how far they are from equilibrium.

    Attributes:
        problems: Each way in which the flows cannot carry the demand.
        relative_gap: As `assign` defines it, but never below a breach that was tolerated. Infinite
            if the flows are infeasible, when the other figures are NaN.
        largest_gap: The same, unless turn penalties apply. Link flows do not show who turns where,
            so the true gap then lies between the two.
        objective: As `assign` defines it.
        total_travel_time: Over passenger cars, turn penalties included.
        worst_breach: The largest breach of a link or node rule, in passenger cars.
        flow_error: The largest difference on a link from the equilibrium that `check` found, if
            it solved for one. Flows that share links of constant time may differ and both be right.
        notes: What the check could not settle.
    """

    problems: tuple[str, ...]
    worst_breach: float
    relative_gap: float = np.inf
    largest_gap: float = np.inf
    objective: float = np.nan
    total_travel_time: float = np.nan
    flow_error: float = np.nan
    notes: tuple[str, ...] = ()

    @property
    def feasible(self) -> bool:
        """Whether the flows pass every test."""
        return not self.problems

    def summary(self) -> dict[str, Any]:
        """The attributes and `feasible`, by name."""
        return {"feasible": self.feasible} | {f.name: getattr(self, f.name) for f in fields(self)}


class _Group(NamedTuple):
    """Vehicles, their flow, and the least and most that they may pay in turn penalties."""

    vehicles: VehicleClass
    flow: Floats
    least_penalty: float
    most_penalty: float


def check(
    network: Network,
    flows: Any,
    *,
    objective: str = "user",
    tolerance: float = 1e-6,
    solve: bool = True,
    drop_unreachable: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Check:
    """Test whether link flows carry the network's demand, and measure their gap.

    Args:
        flows: Passenger cars on each link, without the preload: an array, an Assignment, a
            DataFrame, or a CSV or TNTP flow file. Classes that differ in factors or bans each need
            their own, in vehicles: rows of the array, or columns `flow_<name>`.
        objective: "user" or "system", the equilibrium that the flows claim to be.
        tolerance: The breach to put down to rounding, as a share of the trips or of their cost.
        solve: Whether to find the equilibrium too. Without it the check is faster, but flows that
            serve the wrong pairs may pass with a small gap.
        drop_unreachable: As for `assign`, and so is `threads`.
        **options: `column`, `columns` and `decimal`, for a file or DataFrame.
    """
    _check_arguments(network, objective, tolerance)
    cost = network.cost.marginal() if objective == "system" else network.cost
    router = Router(network, threads)
    network = routable(network, router, drop_unreachable)
    groups, problems, worst = _local_rules(network, claims(network, flows, options), tolerance)
    if problems:
        return Check(tuple(problems), worst)
    settings: dict[str, Any] = {"objective": objective, "threads": threads, "strict": False}
    found = assign(network, 1e-10, **settings) if solve else None
    best = found.flow if found is not None and reaches(found.relative_gap, 1e-8) else None
    return _Audit(network, cost, router, groups).verdict(best, tolerance, worst)


def _check_arguments(network: Network, objective: str, tolerance: float) -> None:
    if not isinstance(network, Network):
        raise InputError(f"`network` is a {type(network).__name__}. Pass what `read` returns.")
    check_choice("objective", objective, ("user", "system"))
    if not (isinstance(tolerance, Real) and 1e-13 <= tolerance < 1):
        raise InputError(f"`tolerance` is {tolerance!r}. Give a share from 1e-13 to below 1.")
    if not any(len(vehicles.trips) for vehicles in network.classes):
        raise InputError(f"{network.name} has no trips to check the flows against. Give demand.")


def _local_rules(
    network: Network, claimed: list[Claim], tolerance: float
) -> tuple[list[_Group], list[str], float]:
    """The groups less tolerated crumbs, the problems at links and nodes, and the worst breach."""
    groups, problems, worst = [], [], 0.0
    for vehicles, flow in claimed:
        allowed, least, most = tolerance * vehicles.trips.volume.sum(), 0.0, 0.0
        found = list(breaches(network, vehicles, flow))
        flow = np.where(np.isinf(network.fixed_cost(vehicles)), 0, np.maximum(flow, 0))
        ruled = (
            network.turns is not None and network.through[network.head[network.turns.inbound]].any()
        )
        if ruled and not any(breach.lines(allowed) for breach in found):
            stuck, least, most = turning(network, vehicles.trips, flow)
            found.append(stuck)
        whose = f"Class {vehicles.name}: " if len(claimed) > 1 else ""
        problems += [whose + line for breach in found for line in breach.lines(allowed)]
        worst = max(worst, *(float(breach.size.max()) for breach in found))
        groups.append(_Group(vehicles, flow, least, most))
    return groups, problems, worst


class _Audit:
    """Sets what flows pay against what cheapest routes cost."""

    def __init__(
        self, network: Network, cost: LinkCost, router: Router, groups: list[_Group]
    ) -> None:
        self.network, self.cost, self.router, self.groups = network, cost, router, groups
        self.preload = network.background
        self.flow = np.sum([group.flow for group in groups], axis=0)

    def verdict(self, best: Floats | None, tolerance: float, breach: float) -> Check:
        probes = {"their own": self.flow, "free-flow": 0 * self.flow}
        probes |= {} if best is None else {"the equilibrium's": best}
        least, most = np.array([(g.least_penalty, g.most_penalty) for g in self.groups]).T
        bills = {name: self._bill(flow) for name, flow in probes.items()}
        for name, (paid, cheapest) in bills.items():
            if (short := paid + most < cheapest * (1 - tolerance)).any():
                share = 1 - ((paid + most)[short] / cheapest[short]).min()
                return Check((_shortfall(name, share),), breach)
        owed = np.max([least, *(cheapest - paid for paid, cheapest in bills.values())], axis=0)
        paid, cheapest = bills["their own"]
        floor = breach / sum(group.vehicles.trips.volume.sum() for group in self.groups)
        floor = max(floor, np.maximum(owed - most, 0).sum() / (cheapest.sum() or 1))
        low, high = (max(floor, _gap(paid + p, cheapest)) for p in (owed, np.maximum(owed, most)))
        penalty = float(np.minimum(owed, most).sum())
        return Check(
            (),
            breach,
            relative_gap=high if best is None else low,
            largest_gap=high,
            objective=self._potential() + penalty,
            total_travel_time=_dot(self.flow, self.network.cost.time(self.flow + self.preload))
            + penalty,
            flow_error=np.nan if best is None else float(np.abs(self.flow - best).max()),
            notes=(*self.network.notes, *_doubts(low, high, best is not None)),
        )

    def _bill(self, flow: Floats) -> Floats:
        """At the costs that `flow` causes, what each group pays on links and on cheapest routes."""
        with np.errstate(all="ignore"):
            time = self.cost.time(flow + self.preload)
        rows = []
        for group in self.groups:
            cost, trips = time + self.network.fixed_cost(group.vehicles), group.vehicles.trips
            if not (sound := np.isfinite(time) & (cost >= 0)).all():
                link = int(sound.argmin())
                raise InputError(
                    f"Link {self.network.link_ids[link]} costs {cost[link]:g} at a flow of "
                    f"{flow[link]:g}. Check the flows' units, and the link's capacity and toll."
                )
            least = self.router.pair_costs(self.router.edge_cost(cost), trips)
            rows.append((_dot(group.flow, cost), _dot(trips.volume, least)))
        return np.array(rows).T

    def _potential(self) -> float:
        if not self.cost.separable:
            return np.nan
        area = self.cost.integral(self.flow + self.preload) - self.cost.integral(self.preload)
        charges = (_dot(g.flow, self.network.fixed_cost(g.vehicles)) for g in self.groups)
        return float(area.sum() + sum(charges))


def _dot(flow: Floats, cost: Floats) -> float:
    return float((flow * np.where(flow > 0, cost, 0)).sum())


def _gap(paid: Floats, cheapest: Floats) -> float:
    return float(1 - cheapest.sum() / paid.sum()) if paid.sum() else 0.0


def _shortfall(costs: str, share: float) -> str:
    return (
        f"At {costs} link costs the flows pay {100 * share:.3g}% less than the cheapest routes "
        "would, so they leave trips out or join the wrong origins and destinations."
    )


def _doubts(low: float, high: float, solved: bool) -> list[str]:
    doubts = (
        [] if solved else ["With no equilibrium to test by, flows between wrong pairs may pass."]
    )
    if high > low + 1e-12:
        doubts.append(
            "Link flows do not show which turn penalties are paid, so the true gap is from "
            f"{low:.3g} to {high:.3g}."
        )
    return doubts
