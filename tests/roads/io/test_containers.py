"""GIS layers, workbooks, Parquet and compressed text, in and out."""

import gzip
import json
import shutil
import sqlite3

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyogrio.raw
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.cli._app import run
from nashflow.roads import assign, formats, read

LINKS = pd.DataFrame(
    {
        "link_id": ["007", "Łódź"],
        "from": [1, 2**40],
        "to": [2**40, 3],
        "two_way": [1, 0],
        "free_time": [1.125, 2.5],
        "capacity": [1800, 900],
        "flow": ["=1+1", None],
        "postcode": ["01234", "99999"],
    }
)
DEMAND = pd.DataFrame({"origin": [1], "destination": [3], "trips": [900.5]})
# In UTM zone 32 north, whose central meridian of 9 degrees east has an easting of 500 km.
LINES = [[(5e5, 0), (5.01e5, 500), (5e5, 1000)], [(5e5, 1000), (5e5, 2000)]]


def write_layer(path, frame, lines=None, **options):
    shapes = lines and shapely.to_wkb([shapely.LineString(line) for line in lines])
    cells = [frame[name].to_numpy() for name in frame]
    kind = "LineString" if lines else None
    pyogrio.raw.write(
        path, shapes, cells, list(frame), geometry_type=kind, crs=lines and "EPSG:32632", **options
    )


def write_book(path, **sheets):
    book = openpyxl.Workbook()
    for name, frame in sheets.items():
        sheet = book.create_sheet(name)
        for row in [
            ["Model of 2031"],
            [],
            list(frame),
            *frame.astype(object).where(frame.notna(), None).values.tolist(),
            [],
        ]:
            sheet.append([None, *(str(c).replace("=", "'=") if c == "=1+1" else c for c in row)])
    book.save(path)


WRITERS = {
    "shp": write_layer,
    "dbf": write_layer,
    "gpkg": write_layer,
    "geojson": write_layer,
    "xlsx": lambda path, frame, lines=None: write_book(path, Sheet1=frame),
    "parquet": lambda path, frame, lines=None: frame.to_parquet(path),
    "csv.gz": lambda path, frame, lines=None: frame.to_csv(path, sep=";", decimal=","),
}


@pytest.mark.filterwarnings("ignore:Normalized/laundered field name")
@pytest.mark.parametrize("suffix", WRITERS)
def test_each_container_gives_the_same_network(tmp_path, trips, suffix):
    WRITERS[suffix](tmp_path / f"links.{suffix}", LINKS, LINES if suffix != "dbf" else None)
    other = "dbf" if suffix == "shp" else suffix
    WRITERS[other](tmp_path / f"demand.{other}", DEMAND)
    network = read(tmp_path)
    assert network.link_ids.tolist() == ["007", "007", "Łódź"]
    assert network.node_ids[network.tail].tolist() == [1, 2**40, 2**40]
    assert network.cost.free_time.tolist() == [1.125, 1.125, 2.5]
    assert network.link_columns["postcode"].tolist() == ["01234", "01234", "99999"]
    assert trips(network) == {(1, 3): 900.5}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("size", [0, 40])
def test_a_file_that_was_cut_short_is_named(tmp_path, suffix, size):
    WRITERS[suffix](path := tmp_path / f"links.{suffix}", LINKS, LINES if suffix != "dbf" else None)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(nf.InputError, match=f"links.{suffix}"):
        read(path)


