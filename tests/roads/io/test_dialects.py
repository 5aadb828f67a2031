"""Networks as other tools write them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads import Demand, assign, read

ONE_TRIP = {(1, 2): 1}


def by_ends(network, values):
    ends = zip(*network.node_ids[[network.tail, network.head]].tolist(), strict=True)
    return sorted(zip(ends, np.asarray(values).tolist(), strict=True))


@given(
    st.lists(
        st.tuples(st.integers(1, 4), st.integers(5, 8), st.sampled_from([-1, 0, 1])), min_size=1
    ),
    st.sampled_from(
        [
            "a_node b_node direction capacity_ab capacity_ba",
            "A B Dir AB_CAP BA_CAP",
            "from to dir ABCapacity BACapacity",
            "A B DIR CAPACITY_A CAPACITY_B",
        ]
    ),
)
def test_each_direction_has_its_own_values(rows, names):
    table = [(a, b, way, 10 + n, 900 + n) for n, (a, b, way) in enumerate(rows)]
    expected = [((a, b), ab) for a, b, way, ab, _ in table if way >= 0]
    expected += [((b, a), ba) for a, b, way, _, ba in table if way <= 0]
    network = read(pd.DataFrame(table, columns=names.split()).assign(time=1))
    assert by_ends(network, network.capacity) == sorted(expected)


def test_a_blank_value_from_b_to_a_is_named(folder):
    place = folder(links_csv="A,B,Dir,time,AB_Q,BA_Q\n1,2,1,1,9,\n2,3,0,1,9,\n")
    with pytest.raises(nf.InputError, match="line 3: BA_Q is missing"):
        read(place, columns={"capacity": "Q"})
    with pytest.raises(nf.InputError, match="no column says which rows run both ways"):
        read(folder(links_csv="A,B,time,AB_CAP,BA_CAP\n1,2,1,9,8\n"))


def test_two_way_rows_beside_their_reverses_need_an_answer(folder):
    place = folder(
        link_csv="from_node_id,to_node_id,directed,time,capacity\n1,2,0,1,9\n2,1,0,1,9\n"
    )
    with pytest.raises(nf.InputError, match=r"ignore: links\.directed.*columns: directed=directed"):
        read(place)
    assert read(place, ignore="directed").n_links == 2
    assert read(place, columns={"directed": "directed"}).n_links == 4


DTALITE = {
    "link_csv": "link_id,from_node_id,to_node_id,dir_flag,length,free_speed,lanes,capacity,vdf_plf,"
    "allowed_use,toll_sov,toll_trk\n"
    "1,1,10,0,1000,60,2,900,0.5,,1,1\n2,2,10,-1,2000,60,1,900,1,sov,0,0\n"
    "3,10,2,1,9000,60,1,900,1,sov;trk,0,0\n",
    "node_csv": "node_id,zone_id,x_coord,y_coord\n1,1,0,0\n2,2,1,0\n10,0,0,1\n",
    "settings_csv": "number_of_iterations,demand_period_starting_hours,demand_period_ending_hours,"
    "first_through_node_id\n20,7,10,-1\n",
    "mode_type_csv": "mode_type,vot,pce,operating_cost,demand_file\n"
    "sov,20,1,0,a.csv\ntrk,30,2.5,1.609344,b.csv\n",
    "a_csv": "o_zone_id,d_zone_id,volume\n1,2,100\n",
    "b_csv": "o_zone_id,d_zone_id,volume\n1,2,10\n",
    "od_performance_csv": "o_zone_id,d_zone_id,volume\n1,2,99\n",
    "link_performance_csv": "link_id,volume\n1,99\n",
}


def test_taplite_with_its_settings_and_modes(folder):
    network = read(folder(**DTALITE))
    assert by_ends(network, network.cost.free_time.round(9)) == [
        ((1, 10), 1),
        ((10, 1), 1),
        ((10, 2), 2),
        ((10, 2), 9),
    ]
    assert network.capacity.tolist() == [2 * 900 * 0.5 * 3] * 2 + [900 * 3] * 2
    assert network.through.tolist() == [False, False, True]
    assert network.toll.tolist() == [1, 1, 0, 0]
    cars, trucks = network.classes
    assert (cars.name, cars.toll_factor, trucks.toll_factor, trucks.pce) == ("sov", 3, 2, 2.5)
    assert trucks.distance_factor == pytest.approx(2 / 1000)
    assert assign(network).flow.tolist() == [125, 0, 100, 25]
    with pytest.raises(nf.InputError, match=r"different tolls .'toll_sov', 'toll_trk'"):
        read(folder(link_csv=DTALITE["link_csv"].replace(",1,1\n", ",1,2\n")))


@pytest.mark.parametrize(("dialect", "turns"), [(None, [np.inf]), ("gmns", [0.5, np.inf])])
def test_a_dtalite_movement_is_a_ban_and_leaves_the_others_open(folder, dialect, turns):
    place = folder(
        link_csv="link_id,from_node_id,to_node_id,vdf_fftt,capacity\n1,1,2,1,9\n2,2,3,1,9\n3,2,4,1,9\n",
        movement_csv="node_id,ib_link_id,ob_link_id,penalty\n2,1,2,30\n",
    )
    assert read(place, dialect=dialect).turns.penalty.tolist() == turns


def test_conical_links_of_taplite(folder):
    links = "from_node_id,to_node_id,vdf_fftt,capacity,vdf_type,vdf_alpha,conic_a,conic_b\n"
    links += "1,2,3,10,{}\n"
    network = read(folder(link_csv=links.format("1,0.15,4,1.166667")))
    assert network.cost.time(np.array([20.0])) == pytest.approx(
        3 * (6 + (16 + 49 / 36) ** 0.5 - 7 / 6)
    )
    for cells, message in [
        ("1,0.15,4,2", "conic_b '2' is not"),
        ("2,0.15,,", "vdf_type '2' is none"),
    ]:
        with pytest.raises(nf.InputError, match=message):
            read(folder(link_csv=links.format(cells)))


def test_osm2gmns_gives_the_whole_link_s_capacity(folder):
    links = (
        "link_id,osm_way_id,from_node_id,to_node_id,directed,length,facility_type,free_speed,lanes,"
        "capacity,allowed_uses\n"
        "1,10,1,2,1,2000,motorway,120,3,6900,auto\n2,12,2,1,1,9,footway,5,1,800,\n"
    )
    network = read(folder(link_csv=links))
    assert (network.capacity.tolist(), network.cost.free_time.tolist()) == (
        [6900],
        [pytest.approx(1)],
    )
    with pytest.raises(nf.InputError, match="Set capacity_per"):
        read(folder(link_csv=links.replace("directed", "from_biway")))


def test_gmns_uses_give_a_class_its_links_and_its_pce(folder):
    place = folder(
        link_csv="from_node_id,to_node_id,time,capacity,allowed_uses\n1,2,1,9,car\n1,2,2,9,truck\n",
        use_definition_csv="use,pce\ncar,1\ntruck,2.5\n",
    )
    network = read(
        place, [ONE_TRIP, Demand(ONE_TRIP, "truck"), Demand(ONE_TRIP, "own", 4, use="truck")]
    )
    assert assign(network).flow.tolist() == [1, 6.5]


def test_zones_that_only_connectors_reach_are_not_crossed(folder):
    rows = (
        "1,11,0,connector\n11,2,0,connector\n2,12,0,connector\n11,12,10,street\n12,3,0,connector\n"
    )
    place = folder(
        links_csv=f"from,to,time,facility_type\n{rows}", od_csv="o,d,trips\n1,3,1\n1,2,1\n"
    )
    assert assign(read(place, defaults={"b": 0})).total_travel_time == 10
    assert assign(read(place, defaults={"b": 0}, through_zones=True)).total_travel_time == 0


def osm_edges():
    """As OSMnx's `to_undirected` leaves them: the one-way road from 2 to 1 is stored as (1, 2)."""
    bend = shapely.LineString([(10.2, 50), (10.1, 50.1), (10, 50)])
    usual = {"length": 1000.0, "lanes": "4", "maxspeed": "60"}
    return [
        (
            1,
            2,
            usual
            | {
                "osmid": 7,
                "highway": "motorway",
                "oneway": True,
                "from": 2,
                "to": 1,
                "toll": "yes",
                "geometry": bend,
            },
        ),
        (2, 3, usual | {"osmid": 8, "highway": "primary", "oneway": False, "from": 3, "to": 2}),
        (1, 3, usual | {"osmid": 9, "highway": "footway", "oneway": False, "from": 1, "to": 3}),
        (
            3,
            4,
            usual
            | {
                "osmid": 6,
                "highway": "service",
                "oneway": False,
                "access": "private",
                "from": 3,
                "to": 4,
            },
        ),
    ]


