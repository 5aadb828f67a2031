"""Delimited text, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.formats._cells import Spelling, Text
from nashflow.roads.formats._columns import Column
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._names import NAMES, plain
from nashflow.roads.formats._numeric_csv import numeric_columns
from nashflow.roads.formats._table import Table

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 40  # lines
_WORTH_COMPILING = 50_000  # characters


def read_csv(path: Path, text: str, decimal: str | None, names: Collection[str]) -> Table:
    """The table in `text`, whose header may follow a title and may hold some of `names`."""
    lines = _top_lines(text)
    if not _delimited("".join(lines).strip()):
        text = _without_blanks(text)
        if not text or text.isspace():
            remedy = "It needs a header row, and rows below it."
            raise InputError(f"{path}: the file is empty. {remedy}")
        if not _delimited(text):
            text = re.sub(r" +", "\t", "\n".join(line.strip() for line in text.split("\n")))
        lines = _top_lines(text)
    top, delimiter = _find_header(path, lines, names)
    if not (header := _cells(lines[top], delimiter)):
        raise InputError(f"{path}, line {top + 1}: a name in the header is too long. Shorten it.")
    within_limit("columns", len(header), path)
    body = "".join(text.split("\n", top + 1)[top + 1 :])
    first_row = _cells(next(filter(None, lines[top + 1 :]), ""), delimiter)
    if not any(first_row[len(header) :]):
        header += first_row[len(header) :]
    place = partial(_place, path, body, delimiter, top + 1)
    spelt = cache(partial(_text_columns, body, delimiter, len(header), decimal, place))
    large = len(body) > _WORTH_COMPILING
    cells = (large and numeric_columns(body, delimiter, len(header), decimal, spelt)) or spelt()
    columns = _named(f"{path}, line {top + 1}", header, cells)
    return Table(str(path), columns, len(cells[0].cells), place)


def _top_lines(text: str) -> list[str]:
    lines = islice(re.finditer(r".*\n?", text), _HEADER_WITHIN)
    return _without_blanks("".join(line[0] for line in lines)).split("\n")[:_HEADER_WITHIN]


def _delimited(text: str) -> bool:
    return any(delimiter in text for delimiter in _DELIMITERS)


def _without_blanks(text: str) -> str:
    """Rows of blank cells become empty lines."""
    return re.sub(r'\n[ \t,;|"]+(?=\n)', _emptied, f"\n{text}\n")[1:]


def _emptied(row: re.Match[str]) -> str:
    """An odd quote ends a cell that began on an earlier line."""
    return row[0] if row[0].count('"') % 2 else "\n"


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [c.strip() for c in next(csv.reader([line], delimiter=delimiter), [])]
    except csv.Error:
        return []


def _find_header(path: Path, lines: list[str], names: Collection[str]) -> tuple[int, str]:
    """The line with the most known names, or else a matrix's header, and its delimiter."""
    known = {plain(name) for name in names}.union(*NAMES.values())
    rows = {d: [_cells(line[:2000], d) for line in lines] for d in _DELIMITERS}
    scores = {
        (top, delimiter): len(known.intersection(plain(c) for c in cells if c[:1] > "9"))
        for top in range(len(lines))
        for delimiter in _DELIMITERS
        if (cells := rows[delimiter][top])
    }
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None:
        raise InputError(f"{path}: no header row in the first {_HEADER_WITHIN} lines. Add one.")
    splits = {d: sum(len(row) > 1 for row in rows[d]) for d in _DELIMITERS}
    delimiter = max(reversed(_DELIMITERS), key=splits.__getitem__)  # a comma may be a decimal one
    if scores[best] > 1 or not splits[delimiter]:
        return best
    return _matrix_header(rows[delimiter]), delimiter


def _matrix_header(rows: list[list[str]]) -> int:
    """The first row to name zones that begin later rows, or else the first with several cells."""

    def likeness(top: int) -> tuple[bool, bool]:
        names = set(filter(None, rows[top][1:]))
        later = {row[0] for row in rows[top + 1 :] if len(row) > 1}
        return bool(names & later) and not (top and rows[top][0].isdigit()), bool(names)

    return max(range(len(rows)), key=likeness)


def _text_columns(
    body: str, delimiter: str, width: int, decimal: str | None, place: "partial[str]"
) -> list[Text]:
    cells = _parse(_without_blanks(body), delimiter, width, place)
    if delimiter == "," and not ('"' in body and re.search(r'"[-+ ]?[\d.]*\d,\d', body)):
        decimal = decimal or "."
    spelling = Spelling(decimal, cells)
    return [Text(column, spelling) for column in cells]


def _parse(body: str, delimiter: str, width: int, place: "partial[str]") -> list[pa.Array]:
    names, data = [str(column) for column in range(width)], body.encode()
    ragged: list[pyarrow.csv.InvalidRow] = []

    def stop(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data or b"\n"),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=stop
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{place(0)}: this cannot be read as CSV ({error}).") from None
        raise InputError(
            f"{place(ragged[0].number - 1)}: {shown(ragged[0].text)} has "
            f"{ragged[0].actual_columns} cells, but the header has {width}. Complete or delete "
            f"the row, and put quotes around any cell with {delimiter!r} in it."
        ) from None
    if table.num_rows and table[-1][-1].as_py().endswith("\n"):
        raise InputError(f"{place(table.num_rows - 1)}: a quote is never closed. Close it.")
    columns = [column.combine_chunks() for column in table.columns]
    padded = not body.isascii() or any(c in body for c in ' \t"' if c != delimiter)
    return list(map(pc.utf8_trim_whitespace, columns)) if padded else columns


def _named(where: str, header: list[str], cells: Sequence[Column]) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for number, (name, column) in enumerate(zip(header, cells, strict=True), 1):
        if name in columns:
            raise InputError(
                f"{where}: two columns are named {shown(name)}. "
                "Rename one, or add a header row if there is none."
            )
        if name or not column.empty().all():
            columns[name or f"column {number}"] = column
    return columns


def _place(path: Path, body: str, delimiter: str, above: int, row: int) -> str:
    """Lines are counted only for a message, because a quoted cell may span several."""
    reader = csv.reader(io.StringIO(_without_blanks(body)), delimiter=delimiter)
    line = above + row + 1
    with suppress(csv.Error, StopIteration):
        cells = next(islice(filter(None, reader), row, None))
        breaks = "".join(cells).removesuffix("\n").count("\n")
        line = above + reader.line_num - breaks
    return f"{path}, line {line}"
