"""The plain directed graph on which routes are sought.

Zone and turn rules become structure, so no kernel knows of them. A node that may not be passed
splits into a source and a sink. A junction with turn rules gets a vertex for each link that meets
it and an edge for each permitted turn. The network's links are the first edges, in order.
"""

from typing import NamedTuple

import numpy as np

from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network, Turns


class Graph(NamedTuple):
    """Edges between vertices. The edges into `v` are `inbound[first_in[v] : first_in[v + 1]]`."""

    tail: Indices
    head: Indices
    first_in: Indices
    inbound: Indices
    inbound_tail: Indices


class Expansion(NamedTuple):
    """A network's edges, each one's turn penalty, and where each node's trips start and end."""

    n_vertices: int
    tail: Indices
    head: Indices
    penalty: Floats
    source: Indices
    sink: Indices


def graph_of(n_vertices: int, tail: Indices, head: Indices) -> Graph:
    inbound, first_in = grouped(head, n_vertices)
    return Graph(*(a.astype(np.uint32) for a in (tail, head, first_in, inbound, tail[inbound])))


def grouped(keys: Indices, n_groups: int) -> tuple[Indices, Indices]:
    """The stable order that sorts `keys`, and where each key's run starts in it."""
    order = np.argsort(keys.astype(np.min_scalar_type(n_groups)), kind="stable")
    return order, np.concatenate(([0], np.cumsum(np.bincount(keys, minlength=n_groups))))


def expand(network: Network) -> Expansion:
    split = ~network.through
    if network.turns is not None:
        split[network.head[network.turns.inbound]] = True
    source = np.arange(network.n_nodes)
    sink = np.where(split, network.n_nodes + np.cumsum(split) - 1, source)
    n_vertices = network.n_nodes + int(split.sum())
    free = np.zeros(network.n_links)
    plain = Expansion(n_vertices, source[network.tail], sink[network.head], free, source, sink)
    return plain if network.turns is None else _with_turns(plain, network, network.turns)


def _with_turns(plain: Expansion, network: Network, turns: Turns) -> Expansion:
    junction = (plain.sink != plain.source) & network.through
    arriving = np.flatnonzero(junction[network.head])
    leaving = np.flatnonzero(junction[network.tail])
    tail, head = plain.tail.copy(), plain.head.copy()
    head[arriving] = plain.n_vertices + np.arange(arriving.size)
    tail[leaving] = plain.n_vertices + arriving.size + np.arange(leaving.size)
    inbound, outbound, penalty = _permitted_turns(network, turns, arriving)
    return plain._replace(
        n_vertices=plain.n_vertices + arriving.size + leaving.size,
        tail=np.concatenate((tail, head[inbound], plain.tail[leaving], head[arriving])),
        head=np.concatenate((head, tail[outbound], tail[leaving], plain.head[arriving])),
        penalty=np.concatenate((plain.penalty, penalty, np.zeros(leaving.size + arriving.size))),
    )


def _permitted_turns(
    network: Network, turns: Turns, arriving: Indices
) -> tuple[Indices, Indices, Floats]:
    """Each way on from the `arriving` links that is not banned, and its penalty."""
    by_tail, first = grouped(network.tail, network.n_nodes)
    junction = network.head[arriving]
    exits = first[junction + 1] - first[junction]
    inbound = np.repeat(arriving, exits)
    offset = np.repeat(first[junction + 1] - np.cumsum(exits), exits)
    outbound = by_tail[offset + np.arange(inbound.size)]
    keys = inbound * network.n_links + outbound
    ruled = turns.inbound.astype(np.int64) * network.n_links + turns.outbound
    known = np.isin(ruled, keys)
    penalty = np.zeros(keys.size)
    np.add.at(penalty, np.searchsorted(keys, ruled[known]), turns.penalty[known])
    permitted = np.isfinite(penalty)
    return inbound[permitted], outbound[permitted], penalty[permitted]
