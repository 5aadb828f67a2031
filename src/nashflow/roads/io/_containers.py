"""From bytes, or from a table in memory, to a `Table`: one library for each container."""

import csv
import gzip
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.io._columns import Column, Written, as_cell
from nashflow.roads.io._options import LIMITS, within_limit
from nashflow.roads.io._table import Table

Known = Callable[[Sequence[str]], int]  # how many of a row's cells are names that we know

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference
_DELIMITERS = ",;\t|"
_BLOCK = 2**26  # bytes, since a compressed file's size is not known
_HEADER_WITHIN = 40  # rows


def read_text(path: Path, encoding: str | None = None, most: float = np.inf) -> str:
    """The file's text, or about the `most` bytes of it, with lines ended by line feeds alone."""
    within_limit("bytes", path.stat().st_size, path)
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        blocks = iter(partial(file.read, int(min(most, _BLOCK))), b"")
        data = b"".join(islice(blocks, int(min(most, LIMITS["bytes"])) // _BLOCK + 1))
    within_limit("bytes", len(data), path)
    encodings = [encoding.removesuffix("-sig")] if encoding else _ENCODINGS
    readings = from_bytes(data, cp_isolation=encodings, threshold=10)
    match = min(readings, key=lambda r: encoding or encodings.index(r.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        problem = f"this is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}"
        raise InputError(f"{path}: {problem}. Save it in UTF-8, or set encoding.")
    return io.IncrementalNewlineDecoder(None, True).decode(text, True) if "\r" in text else text


def csv_header(text: str, known: Known) -> tuple[list[str], str, int]:
    """The names in the header, which may follow a title; the delimiter; and the header's line."""
    top = "".join(line[0] for line in islice(re.finditer(r".*\n?", text), _HEADER_WITHIN))
    choices = []
    for delimiter in _DELIMITERS:
        lines, rows = zip((0, []), *_rows(top, delimiter), strict=True)
        score, at = _header_among(rows, known)
        split = sum(len(row) > 1 for row in rows)
        names = _widened(rows[at], rows[at + 1 :])
        choices.append(((score, split, delimiter != ","), (names, delimiter, lines[at])))
    return max(choices, key=lambda choice: choice[0])[1]


def read_csv(path: Path, text: str, known: Known) -> Table:
    """Delimited text, as spreadsheets and people save it."""
    if not any(map(re.sub(r"(?m)^[\s,;|]*$", "", text[:9999]).__contains__, _DELIMITERS)):
        text = re.sub(r" +", "\t", "\n".join(line.strip() for line in text.split("\n")))
    names, delimiter, line = csv_header(text, known)
    if not names:
        raise InputError(f"{path}: the file is empty. It needs a header row, and rows below it.")
    body = "".join(text.split("\n", line)[line:])
    place = partial(_place, path, body, delimiter, line)
    cells = _parse(body, delimiter, len(names), place)
    columns = _named(f"{path}, line {line}", names, cells, known)
    pointed = delimiter == "," and not ('"' in body and re.search(r'"[-+ ]?[\d.]*\d,\d', body))
    table = Table(str(path), columns, len(cells[0].cells), place, "." * pointed)
    if delimiter == "," and not names[-1]:
        _refuse_overflow(table, names, cells)
    return table


def read_sheet(path: Path, sheet: str, known: Known) -> Table:
    """One sheet of a workbook."""
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        found = book.get_sheet_by_name(sheet, load_merged_cells=False)
        grid: list[Any] = found.to_python(preserve_errors=True)
        first = 1 + (found.start or [0])[0]
    rows = [(number, row) for number, row in enumerate(grid, first) if any(map(as_cell, row))]
    where = f"{path}:{sheet}"
    if not rows:
        raise InputError(f"{where}: the sheet is empty. It needs a header row, and rows below it.")
    top = [list(map(as_cell, row)) for _, row in rows[:_HEADER_WITHIN]]
    at = _header_among(top, known)[1]
    body = rows[at + 1 :]
    cells = [[None if row[n] == "" else row[n] for _, row in body] for n in range(len(top[at]))]
    columns = _named(f"{where}, row {rows[at][0]}", top[at], [*map(Column.of, cells)], known)
    typed = (c for column in cells for c in column if isinstance(c, str))
    mark = "" if any(re.fullmatch(r"[-\d.]+,\d+", cell) for cell in typed) else "."
    return Table(where, columns, len(body), lambda row: f"{where}, row {body[row][0]}", mark)


def sheets_of(path: Path) -> list[str]:
    """The sheets that have any cells."""
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            within_limit("bytes", sum(part.file_size for part in archive.infolist()), path)
    with CalamineWorkbook.from_path(path) as book:
        sheet = partial(book.get_sheet_by_name, load_merged_cells=False)
        return [name for name in book.sheet_names if sheet(name).height]


def read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        within_limit("pairs", file.metadata.num_rows, path)
        frame = file.read().to_pandas()
        geo = json.loads((file.schema_arrow.metadata or {}).get(b"geo", "{}"))
    crs = geo and geo["columns"][geo["primary_column"]].get("crs", "EPSG:4326")
    return frame_table(frame, str(path), json.dumps(crs) if crs and isinstance(crs, dict) else crs)


def columns_of(rows: list[dict[Any, Any]]) -> dict[Any, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def frame_table(data: Any, source: str, crs: object = None, item: str = "row") -> Table:
    """A DataFrame, a dict of columns or a list of records. A named index counts as columns."""
    crs = crs or getattr(getattr(data, "crs", None), "srs", None)
    arrays = list(data.values()) if isinstance(data, Mapping) else []
    plain = all(type(a) is list or (type(a) is np.ndarray and a.ndim == 1) for a in arrays)
    if plain and len(set(map(len, arrays))) == 1:  # pandas takes longer to import than this
        labels: Any = range(item != "row", len(arrays[0]) + (item != "row"))
    else:
        data, labels = _frame(data, source)
        arrays = [_values(series) for _, series in data.items()]
    columns = _named(source, [*map(as_cell, data)], [*map(Column.of, arrays)], len)
    table = Table(source, columns, len(labels), lambda row: f"{source}, {item} {labels[row]}")
    table.metadata = {"crs": str(crs)} if crs else {}
    return table


def _frame(data: Any, source: str) -> tuple[Any, Any]:
    """A DataFrame, and what its rows are called."""
    import pandas as pd

    try:
        frame = pd.DataFrame(data, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} is neither a path nor a table ({error}).") from None
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame, frame.index


def _values(series: Any) -> Any:
    is_numeric = isinstance(series.dtype, np.dtype) and series.dtype.kind in "bif"
    return series.to_numpy() if is_numeric else series.astype(object).where(series.notna(), None)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its last line. Only headers and messages are found so."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    with suppress(csv.Error):
        for row in reader:
            if not _is_blank("".join(row)):
                yield reader.line_num, row


def _is_blank(row: str) -> bool:
    return not re.search(rf'[^\s{_DELIMITERS}"\x1a]', row)  # DOS ends a file with that byte


def _header_among(rows: Sequence[list[str]], known: Known) -> tuple[int, int]:
    """How many names the header is known by, and its place. A matrix's is the first full row."""
    scores = [known(row[:100]) for row in rows]
    if max(scores) > 1:
        return max(scores), scores.index(max(scores))
    rows = [row * ("Column Labels" not in row) for row in rows]  # a pivot table's, above it
    filled = [[at for at, cell in enumerate(row) if cell.strip()] or [-1] for row in rows]
    last, most = max(cells[-1] for cells in filled), max(map(len, filled))
    if not last:
        return 0, max(range(len(rows)), key=lambda at: (scores[at], bool(rows[at])))
    full = (at for at, cells in enumerate(filled) if cells[-1] == last and len(cells) >= most - 1)
    return 0, next(full, 0)


def _widened(header: list[str], below: Sequence[list[str]]) -> list[str]:
    """The names, with as many empty ones at the end as the first row has cells to spare."""
    names = [name.strip() for name in header]
    width = max((at + 1 for at, name in enumerate(names) if name), default=0)
    spare = below[0][width:] if below else []
    unexpected = any(map(str.strip, spare[len(names) - width :]))
    return names if unexpected else names[:width] + [""] * len(spare)


def _parse(body: str, delimiter: str, width: int, place: partial[str]) -> list[Written]:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow.csv import ConvertOptions, ParseOptions, ReadOptions, read_csv

    within_limit("columns", width, place.args[0])
    names = list(map(str, range(width)))
    data = (body if body.endswith("\n") else f"{body}\n").encode()
    whole = ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
    layout = ParseOptions(delimiter=delimiter, newlines_in_values=True)
    layout.invalid_row_handler = lambda row: "skip" if _is_blank(row.text) else "error"
    as_text = ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    try:
        table = read_csv(pa.py_buffer(data), whole, layout, as_text)
    except pa.ArrowInvalid:
        raise _ragged(body, delimiter, width, place) from None
    if table.num_rows and table[-1][-1].as_py().endswith("\n") and body.count('"') % 2:
        raise InputError(f"{place(table.num_rows - 1)}: a quote is never closed. Close it.")
    arrays = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if not body.isascii() or any(pad in body for pad in ' \t"' if pad != delimiter):
        arrays = list(map(pc.utf8_trim_whitespace, arrays))
    cells = list(map(Written, arrays))
    if cells[0].empty().any() and (blank := np.all([c.empty() for c in cells], axis=0)).any():
        return [column.take(np.flatnonzero(~blank)) for column in cells]
    return cells


def _ragged(body: str, delimiter: str, width: int, place: partial[str]) -> InputError:
    for number, (_, row) in enumerate(_rows(body, delimiter)):
        if len(row) != width:
            problem = f"has {len(row)} cells, but the header has {width}"
            remedy = f"Complete or delete the row, and quote any cell with {delimiter!r} in it."
            return InputError(f"{place(number)}: {shown(delimiter.join(row))} {problem}. {remedy}")
    return InputError(f"{place(0)}: this cannot be read as CSV. Check its quotes.")


def _place(path: Path, body: str, delimiter: str, above: int, row: int) -> str:
    line, cells = next(islice(_rows(body, delimiter), row, None), (row + 1, []))
    breaks = "".join(cells).removesuffix("\n").count("\n")
    return f"{path}, line {above + line - breaks}"


def _named(where: str, names: list[str], cells: Sequence[Any], known: Known) -> dict[str, Any]:
    """The columns by their names, less those with neither a name nor content."""
    columns: dict[str, Column | Written] = {}
    for number, (name, column) in enumerate(zip(names, cells, strict=True), 1):
        if name in columns and (known([name]) or name[0].isdigit()):
            remedy = "Rename one, or add a header row if there is none."
            raise InputError(f"{where}: two columns are named {shown(name)}. {remedy}")
        if name or not column.empty().all():
            taken = name in columns or not name
            columns[f"{name or 'column'} {number}" if taken else name] = column
    return columns


def _refuse_overflow(table: Table, names: list[str], cells: list[Written]) -> None:
    """A comma in a cell pushes the row's last past the header, where a remark may also be."""
    width = max(at + 1 for at, name in enumerate(names) if name)
    last, beyond = (cells[at].coded() for at in (width - 1, width))
    pushed = ~beyond.empty()
    if last.values(".").dtype.kind in "if":
        pushed &= beyond.per_row(np.array([word[:1].isdigit() for word in beyond.words()], bool))
    if pushed.any():
        problem = "is past the header. Quote any cell with ',' in it, or name the column."
        raise table.error(int(pushed.argmax()), f"column {width + 1}", problem)
