"""Rows from any source, whose errors name the file, line and column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._columns import BadCell, Column, Ids, repeats
from nashflow.roads.formats._limits import LARGEST_VALUE
from nashflow.roads.formats._names import NAMES, plain

Cells = TypeVar("Cells")

YES = ["1", "1.0", "true", "t", "yes", "y"]
NO = ["0", "0.0", "false", "f", "no", "n"]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length.

    A column is asked for by its role (a key of `NAMES`, such as "from") or by its own name.

    Attributes:
        source: What messages call the table.
        place: What messages call a row: its file and line.
        roles: The user's choice of column for some roles.
        metadata: Entries that came before the rows.
        positional: Whether columns got their names from their order, as in TNTP.
    """

    source: str
    columns: dict[str, Column]
    size: int
    place: Callable[[int], str]
    roles: Mapping[str, str] = field(default_factory=dict)
    metadata: dict[str, str] = field(default_factory=dict)
    positional: bool = False

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(plain(name), []).append(name)
        return names

    @cached_property
    def _found(self) -> dict[str, str | None]:
        return {}

    def find(self, role: str) -> str | None:
        """The name of the column that plays a role, if any does."""
        if role not in self._found:
            self._found[role] = self._search(role)
        return self._found[role]

    def _search(self, role: str) -> str | None:
        chosen = self.roles.get(role)
        if chosen in self.columns:
            return chosen
        for spelling in [plain(chosen)] if chosen else NAMES.get(role, [plain(role)]):
            if not (names := self._by_plain_name.get(spelling)):
                continue
            match [name for name in names if chosen or name not in self.roles.values()]:
                case [name]:
                    return None if role == "b" and name == self.find("to") else name
                case [_, *_]:
                    raise InputError(
                        f"{self.source}: any of the columns {listed(names)} could be {role!r}. "
                        f"Rename all but one, or choose one with columns: {role}=NAME."
                    )
        if chosen:
            raise self._missing(chosen, "Correct the name given in columns.")
        return role if role in self.columns and role not in NAMES else None

    def __contains__(self, role: str) -> bool:
        return self.find(role) is not None

    def name(self, role: str) -> str:
        """The name of a column that must be there."""
        if (name := self.find(role)) is None:
            mapped = f", or name it with columns: {role}=NAME" if role in NAMES else ""
            raise self._missing(role, f"Add it to the header row{mapped}.")
        return name

    def numbers(self, role: str) -> Floats:
        """A column of numbers, NaN where blank. An absent column is all blank."""
        if role not in self:
            return np.full(self.size, np.nan)
        return self._read(role, lambda column: column.numbers())

    def amounts(self, role: str, blank: float = np.nan, signed: bool = False) -> Floats:
        """A column of finite numbers that are not negative, with `blank` in the blank cells."""
        if role not in self:
            return np.full(self.size, float(blank))
        values = self.numbers(role)
        least = -LARGEST_VALUE if signed else 0
        if not _within(values, least):
            self.refuse(np.abs(values) > LARGEST_VALUE, role, "is too large. Use a finite value.")
            self.refuse(values < least, role, "is negative. Use 0 or more.")
            values = np.where(np.isnan(values), blank, values)
        return values

    def counts(self, role: str) -> tuple[Floats, int]:
        """Amounts with 0 in the empty cells, and how many those are. A spelt NaN is refused."""
        if _within(values := self.numbers(role), 0):
            return values, 0
        blank = np.isnan(self.amounts(role))
        spelt = blank & ~self.columns[self.name(role)].empty()
        self.refuse(spelt, role, "is not a number. Use 0 for none.")
        return np.where(blank, 0, values), int(blank.sum())

    def text(self, role: str) -> NDArray[Any]:
        """A column of text, empty where blank. An absent column is all blank."""
        return self.columns[self.name(role)].text() if role in self else np.full(self.size, "")

    def blank(self, role: str) -> Mask:
        """Which cells have no text."""
        return self.columns[self.name(role)].blank() if role in self else np.ones(self.size, bool)

    def integers(self, role: str) -> NDArray[Any] | None:
        return self.columns[self.name(role)].integers() if role in self else None

    def flags(self, role: str, blank: bool) -> Mask:
        """A column of yes and no."""
        if (bits := self.integers(role)) is not None and ((bits == 0) | (bits == 1)).all():
            return np.asarray(bits == 1)
        words = np.strings.lower(self.text(role))
        yes, no = np.isin(words, YES), np.isin(words, NO)
        self.refuse(~(yes | no | (words == "")), role, "is neither true nor false. Use 1 or 0.")
        return ~no if blank else yes

    def ids(self, role: str) -> Ids:
        return self._read(role, lambda column: column.ids())

    def unique_ids(self, role: str) -> NDArray[Any]:
        ids = self.ids(role).values().copy()  # not the user's own array
        remedy = "Give each row its own id; a spreadsheet may have rounded long ones."
        self.refuse(repeats(ids), role, f"is used twice. {remedy}")
        return ids

    def lookup(self, role: str, known: NDArray[Any], what: str) -> Indices:
        """Where each row's id stands among the `known` ones, each of which is `what`."""
        found = self.ids(role).among(known)
        self.refuse(found < 0, role, f"is not {what}. Correct it, or delete the row.")
        return found

    def take(self, rows: Indices) -> Self:
        """These rows, which remember their lines."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, size=rows.size, place=lambda r: self.place(rows[r]))

    def refuse(self, bad: Mask, role: str, problem: str) -> None:
        """Raise for the first bad row. `problem` follows the column's name and the cell."""
        if bad.any():
            raise self._error(int(bad.argmax()), role, problem)

    def _error(self, row: int, role: str, problem: str) -> InputError:
        name = self.find(role)
        cell = self.columns[name].take(np.array([row])).text()[0] if name else ""
        subject = f"{name} {shown(cell)}" if cell else name or role
        return InputError(f"{self.place(row)}: {subject} {problem}")

    def _missing(self, name: str, remedy: str) -> InputError:
        found = listed(self.columns)
        return InputError(f"{self.source}: no column {shown(name)} among {found}. {remedy}")

    def _read(self, role: str, read: Callable[[Column], Cells]) -> Cells:
        try:
            return read(self.columns[self.name(role)])
        except BadCell as bad:
            raise self._error(bad.row, role, bad.problem) from None


def _within(values: Floats, least: float) -> bool:
    """Whether there are values, and none is blank, too small or too large."""
    return bool(values.size and least <= values.min() and values.max() <= LARGEST_VALUE)
