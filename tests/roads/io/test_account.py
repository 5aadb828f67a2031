"""Every column and file is used, or is harmless, or stops the reading."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.cli._app import run
from nashflow.roads import Demand, assign, read

EXPORTS = tomllib.loads(Path(__file__).with_name("exports.toml").read_text())
# A thousand trips from 1 to 3 take the two links of 5 minutes, and not the one of 20.
LINKS = "id,from,to,free_time,capacity,b\n1,1,2,5,1000,0\n2,2,3,5,1000,0\n3,1,3,20,1000,0\n"
DERIVED = (
    "id,from,to,length_km,speed_kph,capacity\n1,1,2,5,60,1e9\n2,2,3,5,60,1e9\n3,1,3,20,60,1e9\n"
)
TABLES = {
    "links": LINKS,
    "demand": "origin,destination,trips\n1,3,1000\n1,2,0\n2,3,0\n",
    "nodes": "node,x,y\n1,0,0\n2,1,1\n3,2,0\n",
    "turns": "from_link,to_link,penalty\n1,2,0\n1,2,0\n1,2,0\n",
}


def with_column(table, name, cells):
    lines = zip(table.splitlines(), [name, *cells.split(" ")], strict=True)
    return "".join(
        f"{line},{cell.replace('_', '')}\n" if at else f"{line},{cell}\n"
        for at, (line, cell) in enumerate(lines)
    )


def total(place, **options):
    return assign(read(place, **options)).total_travel_time


@pytest.fixture
def town(folder):
    return lambda **files: folder(**{f"{kind}_csv": text for kind, text in TABLES.items()} | files)


@pytest.mark.parametrize("name", EXPORTS)
def test_exports_of_other_tools_are_read_rightly_or_refused(name, tmp_path, capsys):
    case, place = EXPORTS[name], tmp_path / "town"
    files = case["files"]
    files |= {} if any("demand" in f for f in files) else {"demand.csv": "o,d,trips\n1,3,1000\n"}
    files |= {} if any("link" in f or "_net" in f for f in files) else {"links.csv": LINKS}
    place.mkdir()
    for file, text in files.items():
        (place / file).write_text(text, encoding="utf-8")
    code = run(
        ["assign", str(place), "--no-report", "--out", str(tmp_path), *case.get("options", [])]
    )
    if code == 0:
        found = json.loads((tmp_path / "summary.json").read_text())["total_travel_time"]
        assert found == pytest.approx(case["total"], rel=1e-5)
    else:
        assert code == 2 and case["stop"].lower() in capsys.readouterr().err.lower()


HARMLESS = [
    *[("links", name, "a b c") for name in ["notes", "Street Name", "surface", "source", "owner"]],
    *[("links", name, "3 12 40") for name in ["bus_lines", "AADT", "car_count", "width", "lanes"]],
    *[("links", name, "1.5 2 4") for name in ["speed_limit", "Shape_Length", "length", "distance"]],
    *[
        ("links", name, "6 7 30")
        for name in ["congested_time", "travel_time", "walk_time", "volume"]
    ],
    *[("links", name, "1990 2004 1950") for name in ["year", "year_built", "parking_capacity"]],
    *[("links", name, "yes no no") for name in ["bridge", "lit", "bike_lane", "weight_limit"]],
    ("links", "status", "checked draft checked"),
    ("links", "direction", "NB EB SB"),
    ("links", "wind_direction", "90 180 270"),
    ("links", "access_date", "2020-01-02 2021-03-04 2021-03-04"),
    ("links", "turn_lanes", "left _ right"),
    ("links", "closed", "no no no"),
    ("links", "toll_auto", "_ _ _"),
    ("links", "period", "AM AM AM"),
    ("links", "vdf_phf", "1 1 1"),
    ("links", "cap", "1000 1000 1000"),
    ("links", "capacity_source", "survey HCM HCM"),
    ("links", "construction_cost", "2000000 10 30"),
    ("links", "sidewalk", "both left no"),
    ("links", "", "checked _ _"),
    ("links", "PREDIR", "N _ N"),
    ("links", "oneway:bicycle", "no _ _"),
    ("links", "bike_facility", "cycleway none none"),
    *[("demand", name, "1 2 3") for name in ["id", "distance_km", "time_min", "rank"]],
    *[("demand", name, "work shop work") for name in ["purpose", "origin_name", "comment"]],
    ("demand", "period", "AM AM AM"),
    ("nodes", "zone", "7 7 8"),
    ("nodes", "ctrl_type", "signal stop _"),
    ("nodes", "elevation", "10 20 30"),
    ("turns", "type", "left left right"),
    ("turns", "id", "1 2 3"),
]


@pytest.mark.parametrize(("kind", "name", "cells"), HARMLESS)
def test_a_harmless_column_changes_nothing(town, kind, name, cells):
    place = town(**{f"{kind}_csv": with_column(TABLES[kind], name, cells)})
    assert total(place, toll_factor=1) == 10_000


@given(
    st.lists(st.sampled_from([h for h in HARMLESS if h[0] == "links" and h[1]]), unique=True),
    st.randoms(),
)
def test_harmless_columns_in_any_order_change_nothing(tmp_path_factory, columns, random):
    links = LINKS
    for _, name, cells in columns:
        links = with_column(links, name, cells)
    rows = [line.split(",") for line in links.splitlines()]
    order = random.sample(range(len(rows[0])), len(rows[0]))
    path = tmp_path_factory.mktemp("town") / "links.csv"
    path.write_text("".join(",".join(row[at] for at in order) + "\n" for row in rows))
    network = read(path, {(1, 3): 1000})
    assert assign(network).flow.tolist() == [1000, 1000, 0]
    assert [use.column for use in network.account[0].columns] == [rows[0][at] for at in order]


@pytest.mark.parametrize(
    ("kind", "name", "cells"),
    [
        *[("links", name, "5 0 0") for name in ["TOLL_AM", "road_charge", "fixed_cost", "penalty"]],
        *[("links", name, "0 1 1") for name in ["car_access", "AUTO", "is_open", "bus_only"]],
        *[("links", name, "walk car car") for name in ["mode", "TSysSet", "Vehicle Types"]],
        *[("links", name, "1 0 0") for name in ["ONE_WAY_FLAG", "both_ways", "flow_dir"]],
        *[("links", name, "9 9 9") for name in ["free_time_pm", "fftt", "cap2", "background_flow"]],
        ("links", "Verkehrsart", "bike car;bus car"),
        ("links", "operation", "two-way one-way one-way"),
        ("links", "time2", "9 9 9"),
        ("links", "fclass", "footway primary primary"),
        ("links", "TRAFDIR", "T W W"),
        ("links", "reverse_cost", "1 -1 -1"),
        ("links", "capacity_2030", "9 9 9"),
        ("links", "disallow", "passenger _ _"),
        *[("links", name, "0 1 1") for name in ["in_service", "status", "deleted"]],
        *[("demand", name, "2 0 0") for name in ["lgv", "heavy", "occupancy"]],
        ("links", "extra_time", "9 0 0"),
        ("links", "status", "planned built built"),
        ("links", "period", "AM AM PM"),
        ("links", "non_uturn_flag", "1 0 0"),
        ("links", "capacity_factor", "0.5 1 1"),
        ("links", "delay_function", "conical bpr bpr"),
        ("links", "exponent", "2 2 2"),
        ("links", "capacity_ba", "9 9 9"),
        *[("demand", name, "a b b") for name in ["time_period", "mode", "vehicle_class"]],
        *[("demand", name, "2 0 0") for name in ["trucks", "trips_pm", "pce", "demand"]],
        ("nodes", "taz", "3 _ 1"),
        ("nodes", "centroid_flag", "0 1 0"),
        ("nodes", "node_delay", "0 2 0"),
        ("turns", "mode", "bus bus bus"),
        ("turns", "restriction", "onlyleft onlyleft onlyleft"),
    ],
)
def test_a_column_that_could_change_the_result_stops_until_it_is_ignored(town, kind, name, cells):
    place = town(**{f"{kind}_csv": with_column(TABLES[kind], name, cells)})
    with pytest.raises(nf.InputError, match=f"{kind}.csv: .*'{name}'.*ignore: "):
        read(place, toll_factor=1)
    assert total(place, toll_factor=1, ignore=f"{kind}.{name}") == 10_000


def test_a_second_length_or_time_matters_only_where_times_are_derived(town):
    for name in ("distance", "tt_min", "speed_pm"):
        with pytest.raises(nf.InputError, match=f"'{name}' is not used, but may hold the"):
            read(town(links_csv=with_column(DERIVED, name, "1 1 9")))
    place = town(links_csv=with_column(DERIVED, "distance", "1 1 9"))
    assert total(place, columns={"length": "distance"}, length_unit="km") == pytest.approx(2000)
    for name, cells in [
        ("length_m", "5000 5000 20000"),
        ("speed_limit", "9 9 9"),
        ("bike_time", "1 2 3"),
    ]:
        assert total(town(links_csv=with_column(DERIVED, name, cells))) == pytest.approx(10_000)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Abbieger.csv", "from;via;to\n1;2;3\n"),
        ("prohibitions.txt", "A B C\n1 2 3\n"),
        ("link_tod.csv", "link_id,time_day,capacity\n1,x,5\n"),
        ("segment.csv", "link_id,lanes\n1,1\n"),
        ("trucks.csv", "o,d,trips\n1,3,5\n"),
        ("tolls.csv", "id,toll\n1,5\n"),
        ("penalties.pen", "1 2 3 1 -1\n2 3 1 1 -1\n"),
        ("commercial.csv", "origin,destination,trips\n1,3,5\n"),
        ("freight_matrix.csv", ",1,3\n1,0,5\n3,0,0\n"),
        ("connectors.csv", "from,to,free_time,capacity\n1,3,1,1000\n"),
        ("zones.csv", "zone_id,node_id\n3,1\n1,3\n"),
        ("centroids.csv", "node_id\n2\n"),
        ("vdf.csv", "link_type,alpha,beta\na,1,4\n"),
    ],
)
def test_a_file_that_could_change_the_result_stops_until_it_is_ignored(town, name, text):
    (town() / name).write_text(text)
    with pytest.raises(nf.InputError, match=f"{name}: this is not read.*ignore: {name}"):
        read(town(), toll_factor=1)
    assert total(town(), toll_factor=1, ignore=name) == 10_000


def test_harmless_files_and_every_column_are_listed(town):
    place = town(
        links_csv=with_column(DERIVED, "owner", "a b c"),
        turn_counts_csv="from_link,to_link,count\n1,2,50\n",
        segment_csv="link_id,lanes\n",
        settings_csv="colour,font\nred,serif\n",
        counts_csv="from,to,volume\n1,2,50\n",
        vehicles_csv="type,capacity\nbus,50\n",
        urban_csv="zone,population\n1,5\n",
        README_txt="Ask Ann about the turns.",
        photo_png=b"\x89PNG\0",
    )
    links, *others = read(place).account
    assert links.used == [
        "id",
        "from",
        "to",
        "length_km as length (km)",
        "speed_kph as speed (km/h)",
        "capacity (per link)",
    ]
    assert links.unused == ["owner"]
    assert {one.name for one in others if not one.used_as} == {
        *("counts.csv", "vehicles.csv"),
        *("turn_counts.csv", "segment.csv", "settings.csv", "urban.csv", "README.txt", "photo.png"),
    }


def test_rows_of_one_pair_are_summed_only_if_nothing_tells_them_apart(town):
    rows = "origin,destination,trips,{}\n1,3,600,a\n1,3,400,b\n"
    assert total(town(demand_csv=rows.format("purpose"))) == 10_000
    place = town(demand_csv=rows.format("Zeitraum"))
    with pytest.raises(nf.InputError, match=r"'Zeitraum'.*where=Zeitraum=VALUE"):
        read(place)
    assert total(place, demand=f"{place}/demand.csv:where=Zeitraum=a") == 6000
    assert total(place, demand=Demand(place / "demand.csv", where="Zeitraum=a|b")) == 10_000


@pytest.mark.parametrize(
    ("time", "penalty", "options", "each"),
    [
        ("free_time (min)", "penalty_sec", {}, 10 + 3 / 60),
        ("free_time_s", "Penalty [min]", {}, 20),
        ("free_time_h", "penalty (minutes)", {}, 10 + 3 / 60),
        ("free_time", "penalty (min)", {"time_unit": "h"}, 10 + 3 / 60),
        ("free_time (s)", "penalty", {}, 13),
        ("free_time", "W (s)", {"columns": {"turns.penalty": "W (s)"}}, 10 + 3 / 60),
    ],
)
def test_a_penalty_is_taken_to_the_unit_of_the_links(town, time, penalty, options, each):
    place = town(
        links_csv=LINKS.replace("free_time", time), turns_csv=f"from,via,to,{penalty}\n1,2,3,3\n"
    )
    assert total(place, **options) == pytest.approx(1000 * each)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"turns_csv": "from,via,to,penalty (ms)\n1,2,3,3\n"}, {}, r"unit in 'penalty \(ms\)'"),
        ({"turns_csv": "from,via,to,Zeit\n1,2,3,3\n"}, {}, "'Zeit' is not used, but may hold pen"),
        ({"links_csv": DERIVED.replace("length_km", "length (yd)")}, {}, "unit of length"),
        ({"links_csv": DERIVED}, {"speed_unit": "mph"}, "'speed_kph' says km/h, but speed_unit"),
        ({"links_csv": LINKS.replace("capacity", "capacity (veh/15 min)")}, {}, "unit in 'cap"),
        (
            {
                "links_csv": LINKS.replace("capacity", "cap_vph"),
                "demand_csv": "o,d,trips per day\n1,3,5\n",
            },
            {},
            "different periods",
        ),
        (
            {
                "links_csv": LINKS.replace("capacity", "hourly_capacity"),
                "demand_csv": "o,d,trips per day\n1,3,5\n",
            },
            {},
            "different periods",
        ),
        ({"demand_csv": "o,d,trips (100s)\n1,3,10\n"}, {}, r"unit in 'trips \(100s\)'"),
        ({"demand_csv": "o,d,trips (veh/min)\n1,3,10\n"}, {}, "unit in 'trips"),
        ({"links_csv": LINKS.replace(",b", ",alpha (%)")}, {}, "unit in 'alpha"),
        (
            {"links_csv": with_column(LINKS, "toll (per km)", "1 0 0")},
            {"toll_factor": 1},
            "unit in",
        ),
        ({"links_csv": with_column(DERIVED, "free_time", "0 0 0")}, {}, "is 0 on every link"),
        *[
            ({"links_csv": with_column(LINKS, "allowed_uses", f"{cell} car car")}, {}, "known uses")
            for cell in ["passenger", "walk;vehicle", "all;except;cars"]
        ],
        ({"nodes_csv": "node\n1\n2\n3\nn7\nN07\n"}, {}, "'n7' and 'N07' differ only in case"),
        ({"demand_csv": "to\\from,1,3\n1,0,0\n3,1000,0\n"}, {}, "destinations run down the side"),
        ({"demand_csv": "o,d,car_minutes\n1,3,5\n"}, {}, "no column is known to hold the trips"),
        ({"links_csv": LINKS.replace("1000,0", "1.8,0.15")}, {}, "times its capacity"),
        ({}, {"columns": {"turns.penalty": "W"}}, "turns.csv: no column 'W'"),
    ],
)
def test_two_readings_stop_it(town, files, options, message):
    with pytest.raises(nf.InputError, match=message):
        read(town(**files), **options)


@pytest.mark.parametrize(
    ("name", "cell", "options", "each"),
    [
        ("allowed_uses", "car/truck", {}, 10),
        ("allowed_uses", "{car;bike}", {}, 10),
        ("allowed_uses", "light rail only", {}, 20),
        ("allowed_uses", "sledge", {"columns": {"allowed_uses": "allowed_uses"}}, 20),
        ("facility_type", "Bike Path", {}, 20),
        ("highway", "construction", {}, 20),
        ("highway", "['residential'; 'steps']", {}, 20),
    ],
)
def test_cars_keep_to_their_own_links(town, name, cell, options, each):
    links = with_column(LINKS, name, "CELL auto auto").replace("CELL", cell)
    assert total(town(links_csv=links), **options) == 1000 * each


@pytest.mark.parametrize(
    ("links", "types"),
    [
        ("link_type\n1,3,10,1.0", "link_type,capacity\n01,1000\nother,9"),
        ("id,link_type\n1,3,10,7,a", "id,link_type,capacity\n1,a,1000\n7,b,9"),
        ("link_type,capacity_per_lane\n1,3,10,a,500", "link_type,lanes\na,2"),
        ("link_type\n1,3,10,a", "link_type,capacity (000s)\na,1"),
    ],
)
def test_a_link_takes_the_values_of_its_type(folder, links, types):
    place = folder(links_csv=f"from,to,free_time,{links}\n", link_types_csv=f"{types}\n")
    assert read(place).capacity.tolist() == [1000]


def test_a_preload_may_be_in_thousands(town):
    place = town(links_csv=with_column(LINKS, "preload (000s)", "1.5 0 0"))
    assert read(place).preload.tolist() == [1500, 0, 0]


def test_movements_without_penalties_are_no_bans(town):
    place = town(turns_csv="node_id,ib_link_id,ob_link_id,ctrl_type\n2,1,2,signal\n")
    assert total(place) == 10_000


def test_each_doubt_has_an_answer(town):
    down = town(demand_csv="destination,1,3\n1,0,0\n3,1000,0\n")
    assert total(down, columns={"destination": "destination"}) == 10_000
    assert total(town(demand_csv="o,d,trips (000s)\n1,3,1\n")) == 10_000
    assert read(town(nodes_csv="node\n1\n2\n3\n03\n"), distinct_ids=True).n_nodes == 4
    jammed = town(links_csv=LINKS.replace("1000,0", "1.8,0.15"))
    assert read(jammed, allow_overload=True).capacity[0] == 1.8
    assert read(jammed, period_hours=100).capacity[0] == 180


def test_answers_are_saved_beside_the_files(town, monkeypatch, tmp_path_factory):
    place = town(
        roads_csv="I,J,T,Q,cap_pm\n1,3,10,500,1\n",
        lorries_csv="o,d,n\n1,3,100\n",
        network_toml="""links = "roads.csv"
turns = false
ignore = ["cap_pm"]
demand = ["demand.csv:scale=0.8", { source = "lorries.csv", pce = 2 }]
columns = { from = "I", to = "J", free_time = "T", capacity = "Q" }
""",
    )
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert total(place) == total(place / "roads.csv") == 10_000 * (1 + 0.15 * 2**4)
    assert total(place, columns={"capacity": "cap_pm"}, period_hours=1000) == pytest.approx(11_500)
    assert place / "network.toml" in read(place).sources
    assert total(place / "links.csv", ignore="lorries.csv") == 10_000
    for text, message in [
        ("zone = 1", "Did you mean 'zones'"),
        ("format_version = 2", "Upgrade"),
        ("nodes = 3", "name of a file"),
        ("a = ", "TOML"),
    ]:
        with pytest.raises(nf.InputError, match=f"network.toml: .*{message}"):
            read(town(network_toml=text))
