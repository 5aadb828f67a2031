"""Demand given as a matrix, turned into a list of trips."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats
from nashflow.roads.formats._columns import BadCell, Column, Ids, Numbers, positions, repeats
from nashflow.roads.formats._limits import LARGEST_VALUE, within_limit
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table

_TOTAL = r"(grand |row |column )?(totals?|sum)"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0")


def labels_of(where: str, cells: Sequence[Any]) -> NDArray[Any]:
    """Distinct zone ids: integers if all are, and otherwise strings."""
    short = set(map(type, cells)) == {int} and max(map(abs, cells)) < 10**18
    labels = np.array(cells, np.int64) if short else _spelt_labels(where, list(map(_label, cells)))
    if (again := repeats(labels)).any():
        raise InputError(f"{where}: zone {shown(labels[again][0])} is listed twice. Keep one.")
    return labels


def _spelt_labels(where: str, names: list[str]) -> NDArray[Any]:
    within_limit("characters in an id", max(map(len, names), default=0), where)
    integers = all(map(_INTEGER.fullmatch, names))
    return np.array(list(map(int, names)), np.int64) if integers else np.array(names, str)


def matrix_table(
    where: str, origins: NDArray[Any], destinations: NDArray[Any], blocks: Iterable[NDArray[Any]]
) -> Table:
    """The cells other than 0 of a matrix that comes as blocks of whole rows."""
    sizes, parts, count = [np.empty(0, int)], [(np.empty(0, np.intp), np.empty(0))], 0
    for block in blocks:
        held = block != 0
        within_limit("pairs", count := count + int(np.count_nonzero(held)), where)
        cells, starts = np.flatnonzero(held), np.arange(len(block) + 1) * block.shape[1]
        sizes.append(np.diff(cells.searchsorted(starts)))
        across = cells - starts[:-1].repeat(sizes[-1])
        if not block.flags.c_contiguous:  # `take` would first copy it row by row
            cells, block = across * len(block) + np.arange(len(block)).repeat(sizes[-1]), block.T
        parts.append((across, block.take(cells)))
    column, volume = parts[1] if len(parts) == 2 else map(np.concatenate, zip(*parts, strict=True))
    row = np.arange(origins.size).repeat(np.concatenate(sizes))
    columns: dict[str, Column] = {
        "origin": Ids(origins, row),
        "destination": Ids(destinations, column),
        "volume": Numbers(volume),
    }

    def place(cell: int) -> str:
        return f"{where}, from {origins[row[cell]]} to {destinations[column[cell]]}"

    table = Table(where, columns, volume.size, place)
    table.refuse(np.isnan(table.numbers("volume")), "volume", "is NaN. Use 0 for no trips.")
    return table


def is_matrix(table: Table) -> bool:
    """Whether the header names zones that the first column names too."""
    if len(table.columns) < 2 or ("origin" in table and "destination" in table):
        return False
    corner, *header = table.columns
    rows, names = (map(_label, cells) for cells in (table.columns[corner].text().tolist(), header))
    # A number in the corner may mean that the file has no header at all.
    return list(rows) == list(names) if corner[:1].isdigit() else not set(names).isdisjoint(rows)


def listed_matrix(table: Table, square: bool, reading: Reading) -> Table:
    """A table whose first column holds origins, and whose other columns are destinations."""
    table = _without_totals(replace(table, roles={name: name for name in table.columns}), reading)
    corner, *header = table.columns
    within_limit("matrix cells", table.size * len(header), table.source)
    origins, destinations = table.unique_ids(corner), labels_of(table.source, header)
    if square and (rowless := positions(destinations, origins) < 0).any():
        raise InputError(
            f"{table.place(table.size - 1)}: the matrix has no row for zone "
            f"{shown(destinations[rowless][0])}. Add it, or restore the file if it was cut short."
        )
    return matrix_table(table.source, origins, destinations, [_cells(table, header, reading)])


def _cells(table: Table, header: list[str], reading: Reading) -> Floats:
    """Checked all at once, and column by column only if there is something to report."""
    with suppress(BadCell):
        cells = np.array([table.columns[name].numbers() for name in header])
        if cells.size and cells.min() >= 0 and cells.max() <= LARGEST_VALUE:
            return cells.T
    columns, blank = zip(*map(table.counts, header), strict=True)
    if any(blank):
        reading.note(f"{sum(blank):,} blank cells of the demand matrix count as 0.")
    return np.column_stack(columns)


def _without_totals(table: Table, reading: Reading) -> Table:
    """The matrix less a last row or column of totals, as a spreadsheet adds."""
    corner, *_, last = table.columns
    if re.fullmatch(_TOTAL, last.strip(), re.IGNORECASE):
        reading.note(f"The column {last!r} of the demand matrix is not a zone, and is left out.")
        table = replace(table, columns={k: v for k, v in table.columns.items() if k != last})
    if re.fullmatch(_TOTAL, row := "".join(table.text(corner)[-1:]), re.IGNORECASE):
        reading.note(f"The row {row!r} of the demand matrix is not a zone, and is left out.")
        table = table.take(np.arange(table.size - 1))
    return table


def _label(cell: object) -> str:
    name = normalize("NFC", str(cell).strip())
    return name[:-2] if _WHOLE_WITH_POINT.fullmatch(name) else name
