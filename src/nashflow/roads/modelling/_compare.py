"""A scenario's equilibrium beside the base's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Mask
from nashflow.roads._network import Network, shut
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads.assignment._assign import assign
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.assignment._rounds import reaches
from nashflow.roads.modelling._naming import link_keys
from nashflow.roads.modelling._scenario import Scenario
from nashflow.roads.modelling._totals import total_cost


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """Two assignments, with arrays over every link of both. Flows are in passenger cars."""

    before: Assignment
    after: Assignment
    name: str = "scenario"

    def __post_init__(self) -> None:
        old, new = link_keys(self.before.network), link_keys(self.after.network)
        for key, ids in old.items():
            kept = new[key][: ids.size]
            if not (np.array_equal(kept, ids) or np.array_equal(kept.astype(str), ids.astype(str))):
                raise InputError(
                    "The two assignments have different links. The second must keep the first's "
                    "in order, as a Scenario does."
                )

    @property
    def network(self) -> Network:
        """The network after the change."""
        return self.after.network

    @property
    def flow_before(self) -> Floats:
        """The flow on each link before; 0 on added links."""
        return self._padded(self.before.flow, 0.0)

    @property
    def flow_after(self) -> Floats:
        """The flow on each link after."""
        return self.after.flow

    @property
    def added(self) -> Mask:
        """The links that the scenario added."""
        return np.arange(self.network.n_links) >= self.before.network.n_links

    @property
    def closed(self) -> Mask:
        """The links that some class could use before, and none can now."""
        return shut(self.network) & ~self._padded(shut(self.before.network), False)

    def summary(self) -> dict[str, Any]:
        """Totals `before` and `after`, and their `change`. Dropped trips count in none of them."""
        before, after = _totals(self.before), _totals(self.after)
        change = {key: after[key] - before[key] for key in before}
        for totals, result in ((before, self.before), (after, self.after)):
            totals["relative_gap"] = result.relative_gap
        return {"name": self.name, "before": before, "after": after, "change": change}

    def table(self) -> Table:
        """A row for each link. A time is NaN while its link is closed or not yet built."""
        before, after = (
            np.where(shut(r.network), np.nan, r.time) for r in (self.before, self.after)
        )
        return link_keys(self.network) | {
            "status": np.select([self.closed, self.added], ["closed", "added"], ""),
            "flow_before": self.flow_before,
            "flow_after": self.flow_after,
            "flow_change": self.flow_after - self.flow_before,
            "time_before": self._padded(before, np.nan),
            "time_after": after,
        }

    def _padded(self, values: Any, fill: Any) -> Any:
        return np.pad(values, (0, self.network.n_links - values.size), constant_values=fill)

    def __repr__(self) -> str:
        before, after = self.before.total_travel_time, self.after.total_travel_time
        return f"<Comparison of {self.name}: total travel time {before:.8g} -> {after:.8g}>"


def compare(
    base: Network | Assignment,
    scenario: Scenario | Mapping[str, Any] | Assignment,
    gap: float = 1e-8,
    **options: Any,
) -> Comparison:
    """Solve a scenario, starting from the base's flows, and set the two side by side.

    Args:
        base: A network to solve first, or its assignment, which many scenarios can share.
        scenario: The changes, or an assignment that already has them.
        gap: The relative gap to reach. A base that is short of it is solved further.
        **options: As for `assign`. The objective is by default the base's.
    """
    if isinstance(base, Assignment):
        options.setdefault("objective", base.kind)
    if isinstance(scenario, Assignment):
        return Comparison(solved(base, gap, **{"objective": scenario.kind} | options), scenario)
    scenario = Scenario.of(scenario)
    changed = scenario.apply(base.network if isinstance(base, Assignment) else base)
    before = solved(base, gap, **options)
    options["start"] = before
    return Comparison(before, assign(changed, gap, **options), scenario.name)


def solved(given: Network | Assignment, gap: float, **options: Any) -> Assignment:
    """`assign`, or what is left of it if an assignment is given."""
    if not isinstance(given, Assignment):
        return assign(given, gap, **options)
    if given.kind == options.get("objective", "user") and reaches(given.relative_gap, gap):
        return given
    options["start"] = given
    return assign(given.network, gap, **options)


def _totals(result: Assignment) -> dict[str, float]:
    network, vehicles = result.network, result.class_flows.sum(axis=0)
    return {
        "total_travel_time": result.total_travel_time,
        "total_cost": total_cost(result),
        "vehicle_distance": float((vehicles * network.length).sum()),
        "toll_revenue": float((vehicles * network.toll).sum()),
        "trips": float(sum(v.trips.volume.sum() for v in network.classes)),
    }
