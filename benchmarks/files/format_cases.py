"""A generated city in each input format, and the pandas script that reads each.

A script parses the files and maps ids to indices, as a user's own would. It checks nothing.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import openmatrix
import pandas as pd

import nashflow as nf


class Tables(NamedTuple):
    links: pd.DataFrame
    trips: pd.DataFrame
    nodes: pd.DataFrame

    def __str__(self) -> str:
        return f"{len(self.links):,} links, {len(self.trips):,} pairs"


class Format(NamedTuple):
    write: Callable[[Path, Tables], None]
    baseline: Callable[[Path], object]

    def folder(self, root: Path, name: str, tables: Tables) -> Path:
        (folder := root / name).mkdir()
        self.write(folder, tables)
        return folder


def tables_of(city: nf.roads.Network) -> Tables:
    ids, cost, demand = city.node_ids, city.cost, city.classes[0].trips
    links = {"from": ids[city.tail], "to": ids[city.head], "capacity": city.capacity}
    links |= {"length": city.length, "free_time": cost.free_time, "b": cost.b, "power": cost.power}
    trips = {"origin": ids[demand.origin], "destination": ids[demand.destination]}
    return Tables(
        pd.DataFrame(links).round(6),
        pd.DataFrame(trips | {"volume": demand.volume}).round(4),
        pd.DataFrame(city.coordinates, ids, ["x", "y"]).round(6),
    )


def matrix(trips: pd.DataFrame) -> pd.DataFrame:
    zones = np.union1d(trips["origin"], trips["destination"])
    cells = trips.pivot(index="origin", columns="destination", values="volume")
    return cells.reindex(index=zones, columns=zones).fillna(0).rename_axis(index="zone")


def indexed(links: pd.DataFrame, trips: pd.DataFrame) -> list[np.ndarray]:
    nodes = pd.Index(np.union1d(links.iloc[:, 0], links.iloc[:, 1]))
    return [nodes.get_indexer(frame.iloc[:, end]) for frame in (links, trips) for end in (0, 1)]


def listed(zones: np.ndarray, cells: np.ndarray) -> pd.DataFrame:
    row, column = np.nonzero(cells)
    return pd.DataFrame({"o": zones[row], "d": zones[column], "volume": cells[row, column]})


def _write_tntp(folder: Path, city: Tables) -> None:
    rows = city.links.assign(speed=0, toll=0, type=1, end=";").to_csv(
        sep="\t", header=False, index=False
    )
    (folder / "city_net.tntp").write_text(f"<END OF METADATA>\n{rows}")
    with (folder / "city_trips.tntp").open("w") as file:
        file.write("<END OF METADATA>\n")
        for origin, block in city.trips.groupby("origin"):
            pairs = zip(block["destination"].tolist(), block["volume"].tolist(), strict=True)
            file.write(f"Origin {origin}\n" + "".join(f"{d} : {v}; " for d, v in pairs) + "\n")


def _pandas_tntp(folder: Path) -> object:
    links = pd.read_csv(folder / "city_net.tntp", sep=r"\s+", skiprows=1, header=None)
    blocks = []
    for block in (folder / "city_trips.tntp").read_text().split("Origin")[1:]:
        numbers = np.array(re.sub("[:;]", " ", block).split(), float)
        blocks.append(np.c_[np.full(numbers.size // 2, numbers[0]), numbers[1:].reshape(-1, 2)])
    return indexed(links, pd.DataFrame(np.vstack(blocks)).astype({0: int, 1: int}))


def _write_gmns(folder: Path, city: Tables) -> None:
    links, trips, _ = city
    names = {"from": "from_node_id", "to": "to_node_id", "free_time": "vdf_fftt"}
    links.rename(columns=names).assign(lanes=1).to_csv(folder / "link.csv", index_label="link_id")
    nodes = pd.DataFrame({"node_id": np.union1d(links["from"], links["to"])})
    nodes["zone_id"] = nodes["node_id"].where(nodes["node_id"] <= trips["origin"].max())
    nodes.to_csv(folder / "node.csv", index=False)
    trips.to_csv(folder / "demand.csv", index=False, header=["o_zone_id", "d_zone_id", "volume"])


def _pandas_gmns(folder: Path) -> object:
    pd.read_csv(folder / "node.csv")
    links = pd.read_csv(folder / "link.csv", index_col="link_id")
    return indexed(links, pd.read_csv(folder / "demand.csv"))


def _write_csv(folder: Path, city: Tables) -> None:
    for name, table in [("links.csv", city.links), ("od.csv", city.trips)]:
        nf.roads.formats.write_csv(folder / name, table.to_dict("series"))


def _pandas_csv(folder: Path) -> object:
    return indexed(pd.read_csv(folder / "links.csv"), pd.read_csv(folder / "od.csv"))


def _write_european(folder: Path, city: Tables) -> None:
    city.links.to_csv(folder / "links.csv", sep=";", decimal=",", index=False)
    city.trips.to_csv(folder / "od.csv", sep=";", decimal=",", index=False)


def _pandas_european(folder: Path) -> object:
    return indexed(
        *(pd.read_csv(folder / f, sep=";", decimal=",") for f in ("links.csv", "od.csv"))
    )


def _write_named(folder: Path, city: Tables) -> None:
    links, trips = city.links.assign(name=city.links.index.map("Road {}".format)), city.trips.copy()
    for table in (links, trips):
        for end in table.columns[:2]:
            table[end] = table[end].map("N{}".format)
    _write_csv(folder, city._replace(links=links, trips=trips))


def _pandas_named(folder: Path) -> object:
    links, trips = pd.read_csv(folder / "links.csv"), pd.read_csv(folder / "od.csv")
    nodes = pd.Index(pd.concat([links["from"], links["to"]]).unique())
    return [nodes.get_indexer(frame.iloc[:, end]) for frame in (links, trips) for end in (0, 1)]


def _write_matrix(folder: Path, city: Tables) -> None:
    city.links.to_csv(folder / "links.csv", index=False)
    matrix(city.trips).to_csv(folder / "od.csv")


def _pandas_matrix(folder: Path) -> object:
    cells = pd.read_csv(folder / "od.csv", index_col=0)
    trips = listed(cells.index.to_numpy(), cells.to_numpy())
    return indexed(pd.read_csv(folder / "links.csv"), trips)


def _write_omx(folder: Path, city: Tables) -> None:
    city.links.to_csv(folder / "links.csv", index=False)
    cells = matrix(city.trips)
    nf.roads.formats.write_omx(folder / "od.omx", cells.index, {"trips": cells})


def _write_openmatrix(folder: Path, city: Tables) -> None:
    city.links.to_csv(folder / "links.csv", index=False)
    cells = matrix(city.trips)
    with openmatrix.open_file(folder / "od.omx", "w") as file:
        file["trips"] = np.ascontiguousarray(cells)
        file.create_mapping("zone", cells.index.tolist())


def _pandas_omx(folder: Path) -> object:
    with h5py.File(folder / "od.omx") as file:
        trips = listed(file["lookup/zone"][()], file["data/trips"][()])
    return indexed(pd.read_csv(folder / "links.csv"), trips)


def _write_turns(folder: Path, city: Tables) -> None:
    """A penalty on every U-turn."""
    _write_csv(folder, city)
    turns = {"from": city.links["from"], "via": city.links["to"], "to": city.links["from"]}
    pd.DataFrame(turns).assign(penalty=0.5).to_csv(folder / "turns.csv", index=False)


def _pandas_turns(folder: Path) -> object:
    links, turns = pd.read_csv(folder / "links.csv"), pd.read_csv(folder / "turns.csv")
    by_ends = pd.MultiIndex.from_frame(links[["from", "to"]])
    sides = (pd.MultiIndex.from_frame(turns[ends]) for ends in (["from", "via"], ["via", "to"]))
    return indexed(links, pd.read_csv(folder / "od.csv")), list(map(by_ends.get_indexer, sides))


def _write_geojson(folder: Path, city: Tables) -> None:
    _write_csv(folder, city)
    points = [
        {
            "type": "Feature",
            "properties": {"id": node},
            "geometry": {"type": "Point", "coordinates": place},
        }
        for node, *place in city.nodes.itertuples()
    ]
    collection = {"type": "FeatureCollection", "features": points}
    (folder / "nodes.geojson").write_text(json.dumps(collection))


def _pandas_geojson(folder: Path) -> object:
    points = json.loads((folder / "nodes.geojson").read_bytes())["features"]
    ids = np.array([point["properties"]["id"] for point in points])
    return _pandas_csv(folder), ids, np.array([p["geometry"]["coordinates"] for p in points])


FORMATS = {
    "TNTP": Format(_write_tntp, _pandas_tntp),
    "GMNS": Format(_write_gmns, _pandas_gmns),
    "CSV": Format(_write_csv, _pandas_csv),
    "CSV with decimal commas": Format(_write_european, _pandas_european),
    "CSV with names for ids": Format(_write_named, _pandas_named),
    "CSV matrix": Format(_write_matrix, _pandas_matrix),
    "CSV with turns": Format(_write_turns, _pandas_turns),
    "CSV with GeoJSON nodes": Format(_write_geojson, _pandas_geojson),
    "OMX": Format(_write_omx, _pandas_omx),
    "OMX from openmatrix": Format(_write_openmatrix, _pandas_omx),
}
