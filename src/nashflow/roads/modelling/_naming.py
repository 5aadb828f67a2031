"""From the user's names for links, classes and zones to positions, and back."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import check_choice, shown
from nashflow.roads._arrays import Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table
from nashflow.roads.formats._columns import joined, positions


class LinkNames:
    """A link is named by its id, its `name` column, "from->to", or the pair (from, to).

    A name stands for every link that it fits: parallel links share their nodes, and the two
    directions of a two-way row share its id.
    """

    def __init__(self, network: Network) -> None:
        self._network = network

    def one(self, name: Any) -> Indices:
        """The positions of the links with this name."""
        if _is_single(name) and str(name) in self._by_id:
            return np.array(self._by_id[str(name)])
        if isinstance(name, str) and name and "->" not in name and name in self._by_street:
            return np.array(self._by_street[name])
        ends = name.split("->") if isinstance(name, str) else [name] if _is_single(name) else name
        ends = [str(end).strip() for end in ends]
        if len(ends) != 2:
            raise InputError(
                f"{self._network.name} has no link {shown(name)}. Give a link's id or name, or its "
                "nodes as 'from->to'."
            )
        if (nodes := (ends[0], ends[1])) not in self._by_nodes:
            other = nodes[::-1] in self._by_nodes
            remedy = "One runs the other way." if other else "Check the node ids, or list link ids."
            raise InputError(f"No link runs from {shown(ends[0])} to {shown(ends[1])}. {remedy}")
        return np.array(self._by_nodes[nodes])

    def several(self, names: Any) -> Mask:
        """Which links have this name, or any of a list of names."""
        pair = isinstance(names, tuple) and len(names) == 2 and all(map(_is_single, names))
        chosen = np.zeros(self._network.n_links, bool)
        for name in [names] if pair or _is_single(names) else names:
            chosen[self.one(name)] = True
        return chosen

    @cached_property
    def _by_id(self) -> Mapping[str, list[int]]:
        return _grouped(map(str, self._network.link_ids.tolist()))

    @cached_property
    def _by_street(self) -> Mapping[str, list[int]]:
        return _grouped(np.asarray(self._network.link_columns.get("name", [])).tolist())

    @cached_property
    def _by_nodes(self) -> Mapping[tuple[str, str], list[int]]:
        network = self._network
        ends = (map(str, network.node_ids[end].tolist()) for end in (network.tail, network.head))
        return _grouped(zip(*ends, strict=True))


def _is_single(name: Any) -> bool:
    return isinstance(name, str) or not isinstance(name, Iterable)


def _grouped(keys: Iterable[Any]) -> Mapping[Any, list[int]]:
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return groups


def class_position(network: Network, name: str) -> int:
    names = [vehicles.name for vehicles in network.classes]
    check_choice("class", name, names)
    return names.index(name)


def zone_labels(network: Network, nodes: Indices) -> NDArray[Any]:
    """The id that the user's demand gives each of these nodes."""
    if network.zone_ids is None:
        return network.node_ids[nodes]
    zone = positions(nodes.astype(int), network.zones.astype(int))
    if (zone >= 0).all():
        return network.zone_ids[zone]
    return joined(network.node_ids, network.zone_ids)[
        np.where(zone < 0, nodes, network.n_nodes + zone)
    ]


def zone_nodes(network: Network, ids: Any) -> Indices:
    """The nodes of the zones with these ids, or with this one."""
    wanted = np.array([str(name) for name in ([ids] if _is_single(ids) else ids)])
    found = positions(wanted, zone_labels(network, network.zones))
    if (found < 0).any():
        raise InputError(f"{network.name} has no zone {shown(wanted[found < 0][0])}. Check its id.")
    return network.zones[found]


def link_keys(network: Network) -> Table:
    """The columns that say which link a row is about."""
    nodes = network.node_ids
    return {"id": network.link_ids, "from": nodes[network.tail], "to": nodes[network.head]}


def pair_keys(network: Network, classes: Indices, origin: Indices, destination: Indices) -> Table:
    """The columns that say whose trips a row is about."""
    return {
        "class": np.array([vehicles.name for vehicles in network.classes])[classes],
        "origin": zone_labels(network, origin),
        "destination": zone_labels(network, destination),
    }
