"""Delimited text, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.formats._cells import Spelling, Text
from nashflow.roads.formats._header import Header, delimited, top_lines, without_blanks
from nashflow.roads.formats._table import Table


def read_csv(path: Path, text: str, decimal: str | None, names: Collection[str]) -> Table:
    """The table in `text`, whose header may follow a title and may hold some of `names`."""
    lines = top_lines(text)
    if not delimited("".join(lines).strip()):
        text = without_blanks(text)
        if not text or text.isspace():
            remedy = "It needs a header row, and rows below it."
            raise InputError(f"{path}: the file is empty. {remedy}")
        if not delimited(text):
            text = re.sub(r" +", "\t", "\n".join(line.strip() for line in text.split("\n")))
        lines = top_lines(text)
    header = Header.among(path, lines, names)
    body = "".join(text.split("\n", header.line)[header.line :])
    place = partial(_place, path, body, header.delimiter, header.line)
    cells = _text_columns(body, header.delimiter, header.width, decimal, place)
    return Table(str(path), header.named(cells), len(cells[0].cells), place)


def _text_columns(
    body: str, delimiter: str, width: int, decimal: str | None, place: "partial[str]"
) -> list[Text]:
    cells = _parse(without_blanks(body), delimiter, width, place)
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
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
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
    columns = [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        for column in table.columns
    ]
    padded = not body.isascii() or any(c in body for c in ' \t"' if c != delimiter)
    return list(map(pc.utf8_trim_whitespace, columns)) if padded else columns


def _place(path: Path, body: str, delimiter: str, above: int, row: int) -> str:
    """Lines are counted only for a message, because a quoted cell may span several."""
    reader = csv.reader(io.StringIO(without_blanks(body)), delimiter=delimiter)
    line = above + row + 1
    with suppress(csv.Error, StopIteration):
        cells = next(islice(filter(None, reader), row, None))
        breaks = "".join(cells).removesuffix("\n").count("\n")
        line = above + reader.line_num - breaks
    return f"{path}, line {line}"
