"""What the user may say about their files, and the largest input that is read."""

import codecs
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any, Self

from nashflow._errors import InputError
from nashflow._wording import check_choice, settings, shown
from nashflow.roads.io._dialects import DIALECTS, ROLES, UNITS, words_of

LIMITS = {
    "bytes": 2_000_000_000,  # in one text file; offsets into it are 32-bit
    "nodes": 5_000_000,
    "links": 10_000_000,
    "zones": 1_000_000,
    "pairs": 100_000_000,
    "matrix cells": 400_000_000,
    "turns": 10_000_000,
    "columns": 20_001,
    "classes": 100,
    "characters in an id": 200,
}
LARGEST_VALUE = 1e100
FACTORS = ("toll_factor", "distance_factor")
_NUMERIC = ("pce", "scale", *FACTORS)
_FILLABLE = ("free_time", "capacity", "speed", "lanes", "length", "b", "power")
_CHOICES: dict[str, Collection[str]] = {
    "dialect": [name for name in DIALECTS if " " not in name],
    "time_unit": UNITS["free_time"],
    "length_unit": UNITS["length"],
    "speed_unit": UNITS["speed"],
    "capacity_per": ("lane", "link"),
    "zones": ("nodes", "centroids"),
    "parallel_links": ("all", "first"),
    "unlisted_turns": ("ban", "allow"),
    "decimal": (".", ","),
}


