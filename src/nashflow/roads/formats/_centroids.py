"""New nodes for zones that have several, joined to each of those by a free link both ways."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow.roads._network import Network
from nashflow.roads.formats._columns import joined, repeats
from nashflow.roads.formats._zones import Zones


def with_centroids(network: Network, zones: Zones) -> Network:
    """A network without demand, with a centroid added for each zone that `zones` cannot place."""
    if not network.cost.separable:
        raise InputError("Centroids cannot be added to interacting links. Add them to the files.")
    groups = list(zones.members.values())
    centroids = np.arange(len(groups), dtype=np.int32) + network.n_nodes
    zones.nodes[list(zones.members)], zones.listed[list(zones.members)] = centroids, True
    member, centroid = np.concatenate(groups), centroids.repeat([len(g) for g in groups])
    node_ids = joined(network.node_ids, np.array([f"zone {zones.ids[z]}" for z in zones.members]))
    if (taken := repeats(node_ids)).any():
        raise InputError(f"A node is already called {str(node_ids[taken][0])!r}. Rename it.")
    added = 2 * member.size

    def padded(values: NDArray[Any], fill: Any) -> NDArray[Any]:
        return np.concatenate([values, np.full((added, *values.shape[1:]), fill, values.dtype)])

    columns = network.cost.columns()
    powers = [name for name in columns if name[1:].isdigit()]
    parameters = {
        name: padded(values, 0 if name in ("free_time", *powers) else values[0])
        for name, values in columns.items()
    }
    places = network.coordinates
    return replace(
        network,
        node_ids=node_ids,
        link_ids=joined(network.link_ids, np.array([f"connector {n + 1}" for n in range(added)])),
        tail=np.concatenate([network.tail, centroid, member]),
        head=np.concatenate([network.head, member, centroid]),
        cost=network.cost.with_columns(parameters),
        capacity=parameters.get("capacity", padded(network.capacity, np.nan)),
        length=padded(network.length, 0),
        toll=padded(network.toll, 0),
        through=np.append(network.through, np.zeros(len(groups), bool)),
        preload=None if network.preload is None else padded(network.preload, 0),
        coordinates=None
        if places is None
        else np.vstack([places, *(places[g].mean(0) for g in groups)]),
        link_columns={
            name: padded(values, np.nan if values.dtype.kind == "f" else "")
            for name, values in network.link_columns.items()
        },
    )