def test_gdal_is_not_sent_to_another_file(tmp_path):
    LINKS.to_csv(tmp_path / "secret.csv")
    layer = f"<OGRVRTLayer name='secret'><SrcDataSource>{tmp_path}/secret.csv</SrcDataSource>"
    (tmp_path / "links.gpkg").write_text(
        f"<OGRVRTDataSource>{layer}</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(nf.InputError, match=r"this is not a \.gpkg file"):
        read(tmp_path / "links.gpkg")


def test_sheets_are_found_by_name_or_chosen(tmp_path, trips):
    write_book(tmp_path / "model.xlsx", Links=LINKS, Demand=DEMAND, Forecast=DEMAND.assign(trips=5))
    with pytest.raises(nf.InputError, match="xlsx:Forecast: this is not read, but may hold more"):
        read(tmp_path)
    assert trips(read(tmp_path, ignore="forecast")) == {(1, 3): 900.5}
    assert trips(read(tmp_path, f"{tmp_path}/model.xlsx:forecast:scale=2")) == {(1, 3): 10}
    write_book(tmp_path / "model.xlsx", AM=LINKS, PM=LINKS.assign(capacity=["9", "many"]))
    with pytest.raises(nf.InputError, match=r"Choose from 'AM', 'PM', as in model.xlsx:NAME"):
        read(tmp_path)
    with pytest.raises(
        nf.InputError, match=r"model.xlsx:PM, row 5: capacity 'many' is not a number"
    ):
        read(f"{tmp_path}/model.xlsx:PM")


def test_a_workbook_beside_the_links_counts_as_read(tmp_path):
    LINKS.to_csv(tmp_path / "links.csv", index=False)
    write_book(tmp_path / "demand.xlsx", Sheet1=DEMAND)
    found = [(one.name, one.used_as) for one in read(tmp_path).account]
    assert found == [("links.csv", "links"), ("demand.xlsx:Sheet1", "demand")]


def test_the_other_sheets_of_a_workbook_of_demand_are_judged(tmp_path):
    LINKS.to_csv(tmp_path / "links.csv", index=False)
    write_book(tmp_path / "demand.xlsx", Demand=DEMAND, Trucks=DEMAND)
    with pytest.raises(nf.InputError, match="xlsx:Trucks: this is not read"):
        read(tmp_path)
    assert read(tmp_path, ignore="Trucks").account[-1].name == "demand.xlsx:Trucks"


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("travel_tim,travel_t_1,capacity", "10,20,900", "'travel_t_1' is not used"),
        ("time,capacity_a,capacity_p", "10,900,500", "'capacity_p' is not used"),
        ("time,lanes,capacity_p", "10,2,500", "capacity is missing"),
        ("distance_m,speed_mph,capacity", "2,60,900", "the median link takes 0.075 seconds"),
    ],
)
def test_a_name_that_a_shapefile_cut_is_not_guessed_at(folder, header, row, message):
    with pytest.raises(nf.InputError, match=message):
        read(folder(links_csv=f"from,to,{header}\n1,3,{row}\n"))


def test_nodes_and_edges_come_as_a_pair_of_frames():
    nodes = pd.DataFrame({"osmid": [1, 3], "x": [5.0, 6.0], "y": [7.0, 8.0]}).set_index("osmid")
    edges = pd.DataFrame([{"u": 1, "v": 3, "osmid": 9, "length": 500, "maxspeed": "30"}])
    network = read((nodes, edges), defaults={"capacity": 900})
    assert network.cost.free_time == pytest.approx([1])
    assert network.coordinates.tolist() == [[5, 7], [6, 8]]


def test_rows_of_control_characters_are_blank(folder):
    place = folder(links_csv=",\x1c,\nfrom,to,time,capacity\n1,3,10,900\n\x1a")
    assert read(place).capacity.tolist() == [900]
    with pytest.raises(nf.InputError, match="the file is empty"):
        read(folder(links_csv=",\x1c,\n,,"))


def test_a_sheet_s_errors_and_typed_numbers_are_not_lost(tmp_path, trips):
    book = tmp_path / "od.xlsx"
    write_book(book, **{"Read me": DEMAND[["trips"]], "Sheet1": DEMAND.assign(trips="900,5")})
    assert trips(read(RING, book)) == {(1, 3): 900.5}
    write_book(book, Sheet1=DEMAND.assign(trips="#DIV/0!"))
    with pytest.raises(nf.InputError, match="row 4: trips '#DIV/0!' is not a number"):
        read(RING, book)


def test_an_aequilibrae_project(tmp_path):
    with sqlite3.connect(tmp_path / "project_database.sqlite") as base:
        base.executescript("""
            create table links (link_id integer primary key, a_node int, b_node int, direction int,
                modes text, distance real, travel_time_ab real, travel_time_ba real, capacity real);
            insert into links values (11, 1, 2, 0, 'ct', 9, 1, 2, 1e9),
                (12, 2, 1, 0, 'c', 9, 7, 8, 1e9),
                (13, 3, 2, -1, 'c', 9, null, 4, 1e9), (14, 1, 3, 1, 'wb', 9, 1, null, null);
            create table nodes (node_id int, is_centroid int);
            insert into nodes values (1, 1), (2, 0), (3, 1);
            create table turn_restrictions (from_node int, via_node int, to_node int,
                penalty real, modes text);
            insert into turn_restrictions values (1, 2, 3, 0.5, 'c'),
                (1, 2, 3, null, 't'), (1, 2, 1, null, 'c');
        """)
    base.close()
    network = read(tmp_path, {(1, 3): 1})
    assert network.link_ids.tolist() == [11, 11, 12, 12, 13]
    assert network.through.tolist() == [False, True, False]
    assert sorted(network.turns.penalty) == [0.5] * 2 + [np.inf] * 4
    assert assign(network).total_travel_time == pytest.approx(1 + 0.5 + 4)


