"""GIS layers as tables. In any container, a geometry is text in a column until it is drawn."""

import json
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._ids import positions
from nashflow.roads._network import Network
from nashflow.roads._shapes import Shapes
from nashflow.roads.io._containers import columns_of, frame_table
from nashflow.roads.io._options import within_limit
from nashflow.roads.io._table import Table

# GDAL goes by a file's content, and some of its formats send it to other files or hosts.
_SIGNATURES = {".shp": rb"\0\0\x27\x0a", ".dbf": rb"[\x03\x04\x30\x31\x83\x8b\xf5]"}
_ROW_NUMBERS = ("", "fid", "ogc_fid")


def layers_of(path: Path) -> list[str]:
    import pyogrio

    with warnings.catch_warnings(action="ignore"):
        return pyogrio.list_layers(_genuine(path))[:, 0].tolist()


def read_layer(path: Path, layer: str, encoding: str | None) -> Table:
    """A shapefile, a DBF file, or a table of a GeoPackage or of an SQLite database."""
    import pyogrio

    where = f"{path}:{layer}" if layer else str(path)
    chosen = {"layer": layer} if layer else {"encoding": encoding}
    with warnings.catch_warnings(action="ignore"):
        facts = pyogrio.read_info(_genuine(path), **chosen)
        within_limit("pairs", facts["features"], where)
        _, keys, shapes, cells = pyogrio.raw.read(_genuine(path), return_fids=True, **chosen)
    columns = dict(zip(facts["fields"], cells, strict=True))
    if facts["fid_column"].lower() not in _ROW_NUMBERS:
        columns[facts["fid_column"]] = keys
    columns |= {} if shapes is None else {"geometry": shapes}
    return frame_table(columns, where, facts["crs"], "feature")


def read_geojson(path: Path, text: str) -> Table:
    """Read as plain JSON: starting GDAL for a TNTP network's nodes would outlast its solve."""
    try:
        collection = json.loads(text)
        rows = [_properties(feature) for feature in collection["features"]]
        crs = str((collection.get("crs") or {}).get("properties", {}).get("name", "EPSG:4326"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not GeoJSON features ({error!r}). Export it again.") from None
    return frame_table(columns_of(rows), str(path), crs, "feature")


def with_geometry(network: Network, links: Table, drawn: Table | None, crs: str | None) -> Network:
    """With each link's line, its own or its row of `drawn`, running from its tail.

    The network's coordinates give way to the lines' ends if they are in another system.
    """
    theirs, ours = _spelt(links.metadata.get("crs")), _spelt(network.crs)
    shapes = shapes_of(links, least=2) if "geometry" in links else None
    if drawn and not (shapes and shapes.points.size):
        rows = positions(links.text("geometry_id"), drawn.text("geometry_id"))
        shapes = shapes_of(drawn, least=2).padded(1).take(rows % (drawn.size + 1))
    if not (shapes and shapes.points.size):
        return replace(network, crs=_spelt(crs) or ours or theirs)
    has, places = np.flatnonzero(shapes.sizes), network.coordinates
    first, last = shapes.points[shapes.first[has]], shapes.points[shapes.first[has + 1] - 1]
    backwards = np.zeros(links.size, bool) if links.reverse is None else links.reverse.copy()
    if places is None or (ours and theirs and ours != theirs):
        places = np.full((network.n_nodes, 2), np.nan)
        ends = np.where(backwards, [network.head, network.tail], [network.tail, network.head])
        places[ends[0, has]], places[ends[1, has]] = first, last
    along = ((last - first) * (places[network.head[has]] - places[network.tail[has]])).sum(axis=1)
    backwards[has] = np.where(abs(along) > 0, along < 0, backwards[has])
    lines = shapes.take(np.arange(links.size), backwards)
    return replace(network, coordinates=places, geometry=lines, crs=_spelt(crs) or theirs or ours)


def _spelt(crs: str | None) -> str | None:
    """One spelling of a coordinate system that has a number."""
    code = re.fullmatch(r"(?i)(?:.*EPSG:+)?(\d+)", (crs or "").replace("CRS84", "EPSG:4326"))
    return f"EPSG:{code[1]}" if code else crs or None


def shapes_of(table: Table, least: int) -> Shapes:
    """The points of each row's WKT, WKB or GeoJSON; none if it is damaged or has too few."""
    import shapely

    cells = table.text("geometry").astype(object)
    starts, shapes = np.array([cell[:1] for cell in cells]), np.full(table.size, None)
    readers = {"{": shapely.from_geojson, "0": shapely.from_wkb}
    with np.errstate(all="ignore"):
        for start in set(starts.tolist()) - {""}:
            read = readers.get(start, shapely.from_wkt)
            shapes[starts == start] = read(cells[starts == start], on_invalid="ignore")
        parted = shapely.get_type_id(shapes) == shapely.GeometryType.MULTILINESTRING
        shapes[parted] = shapely.line_merge(shapes[parted], directed=True)
    points, row = shapely.get_coordinates(shapes, return_index=True)
    sizes = np.bincount(row, minlength=table.size)
    sizes[row[~(abs(points) < 1e100).all(axis=1)]] = 0
    sizes[sizes < least] = 0
    return Shapes.of(points[sizes[row] > 0], sizes)


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    geometry = feature.get("geometry") and json.dumps(feature["geometry"])
    own = {"id": feature["id"]} if "id" in feature else {}
    return {**own, **(feature.get("properties") or {}), "geometry": geometry}


def _genuine(path: Path) -> Path:
    with path.open("rb") as file:
        if not re.match(_SIGNATURES.get(path.suffix.lower(), b"SQLite format 3"), file.read(20)):
            raise InputError(f"{path}: this is not a {path.suffix} file. Export it again.")
    return path.absolute()
