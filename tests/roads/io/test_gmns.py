"""GMNS, turn tables and OMX."""

import h5py
import numpy as np
import openmatrix
import pandas as pd
import pytest

import nashflow as nf
from nashflow.roads import Demand, assign, read
from nashflow.roads.formats import write_omx

LINK = """\
link_id,from_node_id,to_node_id,directed,dir_flag,length,lanes,capacity,free_speed,allowed_uses
a,10,20,,-1,1.5,2,900,45,
b,20,30,FALSE,1,2,,1000,60,"WALK, auto"
c,20,40,1,1,3,1,500,30,truck;bus
d,30,40,1,1,1,0,0,,walk;bike
e,30,40,1,1,1,1,800,60,motor
"""
FILES = {
    "link_csv": LINK,
    "node_csv": "node_id,x_coord,y_coord,zone_id\n10,0,0,2\n20,1,0,0\n30,2,0,0\n40,3,0,1\n",
    "config_csv": "dataset_name,long_length,speed,crs\nTown,kilometer,kph,2056\n",
    "use_group_csv": 'use_group,uses\nmotor,light\nlight,"auto, moped"\n',
    "demand_csv": "o_zone_id,note,d_zone_id,volume\n2,x,1,100\n",
}


@pytest.fixture
def gmns(folder):
    return lambda **changes: folder(**FILES | changes)


def turns(network):
    found, ids = network.turns, network.link_ids.tolist()
    rows = zip(found.inbound, found.outbound, found.penalty.tolist(), strict=True)
    return {ids[i] + ids[j]: penalty for i, j, penalty in rows}


def test_lanes_units_directions_uses_and_zones(gmns, trips):
    network = read(gmns())
    assert network.link_ids.tolist() == ["a", "b", "b", "e"]
    assert network.node_ids[network.tail].tolist() == [10, 20, 30, 30]
    assert network.cost.free_time == pytest.approx([2, 2, 2, 1])
    assert network.capacity.tolist() == [1800, 1000, 1000, 800]
    assert trips(network) == {(10, 40): 100}
    assert network.zone_ids.tolist() == [2, 1]
    notes = " ".join(network.notes)
    for assumption in ("length in km and speed in km/h", "per lane", "lanes is taken to be 1 on 2"):
        assert assumption in notes
    assert "2 links for other uses" in notes


def test_options_overrule_the_files(gmns):
    network = read(gmns(), length_unit="mi", capacity_per="link", through_zones=False)
    assert network.cost.free_time[0] == pytest.approx(2 * 1.609344)
    assert network.capacity[0] == 900
    assert "may pass through zones" in " ".join(read(gmns(), {(20, 40): 1}, zones="nodes").notes)
    assert network.through.tolist() == [False, True, True, False]


def test_vdf_columns_come_first_and_zero_is_a_value(gmns):
    link = "from_node_id,to_node_id,lanes,capacity,length,free_speed,VDF_fftt1,VDF_cap1,vdf_alpha\n"
    network = read(gmns(link_csv=link + "10,20,2,900,1,60,0,70,0\n20,40,2,900,1,60, ,NaN,\n"))
    assert network.cost.free_time == pytest.approx([0, 1])
    assert network.capacity.tolist() == [70, 1800]
    assert network.cost.b.tolist() == [0, 0.15]


def test_each_class_keeps_to_its_uses(gmns):
    place = gmns()
    classes = [place / "demand.csv", Demand(place / "demand.csv", use="truck")]
    network = read(place, classes)
    assert network.link_ids[network.classes[0].banned].tolist() == ["c"]
    assert network.classes[1].banned is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"config_csv": "dataset_name,crs\nx,1\n"}, "unit of length is unknown. Set length_unit"),
        ({"link_csv": LINK.replace("a,10", "a,11")}, "line 2: from_node_id '11' is not a node in"),
        ({"link_csv": LINK.replace(",2,900", ",2,")}, "line 2: capacity is missing"),
        ({"link_csv": LINK.replace(",2,900", ",0,900")}, "line 2: lanes '0' leaves no capacity"),
        ({"link_csv": LINK.replace(",45,", ",,")}, "line 2: free_speed is missing"),
        ({"link_csv": LINK.replace("FALSE", "both")}, "line 3: directed 'both' is neither"),
        ({"node_csv": FILES["node_csv"] + "10,0,0,\n"}, "line 6: node_id '10' is used twice"),
        ({"demand_csv": "o,d,volume\n10,40,1\n"}, "line 2: o '10' is not the zone_id of any node"),
    ],
)
def test_bad_files(gmns, changes, message):
    with pytest.raises(nf.InputError, match=message):
        read(gmns(**changes))


