"""Reading each format, and writing results, for a generated city of Austin's size.

The baseline is the pandas script that a user would write for the same files: it parses them and
maps ids to indices, and checks nothing. First calls run in a new process and include imports.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import h5py
import networkx as nx
import numpy as np
import pandas as pd

import nashflow as nf
from benchmarks.harness import Row, best

BASELINE = "pandas, unchecked"
_FIRST_CALL = """import re, sys, time
start = time.perf_counter()
import nashflow as nf
nf.roads.read(sys.argv[1])
seconds = time.perf_counter() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def rows() -> Iterator[Row]:
    seed = int(np.random.default_rng().integers(10**6))
    for size, limit in [(200, None), (20_000, 1.0)]:
        with tempfile.TemporaryDirectory() as scratch:
            yield from _city_rows(nf.roads.examples.city(size, seed), Path(scratch), limit)
    with tempfile.TemporaryDirectory() as scratch:
        yield _metropolitan_row(Path(scratch), seed)


def _city_rows(city: nf.roads.Network, root: Path, limit: float | None) -> Iterator[Row]:
    links, trips = _frames(city)
    size = f"{len(links):,} links, {len(trips):,} pairs"
    for name, (write, baseline) in _FORMATS.items():
        (folder := root / name).mkdir()
        write(folder, links, trips)
        first, _ = _first_call(folder)
        assert len(nf.roads.read(folder).classes[0].trips) == len(trips)
        ours, peer = best(partial(nf.roads.read, folder), 3), best(partial(baseline, folder), 3)
        yield Row(f"Read {name}, {size}", ours, first, BASELINE, peer, limit=limit)
    ours, peer = best(lambda: nf.roads.read(links, trips)), best(lambda: _indexed(links, trips))
    yield Row(f"Read DataFrames, {size}", ours, None, BASELINE, peer, limit=limit)
    graph = nx.from_pandas_edgelist(links, "from", "to", True, nx.MultiDiGraph)
    ours = best(lambda: nf.roads.read(graph, trips), 3)
    peer = best(lambda: _indexed(nx.to_pandas_edgelist(graph, "from", "to"), trips), 3)
    yield Row(f"Read NetworkX, {size}", ours, None, BASELINE, peer, limit=limit)
    table = nf.roads.formats.link_table(city, *np.random.default_rng(0).random((3, city.n_links)))
    ours = best(lambda: nf.roads.formats.write_csv(root / "out.csv", table))
    peer = best(lambda: pd.DataFrame(table).to_csv(root / "out.csv", index=False))
    yield Row(f"Write links.csv, {len(links):,} links", ours, None, "pandas to_csv", peer)


def _metropolitan_row(folder: Path, seed: int) -> Row:
    links, _ = _frames(nf.roads.examples.city(39_000, seed, zones=1750))
    origin, destination = np.nonzero(~np.eye(1750, dtype=bool))
    volume = np.random.default_rng(seed).exponential(0.4, origin.size).round(4) + 1e-4
    trips = pd.DataFrame({"origin": origin + 1, "destination": destination + 1, "volume": volume})
    _write_tntp(folder, links, trips.round(4))
    first, memory = _first_call(folder)
    ours, peer = best(lambda: nf.roads.read(folder), 2), best(lambda: _pandas_tntp(folder), 1)
    case = f"Read TNTP, {len(links):,} links, {len(trips):,} pairs"
    return Row(case, ours, first, BASELINE, peer, memory=memory, memory_limit=400)