def within_limit(what: str, count: float, where: object) -> None:
    """Refuse `count` of `what` if that is too many."""
    if count > LIMITS[what]:
        problem = f"{count:,.15g} {what} is past the limit of {LIMITS[what]:,}"
        raise InputError(f"{where}: {problem}. Correct it, or use a smaller model.")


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
        columns: The user's column for a role, such as `{"from": "ANODE"}`. A key may name its
            table, as "turns.from" does. Naming a column also settles any doubt about it.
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
        period_hours: The hours that demand covers. Capacities are multiplied by it.
        minor_capacity: The hourly capacity of every link that gives way at a priority junction.
        use: The vehicles' name in a GMNS `allowed_uses` column. The default is private cars.
        matrix: Which matrix of an OMX file holds the demand.
        lookup: Which lookup of an OMX file holds the zone ids.
        decimal: "." or ",", where a table's numbers do not show which it uses.
        ignore: Columns and files to read as if they were not there, such as "demand.period".
        link_types: A table of capacity, speed, lanes, alpha and beta by type of road, for links
            that give none of their own, or False to read none.
        time_unit: "s", "min" or "h", if the links' header does not say. The default is minutes.
        dialect: "plain", "gmns", "dtalite", "osm2gmns", "osmnx" or "aequilibrae", in place of the
            one that the columns show.
        encoding: Such as "cp1250", for text that is not UTF-8, UTF-16 or Windows-1252.
        crs: The coordinate system, such as "EPSG:3735".
        distinct_ids: Whether ids that differ only in case or leading zeros are meant to differ.
        allow_overload: Whether the median link may carry a hundred times its capacity.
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
    ignore: Collection[str] = ()
    link_types: Any = None
    time_unit: str | None = None
    dialect: str | None = None
    encoding: str | None = None
    crs: str | None = None
    distinct_ids: bool = False
    allow_overload: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From the arguments of `read`, all of which are checked."""
        names = [option.name for option in fields(cls)]
        for name in keywords:
            check_choice("option", name, [*names, "demand", *FACTORS])
        for name in FACTORS:
            check_amount(name, keywords.get(name))
        return cls(**{name: keywords[name] for name in names if keywords.get(name) is not None})

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        for name in ("demand_scale", "period_hours", "minor_capacity"):
            check_amount(name, getattr(self, name), positive=True)
        check_amount("first_thru_node", self.first_thru_node)
        for name in ("through_zones", "distinct_ids", "allow_overload"):
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} is {shown(getattr(self, name))}. Use True or False.")
        roles = [f"{k}{role}" for kind in ROLES for role in ROLES[kind] for k in ("", f"{kind}.")]
        roles += [f"{role}_ba" for role in roles]
        for name, keys in [("columns", roles), ("defaults", _FILLABLE)]:
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"{name} must be a dict, with keys such as 'capacity'.")
            for key in getattr(self, name):
                check_choice(f"key of {name}", key, keys)
        object.__setattr__(self, "ignore", as_list(self.ignore))
        texts = {n: getattr(self, n) for n in ("use", "matrix", "lookup", "encoding", "crs")}
        texts |= {f"ignore[{number}]": name for number, name in enumerate(self.ignore)}
        _check_texts(texts | {f"columns[{role!r}]": name for role, name in self.columns.items()})
        try:
            vars(self)["encoding"] = self.encoding and codecs.lookup(self.encoding).name
        except LookupError:
            raise InputError(f"Unknown encoding {shown(self.encoding)}. Try 'cp1250'.") from None
        for name, value in self.defaults.items():
            value = "none" if value is None else value
            check_amount(f"The default {name}", value, name in ("capacity", "speed", "lanes"))

    def ignores(self, kind: str, name: str) -> bool:
        """Whether the user ignores this column of a kind of table, or this file."""
        return any(words_of(o) in (words_of(name), (kind, *words_of(name))) for o in self.ignore)


@dataclass(frozen=True, eq=False)
class Demand:
    """The trips of one class of vehicles, and how that class differs from the others.

    Attributes:
        source: A file, a DataFrame (a list or a matrix), a square array over
            zones 1 to n, or a dict from (origin, destination) to trips.
        name: By default the file's name.
        pce: Passenger cars per vehicle. By default the files' own, or else 1.
        toll_factor: Time units per unit of toll, ahead of `read`'s and the files' own.
        distance_factor: Time units per unit of length, likewise.
        scale: Multiplies the trips.
        banned: Links closed to the class: their ids, a mask, the name of a link column of yes
            and no, or "column=value|value".
        use: The class's name in a GMNS `allowed_uses` column.
        matrix: The OMX matrix, or the column of a list, that holds the trips.
        lookup: The OMX lookup that holds the zone ids.
        where: The rows of a list to keep, as "column=value|value".
    """

    source: Any
    name: str | None = None
    pce: float | None = None
    toll_factor: float | None = None
    distance_factor: float | None = None
    scale: float = 1.0
    banned: Any = None
    use: str | None = None
    matrix: str | None = None
    lookup: str | None = None
    where: str | None = None

    def __post_init__(self) -> None:
        for name in _NUMERIC:
            check_amount(name, getattr(self, name), positive=name in ("pce", "scale"))
        _check_texts({n: getattr(self, n) for n in ("name", "use", "matrix", "lookup", "where")})

    @classmethod
    def of(cls, given: Any) -> Demand:
        """A Demand, its source, or text such as "trucks.csv:pce=2,banned=no_trucks"."""
        if isinstance(given, Demand):
            return given
        path, _, tail = given.rpartition(":") if isinstance(given, str) else ("", "", "")
        if not path or "=" not in tail or os.path.exists(given):  # noqa: PTH110 (never raises)
            return cls(given)
        keys = [setting.name for setting in fields(cls)[1:]]
        return cls(Path(path), **settings(tail, {k: float if k in _NUMERIC else str for k in keys}))


def as_list(given: Any) -> list[Any]:
    """Several things as they are, or one as a list."""
    return list(given) if isinstance(given, list | tuple | set) else [given]


def with_saved(file: Path, text: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `read` that a network.toml holds. Those `given` win, entry by entry."""

    def beside(name: Any) -> Any:
        if isinstance(name, dict):
            for key in name:
                check_choice("key of demand", key, [known.name for known in fields(Demand)])
            return Demand(**name | {"source": beside(name.get("source"))})
        if not isinstance(name, str) and name is not False:
            raise InputError(f"{shown(name)} is not the name of a file. Give one, in quotes.")
        return name and str(file.parent / name)

    try:
        saved = tomllib.loads(text)
        if (version := saved.pop("format_version", 1)) != 1:
            raise InputError(f"format_version is {shown(version)}. Upgrade nashflow to read it.")
        for key in saved.keys() & {"links", "nodes", "turns", "link_types", "demand"}:
            several = key == "demand" and isinstance(saved[key], list)
            saved[key] = list(map(beside, saved[key])) if several else beside(saved[key])
        ReadOptions.of({key: saved[key] for key in saved.keys() - {"links"}})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file}: this is not TOML. {error}. Correct that line.") from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    options, merged = ReadOptions.of(given), {**saved, **given}
    for key in ("columns", "defaults"):
        merged[key] = {**saved.get(key, {}), **getattr(options, key)}
    return merged | {"ignore": [*as_list(saved.get("ignore", [])), *options.ignore]}
