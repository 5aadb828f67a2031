import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads import Demand, read
from nashflow.roads.formats import read_flows
from nashflow.roads.io._tntp import scan

NET = """<NUMBER OF ZONES> 3
<NUMBER OF NODES> 4
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 4
<END OF METADATA>

~ tail head capacity length time b power speed toll type ;
1 4 100 2 5 0.15 4 0 0 1 ;
4 2 1.49999e+006 3 6 0.15 4 0 7 1;
~ 4 3 100 1 1 0.15 4 0 0 1 ;
2 3 300 4 0 0 0 0 0 1
3 1 400 5 8 0.5 2.5 0 0 2 ;
"""
TRIPS = """<NUMBER OF ZONES> 3
<TOTAL OD FLOW> 36.5
<END OF METADATA>
Origin 1
 1 : 4; 2 : 10.5;
Origin 2
 3 : 20;
Origin 3
 1 : 2; 2 : 0;
"""


@pytest.fixture
def tntp(folder):
    def load(net=NET, demand=TRIPS, **options):
        return read(folder(x_net_tntp=net, x_trips_tntp=demand), **options)

    return load


def test_reads_links_and_trips(tntp, trips):
    network = tntp()
    assert network.node_ids[network.tail].tolist() == [1, 4, 2, 3]
    assert network.capacity.tolist() == [100, 1499990, 300, 400]
    assert network.cost.time(np.array([100.0, 0, 9, 400])).tolist() == [5.75, 6, 0, 12]
    assert network.toll.tolist() == [0, 7, 0, 0]
    assert network.through.tolist() == [False, False, True, True]
    assert trips(network) == {(1, 2): 10.5, (2, 3): 20, (3, 1): 2}
    assert "x_trips.tntp: 4 trips within a zone are not assigned." in network.notes
    assert [path.name for path in network.sources] == ["x_net.tntp", "x_trips.tntp"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"~ Zürich\n{text}".encode("cp1252"),
        lambda text: text.encode("utf-16"),
        lambda text: text.lower().rstrip(),
        lambda text: text.replace(";", "").replace(" : ", ":"),
        lambda text: text.replace("DATA>", "DATA> ~ 1 2 trailing text"),
    ],
)
def test_other_ways_of_saving_give_the_same(tntp, trips, resave):
    clean, other = tntp(), tntp(resave(NET), resave(TRIPS))
    assert trips(other) == trips(clean)
    assert np.array_equal(other.cost.table(np.zeros(4)), clean.cost.table(np.zeros(4)))
    assert np.array_equal(other.through, clean.through)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(["r", ".3f", ".20f", "e"]))
def test_numbers_are_rounded_as_python_rounds_them(values, style):
    words = [repr(v) if style == "r" or abs(v) > 1e30 else format(v, style) for v in values]
    words += ["9007199254740993", "0.000000000000000000000001", "4.35", "-.5", "+7.", "1.0000"]
    assert scan(None, " ".join(words).encode()).value.tolist() == [float(word) for word in words]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 1 400 5 8 0.5 2.5 0 0 2 ;\n", "", "line 11: the file ends after 3 links"),
        ("2.5 0 0 2 ;\n", "2", "line 12: the row has 7 values, not 10"),
        ("1 4 100 2 5", "1 4 100 2\t\t", "line 8: the row has 9 values"),
        ("100 2 5", "100 2 nan", "line 8: free_time is missing"),
        ("100 2 5", "100 2 inf", "line 8: free_time 'inf' is too large"),
        ("100 2 5", "100 2 -5", "line 8: free_time '-5' is negative"),
        ("100 2 5", "100 2 5,5", "line 8: '5,5' is not a number"),
        ("1 4 100", "1 4 0", "line 8: capacity '0' leaves no capacity"),
        ("1 4 100", "1 4 -1", "line 8: capacity '-1' is negative"),
        ("0.5 2.5", "-0.5 2.5", "line 12: b '-0.5' is negative"),
        ("0.5 2.5", "0.5 NaN", "line 12: power is NaN"),
        ("3 1 400 5 8 0.5 2.5", "3 1 1e-9 5 8 0.5 50", "line 12: the link's time overflows"),
        ("3 1 400", "3 99 400", "line 12: to '99' is not among the <NUMBER OF NODES>"),
        ("3 1 400", "3 1.5 400", "line 12: to '1.5' is not an id"),
        ("NODES> 4", "NODES> 1000000000", "line 2: 1,000,000,000 nodes is past the limit"),
        ("ZONES> 3", "ZONES> 1e9", "line 1: 1,000,000,000 zones is past the limit"),
        ("NODE> 3", "NODE> many", "line 3: <FIRST THRU NODE> is 'many'"),
    ],
)
def test_bad_links_are_named_by_line(tntp, old, new, message):
    with pytest.raises(nf.InputError, match=f"x_net.tntp, {message}"):
        tntp(NET.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3 : 20", "3 : -20", "line 7: volume '-20' is negative"),
        ("3 : 20", "3 : nan", "line 7: volume is NaN"),
        ("3 : 20", "3 : 1e999", "line 7: volume 'inf' is too large"),
        ("3 : 20", "9 : 20", "line 7: destination '9' is not a node"),
        ("Origin 2", "Origin 9", "line 7: origin '9' is not a node"),
        ("3 : 20", "3 :", "line 7: expected 'destination : trips'"),
        ("3 : 20", "3 20", "line 7: expected 'destination : trips'"),
        ("Origin 1\n", "", "line 4: expected 'Origin'"),
        ("Origin 3\n 1 : 2; 2 : 0;\n", "", "line 7: the file ends early"),
        ("1 : 2; 2 : 0;\n", "1 : 1", "line 9: the file ends early"),
    ],
)
def test_bad_trips_are_named_by_line(tntp, old, new, message):
    with pytest.raises(nf.InputError, match=f"x_trips.tntp, {message}"):
        tntp(demand=TRIPS.replace(old, new, 1))


