"""A network's nodes: their ids and places, which are zones, and which a route may pass through."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._ids import Ids, distinct, joined, positions, repeats
from nashflow.roads._network import Network
from nashflow.roads.io._checks import doubtful, unused
from nashflow.roads.io._gis import shapes_of
from nashflow.roads.io._options import within_limit
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table

_BY_NODE = "zones to 'nodes' if demand is between node ids"


@dataclass
class Zones:
    """The ids that demand may use, and the node of each; -1 for a zone of several nodes.

    Attributes:
        listed: Which ids are zones for certain. Demand adds those that it names.
        members: For each zone without a node, the nodes in it.
    """

    ids: Ids
    nodes: Indices
    listed: Mask
    are_nodes: bool = True
    members: Mapping[int, Indices] = field(default_factory=dict)

    @classmethod
    def of_nodes(cls, node_ids: Ids, listed: Mask) -> Self:
        return cls(node_ids, np.arange(node_ids.size, dtype=np.int32), listed.copy())

    @classmethod
    def of_table(cls, table: Table, node_ids: Ids, centroid: Mask, reading: Reading) -> Self:
        """A zone's node is its only one, or else its only centroid. 0 may be a filler."""
        cells = table.text("zone") if reading.options.zones != "nodes" else np.full(table.size, "")
        zero = np.isin(cells, ["0", "0.0"])
        filler = zero & (reading.dialect.dtalite or zero.sum() > 1)
        inside = np.flatnonzero((cells != "") & ~filler).astype(np.int32)
        if not inside.size:
            return cls.of_nodes(node_ids, centroid)
        ids, zone = np.unique(table.take(inside).ids("zone").rows(), return_inverse=True)
        refuse_lookalikes(ids, table.source, "zone", reading)
        sizes, node = np.bincount(zone), np.full(ids.size, -1, np.int32)
        chosen = (sizes[zone] == 1) | centroid[inside]
        chosen &= np.bincount(zone, chosen)[zone] == 1
        node[zone[chosen]] = inside[chosen]
        groups = np.split(inside[np.argsort(zone, kind="stable")], sizes.cumsum())
        members = {z: groups[z] for z in np.flatnonzero(node < 0).tolist()}
        return cls(ids, node, node >= 0, are_nodes=False, members=members)

    def nodes_of(self, trips: Table, volume: Floats, end: str) -> Indices:
        """The node at one end of each row. Only rows with a volume need one."""
        ids = trips.ids(end)
        zone = positions(ids.labels, self.ids).astype(np.intp)
        of_label = np.append(self.nodes, np.int32(-1)).take(zone)
        node, placed = ids.per_row(of_label), of_label.min(initial=0) >= 0
        self.listed[zone if placed else zone[of_label >= 0]] = True
        if not placed and (lost := (volume > 0) & (node < 0)).any():
            trips.refuse(lost, end, self._problem(known=ids.per_row(zone)[lost.argmax()] >= 0))
        return node

    def _problem(self, known: bool) -> str:
        if self.are_nodes:
            return "is not a node of the network. Correct it, or delete its trips."
        if not known:
            return f"is not the zone_id of any node. Correct it, or set {_BY_NODE}."
        centroids = "or to 'centroids' to join each zone's nodes to a new one"
        return f"is a zone of several nodes, with no single centroid. Set {_BY_NODE}, {centroids}."


@dataclass
class Nodes:
    """`what` is how a message describes one of them, and `centroid` marks those called so."""

    ids: Ids
    zones: Zones
    centroid: Mask
    coordinates: Floats | None
    crs: str | None
    what: str = "a node"


def read_nodes(links: Table, reading: Reading) -> Nodes:
    """The nodes of the node table, or else those that the links join."""
    tables = [reading.table(s, "nodes") for s in reading.companions("nodes", reading.options.nodes)]
    table, crs = (tables[0], tables[0].metadata.get("crs")) if tables else (None, None)
    linked = distinct(joined(*(links.ids(end).labels for end in ("from", "to"))))
    if table is None or links.positional:
        ids, listed = _with_declared(links, linked)
        within_limit("nodes", ids.size, links.source)
        refuse_lookalikes(ids, links.source, "node", reading)
        places = _coordinates(table, ids, reading) if table else None
        return Nodes(ids, Zones.of_nodes(ids, listed), np.zeros(ids.size, bool), places, crs)
    ids = table.unique_ids("node")
    within_limit("nodes", ids.size, table.source)
    refuse_lookalikes(ids, table.source, "node", reading)
    _refuse_footers(table, ids, linked)
    typed = np.isin(table.words("node_type"), ["centroid", "zone centroid", "zone_centroid"])
    centroid = table.flags("centroid") | typed
    zones = Zones.of_table(table, ids, centroid, reading)
    if zones.are_nodes and reading.options.zones != "nodes":
        _refuse_other_zones(table, ids, reading)
    places = _coordinates(table, ids, reading)
    return Nodes(ids, zones, centroid, places, crs, f"a node in {table.source}")


def refuse_lookalikes(ids: Ids, where: str, what: str, reading: Reading) -> None:
    """Ids that differ only in case or leading zeros are mostly one id, which was typed twice."""
    if ids.dtype.kind == "i" or reading.options.distinct_ids:
        return
    first: dict[str, str] = {}
    for name in ids.tolist():
        other = first.setdefault(re.sub(r"(?<![\d.,])0+(?=\d)", "", name.casefold()), name)
        if other != name:
            both = f"{where}: the {what} ids {shown(other)} and {shown(name)}"
            remedy = "Spell them alike, or set distinct_ids if they are two."
            raise InputError(f"{both} differ only in case or leading zeros. {remedy}")


