"""Splitting many rows of plain numbers into columns, in one compiled pass on all cores."""

import re
from functools import partial
from itertools import pairwise

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._threads import in_order, thread_count
from nashflow.roads.formats._columns import Form
from nashflow.roads.formats._decimals import ONE, Bytes, digits_at, number_at

_NEWLINE, _RETURN, _MINUS, _ZERO = b"\n\r-0"
_INTEGER, _BLANK, _POINT_ZERO, _OTHER = map(int, Form)
_PIECE = 400_000  # bytes
_LINE_END = re.compile(b"\n")


def split_many(text: Bytes, delimiter: str, mark: str, width: int) -> tuple[Floats, list[int]]:
    """The columns of rows that each end a line, and their forms. Raises ValueError if not plain."""
    pieces, threads = _pieces(text), thread_count(None)
    room = list(in_order(partial(_most_rows, width), pieces, threads))
    firsts, values = np.cumsum([0, *room]).tolist(), np.empty((width, sum(room)))

    def split(n: int) -> tuple[slice, Bytes]:
        return _fill(pieces[n], delimiter, mark, values, firsts[n])

    rows, forms = zip(*in_order(split, range(len(pieces)), threads), strict=True)
    gaps = any(above.stop < below.start for above, below in pairwise(rows))  # left by blank rows
    values = np.hstack([values[:, part] for part in rows]) if gaps else values[:, : rows[-1].stop]
    return values, np.max(forms, axis=0).tolist()


def _pieces(text: Bytes) -> list[Bytes]:
    ends = (_LINE_END.search(text.data, at) for at in range(_PIECE, text.size, _PIECE))
    return np.split(text, [end.end() for end in ends if end])


def _most_rows(width: int, text: Bytes) -> int:
    return min(int(np.count_nonzero(text == _NEWLINE)), text.size // width + 1)


def _fill(
    text: Bytes, delimiter: str, mark: str, values: Floats, first: int
) -> tuple[slice, Bytes]:
    """Fill `values` from row `first` on. Return the rows filled, and the form of each column."""
    forms, unread = np.zeros(len(values), np.uint8), np.empty((text.size // 100 + 9, 4), np.int64)
    last, count = _split(text, ord(delimiter), ord(mark), values, first, forms, unread)
    if last < 0:
        raise ValueError("The rows are ragged, or hold text.")
    for column, row, start, end in unread[:count].tolist():
        cell = text[start:end].tobytes().decode().removesuffix("\r")
        if cell.strip(f"0123456789+-eE{mark}"):
            raise ValueError("A cell holds text.")
        values[column, row] = float(cell.replace(mark, "."))
    return slice(first, last), forms


@kernel
def _split(
    text: Bytes, delimiter: int, mark: int, values: Floats, row: int, forms: Bytes, unread: Indices
) -> tuple[int, int]:
    """Fill `values[column, row]`. Return the next row, and how many cells are left `unread`.

    The row is -1 if those are too many, or if the rows differ in length.
    """
    at, count = _next_row(text, np.uint64(0), delimiter), 0
    while at < np.uint64(text.size):
        for column in range(forms.size):
            closer = delimiter if column < forms.size - 1 else _NEWLINE
            if forms[column] == _INTEGER and text[at] != _ZERO:  # most cells are such ids
                number, end = digits_at(text, at, np.int64(0))
                if text[end] == closer and 0 < np.int64(end - at) <= 15:
                    values[column, np.uint64(row)], at = number, end + ONE
                    continue
            value, end = number_at(text, at, mark)
            if forms[column] != _OTHER:
                forms[column] = max(forms[column], _form(text, at, end, mark))
            if text[end] != closer or np.isnan(value):
                stop, end = end, _cell_end(text, end, delimiter)
                if text[end] != closer or count == len(unread):
                    return -1, 0
                whole = end == stop + np.uint64(text[stop] == _RETURN and closer == _NEWLINE)
                if not whole or (np.isnan(value) and stop > at):
                    unread[count, 0], unread[count, 1] = column, row
                    unread[count, 2], unread[count, 3] = at, end
                    forms[column], count = _OTHER, count + 1
            values[column, np.uint64(row)], at = value, end + ONE
        at, row = _next_row(text, at, delimiter), row + 1
    return row, count


@subkernel
def _next_row(text: Bytes, first: int, delimiter: int) -> int:
    """Where the first row from here starts whose cells are not all blank."""
    at = first
    while at < np.uint64(text.size):
        if text[at] == _NEWLINE:
            first = at + ONE
        elif text[at] != delimiter and text[at] != _RETURN:
            break
        at += ONE
    return first


@subkernel
def _cell_end(text: Bytes, at: int, delimiter: int) -> int:
    while text[at] != delimiter and text[at] != _NEWLINE:
        at += ONE
    return at


@subkernel
def _form(text: Bytes, first: int, end: int, mark: int) -> int:
    if end == first:
        return _BLANK
    start = first + np.uint64(text[first] == _MINUS)
    point = digits_at(text, start, np.int64(0))[1]
    if not 0 < np.int64(point - start) <= 15 or (text[start] == _ZERO and point > first + ONE):
        return _OTHER
    if point == end:
        return _INTEGER
    zero = np.int64(end - point) == 2 and text[point] == mark and text[point + ONE] == _ZERO
    return _POINT_ZERO if zero else _OTHER
