"""A road network and its demand, as arrays over dense node and link indices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, Mask, pair_codes
from nashflow.roads._frozen import Frozen
from nashflow.roads._shapes import Shapes
from nashflow.roads.costs._base import LinkCost

_PER_LINK = ("link_ids", "head", "capacity", "length", "toll", "preload")


@dataclass(frozen=True, eq=False)
class Trips(Frozen):
    """Demand between pairs of nodes, sorted by origin and then destination.

    Pairs are distinct, volumes positive, and no trip ends where it starts. `Trips.of` makes it so.
    """

    origin: Indices
    destination: Indices
    volume: Floats

    def __post_init__(self) -> None:
        self._as_arrays("origin", "destination")
        self._as_arrays("volume", dtype=np.float64)
        super().__post_init__()
        if not 0 <= self.volume.min(initial=0) <= self.volume.max(initial=0) < np.inf:
            raise InputError("`volume` is negative, infinite or NaN for some pair. Use 0 or more.")

    @classmethod
    def of(cls, origin: ArrayLike, destination: ArrayLike, volume: ArrayLike) -> Self:
        """Sort the pairs, sum repeated ones, and leave out empty and intrazonal ones."""
        start, end = np.asarray(origin, np.int32), np.asarray(destination, np.int32)
        trips = np.asarray(volume, np.float64)
        if (keep := (trips != 0) & (start != end)).all():
            start, end, trips = start.ravel(), end.ravel(), trips.ravel()
        else:
            start, end, trips = start[keep], end[keep], trips[keep]
        same = start[1:] == start[:-1]
        if np.all((start[1:] > start[:-1]) | (same & (end[1:] > end[:-1]))):
            return cls(start, end, trips)
        key = pair_codes(start, end)
        order = np.argsort(key, kind="stable")
        key, trips = key[order], trips[order]
        if not (is_first := np.append(True, key[1:] != key[:-1])).all():
            order, trips = order[is_first], np.bincount(is_first.cumsum() - 1, trips).astype(float)
        return cls(start[order], end[order], trips)

    @property
    def keys(self) -> Indices:
        """One number for each pair, ascending as the pairs do."""
        return pair_codes(self.origin, self.destination)

    def __len__(self) -> int:
        return self.volume.size


@dataclass(frozen=True, eq=False)
class VehicleClass(Frozen):
    """Vehicles that weigh a link alike: time + toll_factor * toll + distance_factor * length.

    Attributes:
        trips: Demand, in vehicles.
        pce: Passenger cars per vehicle. Link flows and gaps are in passenger-car units.
        banned: Which links the class may not use, if any.
    """

    trips: Trips
    name: str = "car"
    pce: float = 1.0
    toll_factor: float = 0.0
    distance_factor: float = 0.0
    banned: Mask | None = None

    def __post_init__(self) -> None:
        self._as_arrays("banned", dtype=bool)
        super().__post_init__()


@dataclass(frozen=True, eq=False)
class Turns(Frozen):
    """Penalties, in time units, for going from one link into the next. Infinity is a ban."""

    inbound: Indices
    outbound: Indices
    penalty: Floats

    def __post_init__(self) -> None:
        self._as_arrays("inbound", "outbound")
        self._as_arrays("penalty", dtype=np.float64)
        super().__post_init__()


class Use(NamedTuple):
    """What a column was read as, and in which unit. Both are "" if it was not used."""

    column: str
    used_as: str
    unit: str


@dataclass(frozen=True)
class Input:
    """A file or a table, what it was read as ("" if it was not), and the use of each column."""

    name: str
    used_as: str
    columns: tuple[Use, ...]

    @property
    def used(self) -> list[str]:
        """Each used column, in words such as "T0 as free_time (min)"."""
        return [
            column + f" as {role}" * (role != column) + f" ({unit})" * bool(unit)
            for column, role, unit in self.columns
            if role
        ]

    @property
    def unused(self) -> list[str]:
        """The other columns."""
        return [use.column for use in self.columns if not use.used_as]


@dataclass(frozen=True, eq=False, repr=False)
class Network(Frozen):
    """Directed links in input order, with their costs and the demand that uses them.

    A network never changes: its arrays are read-only copies of those it was given. Make another
    with `dataclasses.replace` or a `Scenario`.

    Attributes:
        node_ids: The user's id of each node. Every other array counts nodes from 0.
        link_ids: The user's id of each link, or its row counted from 1.
        tail: The node that each link leaves.
        head: The node that each link enters.
        cost: Travel time as a function of link flows.
        capacity: NaN where unknown. If the cost has a `capacity`, this is that one, and replacing
            either replaces both.
        through: Whether a route may pass through each node.
        zones: The nodes where trips may start or end, in increasing order.
        classes: Demand by vehicle class; empty if none was given.
        zone_ids: The user's id of each zone, where it is not its node's.
        preload: Fixed flow that slows each link but is not assigned.
        coordinates: x and y of each node, NaN where unknown.
        link_columns: The input's other link columns.
        metadata: The input's own header entries.
        notes: Each assumption made and oddity met on reading that bears on the result.
        sources: The files that were read.
        geometry: The points along each link, if the input gave any. See `lines`.
        crs: The coordinate system of `coordinates` and `geometry`, if it is known.
        account: Each table that was read, and each file beside them that was not.
    """

    name: str
    node_ids: NDArray[Any]
    link_ids: NDArray[Any]
    tail: Indices
    head: Indices
    cost: LinkCost
    capacity: Floats
    length: Floats
    toll: Floats
    through: Mask
    zones: Indices
    classes: tuple[VehicleClass, ...] = ()
    zone_ids: NDArray[Any] | None = None
    preload: Floats | None = None
    turns: Turns | None = None
    coordinates: Floats | None = None
    link_columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sources: tuple[Path, ...] = ()
    geometry: Shapes | None = None
    crs: str | None = None
    account: tuple[Input, ...] = ()
    _former_capacity: Floats | None = None  # `replace` hands it on, which shows what was replaced

    def __post_init__(self) -> None:
        self._as_arrays("node_ids", "link_ids", "zone_ids", "tail", "head", "zones")
        self._as_arrays("capacity", "length", "toll", "preload", "coordinates", dtype=np.float64)
        self._as_arrays("through", dtype=bool)
        columns = self.link_columns
        if not all(isinstance(values, np.ndarray) for values in columns.values()):
            self._set(link_columns={name: np.asarray(columns[name]) for name in columns})
        self._set(classes=tuple(self.classes))
        super().__post_init__()
        self._check_arrays()
        self._unite_capacities()

    def _unite_capacities(self) -> None:
        """Of the network's capacity and its cost's, keep the one that is new."""
        columns = self.cost.columns()
        if "capacity" in columns:
            timed = np.broadcast_to(columns["capacity"], self.n_links)
            if _same(timed, self.capacity) or _same(self.capacity, self._former_capacity):
                self._set(capacity=timed)
            elif _same(timed, self._former_capacity):
                self._set(cost=self.cost.with_columns(columns | {"capacity": self.capacity}))
                self._set(capacity=self.cost.columns()["capacity"])
            else:
                raise InputError(
                    "`capacity` differs from the cost's, but a link has one capacity. "
                    "Give the same values to both."
                )
        self._set(_former_capacity=self.capacity)

    def _check_arrays(self) -> None:
        """Kernels check no bounds, so every array that they index with is checked here."""
        per_link = {name: getattr(self, name) for name in _PER_LINK}
        per_link |= {f"banned of class {v.name}": v.banned for v in self.classes}
        per_link |= {f"cost parameter {i}": p for i, p in enumerate(self._cost_parameters())}
        per_link["geometry"] = self.geometry and self.geometry.sizes
        for name, values in per_link.items():
            _check_shape(name, values, self.n_links, "link")
        _check_shape("through", self.through, self.n_nodes, "node")
        for name in ("tail", "head", "zones"):
            _check_range(name, getattr(self, name), self.n_nodes)
        for trips in (vehicles.trips for vehicles in self.classes):
            for name in ("origin", "destination"):
                _check_shape(name, getattr(trips, name), len(trips), "pair")
                _check_range(name, getattr(trips, name), self.n_nodes)
        if self.turns is not None:
            _check_range("inbound", self.turns.inbound, self.n_links)
            _check_range("outbound", self.turns.outbound, self.n_links)

    def _cost_parameters(self) -> Sequence[Any]:
        return self.cost.parameters(np.zeros(self.n_links))

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return self.node_ids.size

    @property
    def n_links(self) -> int:
        """The number of directed links."""
        return self.tail.size

    @property
    def background(self) -> Floats:
        """The preload on each link, with zeros if there is none."""
        return np.zeros(self.n_links) if self.preload is None else self.preload

    def fixed_cost(self, vehicles: VehicleClass) -> Floats:
        """The part of each link's cost to a class that ignores flow; infinite where banned."""
        cost = vehicles.toll_factor * self.toll + vehicles.distance_factor * self.length
        return cost if vehicles.banned is None else np.where(vehicles.banned, np.inf, cost)

    def lines(self) -> Shapes:
        """Each link's `geometry`, or else its two nodes, or else no points at all."""
        places = (
            np.full((self.n_nodes, 2), np.nan) if self.coordinates is None else self.coordinates
        )
        ends = places[np.column_stack([self.tail, self.head])]
        placed = np.isfinite(ends).all(axis=(1, 2))
        straight = Shapes.of(ends[placed].reshape(-1, 2), 2 * placed)
        return straight if self.geometry is None else self.geometry.otherwise(straight)

    def described_for(self, added: int) -> dict[str, Any]:
        """`link_columns` and `geometry`, with blanks for so many more links."""
        columns = {name: with_blanks(x, added) for name, x in self.link_columns.items()}
        return {"link_columns": columns, "geometry": self.geometry and self.geometry.padded(added)}

    def __repr__(self) -> str:
        pairs = sum(len(vehicles.trips) for vehicles in self.classes)
        return f"<Network {self.name}: {self.n_nodes} nodes, {self.n_links} links, {pairs} pairs>"


