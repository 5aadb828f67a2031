"""Text cells, and the numbers and ids that people spell in them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._columns import TEXT, Column, Ids, refuse
from nashflow.roads.formats._limits import LIMITS

_BLANK = r"(?i)^(|nan|na|#?n/a|null|none)$"
_SPACING = " '\u2019\u00a0\u2009\u202f"
_THOUSANDS = {".": f"[,{_SPACING}]", ",": f"[.{_SPACING}]"}


def _matches(cells: pa.Array, pattern: str) -> Mask:
    found = pc.cast(pc.match_substring_regex(cells, pattern), pa.uint8())
    return _to_numpy(found, np.uint8).view(bool)


def _holds(cells: pa.Array, byte: bytes) -> bool:
    """A quick look at the bytes of all cells together."""
    data = cells.buffers()[2]
    return data is not None and byte in data.to_pybytes()


def _to_numpy(array: pa.Array, kind: type) -> NDArray[Any]:
    """Arrow's own conversions import pandas, which takes longer than reading a city."""
    return np.from_dlpack(array).astype(kind) if len(array) else np.empty(0, kind)


def _spelt_with(mark: str, cells: pa.Array) -> Mask:
    """Which cells are numbers if `mark` is the decimal mark."""
    whole = rf"(\d+|[1-9]\d{{0,2}}({_THOUSANDS[mark]}\d{{3}})+)"
    number = rf"({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
    return _matches(cells, f"(?i)^[-+\u2212]?({number}|inf|infinity)$")


def _evident_marks(cells: pa.Array) -> set[str]:
    """The decimal marks without which some cell is no number."""
    point, comma = _spelt_with(".", cells), _spelt_with(",", cells)
    return {mark for mark, only in [(".", point > comma), (",", comma > point)] if only.any()}


def _numbers(cells: pa.Array, mark: str) -> Floats:
    if mark == "." or not _holds(cells, b"."):
        with suppress(pa.ArrowInvalid):
            pointed = cells if mark == "." else pc.replace_substring(cells, ",", ".")
            return _to_numpy(pc.cast(pointed, pa.float64()), np.float64)
    bad = ~(_spelt_with(mark, cells) | _matches(cells, _BLANK))
    refuse(bad, f"is not a number. Write it like 1234{mark}5, with no unit.")
    for old, new in [(_THOUSANDS[mark], ""), (",", "."), ("\u2212", "-"), (_BLANK, "nan")]:
        cells = pc.replace_substring_regex(cells, old, new)
    return _to_numpy(pc.cast(cells, pa.float64()), np.float64)


@dataclass(frozen=True, eq=False)
class Spelling:
    """How a table writes numbers: as `stated`, or else as its `columns` show."""

    stated: str | None = "."
    columns: Iterable[pa.Array] = ()

    @cached_property
    def _marks(self) -> set[str]:
        return set().union(*map(_evident_marks, self.columns))

    def mark_of(self, cells: pa.Array) -> str:
        if self.stated:
            return self.stated
        if not (_holds(cells, b".") or _holds(cells, b",")):
            return "."
        if len(first := _evident_marks(cells[:100])) == 1:
            return first.pop()
        if own := _evident_marks(cells):
            return max(own, key=lambda mark: (_spelt_with(mark, cells).sum(), mark))
        if len(self._marks) != 1:
            problem = "may hold a decimal mark or a thousands separator. "
            doubtful = _matches(cells, "[.,]") & _spelt_with(".", cells)
            refuse(doubtful, problem + "Set decimal to '.' or ','.")
        return max(self._marks, default=".")


@dataclass(frozen=True, eq=False)
class Text(Column):
    """Strings without padding or nulls."""

    cells: pa.Array
    spelling: Spelling = Spelling()

    @classmethod
    def of(cls, cells: list[str], mark: str) -> "Text":
        return cls(pa.array(cells, pa.string()), Spelling(mark))

    def empty(self) -> Mask:
        return _matches(self.cells, "^$")

    def blank(self) -> Mask:
        return _matches(self.cells, "^(NaN)?$")

    def numbers(self) -> Floats:
        mark = self.spelling.mark_of(self.cells)
        if len(self.cells) > 1000:
            _numbers(self.cells[:100], mark)  # a column of words fails at once
        return _numbers(self.cells, mark)

    def ids(self) -> Ids:
        return self._ids

    @cached_property
    def _ids(self) -> Ids:
        coded = pc.dictionary_encode(self.cells)
        labels, codes = coded.dictionary, _to_numpy(coded.indices, np.intp)
        lengths, longest = (
            _to_numpy(pc.utf8_length(labels), np.int32),
            LIMITS["characters in an id"],
        )
        if not lengths.all() or _holds(labels, b"NaN"):
            refuse(self.blank(), "is missing. Fill it in, or delete the row.")
        if (too_long := lengths > longest).any():
            refuse(too_long[codes], f"is longer than the limit of {longest} characters for an id.")
        # A column with blanks in it comes out of pandas as 7.0, and means 7.
        if _holds(labels, b".0") or _holds(labels, b",0"):
            labels = pc.replace_substring_regex(labels, r"^(-?\d+)[.,]0$", r"\1")
        if _matches(labels, r"^(0|-?[1-9]\d{0,17})$").all():
            return Ids(_to_numpy(pc.cast(labels, pa.int64()), np.int64), codes)
        return Ids(np.array(list(map(partial(normalize, "NFC"), labels.to_pylist())), str), codes)

    def text(self) -> NDArray[Any]:
        cells = np.array(self.cells.to_pylist(), TEXT)
        if _holds(self.cells, b"NaN"):
            cells[self.blank()] = ""
        return cells

    def take(self, rows: Indices) -> "Text":
        buffer = pa.py_buffer(rows.astype(np.int64))
        chosen = pa.Array.from_buffers(pa.int64(), rows.size, [None, buffer])
        return replace(self, cells=self.cells.take(chosen))
