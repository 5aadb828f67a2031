"""The compiled short cut for large tables must agree with the general reader, errors included."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nashflow as nf
from nashflow.roads.formats import _csv
from nashflow.roads.formats._numeric_csv import Parsed

ODD = "007 -0 7.0 7.00 1.800 1,800 1.000,5 .5 5. . - +1 1e-05 2E3 1e e 1e999 1-2 x NaN"
CELLS = st.one_of(
    st.integers(-5, 50).map(str),
    st.integers(10**14, 10**19).map(str),
    st.decimals(0, 100, places=2).map(str),
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.sampled_from(["", "", " ", *ODD.split()]),
)
ROWS = st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=4)


def outcome(call, *arguments):
    try:
        return repr(call(*arguments))
    except nf.InputError as error:
        return str(error)


def everything(text, decimal):
    table = _csv.read_csv(Path("t.csv"), text, decimal, [])
    views = [
        lambda rows, name: rows.numbers(name).tolist(),
        lambda rows, name: rows.ids(name).values().tolist(),
        lambda rows, name: rows.text(name).tolist(),
        lambda rows, name: rows.counts(name)[1],
    ]
    tables = [table, table.take(np.arange(table.size)[::-2])]
    return [outcome(view, t, name) for t in tables for view in views for name in table.columns]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    ROWS,
    st.sampled_from([",.", ";.", ";,", "\t,"]),
    st.sampled_from([None, None, ".", ","]),
    st.sampled_from(["", "\n", "\n", "\n\n", "\n;\n1;2\n", "\n1\n", "\n1,2,3\n", "\n,,,\n"]),
)
def test_both_ways_give_the_same_cells_and_messages(rows, style, decimal, end):
    delimiter, mark = style
    lines = [delimiter.join(row).replace(".", mark) for row in [["from", "to"], *rows]]
    text = "\n".join(lines) + end
    general = outcome(everything, text, decimal)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_csv, "_WORTH_COMPILING", 0)
        assert outcome(everything, text, decimal) == general


@pytest.mark.parametrize("style", [",.", ";,"])
def test_a_large_table_keeps_every_digit(style):
    values = np.random.default_rng(0).lognormal(0, 9, 6000)
    values[::2] = values[::2].round(3)
    rows = (f"{k}{style[0]}{v!r}\n".replace(".", style[1]) for k, v in enumerate(values.tolist()))
    table = _csv.read_csv(Path("t.csv"), f"id{style[0]}flow\n{''.join(rows)}", None, [])
    assert isinstance(table.columns["flow"], Parsed)
    assert table.numbers("flow").tolist() == values.tolist()
    assert table.ids("id").values().tolist() == list(range(6000))
