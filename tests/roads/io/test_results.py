import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads import formats, read

NAMES = ["=1+1", "<script>", '-2,"x"', "@a;=b"]
FLOW = np.array([0.1 + 0.2, 1e-300, 0, 123456789.12345679])


@pytest.fixture
def network():
    links = {"id": NAMES, "from": ["+a", "+a", "b", "c"], "to": ["b", "b", "c", "+a"], "time": 1}
    links |= {"capacity": [10, 10, 10, None], "b": [1, 1, 1, 0]}
    nodes = {"id": ["+a", "b", "c"], "x": [0, 1, None], "y": [2, 3, None]}
    return read(links, nodes=nodes)


@pytest.fixture
def results(network, tmp_path):
    formats.write_results(
        tmp_path,
        network,
        links=formats.link_table(network, FLOW, FLOW + 1, FLOW + 2),
        history={"iteration": np.arange(2), "relative_gap": [1.0, 1e-9]},
        summary={"gap": np.float64(1e-9), "objective": np.nan, "flows": np.array([1, np.inf])},
        formats=("tntp", "geojson"),
    )
    return tmp_path


def test_links_keep_every_digit_and_hold_no_formula(results):
    with (results / "links.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == ["'=1+1", "<script>", '\'-2,"x"', "'@a;=b"]
    assert [float(row["flow"]) for row in rows] == FLOW.tolist()
    assert (rows[0]["from"], rows[3]["volume_capacity"]) == ("'+a", "")
    assert (results / "history.csv").read_text() == "iteration,relative_gap\n0,1.0\n1,1e-9\n"


def test_summary_is_strict_json_with_a_version(results):
    summary = json.loads((results / "summary.json").read_text())
    assert summary == {"format_version": 1, "gap": 1e-9, "objective": None, "flows": [1, None]}


def test_geojson(results):
    first, *_, last = json.loads((results / "links.geojson").read_text())["features"]
    assert first["geometry"] == {"type": "LineString", "coordinates": [[0, 2], [1, 3]]}
    assert (first["properties"]["id"], first["properties"]["flow"]) == ("=1+1", FLOW[0])
    assert last["geometry"] is None and last["properties"]["volume_capacity"] is None


@pytest.mark.parametrize("name", ["links.csv", "flows.tntp"])
def test_our_flows_read_back_exactly(results, network, name):
    assert formats.read_flows(results / name, network).tolist() == FLOW.tolist()


@given(st.lists(st.floats(0, 1e100), min_size=10, max_size=10))
def test_tntp_flows_read_back_exactly(tmp_path_factory, flow):
    network, path = read("seven-node"), tmp_path_factory.getbasetemp() / "flows.tntp"
    formats.write_tntp_flows(path, network, flow, flow)
    assert formats.read_flows(path, network).tolist() == flow


def test_flows_are_matched_by_nodes_or_id_or_order(network):
    frame = pd.DataFrame(formats.link_table(network, FLOW, FLOW, FLOW))
    by_nodes = frame.iloc[[3, 0, 2, 1]].assign(id=range(4))
    for table in (frame[::-1], frame[::-1][["id", "flow"]], by_nodes, frame[["flow"]]):
        assert formats.read_flows(table, network).tolist() == FLOW.tolist()
    with pytest.raises(nf.InputError, match='no row for link -2,"x", from b to c'):
        formats.read_flows(frame.drop(2), network)
    with pytest.raises(nf.InputError, match="row 4: the network has no such link, or an earlier"):
        formats.read_flows(frame.iloc[[0, 1, 2, 3, 3]].reset_index(), network)
    with pytest.raises(nf.InputError, match="row 0: flow '-1' is negative"):
        formats.read_flows(frame.assign(flow=-1), network)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    formats.write_csv(tmp_path / "t.csv", {"a": [1]})
    with pytest.raises(ValueError, match="zip"):
        formats.write_csv(tmp_path / "t.csv", {"a": [1, 2], "b": [1]})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a\n1\n"]


def test_results_beside_the_input_are_not_taken_for_it(folder):
    place = folder(link_csv="from,to,time,capacity\n1,2,3,4\n")
    network = read(place)
    links = formats.link_table(network, *[network.length] * 3)
    formats.write_results(place, network, links=links, history={}, summary={}, formats=["geojson"])
    assert read(place).cost.free_time.tolist() == [3]
