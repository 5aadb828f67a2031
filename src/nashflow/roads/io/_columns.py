"""One column of cells, and the numbers and ids that people spell in them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.io._options import LIMITS

TEXT = np.dtypes.StringDType()
_SPACING = " '\u2019\u00a0\u2009\u202f"
_THOUSANDS = {".": f",{_SPACING}", ",": f".{_SPACING}"}
_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(((\d+|[1-9]\d{{0,2}}([{between}]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)"
        r"(e[-+]?\d+)?|inf|infinity)",
        re.IGNORECASE | re.ASCII,
    )
    for mark, between in _THOUSANDS.items()
}
_NO_NUMBER = ("", "nan", "na", "n/a", "#n/a", "null", "<null>", "none", "--")
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0)?")  # pandas writes 7.0 beside blanks
_CODE = re.compile(r"0\d.*|\d{16,}")  # digits that a number would not keep


class BadCell(Exception):
    """A cell cannot be read as asked. The table adds the file, line and column."""

    def __init__(self, bad: Mask, problem: str) -> None:
        self.row = int(bad.argmax())
        self.problem = problem


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or text without padding. With `codes`, row i holds `labels[codes[i]]`."""

    labels: NDArray[Any]
    codes: Indices | None = None

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Column:
        """From an array, or from Python's own values."""
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "bif":
            return cls(np.asarray(cells, np.float64 if cells.dtype.kind == "f" else np.int64))
        cells = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
        with suppress(OverflowError):
            if (kinds := set(map(type, cells))) <= {int, bool, np.int64}:
                return cls(np.array(cells, np.int64))
        if kinds <= {float, np.float64, type(None)}:
            return cls(np.array(cells, np.float64))
        index: dict[str, int] = {}
        codes = [index.setdefault(text, len(index)) for text in map(as_cell, cells)]
        return cls(np.array(list(index), TEXT), np.array(codes, np.intp))

    def coded(self) -> Column:
        return self

    def per_row(self, per_label: NDArray[Any]) -> NDArray[Any]:
        return per_label if self.codes is None else per_label.take(self.codes)

    def rows(self) -> NDArray[Any]:
        return self.per_row(self.labels)

    def take(self, rows: Indices) -> Column:
        if self.codes is None:
            return Column(self.labels[rows])
        held = np.bincount(self.codes[rows], minlength=self.labels.size) > 0
        return Column(self.labels[held], (held.cumsum() - 1)[self.codes[rows]])

    @property
    def is_text(self) -> bool:
        return self.labels.dtype.kind not in "if"

    def words(self) -> list[str]:
        """The text of each label; empty where blank."""
        words = self.labels.tolist()
        return ["" if w == "NaN" else w for w in words] if self.is_text else [*map(as_cell, words)]

    def text(self) -> NDArray[Any]:
        return self.per_row(np.array(self.words(), TEXT))

    def empty(self) -> Mask:
        """Which cells hold nothing at all."""
        return self.per_row(self.labels == "" if self.is_text else np.isnan(self.labels))

    def marks(self) -> Iterator[str]:
        """For each cell with a point or a comma, the decimal marks that make it a number."""
        return _marks(self.labels.tolist() if self.is_text else [])

    def numbers(self, mark: str) -> Floats:
        """NaN where blank."""
        if not self.is_text:
            return self.per_row(np.ascontiguousarray(self.labels, np.float64))
        words = [word.lower() for word in self.labels.tolist()]
        bad = [word not in _NO_NUMBER and not _NUMBER[mark].fullmatch(word) for word in words]
        self._refuse(bad, f"is not a number. Write it like 1234{mark}5, with no unit.")
        plain = str.maketrans(f"{mark}\u2212", ".-", _THOUSANDS[mark])
        values = [np.nan if word in _NO_NUMBER else float(word.translate(plain)) for word in words]
        return self.per_row(np.array(values, np.float64))

    def ids(self) -> Column:
        """With integers for labels if all are such, and otherwise strings."""
        missing = "is missing. Fill it in, or delete the row."
        if not self.is_text:
            if self.labels.dtype.kind == "f":
                if not max(self.labels.max(initial=0), -self.labels.min(initial=0)) < 2**53:
                    self._refuse(np.isnan(self.labels), missing)
                    self._refuse(abs(self.labels) >= 2**53, "is too long for an id. Use 15 digits.")
                self._refuse(self.labels != self.labels.round(), "is not an id. Use whole numbers.")
            with np.errstate(invalid="ignore"):  # of labels that no row holds
                return Column(self.labels.astype(np.int64, copy=False), self.codes)
        words, longest = self.words(), LIMITS["characters in an id"]
        self._refuse([not word for word in words], missing)
        too_long = f"is longer than the limit of {longest} characters for an id."
        self._refuse([len(word) > longest for word in words], too_long)
        whole = list(map(_INTEGER.fullmatch, words))
        names = [n[1] if n else normalize("NFC", w) for n, w in zip(whole, words, strict=True)]
        labels = np.array(list(map(int, names)), np.int64) if all(whole) else np.array(names, str)
        return Column(labels, self.codes)

    def values(self, mark: str) -> NDArray[Any]:
        """Numbers if they lose nothing, and otherwise text. For columns of the user's own."""
        if not self.is_text:
            return self.rows()
        words = self.words()
        if all(map(_INTEGER.fullmatch, words)):
            return self.ids().rows()
        with suppress(BadCell):
            if mark and any(words) and not any(map(_CODE.fullmatch, words)):
                return self.numbers(mark)
        return self.text()

    def _refuse(self, bad: Mask | list[bool], problem: str) -> None:
        if np.any(bad) and (rows := self.per_row(np.asarray(bad))).any():
            raise BadCell(rows, problem)


