"""What the user may say about their files."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any, Self

from nashflow._errors import InputError
from nashflow._wording import check_choice, shown
from nashflow.roads.formats._limits import LARGEST_VALUE
from nashflow.roads.formats._names import NAMES

METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
METRES_PER_MINUTE = {"km/h": 1000 / 60, "mph": 1609.344 / 60, "m/s": 60.0}
_FILLABLE = ("free_time", "capacity", "speed", "lanes", "length", "b", "power")
_CHOICES = {
    "length_unit": METRES,
    "speed_unit": METRES_PER_MINUTE,
    "capacity_per": ("lane", "link"),
    "zones": ("nodes", "centroids"),
    "parallel_links": ("all", "first"),
    "unlisted_turns": ("ban", "allow"),
    "decimal": (".", ","),
}


def check_amount(name: str, value: object, positive: bool = False) -> None:
    """Refuse a setting that is given but is not a finite number from 0 up."""
    number: Any = value if isinstance(value, Real) else float("nan")
    if value is not None and (not 0 <= number <= LARGEST_VALUE or (positive and number == 0)):
        least = "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} is {shown(value)}. Use a finite number {least}.")


def _check_texts(given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if not isinstance(value, str | None):
            raise InputError(f"{name} is {shown(value)}. Give a name, as a string.")


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The keywords of `read`. None leaves a matter to the files.

    Attributes:
        demand_scale: Multiplies all demand.
        nodes: A table of nodes, or False to read none.
        turns: A table of turn penalties and bans, or False to read none.
        unlisted_turns: Whether to "ban" or "allow" the other turns at a junction that has listed
            ones. By default a GMNS movement table bans them, and other tables allow them.
        columns: The user's column for a role, such as `{"from": "ANODE"}`.
        defaults: Values for blank or absent link cells, such as `{"capacity": 1800}`.
        length_unit: "m", "km", "ft" or "mi". Needed only to derive times from speeds.
        speed_unit: "km/h", "mph" or "m/s".
        capacity_per: "lane", the default for GMNS and OpenStreetMap, or "link".
        zones: "nodes" if demand is between node ids; "centroids" to give each zone of several
            nodes a new node that is joined to them all at no cost.
        through_zones: Whether routes may pass through zones.
        first_thru_node: Routes may not pass through nodes with lower ids.
        parallel_links: "first" keeps only the first link between two nodes.
        cost: "bpr", "polynomial", "conical" or "priority".
        period_hours: The hours that demand covers, for priority junctions.
        minor_capacity: The hourly capacity of every link that gives way at them.
        use: The vehicles' name in a GMNS `allowed_uses` column. The default is private cars.
        matrix: Which matrix of an OMX file holds the demand.
        lookup: Which lookup of an OMX file holds the zone ids.
        decimal: "." or ",", where a table's numbers do not show which it uses.
    """

    demand_scale: float = 1.0
    nodes: Any = None
    turns: Any = None
    unlisted_turns: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, float] = field(default_factory=dict)
    length_unit: str | None = None
    speed_unit: str | None = None
    capacity_per: str | None = None
    zones: str | None = None
    through_zones: bool | None = None
    first_thru_node: int | None = None
    parallel_links: str = "all"
    cost: str | None = None
    period_hours: float | None = None
    minor_capacity: float | None = None
    use: str | None = None
    matrix: str | None = None
    lookup: str | None = None
    decimal: str | None = None

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        for name in keywords:
            check_choice("option", name, [option.name for option in fields(cls)])
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("demand_scale", "period_hours", "minor_capacity"):
            check_amount(name, getattr(self, name), positive=True)
        check_amount("first_thru_node", self.first_thru_node)
        if self.through_zones not in (None, True, False):
            raise InputError(f"through_zones is {shown(self.through_zones)}. Use True or False.")
        for name, keys in [("columns", NAMES), ("defaults", _FILLABLE)]:
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"{name} must be a dict, with keys such as 'capacity'.")
            for key in getattr(self, name):
                check_choice(f"key of {name}", key, keys)
        texts = {name: getattr(self, name) for name in ("use", "matrix", "lookup")}
        _check_texts(texts | {f"columns[{role!r}]": name for role, name in self.columns.items()})
        for name, value in self.defaults.items():
            value = "none" if value is None else value
            check_amount(f"The default {name}", value, name in ("capacity", "speed", "lanes"))


@dataclass(frozen=True, eq=False)
class Demand:
    """The trips of one class of vehicles, and how that class differs from the others.

    Attributes:
        source: A TNTP, CSV or OMX file, a DataFrame (a list or a matrix), a square array over
            zones 1 to n, or a dict from (origin, destination) to trips.
        name: By default the file's name.
        pce: Passenger cars per vehicle.
        toll_factor: Time units per unit of toll, ahead of `read`'s and the files' own.
        distance_factor: Time units per unit of length, likewise.
        scale: Multiplies the trips.
        banned: Links closed to the class: their ids, a mask, the name of a link column of yes
            and no, or "column=value|value".
        use: The class's name in a GMNS `allowed_uses` column.
        matrix: The OMX matrix, or the column of a list, that holds the trips.
        lookup: The OMX lookup that holds the zone ids.
    """

    source: Any
    name: str | None = None
    pce: float = 1.0
    toll_factor: float | None = None
    distance_factor: float | None = None
    scale: float = 1.0
    banned: Any = None
    use: str | None = None
    matrix: str | None = None
    lookup: str | None = None

    def __post_init__(self) -> None:
        for name in _NUMERIC:
            check_amount(name, getattr(self, name), positive=name in ("pce", "scale"))
        _check_texts({name: getattr(self, name) for name in ("name", "use", "matrix", "lookup")})

    @classmethod
    def of(cls, given: Any) -> "Demand":
        """A Demand, its source, or text such as "trucks.csv:pce=2,banned=no_trucks"."""
        if isinstance(given, Demand):
            return given
        path, _, tail = given.rpartition(":") if isinstance(given, str) else ("", "", "")
        if not path or "=" not in tail or os.path.exists(given):  # noqa: PTH110 (never raises)
            return cls(given)
        keys = [setting.name for setting in fields(cls)[1:]]
        return cls(Path(path), **settings(tail, {k: float if k in _NUMERIC else str for k in keys}))


_NUMERIC = ("pce", "scale", "toll_factor", "distance_factor")


def settings(text: str, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The values in "key=value,key=value", each of the kind that its key takes."""
    values = {}
    for setting in filter(None, text.split(",")):
        key, _, value = map(str.strip, setting.partition("="))
        check_choice("setting", key, kinds)
        try:
            values[key] = kinds[key](value)
        except ValueError:
            wanted = "a whole number" if kinds[key] is int else "a number"
            raise InputError(f"{key} is {shown(value)}. Use {wanted}.") from None
    return values
