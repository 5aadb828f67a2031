"""Writing each kind of result file, and reading flows back, for a generated town and city."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openmatrix
import pandas as pd

import nashflow as nf
from benchmarks.files.formats import BASELINE, timed
from benchmarks.harness import Row, fresh_seed
from nashflow.roads import formats


def rows() -> Iterator[Row]:
    for size, target in [(200, None), (20_000, 2)]:
        result = nf.roads.assign(nf.roads.examples.city(size, fresh_seed()), gap=1e-4)
        with tempfile.TemporaryDirectory() as scratch:
            yield from _link_rows(result.network, result.table(), Path(scratch), target)
            yield _skims_row(result, Path(scratch) / "skims.omx")
    with tempfile.TemporaryDirectory() as scratch:
        path, summary = Path(scratch) / "summary.json", {"notes": result.notes, "gap": 1e-4}
        ours = partial(formats.write_summary, path, summary)
        yield timed(
            "Write summary.json",
            ours,
            "json",
            lambda: path.write_text(json.dumps(summary, indent=2)),
        )


def _link_rows(
    city: nf.roads.Network, table: dict[str, Any], root: Path, target: float | None
) -> Iterator[Row]:
    csv, tntp, geojson = (root / name for name in ("links.csv", "flows.tntp", "links.geojson"))
    frame, size = pd.DataFrame(table), f"{city.n_links:,} links"
    writers = {
        csv: (
            partial(formats.write_csv, csv, table),
            "pandas to_csv",
            partial(frame.to_csv, index=False),
        ),
        tntp: (
            partial(formats.write_tntp_flows, tntp, city, table["flow"], table["cost"]),
            "pandas to_csv",
            partial(frame[["from", "to", "flow", "cost"]].to_csv, sep="\t", index=False),
        ),
        geojson: (
            partial(formats.write_geojson, geojson, city, table),
            "pandas and json",
            partial(_json_lines, city, frame),
        ),
    }
    for path, (ours, peer, theirs) in writers.items():
        yield timed(
            f"Write {path.name}, {size}", ours, peer, partial(theirs, root / "peer"), target=target
        )
    for path, delimiter, column in [(csv, ",", "flow"), (tntp, "\t", "volume")]:
        ours, theirs = (
            partial(formats.read_flows, path, city),
            partial(_flows, path, delimiter, column, city),
        )
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-12)
        yield timed(f"Read {path.name}, {size}", ours, BASELINE, theirs)


def _json_lines(city: nf.roads.Network, frame: pd.DataFrame, path: Path) -> None:
    lines = city.coordinates[np.c_[city.tail, city.head]].tolist()
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "LineString", "coordinates": line},
            "properties": row,
        }
        for line, row in zip(lines, frame.to_dict("records"), strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _flows(path: Path, delimiter: str, column: str, city: nf.roads.Network) -> np.ndarray:
    """Rows are matched to links by their nodes."""
    rows = pd.read_csv(path, sep=delimiter).rename(columns=str.lower).set_index(["from", "to"])
    links = pd.MultiIndex.from_arrays([city.node_ids[city.tail], city.node_ids[city.head]])
    return rows[column].reindex(links).to_numpy()


def _skims_row(result: nf.roads.Assignment, path: Path) -> Row:
    skims = nf.roads.skims(result)
    zones, cost = skims.zone_ids, skims.matrices["cost"]

    def theirs() -> None:
        with openmatrix.open_file(path, "w") as file:
            file["cost"] = cost
            file.create_mapping("zone", zones)

    ours = partial(formats.write_omx, path, zones, {"cost": cost})
    return timed(f"Write skims.omx, {len(zones):,} zones", ours, "openmatrix", theirs)
