"""The names under which format 1 stored the tasks of a road network.

A name was a digest of every field of the network and the settings, as version 0.1.0 had them. A
game or a function entered it as the text of a compiled program, which cannot be had again.
"""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from nashflow._digest import digest
from nashflow.roads._network import Network
from nashflow.roads.costs._polynomial import Polynomial
from nashflow.studies.sweeps._grid import Cell
from nashflow.studies.sweeps._task import Case

_FIELDS = {
    "Network": "name node_ids link_ids tail head cost capacity length toll through zones classes "
    "zone_ids preload turns coordinates link_columns metadata notes sources",
    "VehicleClass": "trips name pce toll_factor distance_factor banned",
    "Trips": "origin destination volume",
    "Turns": "inbound outbound penalty",
    "Settings": "learner noise seeds steps measures",
}


class FormerKeys:
    """The names of one sweep's tasks. Each case is digested once."""

    def __init__(self) -> None:
        self._cases: dict[Case, set[str]] = {}

    def of(self, cell: Cell) -> set[str]:
        """The names that one task may have had. If it holds a function, no file has them."""
        case = cell.case
        if not isinstance(case.subject, Network):
            return set()
        if case not in self._cases:
            cases = (Case(network, case.scenario) for network in _as_read_then(case.subject))
            self._cases[case] = {_digest(former.changed(), False) for former in cases}
        software = f"nashflow 0.1.0 in {jax.dtypes.canonicalize_dtype(float)}"
        return {_digest(software, name, cell.settings, False) for name in self._cases[case]}


def _as_read_then(network: Network) -> list[Network]:
    """The network with the other columns that it may have had, none of which bears on play.

    Those included a polynomial's coefficients, and some text had a fixed width.
    """
    columns = dict(network.link_columns)
    if isinstance(network.cost, Polynomial):
        columns = network.cost.columns() | columns
    fixed = {k: np.array(a.tolist()) if a.dtype.kind in "OT" else a for k, a in columns.items()}
    return [network, *(dataclasses.replace(network, link_columns=c) for c in (columns, fixed))]


def _digest(*values: Any) -> str:
    return digest(a if isinstance(a, np.ndarray) else f"{a!r};" for a in _atoms(values))


def _atoms(value: Any) -> Iterator[Any]:
    """The plain values that make up `value`, and a mark for each part that is code."""
    if isinstance(value, np.ndarray | jax.Array):
        yield value.tolist() if value.dtype.kind in "OT" else np.asarray(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        kind = type(value).__qualname__
        yield kind if type(value).__module__.startswith("nashflow.") else ...
        names = _FIELDS.get(kind, "").split() or [field.name for field in dataclasses.fields(value)]
        yield from _atoms([getattr(value, name) for name in names])
    elif isinstance(value, Mapping | list | tuple):
        yield len(value)
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _atoms(item)
    elif isinstance(value, str | bytes | int | float | np.generic | None):
        yield value
    elif not isinstance(value, PurePath):
        yield ...