def test_a_zone_of_several_nodes_needs_a_centroid(gmns, trips):
    nodes = (
        "node_id,x_coord,y_coord,zone_id,node_type\n10,0,0,2,{}\n20,1,0,2,\n30,2,0,,\n40,3,0,1,\n"
    )
    assert trips(read(gmns(node_csv=nodes.format("Centroid")))) == {(10, 40): 100}
    place = gmns(node_csv=nodes.format(""))
    with pytest.raises(nf.InputError, match="line 2: o_zone_id '2' is a zone of several nodes"):
        read(place)
    assert trips(read(place, {(20, 40): 5}, zones="nodes")) == {(20, 40): 5}
    network = read(place, zones="centroids")
    assert trips(network) == {("zone 2", "40"): 100} and not network.through[-1]
    assert network.coordinates[-1].tolist() == [0.5, 0]
    assert assign(network).flow.tolist() == [0, 100, 0, 100, 0, 100, 0, 0]


def test_movements_are_the_only_turns_at_their_junction(gmns):
    rows = "1,30,b,e,90\n2,30,b,e,30\n3,30,b,d,0\n"
    place = gmns(movement_csv=f"mvmt_id,node_id,ib_link_id,ob_link_id,penalty\n{rows}")
    assert turns(read(place)) == {"be": 0.5, "bb": np.inf}
    assert turns(read(place, unlisted_turns="allow")) == {"be": 0.5}
    assert read(place, turns=False).turns is None


def test_plain_turn_tables(gmns):
    place = gmns(turns_csv="from_link,to_link,penalty\na,b,0.5\nb,e,Ban\n")
    assert turns(read(place)) == {"ab": 0.5, "be": np.inf}
    by_nodes = pd.DataFrame({"from": [10], "via": [20], "to": [30]})
    assert turns(read(place, turns=by_nodes)) == {"ab": np.inf}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("from_link,to_link\na,z\n", "to_link 'z' is not a link"),
        ("from_link,to_link\na,e\n", "to_link 'e' does not leave the node"),
        ("from_link,to_link,penalty\na,b,-1\n", "penalty '-1' must be a time, or 'ban'"),
        ("from,via,to\n10,30,40\n", "from '10' has no link to the via node"),
    ],
)
def test_bad_turns(gmns, table, message):
    with pytest.raises(nf.InputError, match=f"turns.csv, line 2: {message}"):
        read(gmns(turns_csv=table))


def omx(path, matrices, lookups, **attributes):
    with h5py.File(path, "w") as file:
        for group, arrays in [("data", matrices), ("lookup", lookups)]:
            for name, array in arrays.items():
                file[f"{group}/{name}"] = array
        for name in matrices:
            file["data"].get(name, file).attrs.update(attributes)
    return path


def test_omx_rows_are_origins(gmns, trips, tmp_path):
    place, file, cells = gmns(), tmp_path / "m.omx", np.array([[0, 7], [3, 0]], np.int16)
    for lookups in ({}, {"taz": [1, 2]}, {"taz": np.array([b"1", b"2"])}):
        assert trips(read(place, omx(file, {"m": cells}, lookups))) == {(40, 10): 7, (10, 40): 3}
    assert trips(read(place, omx(file, {"m": cells}, {"z": [2, 1]}, NA=3))) == {(10, 40): 7}
    omx(file, {"am": cells, "pm": 2 * cells}, {"a": [1, 2], "b": [2, 1]})
    network = read(place, [f"{file}:matrix=am", f"{file}:matrix=pm"], lookup="b")
    assert [vehicles.name for vehicles in network.classes] == ["am", "pm"]
    assert trips(network, 1) == {(10, 40): 14, (40, 10): 6}