@pytest.fixture
def drawn(tmp_path):
    """The results of a network with a bend, which a scenario gives one more link."""
    write_layer(tmp_path / "roads.gpkg", LINKS, LINES)
    added = {"from": 3, "to": 1, "id": "new", "free_time": 1, "capacity": 1}
    result = assign(nf.roads.Scenario(add=added).apply(read(tmp_path, DEMAND)))
    tables = {"links": result.table(), "history": {}, "summary": {}}
    formats.write_results(
        tmp_path / "out", result.network, **tables, formats=["geojson", "geopackage"]
    )
    return result


def test_a_geopackage_keeps_the_lines_and_the_user_s_columns(drawn, tmp_path):
    facts, _, shapes, cells = pyogrio.raw.read(tmp_path / "out/links.gpkg")
    columns = dict(zip(facts["fields"], cells, strict=True))
    expected = [LINES[0], LINES[0][::-1], LINES[1], [LINES[1][1], LINES[0][0]]]
    assert [list(line.coords) for line in shapely.from_wkb(shapes)] == expected
    assert facts["crs"] == "EPSG:32632"
    assert columns["id"].tolist() == ["007", "007", "Łódź", "new"]
    assert columns["flow"].tolist() == [900.5, 0, 900.5, 0]
    assert (columns["flow_input"][0], columns["postcode"][0]) == ("=1+1", "01234")


def test_geojson_is_in_longitude_and_latitude(drawn, tmp_path):
    first = json.loads((tmp_path / "out/links.geojson").read_bytes())["features"][0]
    start, bend, end = first["geometry"]["coordinates"]
    metres = 0.9996 * 110_574  # to a degree of latitude at the equator
    assert [*start, *end] == pytest.approx([9, 0, 9, 1000 / metres], abs=1e-7)
    assert bend[0] > 9 and first["properties"]["to"] == 2**40
    for name in ("links.geojson", "links.gpkg", "links.csv"):
        assert (formats.read_flows(tmp_path / "out" / name, drawn.network) == drawn.flow).all()


