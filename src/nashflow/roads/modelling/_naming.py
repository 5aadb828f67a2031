"""From the user's names for links, classes and zones to positions, and back."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import check_choice, shown
from nashflow.roads._arrays import Indices, Mask, pair_codes
from nashflow.roads._ids import joined, positions
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table

_WHOLE = re.compile("0|-?[1-9][0-9]{0,18}")


class LinkNames:
    """A link is named by its id, its `name` column, "from->to", or the pair (from, to).

    A name stands for every link that it fits: parallel links share their nodes, and the two
    directions of a two-way row share its id.
    """

    def __init__(self, network: Network) -> None:
        self._network = network

    def one(self, name: Any) -> Indices:
        """The positions of the links with this name."""
        if _is_single(name) and (links := self._by_id.find(name)).size:
            return links
        street = isinstance(name, str) and name and "->" not in name
        if street and (links := self._by_street.find(name)).size:
            return links
        ends = name.split("->") if isinstance(name, str) else [name] if _is_single(name) else name
        ends = [str(end).strip() for end in ends]
        if len(ends) != 2:
            raise InputError(
                f"{self._network.name} has no link {shown(name)}. Give a link's id or name, or its "
                "nodes as 'from->to'."
            )
        if not (links := self._between(*ends)).size:
            other = self._between(*ends[::-1]).size
            remedy = "One runs the other way." if other else "Check the node ids, or list link ids."
            raise InputError(f"No link runs from {shown(ends[0])} to {shown(ends[1])}. {remedy}")
        return links

    def several(self, names: Any) -> Mask:
        """Which links have this name, or any of a list of names."""
        pair = isinstance(names, tuple) and len(names) == 2 and all(map(_is_single, names))
        chosen = np.zeros(self._network.n_links, bool)
        chosen[self.each([names] if pair or _is_single(names) else names)[0]] = True
        return chosen

    def each(self, names: Iterable[Any]) -> tuple[Indices, Indices]:
        """The links of each name in turn, and how many each has."""
        names = names.tolist() if isinstance(names, np.ndarray) else list(names)
        if names and set(map(type, names)) <= {int, np.int64}:
            links, counts = self._by_id.find_all(np.array(names))
            if counts.all():
                return links, counts
        found = [self.one(name) for name in names]
        return np.concatenate([np.zeros(0, int), *found]), np.array(list(map(len, found)), int)

    def _between(self, start: str, end: str) -> Indices:
        tail, head = self._nodes.find(start), self._nodes.find(end)
        return self._by_ends.find(pair_codes(tail[0], head[0]) if tail.size and head.size else -1)

    @cached_property
    def _by_id(self) -> _Index:
        return _Index(self._network.link_ids)

    @cached_property
    def _by_street(self) -> _Index:
        return _Index(np.asarray(self._network.link_columns.get("name", [])))

    @cached_property
    def _nodes(self) -> _Index:
        return _Index(self._network.node_ids)

    @cached_property
    def _by_ends(self) -> _Index:
        return _Index(pair_codes(self._network.tail, self._network.head))


class _Index:
    """Where each label stands in an array. Labels match if they are written alike: 7 and "7"."""

    def __init__(self, labels: NDArray[Any]) -> None:
        self._whole = labels.dtype.kind == "i"
        labels = labels.astype(np.int64) if self._whole else np.array(labels.tolist(), str)
        self._order = labels.argsort(kind="stable")
        self._sorted = labels[self._order]

    def find(self, label: Any) -> Indices:
        key: Any = str(label)
        if self._whole and not (_WHOLE.fullmatch(key) and -(2**63) <= (key := int(key)) < 2**63):
            return self._order[:0]
        return self._order[self._sorted.searchsorted(key) : self._sorted.searchsorted(key, "right")]

    def find_all(self, numbers: NDArray[Any]) -> tuple[Indices, Indices]:
        """The positions of each number in turn, and how many each has. None if either is text."""
        if not (self._whole and numbers.dtype.kind == "i"):
            return self._order[:0], np.zeros(numbers.size, int)
        first, last = (
            self._sorted.searchsorted(numbers),
            self._sorted.searchsorted(numbers, "right"),
        )
        counts = last - first
        return self._order[
            np.arange(counts.sum()) + (last - counts.cumsum()).repeat(counts)
        ], counts


def _is_single(name: Any) -> bool:
    return isinstance(name, str) or not isinstance(name, Iterable)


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