def through_nodes(
    network: Network, zones: Indices, nodes: Nodes, connector: Mask, reading: Reading
) -> Mask:
    """Which nodes a route may pass through. The options overrule the files.

    Those bar centroids: nodes so marked, and zones that only connectors reach, unless that is all.
    """
    options, through = reading.options, network.through.copy()
    first = options.first_thru_node
    if first is None and not options.through_zones:
        first = int(float(network.metadata.get("FIRST THRU NODE", 1)))
    if first is not None and first > 1:
        if nodes.ids.dtype.kind != "i":
            raise InputError("first_thru_node needs whole-number node ids. Use through_zones.")
        through[: nodes.ids.size] &= nodes.ids >= float(first)
    if options.through_zones is False:
        through[zones] = False
    elif options.through_zones is None and options.first_thru_node is None:
        marked, on_street = np.zeros((2, through.size), bool)
        street = np.flatnonzero(~connector)
        on_street[network.tail[street]] = on_street[network.head[street]] = True
        by_id = not (nodes.zones.are_nodes or "FIRST THRU NODE" in network.metadata)
        marked[zones] = (reading.dialect.dtalite and by_id) | (~on_street[zones] & connector.any())
        marked[: nodes.ids.size] |= nodes.centroid
        through &= ~marked | marked[np.append(network.tail, network.head)].all()
    if blocked := np.count_nonzero(~through):
        reading.note(f"Routes may start or end at {blocked:,} nodes, but not pass through them.")
    left, entered = np.zeros((2, through.size), bool)
    left[network.tail] = entered[network.head] = True
    if (through & left & entered)[zones].any():
        reading.note("Routes may pass through zones, unless through_zones is turned off.")
    return through


def with_centroids(network: Network, zones: Zones, reading: Reading) -> Network:
    """The network with a new node for each zone of several."""
    from nashflow.roads.modelling._adding import with_connectors

    unplaced = list(zones.members)
    zones.nodes[unplaced] = np.arange(len(unplaced)) + network.n_nodes
    zones.listed[unplaced] = True
    reading.note(f"{len(unplaced):,} zones get a centroid with free connectors.")
    return with_connectors(network, {f"zone {zones.ids[z]}": zones.members[z] for z in unplaced})


def _refuse_footers(table: Table, ids: Ids, linked: Ids) -> None:
    """A row that no link reaches is no node if it is called a total, or is a word among numbers."""
    if ids.dtype.kind == "i":
        return
    footer = re.compile(r"(?i)((grand|sub)\W?)?totals?\W*|sum\W*")
    if linked.dtype.kind == "i" and (positions(linked, ids) >= 0).all():
        footer = re.compile(r"\D.*[^\W\d].*")
    apart = positions(ids, linked) < 0
    apart[apart] = [bool(footer.fullmatch(name)) for name in ids[apart].tolist()]
    problem = "is on no link, and looks like a total or a remark. Delete the row."
    table.refuse(apart, "node", problem)


def _refuse_other_zones(table: Table, ids: Ids, reading: Reading) -> None:
    """A column that gives nodes a zone each, under another number, may be what demand means."""
    for name in unused(table, reading):
        if re.fullmatch(r"(?i)(zone|taz)[_ ]?(id|no|number)?", name):
            cells = table.text_in(name)
            given = (cells != "") & (cells != "0")
            if not repeats(cells[given]).any() and (cells[given] != ids[given].astype(str)).any():
                raise doubtful(table, name, "give the zones that demand runs between", "zone")


def _with_declared(links: Table, ids: Ids) -> tuple[Ids, Mask]:
    """Check TNTP's count of nodes, and add the zones that no link reaches."""
    if not links.positional:
        return ids, np.zeros(ids.size, bool)
    declared = float(links.metadata.get("NUMBER OF NODES", np.inf))
    ends = np.array([links.numbers("from"), links.numbers("to")])
    beyond = ends > declared
    # Ids with gaps pass the count, which is a slip only if they are too many or one does so alone.
    slip = ids.size > declared or (ids.size < declared and beyond.sum() == 1)
    for end, bad in zip(("from", "to"), (ends < 0) | (beyond & slip), strict=True):
        links.refuse(bad, end, "is not among the <NUMBER OF NODES>. Correct it, or that number.")
    zones = np.arange(1, int(float(links.metadata.get("NUMBER OF ZONES", 0))) + 1)
    ids = distinct(np.append(ids, zones))
    return ids, positions(ids, zones) >= 0


def _coordinates(table: Table, ids: Ids, reading: Reading) -> Floats | None:
    given = np.full((table.size + 1, 2), np.nan)  # the last row is for nodes that it lacks
    if "geometry" in table and (table.metadata.get("crs") or "x" not in table):
        shapes = shapes_of(table, least=1)
        given[np.flatnonzero(shapes.sizes)] = shapes.points[shapes.first[:-1][shapes.sizes > 0]]
    if np.isnan(given).all() and "x" in table and "y" in table:
        given[:-1] = np.column_stack([table.amounts(axis, signed=True) for axis in "xy"])
    if np.isnan(given).all():
        return None
    coordinates = given[positions(ids, table.unique_ids("node"))]
    coordinates[unplaced := np.isnan(coordinates).any(axis=1)] = np.nan
    if unplaced.any():
        reading.note(f"{unplaced.sum():,} nodes have no coordinates.")
    return None if unplaced.all() else coordinates
