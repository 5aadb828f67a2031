"""Nodes from a GeoJSON collection of points."""

import json
from pathlib import Path

import numpy as np

from nashflow._errors import InputError
from nashflow.roads.formats._columns import Column, Ids, Numbers
from nashflow.roads.formats._matrix import labels_of
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._text import read_text


def read_points(path: Path, reading: Reading) -> Table:
    with reading.opening(path):
        text = read_text(path)
    try:
        points = json.loads(text)["features"]
        fields = [{**point, **(point.get("properties") or {})} for point in points]
        names = [point["node_id" if "node_id" in point else "id"] for point in fields]
        places = [point["geometry"]["coordinates"][:2] for point in points]
        x, y = np.array(places, np.float64).reshape(len(points), 2).T
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise InputError(
            f"{path}: expected GeoJSON points, each with an id ({error!r}). "
            "Correct the file, or turn nodes off."
        ) from None
    ids = Ids(labels_of(str(path), names))
    columns: dict[str, Column] = {"node": ids, "x": Numbers(x), "y": Numbers(y)}
    return Table(str(path), columns, x.size, lambda row: f"{path}, feature {row + 1}")