@given(st.text("0123456789.eE+-", min_size=1, max_size=25))
@settings(max_examples=500)
def test_a_word_is_a_number_exactly_if_python_takes_it_for_one(word):
    try:
        expected = float(word)
    except ValueError:
        with pytest.raises(nf.InputError, match="is not a number"):
            scan(None, word.encode())
    else:
        assert scan(None, word.encode()).value.tolist() == [expected]


def test_a_link_s_type_may_be_a_word(tntp):
    network = tntp(NET.replace("0 7 1;", "0 7 motorway;"))
    assert network.link_columns["link_type"].tolist() == ["1", "motorway", "1", "2"]


def test_no_cut_of_a_trip_table_loses_trips_in_silence(tntp, trips):
    whole = trips(tntp())
    for size in range(len(TRIPS)):
        try:
            network = tntp(demand=TRIPS[:size])
        except nf.InputError:
            continue
        assert trips(network) == whole or "the trips sum to" in " ".join(network.notes)


def test_missing_unsorted_and_repeated_origins(tntp, trips):
    network = tntp(demand="Origin 3\n1 : 2\nOrigin 2\nOrigin 1\n4 : 1 2 :\n3\nOrigin 3 1 : 5")
    assert trips(network) == {(1, 2): 3, (1, 4): 1, (3, 1): 7}
    assert network.node_ids[network.zones].tolist() == [1, 2, 3, 4]
    assert "x_trips.tntp: 1 repeated pairs are summed." in network.notes


def test_edited_total_and_other_zone_count_are_noted(tntp):
    notes = tntp(demand=TRIPS.replace("36.5", "30").replace("ZONES> 3", "ZONES> 4")).notes
    assert "x_trips.tntp: the trips sum to 36.5, but <TOTAL OD FLOW> is 30." in notes
    assert "The network declares 3 zones, and the trips 4." in notes


def test_multiplier_follows_the_check_of_the_total(tntp, trips):
    network = tntp(demand=f"<DEMAND MULTIPLIER> 2\n{TRIPS}", demand_scale=1.5)
    assert trips(network)[2, 3] == 60
    assert "sum to" not in " ".join(network.notes)


def test_factors_come_from_class_then_argument_then_trips_then_net(folder):
    place = folder(
        x_net_tntp=f"<TOLL FACTOR> 1\n<DISTANCE FACTOR> 2\n<CITY> Here\n{NET}",
        x_trips_tntp=f"<TOLL FACTOR> 3\n{TRIPS}",
    )
    own = Demand(place / "x_trips.tntp", toll_factor=5)
    networks = [read(place), read(place, toll_factor=0), read(place, own, 4, 6)]
    factors = [(n.classes[0].toll_factor, n.classes[0].distance_factor) for n in networks]
    assert factors == [(3, 2), (0, 2), (5, 6)]
    assert networks[0].metadata["CITY"] == "Here"


def test_negative_tolls_may_not_make_a_cost_negative(tntp):
    subsidised = NET.replace("0 7 1;", "0 -6 1;")
    assert tntp(subsidised, toll_factor=1).toll[1] == -6
    with pytest.raises(nf.InputError, match="line 9: toll '-6' makes the link's cost negative"):
        tntp(subsidised, toll_factor=1.1)


def test_defaults_override_unusable_times_and_capacities(tntp):
    broken = NET.replace("1 4 100 2 5", "1 4 0 2 inf")
    network = tntp(broken, defaults={"free_time": 0.5, "capacity": 50})
    assert (network.cost.free_time[0], network.capacity[0]) == (0.5, 50)