@pytest.mark.parametrize("form", ["undirected graph", "undirected frame", "graph", "frame"])
def test_osmnx_in_each_form(form):
    edges = osm_edges()
    if not form.startswith("undirected"):
        edges = [(e.pop("from"), e.pop("to"), e) for _, _, e in edges]
        edges += [(v, u, e) for u, v, e in edges if not e["oneway"]]
    if form.endswith("frame"):
        source = pd.DataFrame([{"u": u, "v": v, "key": 0} | e for u, v, e in edges]).set_index(
            ["u", "v", "key"]
        )
    else:
        source = (nx.MultiDiGraph if form == "graph" else nx.MultiGraph)(edges)
    network = read(source, defaults={"capacity": 100})
    assert by_ends(network, network.capacity) == [((2, 1), 400), ((2, 3), 200), ((3, 2), 200)]
    assert network.cost.free_time == pytest.approx(1)
    assert network.geometry.points.tolist() == [[10.2, 50], [10.1, 50.1], [10, 50]]
    with pytest.raises(nf.InputError, match="'toll' is not used"):
        read(source, {(2, 1): 1}, toll_factor=1, defaults={"capacity": 100})


@pytest.mark.parametrize(
    ("tag", "speed"),
    [
        ("10 knots", 18.52),
        ("7,5", 7.5),
        ("walk", 7),
        ("DE:zone30", 30),
        ("GB:zone20", 32.18688),
        ("50;30", 30),
        ("none", 99),
        (45.0, 45),
    ],
)
def test_speed_limits_of_openstreetmap(tag, speed):
    graph = nx.MultiDiGraph([(1, 2, {"osmid": 1, "length": 1000, "maxspeed": tag})])
    network = read(graph, defaults={"capacity": 1, "speed": 99})
    assert network.cost.free_time == pytest.approx([60 / speed])


