"""Finding the header and the delimiter in the first lines of delimited text."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import Self

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.formats._columns import Column
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._names import NAMES, plain

HEADER_WITHIN = 40  # lines
_DELIMITERS = ",;\t|"
_KNOWN = frozenset().union(*NAMES.values())


@dataclass(frozen=True)
class Header:
    """The names of a file's columns, some of which may be empty, and their line from 1."""

    path: Path
    line: int
    delimiter: str
    names: list[str]

    @classmethod
    def among(cls, path: Path, lines: list[str], wanted: Collection[str]) -> Self:
        """The header, which may follow a title and may hold some of the `wanted` names."""
        top, delimiter = _find(path, [line[:2000] for line in lines], wanted)
        if not (names := _cells(lines[top], delimiter)):
            problem = "a name in the header is too long. Shorten it."
            raise InputError(f"{path}, line {top + 1}: {problem}")
        within_limit("columns", len(names), path)
        beyond = _cells(next(filter(None, lines[top + 1 :]), ""), delimiter)[len(names) :]
        return cls(path, top + 1, delimiter, names if any(beyond) else names + beyond)

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def labels(self) -> list[str]:
        return [name or f"column {number}" for number, name in enumerate(self.names, 1)]

    def named(self, cells: Sequence[Column]) -> dict[str, Column]:
        """The columns by their labels, less those with neither a name nor content."""
        columns: dict[str, Column] = {}
        for name, label, column in zip(self.names, self.labels, cells, strict=True):
            if name in columns:
                raise InputError(
                    f"{self.path}, line {self.line}: two columns are named {shown(name)}. "
                    "Rename one, or add a header row if there is none."
                )
            if name or not column.empty().all():
                columns[label] = column
        return columns


def top_lines(text: str) -> list[str]:
    lines = islice(re.finditer(r".*\n?", text), HEADER_WITHIN)
    return without_blanks("".join([line[0] for line in lines])).split("\n")[:HEADER_WITHIN]


def delimited(text: str) -> bool:
    return any(delimiter in text for delimiter in _DELIMITERS)


def without_blanks(text: str) -> str:
    """Rows of blank cells become empty lines."""
    return re.sub(r'\n[ \t,;|"]+(?=\n)', _emptied, f"\n{text}\n")[1:]


def _emptied(row: re.Match[str]) -> str:
    """An odd quote ends a cell that began on an earlier line."""
    return row[0] if row[0].count('"') % 2 else "\n"


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return list(map(str.strip, next(csv.reader([line], delimiter=delimiter), [])))
    except csv.Error:
        return []


def _find(path: Path, lines: list[str], wanted: Collection[str]) -> tuple[int, str]:
    """The line with the most known names, or else a matrix's header, and its delimiter."""
    known = _KNOWN.union(map(plain, wanted))

    def score(choice: tuple[int, str]) -> int:
        cells = _cells(lines[choice[0]], choice[1])
        return len(known.intersection([plain(cell) for cell in cells if cell[:1] > "9"]))

    worded = (top for top, line in enumerate(lines) if line.strip(f"0123456789.-{_DELIMITERS}"))
    choices = [(top, d) for top, d in product(worded, _DELIMITERS) if d in lines[top]]
    if choices and score(best := max(choices, key=score)) > 1:
        return best
    rows = {d: [_cells(line, d) if d in line else [] for line in lines] for d in _DELIMITERS}
    splits = {d: sum(len(row) > 1 for row in rows[d]) for d in _DELIMITERS}
    delimiter = max(reversed(_DELIMITERS), key=splits.__getitem__)  # a comma may be a decimal one
    if splits[delimiter]:
        return _matrix_header(rows[delimiter]), delimiter
    choices = [(top, d) for top, line in enumerate(lines) for d in _DELIMITERS if _cells(line, d)]
    if not choices:
        raise InputError(f"{path}: no header row in the first {HEADER_WITHIN} lines. Add one.")
    return max(choices, key=score)


def _matrix_header(rows: list[list[str]]) -> int:
    """The first row to name zones that begin later rows, or else the first with several cells."""

    def likeness(top: int) -> tuple[bool, bool]:
        names = set(filter(None, rows[top][1:]))
        later = {row[0] for row in rows[top + 1 :] if len(row) > 1}
        return bool(names & later) and not (top and rows[top][0].isdigit()), bool(names)

    return max(range(len(rows)), key=likeness)
