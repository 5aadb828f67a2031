"""Rows from any source, which remember what was read. Errors name file, line and column."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._ids import Ids, positions, repeats
from nashflow.roads.io._columns import BadCell, Column, Written
from nashflow.roads.io._dialects import NO, NUMERIC, ROLES, YES, unit_in, without_side, words_of
from nashflow.roads.io._options import LARGEST_VALUE


class Field(NamedTuple):
    """The column that plays a role.

    Attributes:
        back: The column for links that run from B to A, if the directions have one each.
        unit: What the header says, if anything.
        tier: How vague its name is, from 0. A column that the user chose has -1.
    """

    name: str
    back: str | None = None
    unit: str = ""
    tier: int = 0

    @classmethod
    def chosen(cls, name: str, role: str, back: str | None) -> Self:
        """A column that the user named, with any unit that ends its name."""
        words = without_side(name)[0]
        units = (unit_in("_".join(words[cut:]), role) for cut in range(1, len(words)))
        return cls(name, back, next(filter(None, units), ""), -1)


@dataclass(eq=False)
class Table:
    """Named columns of equal length, which are asked for by their roles.

    Attributes:
        source: What messages call the table.
        place: What messages call a row: its file and line.
        decimal: The decimal mark, or "" if the numbers must show it.
        metadata: Entries that came with the rows, such as "crs".
        positional: Whether columns got their names from their order, as in TNTP.
        kind: What the rows are: a key of `ROLES`.
        asked: The roles that were read, or looked for, each with the unit that it was taken in.
        reverse: Which rows stand for the direction from B to A.
    """

    source: str
    columns: dict[str, Column | Written]
    size: int
    place: Callable[[int], str]
    decimal: str = "."
    metadata: dict[str, str] = field(default_factory=dict)
    positional: bool = False
    kind: str = ""
    fields: dict[str, Field] = field(default_factory=dict)
    asked: dict[str, str] = field(default_factory=dict)
    reverse: Mask | None = None

    def __contains__(self, role: str) -> bool:
        return role in self.fields

    def name(self, role: str) -> str:
        """The name of a column that must be there."""
        if role not in self:
            mapped = f", or name it with columns: {role}=NAME" * (role in ROLES[self.kind])
            raise self.missing(role, f"Add it to the header row{mapped}.")
        return self.fields[role].name

    def called(self, name: str) -> str | None:
        """The column of this name, whatever its case, spaces and punctuation."""
        plain = "".join(words_of(name))
        alike = (own for own in self.columns if "".join(words_of(own)) == plain)
        return name if name in self.columns else next(alike, None)

    def partner(self, name: str) -> str | None:
        """The BA column of an AB one; "" if it is missing, and None if this is no AB one."""
        words, side = without_side(name)
        others = (own for own in self.columns if without_side(own) == (words, "ba"))
        return next(others, "") if side == "ab" else None

    def unit(self, role: str) -> str:
        return self.fields[role].unit if role in self else ""

    def is_blank(self, name: str) -> bool:
        return bool(self.columns[name].empty().all())

    def values(self, name: str, mark: str = "") -> NDArray[Any]:
        """Any column, as numbers if those lose nothing. `mark` is for when none shows."""
        return self.columns[name].coded().values(self._mark_of(name) or mark)

    def adopt(self, role: str, name: str) -> str:
        """Give a role to the column of this name, which must be there. Returns the role."""
        if (own := self.called(name)) is None:
            raise self.missing(name, "Correct the name.")
        self.fields[role] = Field.chosen(own, role.partition(":")[0], self.partner(own))
        return role

    def numbers(self, role: str) -> Floats:
        """A column of numbers, NaN where blank. An absent column is all blank."""
        values = self._read(role, self._numbers_in, np.nan)
        return 1000 * values if self.unit(role) == "thousands" else values

    def amounts(self, role: str, blank: float = np.nan, signed: bool = False) -> Floats:
        """A column of finite numbers that are not negative, with `blank` in the blank cells."""
        values, least = self.numbers(role), -LARGEST_VALUE if signed else 0
        if least <= values.min(initial=0) and values.max(initial=0) <= LARGEST_VALUE:
            return values
        self.refuse(np.abs(values) > LARGEST_VALUE, role, "is too large. Use a finite value.")
        self.refuse(values < least, role, "is negative. Use 0 or more.")
        return np.where(np.isnan(values), blank, values)

    def counts(self, role: str) -> tuple[Floats, int]:
        """Amounts with 0 in the empty cells, and how many those are. A spelt NaN is refused."""
        if not (blank := np.isnan(values := self.amounts(role))).any():
            return values, 0
        spelt = blank & ~self.columns[self.name(role)].empty()
        self.refuse(spelt, role, "is not a number. Use 0 for none.")
        return np.where(blank, 0, values), int(blank.sum())

    def text(self, role: str) -> NDArray[Any]:
        """A column of text, empty where blank. An absent column is all blank."""
        return self._read(role, self.text_in, "")

    def text_in(self, name: str) -> NDArray[Any]:
        return self.columns[name].coded().text()

    def words(self, role: str) -> NDArray[Any]:
        """As `text`, in lower case."""
        return np.strings.lower(self.text(role))

    def flags(self, role: str) -> Mask:
        """A column of yes and no, in which a blank is no."""
        known = np.isin(words := self.words(role), [*YES, *NO, ""])
        self.refuse(~known, role, "is neither true nor false. Use 1 or 0.")
        return np.isin(words, YES)

    def ids(self, role: str) -> Column:
        name = self.name(role)
        self.asked.setdefault(role, "")
        with self._naming(name):
            return self.columns[name].coded().ids()

    def unique_ids(self, role: str) -> Ids:
        ids = self.ids(role).rows()
        self.refuse(repeats(ids), role, "is used twice. Give each row its own id.")
        return ids

    def lookup(self, role: str, known: Ids, what: str) -> Indices:
        """Where each row's id stands among the `known` ones, each of which is `what`."""
        ids = self.ids(role)
        found = ids.per_row(positions(ids.labels, known))
        self.refuse(found < 0, role, f"is not {what}. Correct it, or delete the row.")
        return found

    def chosen(self, choice: str, setting: str) -> Mask:
        """The rows that a column of yes and no picks, or that "column=value|value" does."""
        name, has_values, values = choice.partition("=")
        own = name in self and not self.called(name)
        role = name if own else self.adopt(f"{setting}:{name}", name)
        if not has_values:
            return self.flags(role)
        return among(self.words(role), values.lower().split("|"), f"{setting}: no row has {name}")

    def take(self, rows: Indices, reverse: Mask | None = None) -> Self:
        """These rows, which remember their lines. What is read of them counts for the whole."""
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        part = replace(self, columns=columns, size=rows.size, reverse=reverse)
        part.place = lambda row: self.place(int(rows[row]))
        return part

    def _numbers_in(self, name: str) -> Floats:
        with self._naming(name):
            if not (mark := self._mark_of(name)):
                problem = "may hold a decimal mark or a thousands separator."
                cells = self.columns[name].coded()
                doubtful = cells.numbers(".") != cells.numbers(",")
                raise BadCell(doubtful & ~cells.empty(), f"{problem} Set decimal to '.' or ','.")
            return self.columns[name].numbers(mark)

    def _mark_of(self, name: str) -> str:
        """A column's decimal mark, as it or the other used numbers show it; "" if they do not."""
        if mark := self.decimal or _evident(self.columns[name]):
            return mark
        if not any(self.columns[name].marks()):
            return "."
        used = (own.name for role, own in self.fields.items() if role.split(":")[0] in NUMERIC)
        others = {_evident(self.columns[other]) for other in used} - {""}
        return others.pop() if len(others) == 1 else ""

    def refuse(self, bad: Mask, role: str, problem: str) -> None:
        """Raise for the first bad row. `problem` follows the column's name and the cell."""
        if bad.any():
            row, own = int(bad.argmax()), self.fields.get(role, Field(role))
            backwards = self.reverse is not None and self.reverse[row] and own.back is not None
            name = (own.back or f"{role}_ba") if backwards else own.name
            absent = role not in self and role in ROLES.get(self.kind, ())
            problem += f" Or name it with columns: {role}=NAME." * absent
            raise self.error(row, name, problem)

    def error(self, row: int, name: str, problem: str) -> InputError:
        column = self.columns.get(name)
        cell = column.take(np.array([row])).coded().text()[0] if column else ""
        subject = f"{name} {shown(cell)}" if cell else name
        return InputError(f"{self.place(row)}: {subject} {problem}")

    def missing(self, name: str, remedy: str) -> InputError:
        found = listed(self.columns)
        return InputError(f"{self.source}: no column {shown(name)} among {found}. {remedy}")

    def _read(self, role: str, read: Callable[[str], NDArray[Any]], blank: object) -> NDArray[Any]:
        own = self.fields.get(role, Field(""))
        self.asked.setdefault(role, own.unit)
        values = read(own.name) if own.name else np.full(self.size, blank)
        if own.back is None or self.reverse is None:
            return values
        return np.where(self.reverse, read(own.back) if own.back else np.array(blank), values)

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadCell as bad:
            raise self.error(bad.row, name, bad.problem) from None


def among(cells: NDArray[Any], chosen: list[str], problem: str) -> Mask:
    if unknown := set(chosen).difference(cells.tolist()):
        raise InputError(f"{problem} {min(unknown)!r}. Correct or remove it.")
    return np.isin(cells, chosen)


def _evident(column: Column | Written) -> str:
    return next((marks for marks in column.marks() if len(marks) == 1), "")
