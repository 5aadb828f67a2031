"""The text files of Transportation Networks for Research: links, trips, nodes and flows."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Indices
from nashflow.roads.formats._columns import Column, Numbers
from nashflow.roads.formats._limits import LARGEST_VALUE, within_limit
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._tokens import BEFORE_COLON, ORIGIN, STARTS_LINE, Tokens, place, scan

_LINK_COLUMNS = ["from", "to", "capacity", "length", "free_time", "b", "power", "speed"]
_COUNTS = {"NUMBER OF ZONES": "zones", "NUMBER OF NODES": "nodes", "NUMBER OF LINKS": "links"}
_AMOUNTS = ["FIRST THRU NODE", "TOTAL OD FLOW", "DEMAND MULTIPLIER"]
_FACTORS = ["TOLL FACTOR", "DISTANCE FACTOR"]
_FIRST_ROW = re.compile(r"^[ \t]*(?:[-+(]?\d|origin\s+\d)", re.IGNORECASE | re.MULTILINE)
_ENTRY = re.compile(r"[ \t]*<([^<>]*)>(.*)")


def read_links(path: Path, text: str, reading: Reading) -> Table:
    heading, metadata, tokens = _open(path, text)
    last = ["toll", "link_type"]
    if re.search(r"crit(ical)?[ ._]*speed", heading, re.IGNORECASE):
        last = ["critical_speed", "lanes"]
        reading.note("Columns 9 and 10 hold critical speed and lanes, so there are no tolls.")
    if re.search(r"capacity[ (_]*per[ _]lane", heading, re.IGNORECASE):
        reading.note("The header calls capacity per lane. It is used as given, for the whole link.")
    table = _rows(tokens, _LINK_COLUMNS + last, least=7, metadata=metadata)
    if (declared := number(metadata, "NUMBER OF LINKS", table.size)) != table.size:
        raise InputError(
            f"{table.place(table.size - 1)}: the file ends after {table.size:,} links, but "
            f"<NUMBER OF LINKS> is {declared:,.0f}. Restore it if it was cut short, or correct "
            "the number."
        )
    for name in ("length", "b", "power", "toll"):
        if name in table and name not in reading.options.defaults:
            table.refuse(np.isnan(table.numbers(name)), name, "is NaN. Use a finite value.")
    return table


def read_nodes(path: Path, text: str, _: Reading) -> Table:
    return _rows(_open(path, text, checked=False)[2], ["node", "x", "y"], least=3, metadata={})


def read_flows(path: Path, text: str, _: Reading) -> Table:
    if re.match(r"\s*\(\d+,", text):  # TAP-B writes each link as (tail,head)
        text = re.sub(r"[(,)]", " ", text)
    tokens = _open(path, text, checked=False)[2]
    return _rows(tokens, ["from", "to", "flow", "cost"], least=3, metadata={})


def read_trips(path: Path, text: str, reading: Reading) -> Table:
    _, metadata, tokens = _open(path, text)
    _check_pairs(tokens)
    # The tokens come in twos: `Origin` and a zone, or a destination and its trips.
    first, second, start = tokens.value[::2], tokens.value[1::2], tokens.start[::2]
    pairs = ~tokens.marked(ORIGIN)[::2]
    heads = np.flatnonzero(~pairs)
    zones = _table(path, {"origin": Numbers(second[heads])}, start[heads], {}).ids("origin")
    head_of_pair = np.arange(heads.size, dtype=np.int32).repeat(
        np.diff(heads, append=pairs.size) - 1
    )
    columns = {
        "origin": zones.take(head_of_pair),
        "destination": Numbers(first[pairs]),
        "volume": Numbers(second[pairs]),
    }
    table = _table(path, columns, start[pairs], metadata)
    table.refuse(np.isnan(table.amounts("volume")), "volume", "is NaN. Use a finite value.")
    _check_total(table, text, reading)
    return table


def number(metadata: dict[str, str], key: str, default: float) -> float:
    """A header entry that was checked to be a number."""
    return float(metadata[key]) if key in metadata else default


def _open(path: Path, text: str, checked: bool = True) -> tuple[str, dict[str, str], Tokens]:
    """What comes before the first row, the entries in it, and the tokens after it."""
    end = re.search(r"<END OF METADATA>.*", text[:100_000], re.IGNORECASE)
    first_row = _FIRST_ROW.search(text, end.end() if end else 0)
    heading, metadata = text[: first_row.start()] if first_row else text, {}
    for line, content in enumerate(heading.split("\n"), 1):
        if (entry := _ENTRY.match(content)) and checked:
            key, value = " ".join(entry[1].upper().split()), entry[2].strip()
            if key in [*_COUNTS, *_AMOUNTS, *_FACTORS]:
                value = _checked_entry(f"{path}, line {line}", key, value)
            metadata[key] = value
    metadata.pop("END OF METADATA", None)
    if not first_row:
        line = text.rstrip().count("\n") + 1
        raise InputError(
            f"{path}, line {line}: no rows of numbers. Restore the file if it was cut."
        )
    return heading, metadata, scan(path, text.encode(), len(heading.encode()))


def _checked_entry(where: str, key: str, value: str) -> str:
    value = value.partition("~")[0].strip(" \t;")
    is_number = re.fullmatch(r"\+?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", value, re.ASCII)
    if not is_number or float(value) > LARGEST_VALUE:
        raise InputError(f"{where}: <{key}> is {shown(value)}. Use a finite number of 0 or more.")
    if key in _COUNTS:
        within_limit(_COUNTS[key], float(value), where)
    return value


def _rows(tokens: Tokens, names: list[str], least: int, metadata: dict[str, str]) -> Table:
    """The tokens as lines of equal length, whose first columns have these names."""
    if (words := tokens.marked(ORIGIN)).any():
        raise tokens.error(int(words.argmax()), "this is a trip table. Pass it as the demand.")
    first = np.flatnonzero(tokens.marked(STARTS_LINE))
    widths = np.diff(first, append=tokens.value.size)
    width = max(least, int(np.sort(widths)[widths.size // 2]))
    if (odd := widths != width).any():
        raise tokens.error(
            first[odd.argmax()],
            f"the row has {widths[odd.argmax()]} values, not {width}. Fill in any that are "
            "blank, or restore the file if it was cut short.",
        )
    within_limit("columns", width, tokens.path)
    names = names[:width] + [f"column {n + 1}" for n in range(len(names), width)]
    cells = tokens.value.reshape(-1, width).T
    columns: dict[str, Column] = {n: Numbers(c) for n, c in zip(names, cells, strict=True)}
    return _table(tokens.path, columns, tokens.start[first], metadata)


def _table(
    path: Path, columns: dict[str, Column], start: Indices, metadata: dict[str, str]
) -> Table:
    where = partial(place, path, start)
    return Table(str(path), columns, start.size, where, metadata=metadata, positional=True)


def _check_pairs(tokens: Tokens) -> None:
    origin, colon = tokens.marked(ORIGIN), tokens.marked(BEFORE_COLON)
    if not origin[0]:
        raise tokens.error(0, "expected 'Origin' and a zone. Check that this is a trip table.")
    wrong = origin | colon
    wrong[::2] ^= True
    wrong[1:] &= origin[1:] | ~origin[:-1]  # "Origin 1:" is harmless
    wrong[-1] |= wrong.size % 2 == 1
    if wrong.any():
        raise tokens.error(
            int(wrong.argmax()) // 2 * 2,
            "expected 'destination : trips'. Complete the pair, or restore the file if it was "
            "cut short.",
        )


def _check_total(table: Table, text: str, reading: Reading) -> None:
    """A wrong total may be an edit, but one that is short where the file stops early is a cut."""
    total = float(table.numbers("volume").sum())
    declared = number(table.metadata, "TOTAL OD FLOW", total)
    if abs(total - declared) <= 1e-5 * declared:
        return
    mismatch = f"the trips sum to {total:,.10g}, but <TOTAL OD FLOW> is {declared:,.10g}"
    origins = table.ids("origin").labels
    last_zone = number(table.metadata, "NUMBER OF ZONES", 0)
    stops_early = origins.max() < last_zone and last_zone > 2
    if total < declared and (stops_early or not text.rstrip(" \t").endswith(("\n", ";"))):
        line = text.rstrip().count("\n") + 1
        raise InputError(
            f"{table.source}, line {line}: the file ends early, and {mismatch}. "
            "Restore it if it was cut short, or correct the total."
        )
    reading.note(f"{Path(table.source).name}: {mismatch}.")
