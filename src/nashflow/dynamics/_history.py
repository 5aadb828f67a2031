"""The records of a run, kept on the host as they arrive."""

from typing import Any, NamedTuple

import numpy as np

from nashflow.core import Remap
from nashflow.core._arrays import concatenated
from nashflow.dynamics._record import BY_COORDINATE

Table = dict[str, np.ndarray]


class _Origin(NamedTuple):
    """For each coordinate and each group of a later game, its earlier index, or -1."""

    coordinates: np.ndarray
    groups: np.ndarray

    def then(self, later: _Origin) -> _Origin:
        return _Origin(*(_gather(a, b, -1) for a, b in zip(self, later, strict=True)))


class History:
    """Rows by name. "step" is shared by all runs; in a batch the rest have the run first."""

    def __init__(self, runs: int | None) -> None:
        self._axis = 0 if runs is None else 1
        self._entries: list[Table | _Origin] = []

    def add(self, rows: dict[str, Any]) -> None:
        """Append a table."""
        if rows:
            self._entries.append({name: np.asarray(values) for name, values in rows.items()})

    def add_first(self, steps: np.ndarray, buffers: dict[str, Any]) -> None:
        """Append the first rows of `buffers`, one for each of `steps`."""
        if len(steps):
            first = np.arange(len(steps))
            rows = {name: np.take(np.asarray(a), first, self._axis) for name, a in buffers.items()}
            self.add(rows | {"step": steps})

    def add_before(self, step: int, table: Table) -> None:
        """Append the rows of `table` that come before `step`."""
        steps = table.get("step", np.zeros(0))
        self.add_first(steps[steps < step], {k: a for k, a in table.items() if k != "step"})

    def add_row(self, step: int, values: dict[str, Any]) -> None:
        """Append one row."""
        row = {name: np.expand_dims(value, self._axis) for name, value in values.items()}
        self.add(row and row | {"step": np.array([step])})

    def follow(self, remap: Remap) -> None:
        """Have the rows so far end up in the coordinates that `remap` leads to."""
        tables = (entry for entry in self._entries if isinstance(entry, dict))
        if next(tables, {}).keys() & {*BY_COORDINATE, "step_size"}:
            coordinates = np.where(remap.fresh, -1, remap.source)
            groups = np.where(remap.group_fresh, -1, remap.group_source)
            self._entries.append(_Origin(coordinates, groups))

    def table(self) -> Table:
        """All rows. An action has zeros where it was not yet known."""
        tables, origin = [], None
        for entry in reversed(self._entries):
            if isinstance(entry, _Origin):
                origin = entry if origin is None else entry.then(origin)
            else:
                tables.append(entry if origin is None else self._moved(entry, origin))
        joined = {
            name: concatenated([t[name] for t in tables[::-1]], 0 if name == "step" else self._axis)
            for name in (tables[0] if tables else ())
        }
        for rows in joined.values():
            rows.flags.writeable = False
        self._entries = [joined] if joined else []
        return joined

    def _moved(self, table: Table, origin: _Origin) -> Table:
        maps = dict.fromkeys(BY_COORDINATE & table.keys(), origin.coordinates)
        if np.ndim(table.get("step_size", 0)) > self._axis + 1:
            maps["step_size"] = origin.groups
        return table | {name: _gather(table[name], m[..., None, :], 0) for name, m in maps.items()}


def _gather(values: np.ndarray, index: np.ndarray, fill: int) -> np.ndarray:
    """`values[..., index]`, with `fill` where the index is -1. Leading axes broadcast."""
    rank = max(values.ndim, index.ndim)
    values, index = (a.reshape((1,) * (rank - a.ndim) + a.shape) for a in (values, index))
    return np.where(index < 0, fill, np.take_along_axis(values, index, -1))
