"""Routes that are known from the start: all there are, or the caller's own."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._network import Network
from nashflow.roads.paths._graph import expand
from nashflow.roads.routes._forest import Forest
from nashflow.roads.routes._growth import of_links, union
from nashflow.roads.routes._known import KnownRoutes
from nashflow.roads.routes._travellers import Travellers

MOST_PARTIAL_ROUTES = 500_000

Route = Sequence[int]
"""The links that a route follows, counted from 0."""


def all_routes(network: Network) -> Iterator[Route]:
    """Every route between a pair with trips that visits no node twice, in order of their links.

    A junction with turn rules may be crossed again by other links, as going round a block needs.
    """
    edges = expand(network)
    exits: list[list[tuple[int, int]]] = [[] for _ in range(edges.n_vertices)]
    for edge, (tail, head) in enumerate(zip(edges.tail.tolist(), edges.head.tolist(), strict=True)):
        exits[tail].append((edge, head))
    sinks: dict[int, set[int]] = {}
    for trips in (vehicles.trips for vehicles in network.classes):
        ends = edges.source[trips.origin].tolist(), edges.sink[trips.destination].tolist()
        for source, sink in zip(*ends, strict=True):
            sinks.setdefault(source, set()).add(sink)
    walks = ((source, *walk) for source in sinks for walk in _walks(exits, source))
    for count, (source, vertex, path) in enumerate(walks):
        if count == MOST_PARTIAL_ROUTES:
            raise InputError(
                f"{network.name} has too many routes to list: over {count:,} beginnings of "
                "routes. Leave `routes` out, so that they are discovered."
            )
        if vertex in sinks[source]:
            yield [edge for edge in path if edge < network.n_links]


def _walks(exits: list[list[tuple[int, int]]], source: int) -> Iterator[tuple[int, list[int]]]:
    """The end and the edges of every simple path from `source`, depth first."""
    path: list[int] = []
    visiting = {source: iter(exits[source])}
    while visiting:
        for edge, head in visiting[next(reversed(visiting))]:
            if head not in visiting:
                path.append(edge)
                visiting[head] = iter(exits[head])
                yield head, path
                break
        else:
            visiting.popitem()
            del path[-1:]


def given_routes(network: Network, routes: Any) -> list[Route]:
    """The caller's routes, each a sequence of node ids or `{"links": link ids}`, checked."""
    if not isinstance(routes, Sequence) or isinstance(routes, str):
        raise InputError(
            f'`routes` is {routes!r}. Leave it out to discover routes, or give "all", or a list of '
            'routes, each a list of node ids or {"links": [link ids]}.'
        )
    ids = network.node_ids
    link_of = {name: link for link, name in enumerate(network.link_ids.tolist())}
    between: dict[tuple[Any, Any], list[int]] = {}
    for link, ends in enumerate(
        zip(ids[network.tail].tolist(), ids[network.head].tolist(), strict=True)
    ):
        between.setdefault(ends, []).append(link)
    found = []
    for route in routes:
        try:
            links = (
                _by_link(route, link_of) if isinstance(route, dict) else _by_node(route, between)
            )
            found.append(_checked(network, links))
        except InputError as error:
            raise InputError(f"The route {route!r} {error}") from None
    return found


def _by_link(route: dict[str, Any], link_of: dict[Any, int]) -> Route:
    if route.keys() != {"links"} or np.ndim(route["links"]) != 1:
        raise InputError('is not of the form {"links": [link ids]}.')
    for name in route["links"]:
        if name not in link_of:
            raise InputError(f"names link {name!r}, which the network does not have.")
    return [link_of[name] for name in route["links"]]


def _by_node(route: Any, between: dict[tuple[Any, Any], list[int]]) -> Route:
    if np.ndim(route) != 1:
        raise InputError("is not a list of node ids.")
    for tail, head in pairwise(route):
        if (tail, head) not in between:
            raise InputError(f"needs a link from {tail!r} to {head!r}, and there is none.")
        if len(between[tail, head]) > 1:
            raise InputError(
                f"is ambiguous: several links lead from {tail!r} to {head!r}. "
                'Give it as {"links": [link ids]}.'
            )
    return [between[ends][0] for ends in pairwise(route)]


def _checked(network: Network, links: Route) -> Route:
    if not links:
        raise InputError("has no link.")
    for before, after in pairwise(links):
        node = network.head[before]
        if node != network.tail[after]:
            raise InputError(f"breaks off after link {network.link_ids[before]}.")
        if not network.through[node]:
            raise InputError(f"crosses zone {network.node_ids[node]}, which traffic may not.")
    return links


def forest_of(travellers: Travellers, routes: Sequence[Route], *, all_used: bool) -> Forest:
    """Give each pair the routes between its ends that it may use. `all_used` refuses idle ones."""
    network = travellers.network
    between: dict[tuple[int, int], list[int]] = {}
    for number, route in enumerate(routes):
        between.setdefault((network.tail[route[0]], network.head[route[-1]]), []).append(number)
    trees: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for layer in travellers.layers:
        trips = network.classes[layer.vehicles].trips
        for pair, ends in enumerate(
            zip(trips.origin, trips.destination, strict=True), layer.pairs.start
        ):
            tree = trees.setdefault((layer.pairs.start, ends[0]), [])
            tree.extend((pair, number) for number in between.get(ends, ()))
    entries = np.array([entry for tree in trees.values() for entry in tree], int).reshape(-1, 2)
    pairs, numbers = entries.T
    first = np.cumsum([0, *(len(routes[number]) for number in numbers)])
    links = np.array([link for number in numbers for link in routes[number]], int)
    first_route = np.cumsum([0, *map(len, trees.values())])
    loose, position = of_links(first, links, pairs, first_route, network.n_links)
    allowed = np.isfinite(KnownRoutes.of(travellers, loose).fixed_cost)
    for idle in np.setdiff1d(np.arange(len(routes) * all_used), numbers[allowed[position]])[:1]:
        raise InputError(
            f"Route number {idle + 1} serves nobody: no trips join its ends, or it takes a banned "
            "link or turn. Leave it out."
        )
    for pair in np.setdiff1d(np.flatnonzero(travellers.mass), loose.pair[allowed])[:1]:
        raise InputError(
            f"`routes` has no route for the trips {travellers.describe(pair)}. Add one."
        )
    return union([loose], allowed, network.n_links)[0]
