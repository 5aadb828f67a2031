"""Trips from any source, and the classes of vehicles that make them."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Mask
from nashflow.roads._network import Trips
from nashflow.roads.formats import _tntp
from nashflow.roads.formats._limits import LIMITS, within_limit
from nashflow.roads.formats._matrix import is_matrix, listed_matrix, matrix_table
from nashflow.roads.formats._options import Demand
from nashflow.roads.formats._reading import Reading, as_path
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._zones import Zones

_ENDS = ("origin", "destination")
_WORTH_COMPILING = 100_000  # pairs


def demands_of(given: Any, **shared: float | None) -> list[Demand]:
    """One named `Demand` for each class, with the `shared` settings where it has none."""
    several = isinstance(given, list | tuple) and not any(
        isinstance(item, list | tuple) for item in given
    )
    items = [] if given is False else given if several else [given]
    within_limit("classes", len(items), "demand")
    demands: dict[str, Demand] = {}
    for number, demand in enumerate(map(Demand.of, items), 1):
        path = as_path(demand.source)
        usual = demand.matrix or (path.stem if path else f"class{number}")
        name = demand.name or (usual if len(items) > 1 else "car")
        if name in demands:
            if demand.name:
                raise InputError(f"Two classes are named {name!r}. Rename one.")
            name = f"{name}_{number}"
        unset: Any = {key: value for key, value in shared.items() if getattr(demand, key) is None}
        demands[name] = replace(demand, name=name, **unset)
    return list(demands.values())


def trip_table(demand: Demand, reading: Reading) -> Table:
    """The class's trips as a list with an origin, a destination and a volume."""
    source, path, options = demand.source, as_path(demand.source), reading.options
    if path and path.suffix.lower() in (".omx", ".h5", ".hdf5"):
        from nashflow.roads.formats._omx import read_omx

        matrix, lookup = demand.matrix or options.matrix, demand.lookup or options.lookup
        return read_omx(path, matrix, lookup, reading)
    if isinstance(source, np.ndarray):
        return _array_table(source, reading)
    table = reading.table(_tabular(source), "demand", _tntp.read_trips)
    if is_matrix(table):
        return listed_matrix(table, path is not None, reading)
    ends = set(map(table.name, _ENDS))
    others = [name for name in table.columns if name not in ends]
    if demand.matrix or (len(others) == 1 and "volume" not in table):
        table = replace(table, roles={**table.roles, "volume": demand.matrix or others[0]})
    table.name("volume")
    return table


def trips_of(table: Table, zones: Zones, scale: float, reading: Reading) -> Trips:
    """Check a list of trips, and move it from zone ids to nodes."""
    within_limit("pairs", table.size, table.source)
    name, (volume, blank) = PurePath(table.source).name, table.counts("volume")
    if blank:
        reading.note(f"{name}: {blank:,} of {table.size:,} volumes are blank, and count as 0.")
    scale *= _tntp.number(table.metadata, "DEMAND MULTIPLIER", 1)
    if scale != 1:
        reading.note(f"{name}: trips are multiplied by {scale:g}.")
        volume = volume * scale
    trips, within = _long_list(table, volume, zones) or _any_list(table, volume, zones)
    if within.any():
        reading.note(f"{name}: {within.sum():,.10g} trips within a zone are not assigned.")
    dropped = table.size - within.size - len(trips)
    if dropped and (repeated := np.count_nonzero(volume) - np.count_nonzero(within) - len(trips)):
        reading.note(f"{name}: {repeated:,} repeated pairs are summed.")
    return trips


def factors(demand: Demand, headers: list[dict[str, str]], reading: Reading) -> list[float]:
    """The toll and distance factors: the user's, or else the first header's that has them."""
    found = []
    for kind, given in [("toll", demand.toll_factor), ("distance", demand.distance_factor)]:
        key = f"{kind.upper()} FACTOR"
        if given is None and (header := next((h for h in headers if key in h), None)):
            given = float(header[key])
            reading.note(f"{demand.name}: the files set the {kind} factor to {given:g}.")
        found.append(float(given or 0))
    return found


def banned_links(demand: Demand, links: Table, link_ids: Any) -> Mask:
    """The rows of `links` that a class's `banned` names."""
    if isinstance(demand.banned, str):
        name, has_values, values = demand.banned.partition("=")
        links.name(name)
        if not has_values:
            return links.flags(name, blank=False)
        cells, chosen = np.strings.lower(links.text(name)), values.lower().split("|")
    else:
        given = np.asarray(list(demand.banned) if np.iterable(demand.banned) else [demand.banned])
        if given.dtype == bool:
            if given.shape != (links.size,):
                raise InputError(f"banned has {given.size} entries, for {links.size} links.")
            return given
        name, cells, chosen = "id", link_ids.astype(str), given.astype(str).tolist()
    if unknown := set(chosen).difference(cells.tolist()):
        raise InputError(f"banned: no link has {name} {min(unknown)!r}. Correct or remove it.")
    return np.isin(cells, chosen)


def _tabular(source: Any) -> Any:
    """Give names to the parts of demand in memory that have none."""
    names = ["origin", "destination", "volume"]
    if isinstance(source, Mapping) and all(isinstance(key, tuple) for key in source):
        source = [(*pair, volume) for pair, volume in source.items()]
    if isinstance(source, list | tuple):
        if not all(isinstance(row, tuple) and len(row) == 3 for row in source):
            raise InputError("demand: list (origin, destination, trips) tuples, or pass an array.")
        return {name: [row[part] for row in source] for part, name in enumerate(names)}
    unnamed = getattr(source, "ndim", 0) == 2 and source.index.names == [None]
    if not unnamed or (source.index.dtype.kind == "i" and any(map(_is_word, source.columns))):
        return source
    zones = set(map(str, source.index[: LIMITS["columns"]]))
    return source.rename_axis("zone") if zones.issuperset(map(str, source.columns)) else source


def _is_word(label: object) -> bool:
    return str(label)[:1].isalpha()


def _array_table(cells: Any, reading: Reading) -> Table:
    if cells.ndim != 2 or len(cells) != cells.shape[1] or cells.dtype.kind not in "iuf":
        raise InputError(f"demand has shape {cells.shape}. Pass a square array of numbers.")
    reading.note(f"The rows of the demand array are taken to be zones 1 to {len(cells)}.")
    zones = np.arange(1, len(cells) + 1)
    return matrix_table("The demand array", zones, zones, [np.asarray(cells)])


def _any_list(table: Table, volume: Floats, zones: Zones) -> tuple[Trips, Floats]:
    """The trips between zones, and the volumes within them."""
    origin, destination = (zones.nodes_of(table, volume, end) for end in _ENDS)
    return Trips.of(origin, destination, volume), volume[origin == destination]


def _long_list(table: Table, volume: Floats, zones: Zones) -> tuple[Trips, Floats] | None:
    """As `_any_list`, and faster, but not by as much as Numba would take to start."""
    origin, destination = map(table.integers, _ENDS)
    worth = table.size >= _WORTH_COMPILING and "numba" in sys.modules
    if not worth or origin is None or destination is None:
        return None
    from nashflow.roads.formats._long_list import ordered_trips

    return ordered_trips(origin, destination, volume, zones)
