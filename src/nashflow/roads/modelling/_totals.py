"""What an assignment's trips pay, edge by edge and in all."""

from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads.assignment._result import Assignment


def edge_costs(result: Assignment, vehicle_class: int) -> Floats:
    """What one vehicle of the class pays on each link, and then on each turn."""
    network = result.network
    fixed = network.fixed_cost(network.classes[vehicle_class])
    return result.solver.router.edge_cost(result.time + fixed)


def total_cost(result: Assignment) -> float:
    """The total that the system optimum minimises.

    It is time, turn penalties, tolls and distance terms over passenger cars, plus the delay that
    they cause the preload.
    """
    network, total = result.network, 0.0
    for c, flow in enumerate(result.solver.class_flows):
        total += (flow * np.where(flow > 0, edge_costs(result, c), 0)).sum()
    if network.preload is not None:
        total += (network.preload * (result.time - network.cost.time(network.preload))).sum()
    return float(total)


def require_assignment(result: Any) -> None:
    if not isinstance(result, Assignment):
        raise InputError(f"Got a {type(result).__name__}. Pass the result of `assign`.")
