"""Trips from a list or a matrix, and the classes of vehicles that make them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Floats, Indices, pair_codes
from nashflow.roads._ids import Ids, positions, repeats
from nashflow.roads._network import Trips
from nashflow.roads.io._checks import doubtful, unused
from nashflow.roads.io._columns import Column, as_cell
from nashflow.roads.io._dialects import DATA, words_of
from nashflow.roads.io._folder import Source
from nashflow.roads.io._nodes import Zones
from nashflow.roads.io._options import Demand, within_limit
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Field, Table

_ROWS = (list, tuple)
_ENDS = ("origin", "destination")
_WORDS = DATA["demand"]


def demands_of(given: Any, shared: Any, reading: Reading) -> list[Demand]:
    """One named `Demand` for each class, with the `shared` settings where it has none."""
    several = isinstance(given, _ROWS) and not any(isinstance(i, _ROWS) for i in given)
    items = given if several else reading.companions("demand", given)
    within_limit("classes", len(items), "demand")
    demands: dict[str, Demand] = {}
    for number, demand in enumerate(map(Demand.of, items), 1):
        source = Source.of(demand.source)
        usual = demand.matrix or (source.stem if source else f"class{number}")
        name = demand.name or (usual if len(items) > 1 else "car")
        if name in demands and demand.name:
            raise InputError(f"Two classes are named {name!r}. Rename one.")
        name += f"_{number}" * (name in demands)
        keys = (k for k in ("toll_factor", "distance_factor", "use") if getattr(demand, k) is None)
        demands[name] = replace(demand, name=name, **{key: shared.get(key) for key in keys})
    return list(demands.values())


def trip_table(demand: Demand, zones: Zones, reading: Reading) -> Table:
    """The class's trips as a list with an origin, a destination and a volume."""
    source, given = Source.of(demand.source), _tabular(demand.source, zones.ids)
    if source and source.suffix in (".omx", ".h5", ".hdf5"):
        from nashflow.roads.io._omx import read_omx

        table = read_omx(source, demand, reading)
    elif isinstance(given, np.ndarray):
        if given.ndim != 2 or len(given) != given.shape[1] or given.dtype.kind not in "iuf":
            raise InputError(f"demand has shape {given.shape}. Pass a square array of numbers.")
        reading.note(f"The rows of the demand array are taken to be zones 1 to {len(given)}.")
        ids = np.arange(1, len(given) + 1)
        table = matrix_table("The demand array", ids, ids, [np.asarray(given)])
    elif _is_matrix(table := reading.table(given, "demand"), zones.ids):
        table = _listed_matrix(table, zones.ids, reading)
    else:
        _find_volume(table, demand, reading)
    if demand.where:
        return table.take(np.flatnonzero(table.chosen(demand.where, "where")))
    return table


def trips_of(table: Table, zones: Zones, scale: float, reading: Reading) -> Trips:
    """Check a list of trips, and move it from zone ids to nodes."""
    within_limit("pairs", table.size, table.source)
    name, (volume, blank) = PurePath(table.source).name, table.counts("volume")
    if blank:
        reading.note(f"{name}: {blank:,} of {table.size:,} volumes are blank, and count as 0.")
    if (scale := scale * float(table.metadata.get("DEMAND MULTIPLIER", 1))) != 1:
        reading.note(f"{name}: trips are multiplied by {scale:g}.")
        volume = volume * scale
    origin, destination = (zones.nodes_of(table, volume, end) for end in _ENDS)
    trips, within = Trips.of(origin, destination, volume), volume[origin == destination]
    if within.any():
        reading.note(f"{name}: {within.sum():,.10g} trips within a zone are not assigned.")
    dropped = table.size - within.size - len(trips)
    if dropped and (repeated := np.count_nonzero(volume) - np.count_nonzero(within) - len(trips)):
        _refuse_mixtures(table, pair_codes(origin, destination), volume, reading)
        reading.note(f"{name}: {repeated:,} repeated pairs are summed.")
    return trips


def _find_volume(table: Table, demand: Demand, reading: Reading) -> None:
    """The column that the user chose, or that is named so, or the only one that counts vehicles."""
    table.name("origin"), table.name("destination")
    if demand.matrix:
        table.adopt("volume", demand.matrix)
    if "volume" not in table:
        others = unused(table, reading)
        words = words_of(others[0]) if len(others) == 1 else ["?"]
        if not all(re.fullmatch(_WORDS["trips"], w) for w in words):
            problem = f"no column is known to hold the trips, of {listed(table.columns)}"
            raise InputError(f"{table.source}: {problem}. Name it with columns: volume=NAME.")
        table.adopt("volume", others[0])


def _refuse_mixtures(table: Table, pairs: Indices, volume: Floats, reading: Reading) -> None:
    """Rows of one pair that another column tells apart may be periods, modes or their total."""
    rows = np.flatnonzero(volume)[np.argsort(pairs[volume != 0], kind="stable")]
    for name in unused(table, reading):
        cells = table.text_in(name)[rows]
        apart = (np.diff(pairs[rows]) == 0) & (cells[1:] != cells[:-1])
        if apart.any() and not re.fullmatch(_WORDS["parts"], "_".join(words_of(name))):
            raise doubtful(table, name, "tell apart rows of one pair that should not be summed")


