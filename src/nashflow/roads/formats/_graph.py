"""NetworkX graphs, with the attributes that OSMnx gives them."""

import re
from dataclasses import replace
from functools import reduce
from operator import ior
from typing import Any

import numpy as np

from nashflow.roads.formats._frames import frame_table
from nashflow.roads.formats._reading import Draft, Reading


def graph_draft(graph: Any, reading: Reading) -> Draft:
    tails, heads, rows = [], [], []
    for tail, head, data in graph.edges(data=True):
        tails.append(tail)
        heads.append(head)
        rows.append(data)
    columns = _columns(rows)
    if from_osm := "osmid" in columns or "highway" in columns:
        columns = _columns(list(map(_converted, rows)))
    if "id" in columns and len({str(row["id"]) for row in rows if "id" in row}) < len(rows):
        columns = {"own id" if name == "id" else name: cells for name, cells in columns.items()}
    columns |= {"from": tails, "to": heads, "directed": np.full(len(rows), graph.is_directed())}
    links = replace(
        frame_table(columns, "The graph"),
        place=lambda row: f"Edge {tails[row], heads[row]}",
        roles=reading.options.columns,
    )
    rows = [
        {**_position(data), **data} if "pos" in data else data for _, data in graph.nodes.data()
    ]
    nodes = _columns(rows) | {"node_id": list(graph)}
    draft = Draft(graph.name or "graph", links, lambda kind: [nodes] if kind == "nodes" else [])
    if from_osm:
        draft.per_lane, draft.units = True, {"length": "m", "speed": "km/h"}
        reading.note("OpenStreetMap: times are in minutes, and a two-way street shares its lanes.")
    return draft


def _columns(rows: list[dict[str, Any]]) -> dict[str, Any]:
    blank = np.nan
    names: dict[str, Any] = reduce(ior, rows, {})
    return {name: [row.get(name, blank) for row in rows] for name in names}


def _position(data: dict[str, Any]) -> dict[str, Any]:
    return dict(zip("xy", data["pos"], strict=False))


def _converted(data: dict[str, Any]) -> dict[str, Any]:
    """Minutes, km/h and lanes in one direction, unless the user has set their own."""
    two_way = str(data.get("oneway")).lower() in ("false", "no")
    converted = {
        "free_time": _least(data.get("travel_time")) / 60,
        "speed": _least(data.get("speed_kph", data.get("maxspeed"))),
    }
    lanes = np.maximum(_least(data.get("lanes")) / (2 if two_way else 1), 1)
    kept = {name: value for name, value in data.items() if name not in ("travel_time", "geometry")}
    return {**converted, **kept, "lanes": lanes}


def _least(tag: object) -> float:
    """The least number in a tag such as 50, "30 mph" or ["2", "3"], which merged ways have."""
    if isinstance(tag, int | float):
        return tag
    found = re.findall(r"(?<![\w.:])(\d+(?:\.\d+)?) ?(mph)?", str(tag))
    return min((float(n) * (1.609344 if mph else 1) for n, mph in found), default=np.nan)