def test_unnamed_coordinates_on_a_plane_are_refused_before_solving(folder, capsys):
    place = folder(
        links_csv='from,to,time,capacity,WKT\n1,2,1,9,"LINESTRING (500000 1000, 500000 0)"\n',
        nodes_csv="node,x,y\n1,500000,0\n2,500000,1000\n",
        od_csv="o,d,trips\n1,2,1\n",
    )
    command = ["assign", str(place), "--geojson", "--out", str(place / "out")]
    assert run(command) == 2 and not (place / "out").exists()
    assert "Set --crs to their system" in capsys.readouterr().err
    assert run([*command, "--crs", "EPSG:32632"]) == 0
    (feature,) = json.loads((place / "out/links.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"][0] == pytest.approx([9, 0])


def test_gmns_keeps_its_lines_in_a_table_of_their_own(folder):
    place = folder(
        link_csv="from_node_id,to_node_id,time,capacity,geometry_id\n1,2,1,9,g\n2,1,1,9,g\n2,3,1,9,x\n",
        node_csv="node_id,x_coord,y_coord\n1,0,0\n2,2,0\n3,3,0\n",
        geometry_csv='geometry_id,geometry\ng,"LINESTRING (0 0, 1 1, 2 0)"\n',
    )
    assert read(place).lines().points[:, 0].tolist() == [0, 1, 2, 2, 1, 0, 2, 3]


def test_text_in_another_encoding(folder):
    place = folder(links_csv="from,to,time,capacity\nŁódź,Gdańsk,1,9\n".encode("cp1250"))
    assert read(place, encoding="windows-1250").node_ids.tolist() == ["Gdańsk", "Łódź"]
    with pytest.raises(nf.InputError, match="Save it in UTF-8, or set encoding"):
        read(place, encoding="utf-8")


def test_compressed_text_is_refused_once_it_passes_the_limit(tmp_path, monkeypatch):
    monkeypatch.setitem(nf.roads.io._options.LIMITS, "bytes", 10**6)
    (tmp_path / "links.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**6))
    with pytest.raises(nf.InputError, match="bytes is past the limit"):
        read(tmp_path)


RING = {"from": [1, 2, 3, 4], "to": [2, 3, 4, 1], "time": [1] * 4, "b": [0] * 4}


@given(
    st.dictionaries(
        st.permutations([1, 2, 3, 4]).map(lambda zones: (*zones[:2],)),
        st.integers(1, 9999),
        min_size=1,
    ),
    st.sampled_from([{}, {"margins": True}, {"margins": True, "margins_name": "Grand Total"}]),
    st.sampled_from(["frame", "unnamed frame", ",", ";", "\t"]),
)
def test_a_pivot_table_gives_the_list_that_it_was_made_from(
    tmp_path_factory, trips, pairs, totals, form
):
    listed = pd.DataFrame([(*pair, n) for pair, n in pairs.items()], columns=["o", "d", "trips"])
    source = listed.pivot_table("trips", "o", "d", "sum", **totals)
    if form == "unnamed frame":
        source = source.rename_axis(None)
    elif form != "frame":
        source.to_csv(source := tmp_path_factory.getbasetemp() / "od.csv", sep=form)
    assert trips(read(RING, source)) == pairs


@pytest.mark.parametrize(
    "lookups", [{"z": "row"}, {"from": "row", "to": "col"}, {"from": 0, "to": 1}]
)
def test_omx_as_r_writes_it(tmp_path, trips, lookups):
    with h5py.File(tmp_path / "od.omx", "w") as file:
        file.create_dataset("data/m", data=[[-1.0, 7], [3, -1]], compression=1).attrs["NA"] = [-1.0]
        for name, side in lookups.items():
            file[f"lookup/{name}"] = [2.0, 1] if name == "to" else [4.0, 3]
            file[f"lookup/{name}"].attrs["DIM"] = np.array(
                [side], "S3" if side in ("row", "col") else int
            )
    expected = {(4, 3): 7, (3, 4): 3} if len(lookups) == 1 else {(4, 1): 7, (3, 2): 3}
    assert trips(read(RING, tmp_path / "od.omx")) == expected


def test_a_skim_is_not_taken_for_demand(tmp_path):
    formats.write_omx(tmp_path / "m.omx", [1, 2], {"distance": [[0, 5], [5, 0]]})
    with pytest.raises(nf.InputError, match="seems to hold no trips"):
        read(RING, tmp_path / "m.omx")


def test_roanoke_runs_from_its_shapefile_in_one_command(data, tmp_path):
    kinds = pd.DataFrame({"FACTYPE": [*range(1, 11), "other"]})
    kinds["capacity per lane"] = [1900, 1800, 900, 850, 800, 700, 600, 500, 1500, 1000, None]
    kinds["alpha"] = [0.65, 0.65, 0.65, 0.65, 0.83, 0.2, 0.2, 0.6, 0.65, 0.65, 0]
    kinds["beta"] = [4.5, 4.5, 4, 4, 2.8, 4, 4, 5.5, 4.5, 4.5, None]
    kinds.to_csv(tmp_path / "types.csv", index=False)
    roanoke = shutil.copytree(data / "roanoke", tmp_path / "roanoke")
    command = f"""assign {roanoke}/shapefile --demand {roanoke}/synthetic-am.omx:matrix=car
        --link-types {tmp_path}/types.csv --column length=DISTANCE --column speed=POST_SPD
        --length-unit mi --speed-unit mph --default speed=25 --ignore ID --ignore DIR
        --first-thru-node 300 --gap 1e-10 --geopackage --geojson --out {tmp_path}/out"""
    assert run(command.split()) == 0
    facts, _, _, cells = pyogrio.raw.read(roanoke / "shapefile/links_shape.shp")
    rows = pd.DataFrame(dict(zip(facts["fields"], cells, strict=True)))
    typed = kinds.set_index("FACTYPE").reindex(rows["FACTYPE"]).fillna({"alpha": 0, "beta": 1})
    by_hand = {
        "from": rows["A"].to_numpy(),
        "to": rows["B"].to_numpy(),
        "time": (60 * rows["DISTANCE"] / rows["POST_SPD"].replace(0, 25)).to_numpy(),
        "capacity": typed["capacity per lane"].to_numpy(float) * rows["LANES"].to_numpy(),
        "b": typed["alpha"].to_numpy(),
        "power": typed["beta"].to_numpy(),
    }
    expected = read(by_hand, f"{roanoke}/synthetic-am.omx:matrix=car", first_thru_node=300)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["objective"] == pytest.approx(assign(expected, 1e-10).objective, rel=1e-9)
    gmns = {"length_unit": "mi", "speed_unit": "mph", "defaults": {"b": 0}}
    with pytest.raises(
        nf.InputError, match="directed '0' means two-way, but the reverse has a row"
    ):
        read(roanoke / "gmns", **gmns)
    assert read(roanoke / "gmns", **gmns, ignore="directed").n_links == 8863 - 13