def _tabular(source: Any, zones: Ids) -> Any:
    """Give names to the parts of demand in memory that have none."""
    if isinstance(source, Mapping) and all(isinstance(key, tuple) for key in source):
        source = [(*pair, volume) for pair, volume in source.items()]
    if isinstance(source, _ROWS):
        if not all(isinstance(row, tuple) and len(row) == 3 for row in source):
            raise InputError("demand: list (origin, destination, trips) tuples, or pass an array.")
        return {name: [row[at] for row in source] for at, name in enumerate([*_ENDS, "volume"])}
    if not (hasattr(source, "iterrows") and source.index.names == [None]):
        return source
    zoned = positions(np.array([*map(as_cell, source.columns)], str), zones) >= 0
    is_matrix = zoned[:1].all() or source.index.equals(source.columns)
    return source.rename_axis("zone") if is_matrix else source


def labels_of(where: str, cells: Iterable[Any]) -> Ids:
    """Distinct zone ids: integers if all are, and otherwise strings."""
    table = Table(where, {"zone": Column.of(cells)}, 0, lambda _: where)
    labels = table.ids(table.adopt("zone", "zone")).rows()
    table.refuse(repeats(labels), "zone", "is listed twice. Keep one.")
    return labels


def matrix_table(where: str, rows: Ids, columns: Ids, blocks: Iterable[NDArray[Any]]) -> Table:
    """The cells other than 0 of a matrix that comes as blocks of whole rows."""
    parts, count, first = [(np.empty(0, int), np.empty(0, int), np.empty(0))], 0, 0
    for block in blocks:
        within_limit("pairs", count := count + int(np.count_nonzero(held := block != 0)), where)
        down, across = np.nonzero(held)
        parts.append((down + first, across, block[held]))
        first += len(block)
    down, across, volume = map(np.concatenate, zip(*parts, strict=True))
    cells = Column(rows, down), Column(columns, across), Column(volume)
    table = Table(where, dict(zip([*_ENDS, "volume"], cells, strict=True)), count, str)
    table.place = lambda cell: f"{where}, from {rows[down[cell]]} to {columns[across[cell]]}"
    table.kind, table.fields = "demand", {name: Field(name) for name in table.columns}
    table.refuse(np.isnan(volume), "volume", "is NaN. Use 0 for no trips.")
    return table


def _is_matrix(table: Table, zones: Ids) -> bool:
    """Whether the header names zones. With one in the corner, the file may have no header."""
    if len(table.columns) < 2 or table.positional:
        return False
    corner, *header = table.columns
    names = np.array([re.sub(r"^(\d+)[.,]0$", r"\1", name) for name in header])
    zoned, side = positions(names, zones) >= 0, table.columns[corner].coded()
    if "origin" in table and "destination" in table:
        return bool(zoned.all())
    if corner[:1].isdigit() or positions(np.array([corner]), zones) >= 0:
        return names.tolist() == side.text().tolist()
    return bool(zoned.any() or np.isin(names, side.words()).any())


def _listed_matrix(table: Table, zones: Ids, reading: Reading) -> Table:
    """A table with origins down its first column, and destinations across its header."""
    corner, *header = table.columns
    chosen = [role for role, own in table.fields.items() if own.name == corner and own.tier < 0]
    if not chosen and re.match(_WORDS["across"], "_".join(words_of(corner))):
        problem = f"the corner {shown(corner)} may mean that destinations run down the side"
        remedy = f"If so, give columns: destination={corner}. If not, columns: origin={corner}."
        raise InputError(f"{table.source}: {problem}. {remedy}")
    strange = np.array(header)[positions(np.array(header), zones) < 0].tolist()
    remarks = {n for n in strange if not re.search(r"\d", "".join(table.text_in(n)))}
    header = [n for n in header if n not in remarks and not reading.options.ignores("demand", n)]
    table.fields = {f"volume:{name}": Field(name) for name in header} | {"origin": Field(corner)}
    reading.opened[-1] = reading.opened[-1][0], Table(table.source, {}, 0, str, kind="a matrix")
    if header and re.fullmatch(_WORDS["total"], header[-1]):
        reading.note(f"The column {header.pop()!r} of the demand matrix is a total, and left out.")
    if re.fullmatch(_WORDS["total"], last := "".join(table.text("origin")[-1:])):
        reading.note(f"The row {last!r} of the demand matrix is a total, and left out.")
        table = table.take(np.arange(table.size - 1))
    within_limit("matrix cells", table.size * len(header), table.source)
    down, across = table.unique_ids("origin"), labels_of(table.source, header)
    counted = [table.counts(f"volume:{name}") for name in header]
    if blanks := sum(blank for _, blank in counted):
        reading.note(f"{blanks:,} blank cells of the demand matrix count as 0.")
    if down.size != across.size:
        reading.note(f"The demand matrix has {down.size:,} rows and {across.size:,} columns.")
    cells = np.reshape([values for values, _ in counted], (across.size, down.size))
    if "destination" in chosen:
        return matrix_table(table.source, across, down, [cells])
    return matrix_table(table.source, down, across, [cells.T])
