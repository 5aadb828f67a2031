"""One column of a table, and ids that are matched across tables."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Indices, Mask

TEXT = np.dtypes.StringDType()


class Form(IntEnum):
    """How a number is spelt. A column has the highest form among its cells."""

    INTEGER = 0  # as Python spells it, in at most 15 digits
    BLANK = 1
    POINT_ZERO = 2  # 7.0, which as an id means 7
    OTHER = 3


class BadCell(Exception):
    """A cell cannot be read as asked. The table adds the file, line and column."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def refuse(bad: Mask, problem: str) -> None:
    if bad.any():
        raise BadCell(int(bad.argmax()), problem)


class Column(ABC):
    @abstractmethod
    def numbers(self) -> Floats:
        """The cells as numbers; NaN where blank."""

    @abstractmethod
    def ids(self) -> "Ids":
        """The cells as ids, none of which may be blank."""

    @abstractmethod
    def text(self) -> NDArray[Any]:
        """The cells as text; empty where blank."""

    @abstractmethod
    def take(self, rows: Indices) -> "Column":
        """The cells of these rows."""

    def empty(self) -> Mask:
        """Which cells hold nothing at all."""
        return np.isnan(self.numbers())

    def blank(self) -> Mask:
        """Which cells have no `text`."""
        return np.asarray(self.text() == "")

    def integers(self) -> NDArray[Any] | None:
        """The cells, if they are known at no cost to be whole numbers and spelt as such."""
        return None

    def values(self) -> NDArray[Any]:
        """Numbers if every cell is one, and otherwise text."""
        try:
            return self.numbers()
        except BadCell:
            return self.text()


@dataclass(frozen=True, eq=False)
class Numbers(Column):
    cells: NDArray[Any]

    def numbers(self) -> Floats:
        return np.ascontiguousarray(self.cells, np.float64)

    def ids(self) -> "Ids":
        if self.cells.dtype == np.int64:
            return Ids(self.cells)
        with np.errstate(invalid="ignore"):
            whole = self.cells.astype(np.int64)
        refuse(whole != self.cells, "is not an id. Use whole numbers.")
        if self.cells.dtype.kind == "f" and whole.size and max(whole.max(), -whole.min()) >= 2**53:
            refuse(np.abs(self.cells) >= 2**53, "is too long for an id. Use at most 15 digits.")
        return Ids(whole)

    def text(self) -> NDArray[Any]:
        cells = self.cells.tolist()
        return np.array([str(c).removesuffix(".0") if c == c else "" for c in cells], TEXT)

    def blank(self) -> Mask:
        return self.empty()

    def integers(self) -> NDArray[Any] | None:
        return self.cells if self.cells.dtype == np.int64 else None

    def take(self, rows: Indices) -> "Numbers":
        return Numbers(self.cells[rows])


@dataclass(frozen=True, eq=False)
class Ids(Column):
    """Integers or strings. With `codes`, row i holds `labels[codes[i]]`."""

    labels: NDArray[Any]
    codes: Indices | None = None

    def per_row(self, per_label: NDArray[Any]) -> NDArray[Any]:
        return per_label if self.codes is None else per_label.take(self.codes, mode="clip")

    def coded(self) -> "Ids":
        """The same ids with few labels, if they are small integers. Some row holds each label."""
        if self.codes is not None or self.labels.dtype != np.int64:
            return self
        if (most := self.labels.view(np.uint64).max(initial=0)) >= self.labels.size:
            return self
        held = np.zeros(most + 1, bool)
        held[self.labels] = True
        return Ids(np.where(held, np.arange(held.size), self.labels[0]), self.labels)

    def values(self) -> NDArray[Any]:
        return self.per_row(self.labels)

    def among(self, known: NDArray[Any]) -> Indices:
        """Where each row's id stands among the `known` ones; -1 if nowhere."""
        return self.per_row(positions(self.labels, known))

    def numbers(self) -> Floats:
        return self.values().astype(np.float64)

    def ids(self) -> "Ids":
        return self

    def text(self) -> NDArray[Any]:
        return self.values().astype(TEXT)

    def take(self, rows: Indices) -> "Ids":
        return Ids(self.labels, rows if self.codes is None else self.codes[rows])


def positions(wanted: NDArray[Any], known: NDArray[Any]) -> Indices:
    """Where each wanted id stands among the known ones; -1 if nowhere. 7 matches "7"."""
    if not (known.size and wanted.dtype.kind == known.dtype.kind == "i"):
        index = dict(zip(map(str, known.tolist()), count()))
        ids = (
            Ids(*np.unique(wanted, return_inverse=True))
            if wanted.dtype.kind == "i"
            else Ids(wanted)
        )
        found = map(index.get, map(str, ids.labels.tolist()), repeat(-1))
        return ids.per_row(np.fromiter(found, np.int32))
    if known.min() >= 0 and (most := known.max()) < 4 * (known.size + wanted.size):
        table = np.full(most + 2, -1, np.int32)
        table[known] = np.arange(known.size)
        negative = wanted.min(initial=0) < 0
        return table.take(
            np.where(wanted < 0, table.size, wanted) if negative else wanted, mode="clip"
        )
    order = np.argsort(known).astype(np.int32)
    nearest = order[np.searchsorted(known[order], wanted).clip(max=known.size - 1)]
    return np.where(known[nearest] == wanted, nearest, np.int32(-1))


def joined(*ids: NDArray[Any]) -> NDArray[Any]:
    """Several arrays of ids as one, which holds strings if any of them does."""
    integers = all(part.dtype.kind == "i" for part in ids)
    return np.concatenate(ids if integers else [part.astype(str) for part in ids])


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, which hashes and is several times slower on ids."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1])])


def repeats(values: NDArray[Any]) -> Mask:
    """Which entries equal an earlier one."""
    if (values[1:] > values[:-1]).all():
        return np.zeros(values.size, bool)
    again = np.ones(values.size, bool)
    again[np.unique(values, return_index=True)[1]] = False
    return again