def test_parallel_links_and_large_ids(folder):
    rows = "".join(f"1 2100000000 10 1 {time} 0.15 4 0 0 1\n" for time in (3, 2))
    place = folder(x_Net_TXT=f"<NUMBER OF NODES> 2\n<END OF METADATA>\n{rows}")
    network = read(place)
    assert (network.node_ids.tolist(), network.n_links) == ([1, 2100000000], 2)
    assert network.classes == () and network.through.all()
    assert read(place, parallel_links="first").cost.free_time.tolist() == [3]


def test_files_are_found_by_name(folder, trips):
    place = folder(a_network_2016_01_tntp=NET, b_Trips1_txt=TRIPS, a_Nodes_tntp="1 5 6\n2 7 8\n")
    assert read(place).coordinates[:2].tolist() == [[5, 6], [7, 8]]
    assert len(trips(read(place))) == 3
    folder(c_trips_tntp=TRIPS)
    with pytest.raises(nf.InputError, match=r"could be the demand: 'b_Trips1.txt', 'c_trips"):
        read(place)
    folder(c_net_tntp=NET)
    with pytest.raises(nf.InputError, match="several files could be the network"):
        read(place)
    assert read(place / "c_net.tntp").sources[-1].name == "c_trips.tntp"


def test_reading_and_writing_import_nothing_heavy(folder):
    code = """import sys, nashflow as nf
network = nf.roads.read(sys.argv[1])
links = nf.roads.formats.link_table(network, *[network.length] * 3)
nf.roads.formats.write_results(sys.argv[1], network, links=links, history={}, summary={})
print({"pandas", "pyarrow", "jax", "h5py", "pyogrio", "shapely"} & set(sys.modules))"""
    place = folder(x_net_tntp=NET, x_trips_tntp=TRIPS)
    assert subprocess.check_output([sys.executable, "-c", code, place], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "factors", "links", "check"),
    [
        ("Braess-Example", (), 5, 60.00000012),
        ("SiouxFalls", (), 76, 3176000),
        ("Eastern-Massachusetts", (), 258, 25099.21162),
        ("Anaheim", (), 914, 1248129.435),
        ("Barcelona", (), 2522, 1228680.076),
        ("Chicago-Sketch", (0.02, 0.04), 2950, 16622993.33),
        ("Berlin-Friedrichshain", (), 523, 564471.3213),
        ("Terrassa-Asymmetric", (), 3264, 443487033.3),
        ("Winnipeg-Asymmetric", (), 2535, 17551293.75),
    ],
)
def test_real_networks_give_their_free_flow_totals(
    data, free_flow_total, name, factors, links, check
):
    network = read(data / "tntp" / name, None, *factors)
    assert network.n_links == links
    assert free_flow_total(network) == pytest.approx(check, rel=1e-9)
    assert "sum to" not in " ".join(network.notes)


@pytest.mark.parametrize(
    ("name", "factors", "objective"),
    [("SiouxFalls", (0, 0), 4231335.28710744), ("chicago-regional", (0.1, 0.25), 30792611.3864393)],
)
def test_published_flows_give_the_published_objective(data, name, factors, objective):
    network = read(data / "tntp" / name)
    flow = read_flows(next((data / "tntp" / name).glob("*_flow.tntp")), network)
    fixed = factors[0] * network.toll + factors[1] * network.length
    assert network.cost.integral(flow).sum() + fixed @ flow == pytest.approx(objective, rel=1e-12)


def test_real_oddities(data):
    gold_coast = read(data / "tntp/GoldCoast")
    assert not gold_coast.toll.any() and "per lane" in " ".join(gold_coast.notes)
    two = read(data / "tntp/SiouxFalls-two-classes")
    assert [vehicles.toll_factor for vehicles in two.classes] == [2.6765, 4.6222]
    assert read(data / "tntp/Berlin-Center", parallel_links="first").n_links == 28376 - 6
    closure = read(data / "tntp/Austin-closure")
    assert np.count_nonzero(closure.tail == closure.head) == 1
    assert read(data / "tntp/Anaheim").coordinates[0] == pytest.approx([-117.8801417, 33.8711555])


def test_priority_junctions_are_an_explicit_choice(tntp):
    net = NET.replace("3 1 400 5 8 0.5 2.5 0 0 2", "3 4 400 5 8 0.5 2.5 0 0 0")
    assert tntp(net).cost.separable
    network = tntp(net, cost="priority", period_hours=2, minor_capacity=50)
    time = network.cost.time(np.array([100.0, 0, 0, 30]))
    assert time[0] == pytest.approx(5 * (1 + 0.15 * 0.5**4))
    assert time[3] == pytest.approx(8 + np.log1p(np.exp(0.8 * (30 / 100 + 100 / 200 - 1))) / 0.2)
    assert network.capacity[[0, 3]].tolist() == [200, 100]
    with pytest.raises(nf.InputError, match="need period_hours"):
        tntp(net, cost="priority")
    with pytest.raises(nf.InputError, match="line 12: link_type '2' must be 1 for priority"):
        tntp(cost="priority", period_hours=2)
