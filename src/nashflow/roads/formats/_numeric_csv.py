"""Large tables of nothing but plain numbers, read in one compiled pass.

This is only a short cut. It declines whatever it is not sure of, and raises no error of its own.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nashflow._jit import kernel
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._cells import Text
from nashflow.roads.formats._columns import BadCell, Column, Ids, Numbers

_NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n+-.09e"
_DIGITS = 15
_POWERS_OF_TEN = 10.0 ** np.arange(_DIGITS + 1)


@kernel
def _split(
    text: NDArray[np.uint8],
    delimiter: int,
    mark: int,
    values: Floats,
    whole: Mask,
    unread: NDArray[np.uint8],
    ends: Indices,
) -> tuple[int, int]:
    """Fill `values`, column by column, from text that ends a line. Count rows and unread cells.

    A decimal of up to 15 digits is exact as the quotient of two exact doubles. Any other number is
    left infinite, and copied to `unread`. There are no rows if the table holds anything else.
    """
    one = np.uint64(1)  # unsigned positions are not tested for counting from the end
    at, row, column, count, filled = np.uint64(0), 0, 0, 0, False
    while at < text.size:
        first, negative = at, text[at] == _MINUS
        at += np.uint64(negative)
        start, number, decimals = at, 0, 0
        while _ZERO <= text[at] <= _NINE:
            number, at = number * 10 + (text[at] - _ZERO), at + one
        digits = np.int64(at - start)
        if text[at] == mark:
            whole[column], at = False, at + one
            while _ZERO <= text[at] <= _NINE:
                number, decimals, at = number * 10 + (text[at] - _ZERO), decimals + 1, at + one
        elif text[start] == _ZERO and at - first > one:
            whole[column] = False
        ended = (text[at] == delimiter) | (text[at] == _NEWLINE)
        if ended and 0 < digits + decimals <= _DIGITS:
            value = number / _POWERS_OF_TEN[decimals] if decimals else number
            values[column, row], filled = -value if negative else value, True
        elif ended and at == first:
            values[column, row] = np.nan
        else:
            at, end = first, ends[count]
            while text[at] != delimiter and text[at] != _NEWLINE:
                char = text[at]
                signs = char in (_PLUS, _MINUS, mark) or char | 32 == _E
                if not (signs or _ZERO <= char <= _NINE):
                    return 0, 0
                unread[end], end, at = _POINT if char == mark else char, end + 1, at + one
            count += 1
            values[column, row], whole[column], filled, ends[count] = np.inf, False, True, end
        column += 1
        if text[at] == _NEWLINE:
            if filled and column < whole.size:
                return 0, 0
            row, column, filled = row + filled, 0, False
        elif column == whole.size:
            return 0, 0
        at += one
    return row, count


@dataclass(frozen=True, eq=False)
class Parsed(Column):
    """Numbers, with a way back to the cells as they were spelt.

    Attributes:
        whole: Whether each cell is blank, or an integer spelt as Python spells it.
    """

    cells: Floats
    whole: bool
    spelt: Callable[[], Column]

    def numbers(self) -> Floats:
        return self.cells

    def ids(self) -> Ids:
        exact = self.whole and not self.empty().any()
        return Ids(self.cells.astype(np.int64)) if exact else self.spelt().ids()

    def text(self) -> NDArray[Any]:
        return (Numbers(self.cells) if self.whole else self.spelt()).text()

    def take(self, rows: Indices) -> "Parsed":
        return Parsed(self.cells[rows], self.whole, lambda: self.spelt().take(rows))


def numeric_columns(
    body: str, delimiter: str, width: int, decimal: str | None, spelt: Callable[[], list[Text]]
) -> list[Parsed] | None:
    """The columns of the rows in `body`, or None. `spelt` splits the same rows the general way."""
    mark = decimal or ("," if delimiter != "," and "," in body else ".")
    in_doubt = not decimal and delimiter != "," and mark in body
    if mark == delimiter or (in_doubt and not re.search(rf"[{mark}](\d\d?\b|\d{{4}})", body)):
        return None
    text = np.frombuffer((body if body.endswith("\n") else f"{body}\n").encode(), np.uint8)
    most = min(int(np.count_nonzero(text == _NEWLINE)), text.size // width + 1)
    values, whole = np.empty((width, most)), np.ones(width, bool)
    unread, ends = np.empty_like(text), np.empty(text.size, np.int32)  # unwritten pages are free
    ends[0] = 0
    size, count = _split(text, ord(delimiter), ord(mark), values, whole, unread, ends)
    if not size:
        return None
    values = values[:, :size]
    if count:
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(unread)]
        cells = pa.Array.from_buffers(pa.string(), count, buffers)
        try:
            values.T[np.isinf(values.T)] = Text(cells).numbers()
        except BadCell:
            return None
    return [
        Parsed(values[c], bool(whole[c]), partial(lambda c: spelt()[c], c)) for c in range(width)
    ]
