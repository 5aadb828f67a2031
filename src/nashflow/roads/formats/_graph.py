"""NetworkX graphs, with the attributes that OSMnx gives them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from nashflow.roads.formats._frames import frame_table
from nashflow.roads.formats._reading import Draft, Reading


def graph_draft(graph: Any, reading: Reading) -> Draft:
    edges = list(graph.edges(data=True))
    from_osm = any("osmid" in data or "highway" in data for *_, data in edges)
    directed = graph.is_directed()
    rows = [
        {**(_converted(data) if from_osm else data), "from": u, "to": v, "directed": directed}
        for u, v, data in edges
    ]
    if len({str(row["id"]) for row in rows if "id" in row}) < len(rows):
        rows = [{"own id" if key == "id" else key: v for key, v in row.items()} for row in rows]
    links = replace(
        frame_table(rows, "The graph"),
        place=lambda row: f"Edge {edges[row][:2]}",
        roles=reading.options.columns,
    )
    nodes = [{**_position(data), **data, "node_id": node} for node, data in graph.nodes(data=True)]
    draft = Draft(graph.name or "graph", links, lambda kind: [nodes] if kind == "nodes" else [])
    if from_osm:
        draft.per_lane, draft.units = True, {"length": "m", "speed": "km/h"}
        reading.note("OpenStreetMap: times are in minutes, and a two-way street shares its lanes.")
    return draft


def _position(data: dict[str, Any]) -> dict[str, Any]:
    return dict(zip("xy", data.get("pos", ()), strict=False))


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