@dataclass(frozen=True, eq=False)
class Written:
    """A column of a text file, left in Arrow until it is known to be numbers or labels."""

    cells: Any

    def coded(self) -> Column:
        return self._coded

    @cached_property
    def _coded(self) -> Column:
        coded = self.cells.dictionary_encode()
        return Column(np.array(coded.dictionary.to_pylist(), TEXT), _array(coded.indices, np.int32))

    def take(self, rows: Indices) -> Self:
        import pyarrow as pa

        chosen = [None, pa.py_buffer(rows.astype(np.int64))]
        return type(self)(self.cells.take(pa.Array.from_buffers(pa.int64(), rows.size, chosen)))

    def empty(self) -> Mask:
        import pyarrow.compute as pc

        return _array(pc.binary_length(self.cells), np.int32) == 0

    def marks(self) -> Iterator[str]:
        if self._holds(b".") or self._holds(b","):
            yield from _marks(self.cells[:100].to_pylist())
            yield from self.coded().marks()

    def numbers(self, mark: str) -> Floats:
        """Arrow reads plain numbers. Whatever it refuses is read, or refused, as labels."""
        import pyarrow.compute as pc

        cells = self.cells if mark == "." else pc.replace_substring(self.cells, ",", ".")
        if not pc.min(pc.binary_length(cells)).as_py():
            cells = pc.replace_substring_regex(cells, "^$", "nan")
        with suppress(ValueError):
            if mark == "." or not self._holds(b"."):
                return _array(cells.cast("float64"), np.float64)
        return self.coded().numbers(mark)

    def _holds(self, byte: bytes) -> bool:
        return bool(re.search(re.escape(byte), self.cells.buffers()[2] or b""))


def as_cell(value: object) -> str:
    """Any value as the text of a cell."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0") if value == value else ""
    if isinstance(value, bytes):
        return value.hex()
    return "" if value is None else str(value).strip().encode(errors="replace").decode()


def _marks(words: Iterable[str]) -> Iterator[str]:
    pointed = (word for word in words if "." in word or "," in word)
    return ("".join(mark for mark in ".," if _NUMBER[mark].fullmatch(word)) for word in pointed)


def _array(cells: Any, kind: type) -> NDArray[Any]:
    """Arrow's own conversions import pandas, which takes longer than reading a city."""
    return np.asarray(np.from_dlpack(cells), kind) if len(cells) else np.empty(0, kind)
