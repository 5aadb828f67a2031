"""Tables of nothing but plain numbers below the header, read without decoding their rows.

This is only a short cut. It declines whatever it is not sure of, and raises no error of its own.
"""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._columns import Column, Form, Ids, Numbers
from nashflow.roads.formats._header import HEADER_WITHIN, Header, delimited, top_lines
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._text import decoded, read_bytes

_WORTH_COMPILING = 20_000  # bytes
_NUMERIC = b"0123456789+-eE\r\n"
_TOP = re.compile(rb"(?:.*\n){1,%d}" % HEADER_WITHIN)
_INTEGER = r"(?:0|-?[1-9]\d{0,14})"
_FORMS = {
    Form.INTEGER: re.compile(rf"(?:{_INTEGER}\n)*+"),
    Form.BLANK: re.compile(rf"(?:{_INTEGER}?\n)*+"),
    Form.POINT_ZERO: re.compile(rf"(?:(?:{_INTEGER}(?:\.0)?)?\n)*+"),
}


@dataclass(frozen=True, eq=False)
class Parsed(Column):
    """Numbers, with a way back to the cells as they were spelt."""

    cells: Floats
    form: int
    spelt: Callable[[], Column]

    def numbers(self) -> Floats:
        return self.cells

    def ids(self) -> Ids:
        exact = self.form == Form.INTEGER or (self.form < Form.OTHER and not self.empty().any())
        return Ids(self.cells.astype(np.int64)) if exact else self.spelt().ids()

    def text(self) -> NDArray[Any]:
        return (Numbers(self.cells) if self.form <= Form.BLANK else self.spelt()).text()

    def blank(self) -> Mask:
        return self.empty()

    def integers(self) -> NDArray[Any] | None:
        return self.cells if self.form == Form.INTEGER else None

    def take(self, rows: Indices) -> "Parsed":
        return Parsed(self.cells[rows], self.form, lambda: self.spelt().take(rows))


def read_numeric_csv(
    path: Path, decimal: str | None, names: Collection[str], general: Callable[[], Table]
) -> Table | None:
    """The table in a file, or None. `general` reads the same file in the general way."""
    with suppress(ValueError, InputError):
        header, body = _parts(path, read_bytes(path), names)
        mark = _mark(body, header.delimiter, decimal)
        return _table(header, *_split(body, header.delimiter, mark, header.width), cache(general))
    return None


def _parts(path: Path, data: Any, names: Collection[str]) -> tuple[Header, NDArray[np.uint8]]:
    """The header, and the bytes below it."""
    top = data[: _TOP.match(data).end()].tobytes()  # type: ignore[union-attr]
    if top.rstrip().rpartition(b"\n")[2].translate(None, _NUMERIC + b".,;|\t"):
        raise ValueError("A cell holds text.")
    lines = top_lines(text := decoded(path, top))
    if text.count("\n") != top.count(b"\n") or not delimited("".join(lines).strip()):
        raise ValueError("Lines or cells are parted in another way.")
    if "<END OF METADATA>" in text.upper():
        raise ValueError("This may be TNTP.")
    header = Header.among(path, lines, names)
    return header, data[len(top) - len(top.split(b"\n", header.line)[-1]) :]


def _mark(body: Any, delimiter: str, decimal: str | None) -> str:
    """The decimal mark, unless it might be a thousands separator."""
    mark = decimal or ("," if delimiter != "," and _holds(body, ",") else ".")
    in_doubt = not decimal and delimiter != "," and _holds(body, mark)
    evidence = rf"\{mark}(\d\d?\b|\d{{4}}|(?<=\b0.)\d)".encode()
    if mark == delimiter or (in_doubt and not re.search(evidence, body)):
        raise ValueError("The decimal mark is in doubt.")
    return mark


def _holds(body: NDArray[np.uint8], character: str) -> bool:
    return any(
        character.encode() in body[at : at + 2**16].tobytes() for at in range(0, body.size, 2**16)
    )


def _split(body: Any, delimiter: str, mark: str, width: int) -> tuple[Floats, list[int]]:
    start = body[:_WORTH_COMPILING].tobytes()
    if start.translate(None, _NUMERIC + f"{delimiter}{mark}".encode()):
        raise ValueError("A cell holds text.")
    if len(start) == body.size:
        return _split_few(start.decode(), delimiter, mark, width)
    from nashflow.roads.formats._splitter import split_many

    return split_many(body, delimiter, mark, width)


def _split_few(body: str, delimiter: str, mark: str, width: int) -> tuple[Floats, list[int]]:
    """As `split_many`, and done long before Numba would have started."""
    lines = [line for line in body.replace(mark, ".").splitlines() if line.strip(delimiter)]
    if {line.count(delimiter) for line in lines} != {width - 1}:
        raise ValueError("The rows are ragged.")
    cells = delimiter.join(lines).split(delimiter)
    values = np.array([cell or "nan" for cell in cells], float).reshape(-1, width)
    return values.T.copy(), [_form(cells[column::width]) for column in range(width)]


def _form(cells: list[str]) -> int:
    lines = "\n".join([*cells, ""])
    return next(
        (form for form, spelling in _FORMS.items() if spelling.fullmatch(lines)), Form.OTHER
    )


def _table(header: Header, values: Floats, forms: list[int], spelt: Callable[[], Table]) -> Table:
    if not values.size:
        raise ValueError("There are no rows.")

    def column(name: str) -> Column:
        return spelt().columns[name]

    parts = zip(values, forms, header.labels, strict=True)
    columns = header.named(
        [Parsed(cells, form, partial(column, name)) for cells, form, name in parts]
    )
    return Table(str(header.path), columns, values.shape[1], lambda row: spelt().place(row))
