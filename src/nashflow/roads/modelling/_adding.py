"""Appending links, and the nodes that they need, to a network."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Indices
from nashflow.roads._ids import joined, positions, repeats
from nashflow.roads._network import Network, with_blanks
from nashflow.roads.modelling._editing import STRUCTURAL, LinkEditor
from nashflow.roads.modelling._naming import LinkNames

_LAYOUT = ("from", "to", "id", "like", "two_way")
_USUAL = {"b": 0.15, "power": 4, "alpha": 4, "weight": 0, "minor": 0}


def with_added(network: Network, tables: Sequence[Mapping[str, Any]]) -> Network:
    """The network with a link for each table, or two if it is two-way."""
    counts = np.array([_directions(table) for table in tables])
    first = network.n_links + np.cumsum(counts) - counts
    names = LinkNames(network)
    models = [names.one(table["like"])[0] if "like" in table else 0 for table in tables]
    rows = np.append(np.arange(network.n_links), np.repeat(models, counts))
    layout = _layout(network, tables, counts)
    editor = LinkEditor(network, rows)
    for table, start, count in zip(tables, first, counts, strict=True):
        links = start + np.arange(count)
        _clear(editor, links, table, network)
        editor.change(links, {key: value for key, value in table.items() if key not in _LAYOUT})
        for name, values in zip(STRUCTURAL, (links[::-1], layout["head"][links]), strict=True):
            if name in editor.cost:
                editor.cost[name][links] = values
    return editor.edited(**network.described_for(counts.sum()), **layout)


def with_connectors(network: Network, members: Mapping[str, Indices]) -> Network:
    """A network without demand, with centroids of these names, freely joined to their members."""
    if not network.cost.separable:
        raise InputError("Centroids cannot be added to interacting links. Add them to the files.")
    node_ids = joined(network.node_ids, np.array(list(members)))
    if (taken := repeats(node_ids)).any():
        raise InputError(f"A node is already called {shown(node_ids[taken][0])}. Rename it.")
    groups, places = list(members.values()), network.coordinates
    member = np.concatenate(groups)
    centroid = np.arange(network.n_nodes, node_ids.size).repeat([len(group) for group in groups])
    added, own = 2 * member.size, network.cost.columns()
    free = {"capacity": np.nan if "b" in own else 1e9, "power": 4, "alpha": 4}
    own = {name: np.append(own[name], np.full(added, free.get(name, 0))) for name in own}
    if places is not None:
        places = np.vstack([places, *(places[group].mean(axis=0) for group in groups)])
    return replace(
        network,
        node_ids=node_ids,
        link_ids=joined(network.link_ids, np.array([f"connector {n + 1}" for n in range(added)])),
        tail=np.concatenate([network.tail, centroid, member]),
        head=np.concatenate([network.head, member, centroid]),
        cost=network.cost.with_columns(own),
        capacity=own.get("capacity", with_blanks(network.capacity, added)),
        length=np.pad(network.length, (0, added)),
        toll=np.pad(network.toll, (0, added)),
        through=np.pad(network.through, (0, len(groups))),
        preload=None if network.preload is None else np.pad(network.preload, (0, added)),
        coordinates=places,
        **network.described_for(added),
    )


def _directions(table: Mapping[str, Any]) -> int:
    if "from" not in table or "to" not in table:
        raise InputError("Each added link needs `from` and `to`, its nodes' ids.")
    if table.get("two_way", False) not in (True, False):
        raise InputError(f"`two_way` is {shown(table['two_way'])}. Use true or false.")
    return 1 + bool(table.get("two_way"))


def _clear(editor: LinkEditor, links: Indices, table: Mapping[str, Any], network: Network) -> None:
    """Give new links the usual values, unless they copy another's."""
    editor.own["preload"][links] = 0
    if "opposite" in editor.cost and links.size == 1:
        editor.cost["weight"][links] = 0
    if "like" in table:
        return
    usual = _USUAL | {name: 0 for name in editor.cost if name[0] == "a" and name[1:].isdigit()}
    needed = [name for name in editor.cost if name == "a0" or name not in (*usual, *STRUCTURAL)]
    needed += ["length"] * any(vehicles.distance_factor for vehicles in network.classes)
    if missing := [name for name in needed if name not in table]:
        raise InputError(
            f"The link added from {shown(table['from'])} to {shown(table['to'])} has no "
            f"{listed(missing)}. Give each, or name a link to copy with `like`."
        )
    editor.own["capacity"][links] = np.nan
    defaults = {name: value for name, value in usual.items() if name in editor.cost}
    given = {name: table[name] for name in needed}
    editor.change(links, {"toll": 0, "length": 0, "banned": []} | defaults | given)


def _layout(
    network: Network, tables: Sequence[Mapping[str, Any]], counts: Indices
) -> dict[str, Any]:
    """The fields that say which links and nodes there are."""
    ways = [(table["from"], table["to"]) for table in tables]
    ends = _ids(
        [end for way, n in zip(ways, counts, strict=True) for end in (*way, *way[::-1])[: 2 * n]]
    )
    fresh = np.unique(ends[positions(ends, network.node_ids) < 0])
    node_ids = joined(network.node_ids, fresh) if fresh.size else network.node_ids
    tail, head = positions(ends, node_ids).reshape(-1, 2).T
    _check_joined(node_ids, network.n_nodes, tail, head)
    places = network.coordinates
    return {
        "node_ids": node_ids,
        "link_ids": joined(network.link_ids, _link_ids(network, tables).repeat(counts)),
        "tail": np.append(network.tail, tail),
        "head": np.append(network.head, head),
        "through": np.append(network.through, np.ones(fresh.size, bool)),
        "coordinates": None if places is None else with_blanks(places, fresh.size),
    }


def _check_joined(node_ids: NDArray[Any], n_old: int, tail: Indices, head: Indices) -> None:
    """A new node that no route can pass is a mistyped old one."""
    for node in range(n_old, node_ids.size):
        before, after = tail[head == node], head[tail == node]
        if not (before.size and after.size and np.union1d(before, after).size > 1):
            raise InputError(
                f"Node {shown(node_ids[node])} is not in the network, and the added links do not "
                "lead through it. Correct its id, or add links into and out of it."
            )


def _link_ids(network: Network, tables: Sequence[Mapping[str, Any]]) -> NDArray[Any]:
    old = network.link_ids
    ids = _ids([
        table.get("id", old.max() + n if old.dtype.kind == "i" else f"added {old.size + n}")
        for n, table in enumerate(tables, 1)
    ])  # fmt: skip
    if (taken := repeats(ids) | (positions(ids, old) >= 0)).any():
        raise InputError(f"A link is already called {shown(ids[taken][0])}. Choose another `id`.")
    return ids


def _ids(given: list[Any]) -> NDArray[Any]:
    whole = all(isinstance(name, int | np.integer) and abs(int(name)) < 2**63 for name in given)
    return np.array(given, np.int64) if whole else np.array([str(name) for name in given])