def shut(network: Network) -> Mask:
    """The links that are banned to every class. Without classes, none is."""
    bans = [np.isinf(network.fixed_cost(vehicles)) for vehicles in network.classes]
    return np.all(bans or [np.zeros(network.n_links, bool)], axis=0)


def with_blanks(values: NDArray[Any], count: int) -> NDArray[Any]:
    """An array with so many more rows, of NaN or of empty text."""
    numeric = values.dtype.kind in "biuf"
    shape = count, *values.shape[1:]
    return np.concatenate(
        [values, np.full(shape, np.nan) if numeric else np.full(shape, "", values.dtype)]
    )


def _same(capacity: Floats, other: Floats | None) -> bool:
    """0 and NaN both stand for a capacity that is unknown."""
    if other is None or capacity.shape != other.shape:
        return False
    return not ((capacity != other) & ((capacity > 0) | (other > 0))).any()


def _check_shape(name: str, values: NDArray[Any] | None, size: int, item: str) -> None:
    if values is not None and np.shape(values) != (size,):
        raise InputError(
            f"`{name}` has shape {np.shape(values)}. Give one value per {item}, {size} in all."
        )


def _check_range(name: str, indices: Indices, size: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < size:
        raise InputError(
            f"`{name}` runs from {indices.min()} to {indices.max()}. "
            f"Give positions from 0 to {size - 1}, not ids."
        )
