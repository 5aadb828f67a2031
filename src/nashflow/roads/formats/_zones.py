"""Which node the trips of each zone start from and end at."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._columns import positions
from nashflow.roads.formats._table import Table


@dataclass
class Zones:
    """The ids that demand may use, and the node of each; -1 for a zone of several nodes.

    Attributes:
        listed: Which ids are zones for certain. Demand adds those that it names.
        members: For each zone without a node, the nodes in it.
    """

    ids: NDArray[Any]
    nodes: Indices
    listed: Mask
    are_nodes: bool = True
    members: Mapping[int, Indices] = field(default_factory=dict)

    @classmethod
    def of_nodes(cls, node_ids: NDArray[Any], listed: Mask) -> "Zones":
        return cls(node_ids, np.arange(node_ids.size, dtype=np.int32), listed)

    @classmethod
    def of_table(cls, nodes: Table, node_ids: NDArray[Any], by_zone_id: bool) -> "Zones":
        """A zone's node is its only one, or else its only centroid."""
        centroid = np.zeros(nodes.size, bool)
        if "node_type" in nodes:
            centroid = np.strings.lower(nodes.text("node_type")) == "centroid"
        inside = np.flatnonzero(~nodes.blank("zone")).astype(np.int32)
        if not by_zone_id or not inside.size:
            return cls.of_nodes(node_ids, centroid)
        ids, zone = np.unique(nodes.take(inside).ids("zone").values(), return_inverse=True)
        if ids.size == 1 and str(ids[0]) == "0" and inside.size > 1:  # 0 is a filler
            return cls.of_nodes(node_ids, centroid)
        sizes, node = np.bincount(zone), np.full(ids.size, -1, np.int32)
        chosen = (sizes[zone] == 1) | centroid[inside]
        chosen &= np.bincount(zone, chosen)[zone] == 1
        node[zone[chosen]] = inside[chosen]
        grouped, ends = inside[np.argsort(zone, kind="stable")], sizes.cumsum()
        unplaced = np.flatnonzero(node < 0).tolist()
        members = {z: grouped[ends[z] - sizes[z] : ends[z]] for z in unplaced if str(ids[z]) != "0"}
        return cls(ids, node, node >= 0, are_nodes=False, members=members)

    def nodes_of(self, trips: Table, volume: Floats, end: str) -> Indices:
        """The node at one end of each row. Only rows with a volume need one."""
        ids = trips.ids(end).coded()
        zone = positions(ids.labels, self.ids).astype(np.intp)
        of_label = np.append(self.nodes, np.int32(-1)).take(zone)
        self.listed[zone[of_label >= 0]] = True
        node = ids.per_row(of_label)
        if of_label.min(initial=0) < 0 and (lost := (volume > 0) & (node < 0)).any():
            trips.refuse(lost, end, self._problem(known=ids.per_row(zone)[lost.argmax()] >= 0))
        return node

    def _problem(self, known: bool) -> str:
        if self.are_nodes:
            return "is not a node of the network. Correct it, or delete its trips."
        by_node = "zones to 'nodes' if demand is between node ids"
        if known:
            centroids = "or to 'centroids' to join each zone's nodes to a new one"
            return (
                f"is a zone of several nodes, with no single centroid. Set {by_node}, {centroids}."
            )
        return f"is not the zone_id of any node. Correct it, or set {by_node}."
