"""Results as files. Numbers keep every digit, and each file appears whole or not at all."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from nashflow._files import atomic
from nashflow._wording import check_choice
from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network

SUMMARY_VERSION = 1
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NEED_QUOTES = '",;\t\r\n'  # some spreadsheets split at ; and tabs too

Columns = Mapping[str, ArrayLike]


def link_table(
    network: Network, flow: Floats, time: Floats, cost: Floats, **more: ArrayLike
) -> dict[str, NDArray[Any]]:
    """The columns of links.csv, one row for each link. `pandas.DataFrame` takes them as is."""
    load = flow + network.background
    return {
        "id": network.link_ids,
        "from": network.node_ids[network.tail],
        "to": network.node_ids[network.head],
        "flow": np.asarray(flow),
        "time": np.asarray(time),
        "cost": np.asarray(cost),
        "volume_capacity": load / np.where(network.capacity > 0, network.capacity, np.nan),
        **{name: np.asarray(values) for name, values in more.items()},
    }


def write_results(
    folder: str | Path,
    network: Network,
    *,
    links: Columns,
    history: Columns,
    summary: Mapping[str, Any],
    formats: Collection[str] = (),
) -> None:
    """Write links.csv, history.csv, the `formats` "tntp" and "geojson", and last summary.json."""
    for name in formats:
        check_choice("format", name, ("tntp", "geojson"))
    folder = Path(folder)
    write_csv(folder / "links.csv", links)
    write_csv(folder / "history.csv", history)
    if "tntp" in formats:
        write_tntp_flows(folder / "flows.tntp", network, links["flow"], links["cost"])
    if "geojson" in formats:
        write_geojson(folder / "links.geojson", network, links)
    write_summary(folder / "summary.json", summary)


def write_csv(path: str | Path, columns: Columns) -> None:
    """Write columns of equal length. NaN is left blank, and text never becomes a formula."""
    header = ",".join(map(_text_cell, columns))
    _write_lines(path, chain([header], _rows(",", columns.values())))


def write_summary(path: str | Path, summary: Mapping[str, Any]) -> None:
    """Write JSON with a `format_version`. NaN and infinity, which JSON lacks, become null."""
    content = _plain({"format_version": SUMMARY_VERSION, **summary})
    _write_lines(path, [json.dumps(content, indent=2, allow_nan=False)])


def write_tntp_flows(path: str | Path, network: Network, flow: ArrayLike, cost: ArrayLike) -> None:
    """Write a TNTP flow file."""
    ends = network.node_ids[network.tail], network.node_ids[network.head]
    _write_lines(path, chain(["From\tTo\tVolume\tCost"], _rows("\t", [*ends, flow, cost])))


def write_geojson(path: str | Path, network: Network, links: Columns) -> None:
    """Write each link as a line between its nodes, in the network's own coordinates."""
    places = np.full((network.n_nodes, 2), np.nan)
    if network.coordinates is not None:
        places = network.coordinates
    ends = np.hstack([places[network.tail], places[network.head]])
    placed = np.isfinite(ends).all(axis=1).tolist()
    rows = zip(*(np.asarray(values).tolist() for values in links.values()), strict=True)
    features = (  # one at a time, since the garbage collector would keep walking a list of them
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": ((x, y), (u, v))} if known else None,
            "properties": dict(zip(links, row, strict=True)),
        }
        for x, y, u, v, known, row in zip(*ends.T.tolist(), placed, rows, strict=True)
    )
    items = ",".join(orjson.dumps(feature).decode() for feature in features)
    array = orjson.Fragment(f"[{items}]")
    collection = {"type": "FeatureCollection", **_crs(network), "features": array}
    _write_lines(path, [orjson.dumps(collection).decode()])


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _crs(network: Network) -> dict[str, Any]:
    """GeoJSON assumes longitude and latitude, but GIS programs still honour a named system."""
    code = re.fullmatch(r"(?:EPSG:)?(\d+)", network.metadata.get("crs", ""), re.IGNORECASE)
    if not code or code[1] == "4326":
        return {}
    return {"crs": {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code[1]}"}}}


def _rows(delimiter: str, columns: Iterable[ArrayLike]) -> Iterator[str]:
    """Many lines at a time."""
    arrays = [np.asarray(column) for column in columns]
    for first in range(0, max(map(len, arrays), default=0), 50_000):
        cells = (_cells(array[first : first + 50_000]) for array in arrays)
        yield "\n".join(map(delimiter.join, zip(*cells, strict=True)))


def _cells(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind not in "iuf" or not values.size:
        return _text_cells(values.tolist())
    # The shortest digits that read back exactly, much faster than from `repr`.
    array = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    cells = array.decode()[1:-1].split(",")
    for odd in np.flatnonzero(~np.isfinite(values)).tolist():
        cells[odd] = _any_cell(values[odd])
    return cells


def _text_cells(cells: list[Any]) -> list[str]:
    plain = set(map(type, cells)) == {str} and not _needs_quotes("".join(cells))
    return list(map(as_text if plain else _any_cell, cells))


def _needs_quotes(text: str) -> bool:
    return any(map(text.__contains__, _NEED_QUOTES))


def _any_cell(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(value) if isinstance(value, int | float | np.number) else _text_cell(str(value))


def _text_cell(text: str) -> str:
    text = as_text(text)
    return '"{}"'.format(text.replace('"', '""')) if _needs_quotes(text) else text


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return str(value) if isinstance(value, Path) else value


def _write_lines(path: str | Path, lines: Iterable[str]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)