def test_a_one_way_edge_without_a_direction_is_refused():
    with pytest.raises(nf.InputError, match="does not say which way"):
        read(nx.Graph([(1, 2, {"oneway": True, "time": 1, "capacity": 1})]))


def test_values_by_road_type_fill_what_links_leave_out(folder):
    place = folder(
        links_csv="from,to,length_km,speed_kph,lanes,FT,area\n1,2,1,0,2,1,cbd\n2,3,1,30,3,1,rural\n3,4,1,,0,9,cbd\n",
        link_types_csv="FT,area,name,capacity per lane,speed_mph,alpha,beta\n"
        "1,cbd,x,900,25,0.5,2\n1,rural,y,1800,60,0.8,5\nother,,z,,10,0,\n",
    )
    network = read(place, period_hours=2)
    np.testing.assert_equal(network.capacity, [3600, 10800, np.nan])
    assert network.cost.free_time == pytest.approx([60 / 25 / 1.609344, 2, 6 / 1.609344])
    assert (network.cost.b.tolist(), network.cost.power.tolist()) == ([0.5, 0.8, 0], [2, 5, 4])
    with pytest.raises(nf.InputError, match="line 4: FT '9' is not in"):
        read(place, link_types={"FT": [1], "capacity": [9]})


def test_gmns_plus_anaheim_is_not_crossed_at_its_zones(data):
    result = assign(read(data / "gmns/anaheim"), 1e-11)
    assert result.objective == pytest.approx(1286032.17109603, rel=1e-9)
    assert abs(result.flow - result.network.link_columns["ref_volume"]).max() < 50