@pytest.mark.parametrize(
    ("matrices", "lookups", "message"),
    [
        ({"am": [[1]], "pm": [[1]]}, {}, "Set matrix to one of: 'am', 'pm'"),
        ({"m": [[1]]}, {"a": [1], "b": [2]}, "Set lookup to one of: 'a', 'b'"),
        ({"m": np.ones((2, 2))}, {"z": [1, 1]}, "zone '1' is listed twice"),
        ({"m": np.ones((2, 2))}, {"z": [1, 2, 3]}, "not a list of 2 zone ids"),
        ({"m": np.ones((2, 2))}, {"z": [1, 9]}, "from 9 to 1: origin '9' is not the zone_id"),
        ({"m": [[0, -1], [0, 0]]}, {}, "from 1 to 2: volume '-1' is negative"),
        ({"m": [[0, np.nan], [0, 0]]}, {}, "from 1 to 2: volume is NaN"),
        ({"m": h5py.ExternalLink("other.omx", "/data/m")}, {}, "0 could be the matrix"),
    ],
)
def test_bad_omx(gmns, tmp_path, matrices, lookups, message):
    with pytest.raises(nf.InputError, match=message):
        read(gmns(), omx(tmp_path / "m.omx", matrices, lookups))


def test_a_vast_matrix_is_refused_unread(gmns, tmp_path):
    with h5py.File(tmp_path / "m.omx", "w") as file:
        file.create_dataset("data/m", (10**6, 10**6), "f8", chunks=(10, 10))
    with pytest.raises(nf.InputError, match="matrix cells is past the limit"):
        read(gmns(), tmp_path / "m.omx")


@pytest.mark.parametrize("zones", [[2, 1], ["north", "süd"]])
def test_openmatrix_reads_our_matrices(tmp_path, zones):
    write_omx(tmp_path / "skims.omx", zones, {"cost": [[0, 1.5], [np.inf, 0]]})
    with openmatrix.open_file(str(tmp_path / "skims.omx")) as file:
        assert file.list_matrices() == ["cost"] and file.shape() == (2, 2)
        assert np.array(file["cost"]).tolist() == [[0, 1.5], [np.inf, 0]]
        assert list(file.mapping("zone")) == [
            z.encode() if isinstance(z, str) else z for z in zones
        ]


@pytest.mark.parametrize(
    ("source", "demand", "options", "objective"),
    [
        ("gmns/sioux_falls", None, {}, 4231335.28710744),
        ("gmns/sioux_falls", "omx/sioux_falls/SiouxFalls.omx", {}, 4231335.28710744),
        ("csv/SiouxFalls", None, {}, 4231335.28710744),
        ("gmns/anaheim", None, {"through_zones": False}, 1286032.17109603),
    ],
)
def test_other_formats_give_the_tntp_objective(data, source, demand, options, objective):
    network = read(data / source, demand and data / demand, **options)
    assert assign(network, gap=1e-11).objective == pytest.approx(objective, rel=1e-9)


def test_lima(data, free_flow_total):
    lima = data / "gmns/lima"
    with pytest.raises(nf.InputError, match=r"median link takes 2,226 minutes\. Set length_unit"):
        read(lima)
    network = read(lima, length_unit="ft", zones="nodes", first_thru_node=100000)
    assert (network.n_nodes, network.n_links) == (2232, 6095)
    assert network.classes[0].trips.volume.sum() == 32041 - 2476
    assert free_flow_total(network) == pytest.approx(211784.4026, rel=1e-9)


@pytest.mark.parametrize(
    ("end", "footer"), [("2", "Total"), ("2", "Summe"), ("2", "Source: survey"), ("b", "TOTAL:")]
)
def test_a_footer_of_the_node_table_is_no_node(folder, end, footer):
    links, nodes = f"from,to,time,capacity\n1,{end},3,4\n", f"node,x,y\n1,0,0\n{end},1,1\n9,2,2\n"
    assert read(folder(links_csv=links, nodes_csv=nodes)).n_nodes == 3
    with pytest.raises(nf.InputError, match=rf"line 5: node '{footer}' is on no link.*Delete"):
        read(folder(nodes_csv=f"{nodes}{footer},3,3\n"))


def test_a_node_on_a_link_may_be_called_total(folder):
    files = folder(links_csv="from,to,time,cap\n1,Total,3,4\n", nodes_csv="node,x\n1,0\nTotal,1\n")
    assert read(files).node_ids.tolist() == ["1", "Total"]
