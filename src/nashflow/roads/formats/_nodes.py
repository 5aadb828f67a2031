"""The nodes of a network: their ids, their positions, and which of them are zones."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads.formats import _tntp
from nashflow.roads.formats._columns import distinct, joined, positions
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._reading import Draft, Reading
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._zones import Zones


@dataclass
class Nodes:
    """`what` is how a message describes one of them."""

    ids: NDArray[Any]
    zones: Zones
    coordinates: Floats | None
    what: str = "a node"


def read_nodes(draft: Draft, reading: Reading) -> Nodes:
    """The nodes of the node table, or else those that the links join."""
    source = draft.source_of("nodes", reading.options.nodes)
    table = None if source is None else reading.table(source, "node", _tntp.read_nodes)
    if table and not draft.links.positional:
        ids = table.unique_ids("node")
        within_limit("nodes", ids.size, table.source)
        if ids.dtype.kind != "i":
            _refuse_footers(table, ids, _linked(draft.links))
        zones = Zones.of_table(table, ids, by_zone_id=reading.options.zones != "nodes")
        return Nodes(ids, zones, _coordinates(table, ids, reading), f"a node in {table.source}")
    ids = _linked(draft.links)
    listed = np.zeros(ids.size, bool)
    if draft.links.positional:
        ids, listed = _with_declared(draft.links, ids)
    within_limit("nodes", ids.size, draft.links.source)
    coordinates = _coordinates(table, ids, reading) if table else None
    return Nodes(ids, Zones.of_nodes(ids, listed), coordinates)


def through_nodes(network: Network, zones: Indices, reading: Reading) -> Mask:
    """Which nodes a route may pass through. The options overrule TNTP's header."""
    options, through = reading.options, network.through.copy()
    first = options.first_thru_node
    if first is None and not options.through_zones:
        first = int(_tntp.number(network.metadata, "FIRST THRU NODE", 1))
    if first is not None and first > 1:
        if network.node_ids.dtype.kind != "i":
            raise InputError("first_thru_node needs whole-number node ids. Use through_zones.")
        through &= network.node_ids >= float(first)
    if options.through_zones is False:
        through[zones] = False
    if blocked := np.count_nonzero(~through):
        reading.note(f"Routes may start or end at {blocked:,} nodes, but not pass through them.")
    left, entered = np.zeros((2, through.size), bool)
    left[network.tail] = entered[network.head] = True
    if (through & left & entered)[zones].any():
        reading.note("Routes may pass through zones, unless through_zones is turned off.")
    return through


def _linked(links: Table) -> NDArray[Any]:
    return distinct(joined(*(links.ids(end).labels for end in ("from", "to"))))


def _refuse_footers(table: Table, ids: NDArray[Any], linked: NDArray[Any]) -> None:
    """A row that no link reaches is no node if it is called a total, or is a word among numbers."""
    footer = re.compile(r"(?i)((grand|sub)\W?)?totals?\W*|sum\W*")
    if linked.dtype.kind == "i" and (positions(linked, ids) >= 0).all():
        footer = re.compile(r"\D.*[^\W\d].*")
    apart = positions(ids, linked) < 0
    apart[apart] = [bool(footer.fullmatch(name)) for name in ids[apart].tolist()]
    problem = "is on no link, and looks like a total or a remark. Delete the row."
    table.refuse(apart, "node", problem)


def _with_declared(links: Table, ids: NDArray[Any]) -> tuple[NDArray[Any], Mask]:
    """Check TNTP's count of nodes, and add the zones that no link reaches."""
    declared = _tntp.number(links.metadata, "NUMBER OF NODES", np.inf)
    ends = np.array([links.numbers("from"), links.numbers("to")])
    beyond = ends > declared
    # Ids with gaps pass the count, which is a slip only if they are too many or one does so alone.
    slip = ids.size > declared or (ids.size < declared and beyond.sum() == 1)
    unknown = (ends < 0) | (beyond & slip)
    for end, bad in zip(("from", "to"), unknown, strict=True):
        links.refuse(bad, end, "is not among the <NUMBER OF NODES>. Correct it, or that number.")
    zones = np.arange(1, int(_tntp.number(links.metadata, "NUMBER OF ZONES", 0)) + 1)
    ids = np.union1d(ids, zones)
    return ids, positions(ids, zones) >= 0


def _coordinates(table: Table, ids: NDArray[Any], reading: Reading) -> Floats | None:
    if "x" not in table or "y" not in table:
        return None
    given = np.column_stack([table.amounts(axis, signed=True) for axis in "xy"])
    coordinates = np.vstack([given, [np.nan, np.nan]])[positions(ids, table.unique_ids("node"))]
    unplaced = np.isnan(coordinates).any(axis=1)
    coordinates[unplaced] = np.nan
    if unplaced.any():
        reading.note(f"{unplaced.sum():,} nodes have no coordinates.")
    return None if unplaced.all() else coordinates