def _first_call(folder: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    seconds, peak = subprocess.check_output([sys.executable, "-c", _FIRST_CALL, folder]).split()
    return float(seconds), float(peak) / 1000


def _frames(city: nf.roads.Network) -> tuple[pd.DataFrame, pd.DataFrame]:
    ids, cost, demand = city.node_ids, city.cost, city.classes[0].trips
    links = {"from": ids[city.tail], "to": ids[city.head], "capacity": city.capacity}
    links |= {"length": city.length, "free_time": cost.free_time, "b": cost.b, "power": cost.power}
    trips = {"origin": ids[demand.origin], "destination": ids[demand.destination]}
    return pd.DataFrame(links).round(6), pd.DataFrame(trips | {"volume": demand.volume}).round(4)


def _matrix(trips: pd.DataFrame) -> pd.DataFrame:
    zones = np.union1d(trips["origin"], trips["destination"])
    cells = trips.pivot(index="origin", columns="destination", values="volume")
    return cells.reindex(index=zones, columns=zones).fillna(0).rename_axis(index="zone")


def _write_tntp(folder: Path, links: pd.DataFrame, trips: pd.DataFrame) -> None:
    rows = links.assign(speed=0, toll=0, type=1, end=";").to_csv(
        sep="\t", header=False, index=False
    )
    (folder / "city_net.tntp").write_text(f"<END OF METADATA>\n{rows}")
    with (folder / "city_trips.tntp").open("w") as file:
        file.write("<END OF METADATA>\n")
        for origin, block in trips.groupby("origin"):
            pairs = zip(block["destination"].tolist(), block["volume"].tolist(), strict=True)
            file.write(f"Origin {origin}\n" + "".join(f"{d} : {v}; " for d, v in pairs) + "\n")


def _write_gmns(folder: Path, links: pd.DataFrame, trips: pd.DataFrame) -> None:
    names = {"from": "from_node_id", "to": "to_node_id", "free_time": "vdf_fftt"}
    links.rename(columns=names).assign(lanes=1).to_csv(folder / "link.csv", index_label="link_id")
    nodes = pd.DataFrame({"node_id": np.union1d(links["from"], links["to"])})
    nodes["zone_id"] = nodes["node_id"].where(nodes["node_id"] <= trips["origin"].max())
    nodes.to_csv(folder / "node.csv", index=False)
    trips.to_csv(folder / "demand.csv", index=False, header=["o_zone_id", "d_zone_id", "volume"])


def _write_european(folder: Path, links: pd.DataFrame, trips: pd.DataFrame) -> None:
    links.to_csv(folder / "links.csv", sep=";", decimal=",", index=False)
    trips.to_csv(folder / "od.csv", sep=";", decimal=",", index=False)


def _write_matrix(folder: Path, links: pd.DataFrame, trips: pd.DataFrame) -> None:
    links.to_csv(folder / "links.csv", index=False)
    _matrix(trips).to_csv(folder / "od.csv")


def _write_omx(folder: Path, links: pd.DataFrame, trips: pd.DataFrame) -> None:
    links.to_csv(folder / "links.csv", index=False)
    cells = _matrix(trips)
    nf.roads.formats.write_omx(folder / "od.omx", cells.index, {"trips": cells})


def _indexed(links: pd.DataFrame, trips: pd.DataFrame) -> list[np.ndarray]:
    nodes = pd.Index(np.union1d(links.iloc[:, 0], links.iloc[:, 1]))
    return [nodes.get_indexer(frame.iloc[:, end]) for frame in (links, trips) for end in (0, 1)]


def _listed(zones: np.ndarray, cells: np.ndarray) -> pd.DataFrame:
    row, column = np.nonzero(cells)
    return pd.DataFrame({"o": zones[row], "d": zones[column], "volume": cells[row, column]})


def _pandas_tntp(folder: Path) -> object:
    links = pd.read_csv(folder / "city_net.tntp", sep=r"\s+", skiprows=1, header=None)
    blocks = []
    for block in (folder / "city_trips.tntp").read_text().split("Origin")[1:]:
        numbers = np.array(re.sub("[:;]", " ", block).split(), float)
        blocks.append(np.c_[np.full(numbers.size // 2, numbers[0]), numbers[1:].reshape(-1, 2)])
    return _indexed(links, pd.DataFrame(np.vstack(blocks)).astype({0: int, 1: int}))


def _pandas_gmns(folder: Path) -> object:
    pd.read_csv(folder / "node.csv")
    links = pd.read_csv(folder / "link.csv", index_col="link_id")
    return _indexed(links, pd.read_csv(folder / "demand.csv"))


def _pandas_european(folder: Path) -> object:
    return _indexed(
        *(pd.read_csv(folder / f, sep=";", decimal=",") for f in ("links.csv", "od.csv"))
    )


def _pandas_matrix(folder: Path) -> object:
    cells = pd.read_csv(folder / "od.csv", index_col=0)
    trips = _listed(cells.index.to_numpy(), cells.to_numpy())
    return _indexed(pd.read_csv(folder / "links.csv"), trips)


def _pandas_omx(folder: Path) -> object:
    with h5py.File(folder / "od.omx") as file:
        trips = _listed(file["lookup/zone"][()], file["data/trips"][()])
    return _indexed(pd.read_csv(folder / "links.csv"), trips)


_FORMATS = {
    "TNTP": (_write_tntp, _pandas_tntp),
    "GMNS": (_write_gmns, _pandas_gmns),
    "CSV with decimal commas": (_write_european, _pandas_european),
    "CSV matrix": (_write_matrix, _pandas_matrix),
    "OMX": (_write_omx, _pandas_omx),
}
