"""Results as files. Numbers keep every digit, and each file appears whole or not at all."""

import json
import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from nashflow._files import atomic
from nashflow._results import FORMAT_FILES, Results
from nashflow._wording import check_choice
from nashflow.roads._network import Network
from nashflow.roads._shapes import coordinate_system

SUMMARY_VERSION = 1
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')  # some spreadsheets split at ; and tabs too

Columns = Mapping[str, ArrayLike]
Writers = Mapping[str, Callable[[Path], None]]


def write_results(
    folder: str | Path,
    network: Network,
    *,
    links: Columns,
    history: Columns,
    summary: Mapping[str, Any],
    formats: Collection[str] = (),
) -> None:
    """Write links.csv, history.csv, summary.json and any of the `formats`, as one run.

    The formats are "tntp", "geojson" and "geopackage". The folder's last run is replaced only
    when the whole set is ready, and no file is replaced that nashflow did not write.
    """
    extras = format_writers(network, links, formats)
    names = ["links.csv", "history.csv", "summary.json", *extras]
    with Results(Path(folder), names, network.sources) as results:
        publish(results, links, history, summary, extras)


def format_writers(network: Network, links: Columns, formats: Collection[str]) -> Writers:
    writers: dict[str, Callable[[Path], None]] = {
        "tntp": lambda path: write_tntp_flows(path, network, links["flow"], links["cost"]),
        "geojson": lambda path: write_geojson(path, network, links),
        "geopackage": lambda path: write_geopackage(path, network, links),
    }
    for name in formats:
        check_choice("format", name, writers)
    return {FORMAT_FILES[name]: writers[name] for name in formats}


def publish(
    results: Results, links: Columns, history: Columns, summary: Mapping[str, Any], extras: Writers
) -> None:
    """Publish the flows, with every extra file that can be written."""
    with results.staging() as stage:
        write_csv(stage / "links.csv", links)
        write_csv(stage / "history.csv", history)
        for name, write in extras.items():
            results.attempt(name, partial(write, stage / name))
        missing = {"missing": results.failures} if results.failures else {}
        write_summary(stage / "summary.json", {**summary, **missing})


def write_csv(path: str | Path, columns: Columns) -> None:
    """Write columns of equal length. NaN is left blank, and text never becomes a formula."""
    header = ",".join(map(_text_cell, columns))
    _write_lines(path, chain([header], _rows(",", columns.values())))


def write_summary(path: str | Path, summary: Mapping[str, Any]) -> None:
    """Write JSON with a `format_version`. NaN and infinity, which JSON lacks, become null."""
    text = json.dumps({"format_version": SUMMARY_VERSION, **summary}, default=_plain)
    _write_lines(path, [json.dumps(json.loads(text, parse_constant=lambda _: None), indent=2)])


def write_tntp_flows(path: str | Path, network: Network, flow: ArrayLike, cost: ArrayLike) -> None:
    """Write a TNTP flow file."""
    ends = network.node_ids[network.tail], network.node_ids[network.head]
    _write_lines(path, chain(["From\tTo\tVolume\tCost"], _rows("\t", [*ends, flow, cost])))


def write_geojson(path: str | Path, network: Network, links: Columns) -> None:
    """Write the links in longitude and latitude, with these columns and the network's own."""
    lines, columns = network.lines().in_degrees(network.crs), _with_own(network, links)
    points, first = lines.points.tolist(), lines.first.tolist()
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    features = (  # one at a time, since the garbage collector would keep walking a list of them
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": points[a:b]} if a < b else None,
            "properties": dict(zip(columns, row, strict=True)),
        }
        for a, b, row in zip(first[:-1], first[1:], rows, strict=True)
    )
    items = ",".join(orjson.dumps(feature).decode() for feature in features)
    _write_lines(path, [f'{{"type":"FeatureCollection","features":[{items}]}}'])


def write_geopackage(path: str | Path, network: Network, links: Columns) -> None:
    """Write the layer "links" in the network's coordinates, with these columns and its own."""
    import pyogrio.raw
    import shapely

    lines, columns = network.lines(), _with_own(network, links)
    shapes = np.full(network.n_links, None)
    if lines.points.size:
        link = np.arange(network.n_links).repeat(lines.sizes)
        shapely.linestrings(lines.points, indices=link, out=shapes)
    cells = [c if c.dtype.kind in "biuf" else c.astype(object) for c in columns.values()]
    layer = {"layer": "links", "driver": "GPKG", "geometry_type": "LineString"}
    crs = network.crs and coordinate_system(network.crs).to_wkt()
    with atomic(path) as scratch, warnings.catch_warnings(action="ignore"):  # of no `crs`
        pyogrio.raw.write(scratch, shapely.to_wkb(shapes), cells, list(columns), crs=crs, **layer)


def _with_own(network: Network, links: Columns) -> dict[str, NDArray[Any]]:
    """The results and then the input's values, renamed where a GIS would confuse two names."""
    columns = {name: np.asarray(values) for name, values in links.items()}
    values = {"capacity": network.capacity, "length": network.length, "toll": network.toll}
    values |= {n: v for n, v in network.cost.columns().items() if n in ("free_time", "b", "power")}
    taken = {"fid", "geom", *map(str.lower, columns)}
    for name, cells in [*network.link_columns.items(), *values.items()]:
        if name not in columns or not np.array_equal(columns[name], cells):
            while name.lower() in taken:
                name += "_input"
            taken.add(name.lower())
            columns[name] = np.broadcast_to(cells, network.n_links)
    return columns


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _rows(delimiter: str, columns: Iterable[ArrayLike]) -> Iterator[str]:
    """Many lines at a time."""
    arrays = [np.asarray(column) for column in columns]
    for first in range(0, max(map(len, arrays), default=0), 50_000):
        cells = (_cells(array[first : first + 50_000]) for array in arrays)
        yield "\n".join(map(delimiter.join, zip(*cells, strict=True)))


def _cells(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind not in "iuf" or not values.size:
        return list(map(_text_cell, values.tolist()))
    # The shortest digits that read back exactly, much faster than from `repr`.
    array = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    cells = array.decode()[1:-1].split(",")
    for odd in np.flatnonzero(~np.isfinite(values)).tolist():
        cells[odd] = _text_cell(values[odd])
    return cells


def _text_cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value) if isinstance(value, int | float | np.number) else as_text(str(value))
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _write_lines(path: str | Path, lines: Iterable[str]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in lines)
