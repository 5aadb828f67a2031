"""The short cuts for plain and large tables must agree with the general ways, errors included."""

import subprocess
import sys
import zlib

import h5py
import numpy as np
import openmatrix
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads.formats import _demand, _numeric_csv, _reading, _splitter
from nashflow.roads.formats._numeric_csv import Parsed

ODD = "007 -0 7.0 -0.0 7.00 1.800 1,800 1.000,5 .5 5. . - +1 1e-05 2E3 1e e 1e999 1-2 x NaN 1_0"
CELLS = st.one_of(
    st.integers(-5, 50).map(str),
    st.integers(10**14, 10**19).map(str),
    st.decimals(0, 100, places=2).map(str),
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.sampled_from(["", "", " ", "\r", *ODD.split()]),
)
ROWS = st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=4)
ZONES = 260
LINKS = {"from": range(1, ZONES), "to": range(2, ZONES + 1), "time": 1, "capacity": 1}


def outcome(call, *arguments):
    try:
        return repr(call(*arguments))
    except nf.InputError as error:
        return str(error)


def read_table(path, decimal=None):
    return _reading.Reading(nf.roads.ReadOptions(decimal=decimal)).table(path, "link")


def everything(path, decimal):
    table = read_table(path, decimal)
    views = [
        lambda rows, name: rows.numbers(name).tolist(),
        lambda rows, name: rows.ids(name).values().tolist(),
        lambda rows, name: rows.text(name).tolist(),
        lambda rows, name: rows.blank(name).tolist(),
        lambda rows, name: rows.flags(name, blank=True).tolist(),
        lambda rows, name: rows.counts(name)[1],
    ]
    tables = [table, table.take(np.arange(table.size)[::-2])]
    return [outcome(view, t, name) for t in tables for view in views for name in table.columns]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    rows=ROWS,
    style=st.sampled_from([",.", ";.", ";,", "\t,"]),
    decimal=st.sampled_from([None, None, ".", ","]),
    newline=st.sampled_from(["\n", "\r\n", "\n\n"]),
    end=st.sampled_from(["", "\n", "\n", "\n\n", "\n;\n1;2\n", "\n1\n", "\n1,2,3\n", "\n,,,\n"]),
)
def test_each_way_gives_the_same_cells_and_messages(
    tmp_path_factory, rows, style, decimal, newline, end
):
    delimiter, mark = style
    lines = [delimiter.join(row).replace(".", mark) for row in [["from", "to"], *rows]]
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes((newline.join(lines) + end).encode())
    few = outcome(everything, path, decimal)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_numeric_csv, "_WORTH_COMPILING", 0)
        patch.setattr(_splitter, "_PIECE", 9)
        many = outcome(everything, path, decimal)
        patch.setattr(_reading, "read_numeric_csv", lambda *_: None)
        assert few == many == outcome(everything, path, decimal)


@pytest.mark.parametrize("style", [",.", ";,"])
@pytest.mark.parametrize("spelling", ["{!r}", "{:.3f}", "{:.17e}", "{:.16f}00000"])
def test_a_large_table_keeps_every_digit(tmp_path, style, spelling):
    values = np.random.default_rng(0).lognormal(-1, 1.5, 30_000)
    values[:60] = np.nextafter(2.0 ** np.arange(-10, 10), [[0], [1], [1e9]]).ravel()
    values[60:70] = np.geomspace(1e-30, 1e30, 10)
    cells = list(map(spelling.format, values.tolist()))
    rows = (f"{k}{style[0]}{cell}\n".replace(".", style[1]) for k, cell in enumerate(cells))
    (tmp_path / "t.csv").write_text(f"id{style[0]}flow\n{''.join(rows)}")
    table = read_table(tmp_path / "t.csv")
    assert isinstance(table.columns["flow"], Parsed)
    assert table.numbers("flow").tolist() == list(map(float, cells))
    assert table.ids("id").values().tolist() == list(range(30_000))


def demand_read(rows):
    network = nf.roads.read(LINKS, pd.DataFrame(rows, columns=["o", "d", "trips"]))
    return vars(network.classes[0].trips), network.zones, network.notes


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-1, 4), st.integers(1, 4), st.floats(0, 9)), min_size=9),
    st.booleans(),
)
def test_both_ways_give_the_same_trips_notes_and_messages(rows, tidy):
    rows = (
        sorted({(max(o, 1), d): (max(o, 1), d, v) for o, d, v in rows}.values()) if tidy else rows
    )
    general = outcome(demand_read, rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_demand, "_WORTH_COMPILING", 0)
        assert outcome(demand_read, rows) == general


@pytest.fixture
def cells():
    return np.random.default_rng(0).integers(0, 3, (ZONES, ZONES)) * (1 - np.eye(ZONES))


def matrix_read(path):
    trips, found = nf.roads.read(LINKS, path).classes[0].trips, np.zeros((ZONES, ZONES))
    found[trips.origin, trips.destination] = trips.volume
    return found


@pytest.mark.parametrize(
    "storage",
    [
        {"chunks": (70, 90)},
        {"chunks": (7, ZONES), "shuffle": True, "dtype": ">f4"},
        {"chunks": (70, 90), "shuffle": True, "dtype": "i2"},
        {"fletcher32": True},
    ],
)
def test_a_large_matrix_is_read_however_it_is_stored(tmp_path, cells, storage):
    with h5py.File(tmp_path / "od.omx", "w") as file:
        file.create_dataset("data/m", data=cells, compression="gzip", **storage)
    assert (matrix_read(tmp_path / "od.omx") == cells).all()


def test_unwritten_chunks_hold_no_trips_and_damaged_ones_are_refused(tmp_path, cells):
    cells[100:] = 0
    with h5py.File(tmp_path / "od.omx", "w") as file:
        data = file.create_dataset("data/m", cells.shape, float, chunks=(50, 50), compression=1)
        data[:100] = cells[:100]
    assert (matrix_read(tmp_path / "od.omx") == cells).all()
    with h5py.File(tmp_path / "od.omx", "r+") as file:
        file["data/m"][:] = cells
        file["data/m"].id.write_direct_chunk((0, 0), zlib.compress(bytes(20_000))[:-1] + b"x")
    with pytest.raises(nf.InputError, match="not a whole OMX file"):
        matrix_read(tmp_path / "od.omx")


def test_openmatrix_reads_a_matrix_of_several_chunks(tmp_path, cells):
    nf.roads.formats.write_omx(tmp_path / "od.omx", range(ZONES), {"m": cells.T})
    with openmatrix.open_file(tmp_path / "od.omx") as file:
        assert (file["m"][:] == cells.T).all()


def test_small_tables_of_numbers_need_no_heavy_import(folder):
    town = folder(links_csv="from,to,time,capacity\n1,2,3.5,4\n", od_csv="o,d,trips\n1,2,5\n")
    script = "import sys, nashflow as nf; nf.roads.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, town], text=True).split()
    assert not {"numba", "pandas", "pyarrow", "h5py"}.intersection(loaded)
