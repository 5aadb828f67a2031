"""Plain CSV, DataFrames and graphs."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nashflow as nf
from nashflow.roads import Demand, read

LINKS = """id,from,to,free_time,capacity,alpha,beta,kind
L1,Zürich,Bern,1.5,1800,0.15,4,road
L2,Bern,Genève,12.25,1200.5,0.15,4,lane
L3,Zürich,Genève,20.125,2000,0.5,2,road
"""
OD = "origin,destination,trips\nZürich,Genève,1500.5\nBern,Genève,20\n"
EXPECTED = {("Zürich", "Genève"): 1500.5, ("Bern", "Genève"): 20}


def german(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text, delimiter):
    return re.sub(f"[^{delimiter}\n]+", lambda cell: f'"{cell[0]}"', text)


RESAVED = {
    "semicolons and decimal commas": german,
    "thousands points": lambda t: re.sub(r"\b(\d)(\d{3})\b", r"\1.\2", german(t)),
    "thousands spaces": lambda t: re.sub(r"\b(\d)(\d{3})\b", "\\1\u00a0\\2", german(t)),
    "thousands commas": lambda t: re.sub(r"\b(\d)(\d{3})\b", r"\1,\2", quoted(t, ",")),
    "quoted decimal commas": lambda t: quoted(t, ",").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "spaces": lambda t: t.replace(",", "  "),
    "byte-order mark": lambda t: t.encode("utf-8-sig"),
    "Windows line ends": lambda t: t.replace("\n", "\r\n"),
    "Windows-1252": lambda t: t.encode("cp1252"),
    "UTF-16": lambda t: t.encode("utf-16"),
    "combining accents": lambda t: t.replace("ü", "u\u0308"),
    "letter case": lambda t: re.sub(".*", lambda h: h[0].upper().replace("_", " "), t, count=1),
    "padded cells": lambda t: t.replace(",", " , "),
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n,,\n  \n"),
    "title": lambda t: f"Model of 2031, draft,,\nsep=,\n\n{t}",
    "trailing delimiter": lambda t: t.replace("\n", ",\n"),
    "no final newline": str.rstrip,
    "all at once": lambda t: f"Titel;;\r\n\r\n{german(t)};;\n".encode("utf-16"),
}


@pytest.mark.parametrize("how", RESAVED)
def test_files_as_people_save_them(folder, trips, how):
    network = read(folder(links_csv=RESAVED[how](LINKS), od_csv=RESAVED[how](OD)))
    assert network.link_ids.tolist() == ["L1", "L2", "L3"]
    assert network.cost.free_time.tolist() == [1.5, 12.25, 20.125]
    assert network.capacity.tolist() == [1800, 1200.5, 2000]
    assert network.cost.b.tolist() == [0.15, 0.15, 0.5]
    assert trips(network) == EXPECTED


@pytest.mark.parametrize("name", ["€5", "№ 2", "Тани", "008", "2.50174E+11", "1 100002"])
def test_ids_are_the_users_own(folder, name):
    network = read(folder(links_csv=f"from,to,time,capacity\n{name},7,1,10\n"))
    assert network.node_ids[[network.tail[0], network.head[0]]].tolist() == [name, "7"]


@pytest.mark.parametrize("cell", ["1.800", "1,800"])
def test_an_ambiguous_number_is_not_guessed(folder, cell):
    place = folder(links_csv=f"from;to;time;capacity\n1;2;3;{cell}\n")
    with pytest.raises(nf.InputError, match=f"line 2: capacity '{cell}' may hold a decimal mark"):
        read(place)
    assert read(place, decimal=cell[1]).capacity == 1.8
    assert read(place, decimal=".,".replace(cell[1], "")).capacity == 1800


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("12.25", "twelve", "line 3: free_time 'twelve' is not a number"),
        ("12.25", "", "line 3: free_time is missing"),
        ("12.25", "12,25", "line 3: .* has 9 cells, but the header has 8"),
        ("1200.5", "-1", "line 3: capacity '-1' is negative"),
        ("L3", "L1", "line 4: id 'L1' is used twice"),
        ("L2,Bern", "L2,", "line 3: from is missing"),
        ("lane", '"lane', "line 3: a quote is never closed"),
        ("road\nL2,Bern,Genève,12.25", '"a\nb"\n\nL2,Bern,Genève,x', "line 5: free_time 'x'"),
        ("kind", "capacity", "line 1: two columns are named 'capacity'"),
        ("kind", "From", "any of the columns 'from', 'From'"),
        (",from,", ",start,", "no column 'from' among 'id', 'start', 'to'"),
        ("L2", "x" * 201, "line 3: id .* is longer than the limit"),
        (LINKS, "", "the file is empty"),
        (LINKS, "from,to\n", "there are no links"),
        (LINKS, "PK\x03\x04\0\0", "not text in UTF-8"),
    ],
)
def test_bad_links_name_the_line_and_the_cause(folder, old, new, message):
    with pytest.raises(nf.InputError, match=f"links.csv.*{message}"):
        read(folder(links_csv=LINKS.replace(old, new, 1)))


@pytest.mark.parametrize(
    ("demand", "message"),
    [
        (OD.replace("20", "NaN"), "line 3: trips is not a number"),
        (OD.replace("20", "-2"), "line 3: trips '-2' is negative"),
        (OD.replace("Bern", "Basel"), "line 3: origin 'Basel' is not a node"),
        ("origin,destination,trips\n", "there are no trips"),
        ("1,2,100\n2,1,50\n", "no column 'origin'"),
        (",Bern,Basel\nBern,0,1\n", "from Bern to Basel: destination 'Basel' is not a node"),
    ],
)
def test_bad_demand(folder, demand, message):
    with pytest.raises(nf.InputError, match=f"od.csv.*{message}"):
        read(folder(links_csv=LINKS, od_csv=demand))


def test_blank_volumes_are_counted(folder):
    network = read(folder(links_csv=LINKS, od_csv=OD.replace(",20", ",")))
    assert "od.csv: 1 of 2 volumes are blank, and count as 0." in network.notes


@pytest.mark.parametrize("corner", ["", "zone", "from/to", "origin"])
@pytest.mark.parametrize("resave", [str, german, RESAVED["title"], RESAVED["empty rows"]])
def test_demand_as_a_square_matrix(folder, trips, corner, resave):
    matrix = f"{corner},Genève,Zürich,Bern\nZürich,1500.5,0,\nBern,20,0,0\nGenève,0,0,0\n"
    assert trips(read(folder(links_csv=LINKS, od_csv=resave(matrix)))) == EXPECTED


def test_columns_can_be_named(folder):
    place = folder(links_csv="I,J,time,T0,Q,bus\n1,2,99,3,10,4\n")
    columns = {"from": "i", "to": "J", "free_time": "T0", "capacity": "Q", "preload": "bus"}
    network = read(place, columns=columns)
    assert (network.cost.free_time, network.capacity, network.preload) == (3, 10, 4)
    with pytest.raises(nf.InputError, match="no column 'T1'"):
        read(place, columns=columns | {"free_time": "T1"})


@pytest.mark.parametrize("names", ["Length (km),Speed [mph]", "length_km,speed_mph"])
def test_units_in_column_names(folder, names):
    network = read(folder(links_csv=f"from,to,{names},capacity\n1,2,1.609344,30,5\n"))
    assert network.cost.free_time == pytest.approx([2])


def test_factors_with_nothing_to_weigh_are_noted(folder):
    notes = " ".join(read(folder(links_csv=LINKS, od_csv=OD), None, 1, 1).notes)
    assert "no toll column" in notes and "no lengths" in notes


def test_b_is_a_node_beside_a_and_a_parameter_elsewhere(folder):
    assert read(folder(links_csv="A,B,time,capacity\n1,2,3,10\n")).cost.b == 0.15
    assert read(folder(links_csv="from,to,time,capacity,B\n1,2,3,10,2\n")).cost.b == 2


def test_cost_families_from_columns(folder):
    cubic = read(folder(links_csv="from,to,a0,a1,a2,a3\n1,2,1,2,,0.5\n"))
    assert cubic.cost.time(np.array([2.0])) == 9
    with pytest.raises(nf.InputError, match="line 2: a0 '1' and the other terms sum to a negative"):
        read(folder(links_csv="from,to,a0,a1,a2\n1,2,1,-3,1\n"), {(1, 2): 10})
    conical = read(folder(links_csv="from,to,time,capacity,alpha\n1,2,3,10,4\n"), cost="conical")
    assert [conical.cost.time(np.array([f]))[0] for f in (0.0, 10.0)] == pytest.approx([3, 6])
    with pytest.raises(nf.InputError, match=r"line 2: alpha '0.15' is too low for a conical"):
        read(folder(links_csv="from,to,time,cap,alpha,cost_family\n1,2,3,10,0.15,Conical\n"))


def test_classes(folder):
    place = folder(links_csv=LINKS, cars_csv=OD, trucks_csv=OD)
    trucks = f"{place / 'trucks.csv'}:pce=2.5,toll_factor=0.5,scale=0.1,banned=kind=lane"
    cars, lorries = read(place, [place / "cars.csv", trucks], toll_factor=2).classes
    assert (cars.name, cars.pce, cars.toll_factor, cars.banned) == ("cars", 1, 2, None)
    assert (lorries.name, lorries.pce, lorries.toll_factor) == ("trucks", 2.5, 0.5)
    assert lorries.trips.volume == pytest.approx(cars.trips.volume / 10)
    for banned in (["L2"], np.array([False, True, False]), "kind=lane|lane"):
        (vehicles,) = read(place, Demand(EXPECTED, banned=banned)).classes
        assert vehicles.banned.tolist() == lorries.banned.tolist() == [False, True, False]
    with pytest.raises(nf.InputError, match="no link has id 'L9'"):
        read(place, Demand(EXPECTED, banned=["L9"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"length_units": "m"}, "Unknown option 'length_units'. Did you mean 'length_unit'"),
        ({"speed_unit": "knots"}, "Unknown speed_unit 'knots'. Choose from"),
        ({"toll_factor": float("nan")}, "toll_factor is 'nan'"),
        ({"demand_scale": -1}, "demand_scale is '-1'"),
        ({"defaults": {"capacty": 1}}, "Did you mean 'capacity'"),
        ({"demand": "cars.csv:pce=lots"}, "pce is 'lots'"),
        ({"demand": "absent.csv"}, "absent.csv: no such file"),
        ({"use": 3}, "use is '3'. Give a name"),
        ({"defaults": {"b": None}}, "The default b is 'none'"),
        ({"demand": 3}, "neither a path nor a table"),
        ({"demand": [EXPECTED] * 101}, "101 classes is past the limit"),
        ({"first_thru_node": 3}, "needs whole-number node ids"),
    ],
)
def test_bad_arguments(folder, arguments, message):
    with pytest.raises(nf.InputError, match=message):
        read(folder(links_csv=LINKS), **arguments)


def test_a_file_past_the_size_limit_is_not_opened(tmp_path):
    with (tmp_path / "links.csv").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(nf.InputError, match="2,000,000,001 bytes is past the limit"):
        read(tmp_path)


def test_demand_in_memory(trips):
    links = pd.DataFrame({"u": [1, 2], "v": [2, 3], "time": 1.0, "capacity": 5}).set_index(
        ["u", "v"]
    )
    matrix = np.array([[0, 4, 5], [0, 0, 6], [0, 0, 0]])
    rows = [(1, 2, 4), (1, 3, 5), (2, 3, 6)]
    frame = pd.DataFrame(rows, columns=["o", "d", "cars"])
    sources = [matrix, rows, frame, frame.astype(str), frame.astype(float)]
    sources += [pd.DataFrame(matrix, [1, 2, 3], [1, 2, 3]), frame.set_index(["o", "d"])["cars"]]
    sources += [frame.pivot(index="o", columns="d", values="cars"), frame.to_dict("list")]
    for source in sources:
        assert trips(read(links, source)) == {(1, 2): 4, (1, 3): 5, (2, 3): 6}
    with pytest.raises(nf.InputError, match="The demand table, row 2: cars '-6' is negative"):
        read(links, frame.replace(6, -6))


def test_undirected_graph_with_any_nodes(trips):
    graph = nx.grid_2d_graph(2, 2)
    nx.set_edge_attributes(graph, 7, "id")
    nx.set_node_attributes(graph, {node: node for node in graph}, "pos")
    network = read(graph, {((0, 0), (1, 1)): 8}, defaults={"free_time": 1, "capacity": 4})
    assert network.n_links == 8 and trips(network) == {("(0, 0)", "(1, 1)"): 8}
    assert network.coordinates.tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_graph_as_osmnx_gives_it():
    graph, far = nx.MultiDiGraph(crs="epsg:4326"), 11_000_000_000
    graph.add_nodes_from([(far, {"x": 8.5, "y": 47.4}), (5, {"x": 8.6, "y": 47.5})])
    graph.add_edge(far, 5, osmid=[1, 2], length=1609.344, maxspeed=["30 mph", "40 mph"], lanes="4")
    graph.add_edge(far, 5, osmid=3, length=500.0, speed_kph=30.0, travel_time=90.0, oneway=True)
    graph.add_edge(
        5, far, osmid=4, length=500.0, maxspeed="DE:urban", lanes=["2", "3"], oneway=True
    )
    graph.edges[far, 5, 0]["oneway"] = False
    with pytest.raises(nf.InputError, match=r"Edge \(5, 11000000000\): travel_time is missing"):
        read(graph)
    network = read(graph, defaults={"capacity": 900, "speed": 60})
    assert network.cost.free_time == pytest.approx([2, 1.5, 0.5])
    assert network.capacity.tolist() == [1800, 900, 1800]
    assert network.node_ids.tolist() == [far, 5]


def streets(column, *marks, more=""):
    rows = [f"{ends},1,100,{mark}\n" for ends, mark in zip(["1,2", "2,3"], marks, strict=True)]
    return f"from,to,time,capacity,{column}\n{''.join(rows)}{more}"


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        (streets("One Way", "no", "yes"), [(1, 2), (2, 1), (2, 3)]),
        (streets("ONEWAY", "B", "FT"), [(1, 2), (2, 1), (2, 3)]),
        (streets("oneway", "", "yes"), [(1, 2), (2, 1), (2, 3)]),
        (streets("two_way", "0", "1"), [(1, 2), (2, 3), (3, 2)]),
        (streets("direction", "0", "1"), [(1, 2), (2, 1), (2, 3)]),
        (streets("direction", "0", "-1"), [(1, 2), (2, 1), (3, 2)]),
        (streets("oneway", "TF", "N"), [(2, 1)]),
        (streets("direction", "NB", "EB"), [(1, 2), (2, 3)]),
        (streets("oneway", "False", "True", more="2,1,1,100,False\n"), [(1, 2), (2, 3), (2, 1)]),
    ],
)
def test_two_way_streets_run_both_ways_once(folder, links, expected):
    network = read(folder(links_csv=links))
    ends = network.node_ids[[network.tail, network.head]]
    assert list(zip(*ends.tolist(), strict=True)) == expected


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (streets("oneway", "no", "no", more="2,1,1,100,no\n"), "line 2: .* reverse has a row"),
        (streets("oneway", "no", "maybe"), "line 3: .* not a known direction"),
    ],
)
def test_unclear_directions_are_refused(folder, links, message):
    with pytest.raises(nf.InputError, match=message):
        read(folder(links_csv=links))


@pytest.mark.parametrize(
    "matrix",
    [
        "zone,1,2,Total\n1,0,5,5\n2,7,0,7\n",
        "zone,1,2,Remarks\n1,0,5,checked\n2,7,0,\n",
        "zone,1,2\n1,0,5\n2,7,0\nSUM,7,5\n",
        "zone,1,2,Grand Total\n1,0,5,5\n2,7,0,7\nGrand Total,7,5,12\n",
    ],
)
def test_a_matrix_s_totals_are_not_zones(folder, trips, matrix):
    network = read(folder(links_csv=streets("oneway", "no", "no"), od_csv=matrix))
    assert trips(network) == {(1, 2): 5, (2, 1): 7}


@pytest.mark.parametrize(
    ("header", "capacity"),
    [("Capacity (veh/h)", 900), ("Capacity (veh/h/lane)", 1800), ("capacity_per_lane", 1800)],
)
def test_a_header_may_say_that_capacity_is_per_lane(folder, header, capacity):
    network = read(folder(links_csv=f"from,to,time,lanes,{header}\n1,2,1,2,900\n"))
    assert network.capacity.tolist() == [capacity]


@pytest.mark.parametrize(("header", "time"), [("time", 2), ("Time (s)", 120), ("time [h]", 1 / 30)])
def test_derived_times_have_the_unit_of_the_given_ones(folder, header, time):
    links = f"from,to,capacity,length_km,speed_kph,{header}\n1,2,900,1,30,\n2,3,900,1,30,7\n"
    assert read(folder(links_csv=links)).cost.free_time == pytest.approx([time, 7])


def test_a_scenario_closes_a_street_by_its_name_and_says_so(folder):
    od = "o,d,trips\n1,2,5\n"
    network = read(folder(links_csv=streets("Street Name", "High St", "Old Bridge"), od_csv=od))
    closed = nf.roads.Scenario("works", close=["Old Bridge"]).apply(network)
    assert closed.classes[0].banned.tolist() == [False, True]
    assert closed.notes[-1] == "The scenario is 'works'."
