"""A seeded city: a warped grid of streets, arterials and freeways, a river, and gravity demand."""

import numpy as np
from numpy.random import Generator

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.examples._gravity import gravity
from nashflow.roads.examples._tables import Example

_STREET, _ARTERIAL, _FREEWAY, _CONNECTOR = range(4)
_ROAD = np.array(["street", "arterial", "freeway", "connector"])
_SPEED = np.array([38.0, 50.0, 90.0, 25.0])  # km/h
_CAPACITY = np.array([600.0, 1800.0, 6000.0, 100_000.0])  # vehicles per hour
_BLOCK = 0.4  # km between junctions in the centre
_LINKS_PER_JUNCTION = 3.42
_LOAD = 0.47  # vehicle-km, were all trips straight, over capacity-km
_TOWN = 20  # a grid with no more lines than this has no river and no freeways
_SIZES = range(100, 2_000_001)
_MOST_ZONES = 5000


def city(links: int = 2000, seed: int = 0, zones: int = 0) -> Example:
    if links not in _SIZES or seed < 0:
        raise InputError(f"city: use {_SIZES[0]} to {_SIZES[-1]:,} links, and a seed of 0 or more.")
    most = min(links // 12, _MOST_ZONES)
    if zones and not 2 <= zones <= most:
        raise InputError(f"city: with {links:,} links, use 2 to {most:,} zones.")
    zones = zones or min(links // 20, round(7 * links**0.5), _MOST_ZONES)
    rng = np.random.default_rng(seed)
    side = round(((links - 4 * zones) / _LINKS_PER_JUNCTION) ** 0.5 + 0.5)
    junctions = _junctions(side, rng)
    roads = _roads(side, links // 2 - 2 * zones, rng)
    centroids, connectors = _centroids(roads, junctions, zones, rng)
    places = np.vstack([centroids, junctions])
    start, end, kind = np.hstack([connectors, roads + np.array([[zones], [zones], [0]])])
    length = np.hypot(*(places[start] - places[end]).T) * rng.uniform(1, 1.1, kind.size)
    capacity = np.round(_CAPACITY[kind] * rng.uniform(0.8, 1.2, kind.size), -1)
    supply = 2 * (capacity * length)[kind != _CONNECTOR].sum()
    both_ways = {
        "free_time": 60 * length / _SPEED[kind],
        "capacity": capacity,
        "length": length,
        "b": np.full(kind.size, 0.15),
        "power": np.full(kind.size, 4.0),
        "road": _ROAD[kind],
    }
    ends = {"from": np.c_[start, end].ravel() + 1, "to": np.c_[end, start].ravel() + 1}
    return Example(
        links=ends | {name: values.repeat(2) for name, values in both_ways.items()},
        nodes={"node": np.arange(len(places)) + 1, "x": places[:, 0], "y": places[:, 1]},
        demand=gravity(centroids, _LOAD * supply, rng),
        first_thru_node=zones + 1,
    )


def _junctions(side: int, rng: Generator) -> Floats:
    """A square grid whose blocks grow outwards, and whose lines bend and jitter."""
    grid = np.indices((side, side)).reshape(2, -1).T - (side - 1) / 2
    grid *= 1 + 0.8 * (grid / side) ** 2
    grid *= np.sqrt(1 - 0.8 * (grid[:, ::-1] / side) ** 2)  # rounds the corners
    bends = sum(
        wavelength / 36 * np.sin(2 * np.pi * grid[:, ::-1] / wavelength + rng.uniform(0, 7, (1, 2)))
        for wavelength in (13, 31, 83)
        if wavelength < 1.2 * side
    )
    return _BLOCK * (grid + bends + rng.uniform(-0.2, 0.2, grid.shape))


def _roads(side: int, count: int, rng: Generator) -> Indices:
    """The two ends and the kind of about `count` two-way roads, which join all junctions."""
    node = np.arange(side * side).reshape(side, side)
    lines = [_line_kinds(side, rng) for _ in range(2)]
    start = np.concatenate([node[:, :-1].ravel(), node[:-1].ravel()])
    end = np.concatenate([node[:, 1:].ravel(), node[1:].ravel()])
    kind = np.concatenate([lines[0].repeat(side - 1), np.tile(lines[1], side - 1)])
    column = np.arange(side)
    river = (side * (0.4 + 0.08 * np.sin(7 * column / side + rng.uniform(0, 7)))).astype(int)
    bank = (column[:, None] > river[None, :]).ravel()
    # Streets do not cross the river, and some others are missing, unless they are the only way.
    crosses = (bank[start] != bank[end]) & (side > _TOWN)
    doubt = (kind == _STREET) * (rng.uniform(0.1, 1, kind.size) + crosses)
    doubt[_spanning(start, end, np.argsort(doubt, kind="stable"))] = 0
    kept = np.sort(np.argsort(doubt, kind="stable")[: max(count, np.count_nonzero(doubt == 0))])
    return np.array([start, end, kind])[:, kept]


def _line_kinds(side: int, rng: Generator) -> Indices:
    """Every third to fifth line is an arterial, and every fifth of those a freeway."""
    major = np.cumsum(rng.integers(3, 6, side)) - 2
    major = major[major < side]
    kinds = np.full(side, _STREET)
    kinds[major] = _ARTERIAL
    inner = major[(major > side / 6) & (major < side * 5 / 6)]
    kinds[inner[(inner.size - 1) % 5 // 2 :: 5]] = _FREEWAY if side > _TOWN else _ARTERIAL
    return kinds


def _spanning(start: Indices, end: Indices, order: Indices) -> list[int]:
    """Kruskal's spanning tree, taking roads in this order."""
    parent = list(range(end.max() + 1))

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    tree = []
    for road, a, b in zip(order.tolist(), start[order].tolist(), end[order].tolist(), strict=True):
        if (a := root(a)) != (b := root(b)):
            parent[a] = b
            tree.append(road)
    return tree


def _centroids(
    roads: Indices, junctions: Floats, zones: int, rng: Generator
) -> tuple[Floats, Indices]:
    """Each zone sits beside a road that is no freeway, and is joined to both its ends."""
    beside = np.sort(rng.choice(np.flatnonzero(roads[2] != _FREEWAY), zones, replace=False))
    start, end = junctions[roads[0, beside]], junctions[roads[1, beside]]
    places = (start + end) / 2 + 0.35 * (end - start)[:, ::-1] * np.array([[1, -1]])
    junction = roads[:2, beside].T.ravel() + zones
    return places, np.array([np.arange(zones).repeat(2), junction, np.full(2 * zones, _CONNECTOR)])
