"""Anyone's flows, sorted into groups of vehicles that can be checked one at a time."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network, Trips, VehicleClass
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.io._flows import read_flows

Claim = tuple[VehicleClass, Floats]


def claims(network: Network, flows: Any, options: dict[str, Any]) -> list[Claim]:
    """Each group with its flow, both in passenger cars.

    Classes that weigh links alike form one group if only their total flow is known.
    """
    classes = network.classes
    alike = all(
        np.array_equal(network.fixed_cost(v), network.fixed_cost(classes[0])) for v in classes
    )
    given = _array(network, flows, alike, options)
    if given.shape == (len(classes), network.n_links):
        return [(_merged([v]), v.pce * flow) for v, flow in zip(classes, given, strict=True)]
    if given.shape != (network.n_links,):
        raise InputError(
            f"`flows` has shape {given.shape}. Give one value for each of {network.n_links} links, "
            f"or a row of them for each of {len(classes)} classes."
        )
    if not alike:
        raise InputError(
            "The classes weigh links differently, so the gap depends on who drives where. Give a "
            "row of flows for each class, in vehicles."
        )
    return [(_merged(list(classes)), given)]


def _array(network: Network, flows: Any, alike: bool, options: dict[str, Any]) -> Floats:
    if isinstance(flows, Assignment):
        return flows.flow if alike else flows.class_flows
    if isinstance(flows, str | PathLike) or hasattr(flows, "columns"):
        return (
            read_flows(flows, network, **options) if alike else _by_class(network, flows, options)
        )
    try:
        given = np.asarray(flows, np.float64)
    except TypeError, ValueError:
        raise InputError("`flows` is not a file, a DataFrame or an array of numbers.") from None
    if not np.isfinite(given).all():
        raise InputError("`flows` holds NaN or infinity. Use 0 for no flow.")
    return given


def _by_class(network: Network, source: Any, options: dict[str, Any]) -> Floats:
    columns = [f"flow_{vehicles.name}" for vehicles in network.classes]
    try:
        return np.array([read_flows(source, network, **options | {"column": c}) for c in columns])
    except InputError as error:
        raise InputError(
            f"{error} The classes weigh links differently, so each needs its own flows, in "
            f"vehicles: {', '.join(columns)}."
        ) from None


def _merged(classes: list[VehicleClass]) -> VehicleClass:
    parts = [(v.trips.origin, v.trips.destination, v.pce * v.trips.volume) for v in classes]
    trips = Trips.of(*map(np.concatenate, zip(*parts, strict=True)))
    return replace(classes[0], trips=trips, pce=1.0)
