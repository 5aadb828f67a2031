"""The text files of Transportation Networks for Research: links, trips, nodes and flows."""

import re
from pathlib import Path

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Indices, Mask
from nashflow.roads.formats._columns import Column, Numbers
from nashflow.roads.formats._limits import LARGEST_VALUE, within_limit
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._scanner import BEFORE_COLON, ORIGIN, STARTS_LINE, Tokens, scan
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._text import shown

_LINK_COLUMNS = ["from", "to", "capacity", "length", "free_time", "b", "power", "speed"]
_COUNTS = {"NUMBER OF ZONES": "zones", "NUMBER OF NODES": "nodes", "NUMBER OF LINKS": "links"}
_AMOUNTS = ["FIRST THRU NODE", "TOTAL OD FLOW", "DEMAND MULTIPLIER"]
_FACTORS = ["TOLL FACTOR", "DISTANCE FACTOR"]
_FIRST_ROW = re.compile(r"^[ \t]*(?:[-+(]?\d|origin\s+\d)", re.IGNORECASE | re.MULTILINE)
_ENTRY = re.compile(r"[ \t]*<([^<>]*)>(.*)")


def read_links(path: Path, text: str, reading: Reading) -> Table:
    heading, metadata, tokens = _open(path, text)
    last = ["toll", "link_type"]
    if re.search(r"crit[a-z]*[ ._]*speed", heading, re.IGNORECASE):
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
    origins = np.flatnonzero(tokens.marked(ORIGIN))
    in_pair = _pair_tokens(tokens, origins)
    counts = np.diff(origins, append=in_pair.size) // 2 - 1
    pairs, start = tokens.value[in_pair].reshape(-1, 2), tokens.start[in_pair][::2]
    place = tokens.place
    heads = Table(
        str(path),
        {"origin": Numbers(tokens.value[origins + 1])},
        origins.size,
        lambda row: place(tokens.start[origins[row]]),
    )
    columns = {
        "origin": heads.ids("origin").take(np.arange(origins.size, dtype=np.int32).repeat(counts)),
        "destination": Numbers(pairs[:, 0]),
        "volume": Numbers(pairs[:, 1].copy()),
    }
    table = Table(str(path), columns, len(pairs), lambda row: place(start[row]), {}, metadata)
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
        raise InputError(f"{path}, line {line}: the file ends before its first row. Restore it.")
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
    place, start = tokens.place, tokens.start[first]
    source = str(tokens.path)
    return Table(source, columns, first.size, lambda r: place(start[r]), {}, metadata, True)


def _pair_tokens(tokens: Tokens, origins: Indices) -> Mask:
    """Which tokens are in a `destination : trips` pair; the rest are `Origin` and its id."""
    if not origins.size or origins[0] != 0:
        raise tokens.error(0, "expected 'Origin' and a zone. Check that this is a trip table.")
    wrong = tokens.marked(BEFORE_COLON)
    wrong[::2] ^= True
    wrong[origins[origins + 1 < wrong.size] + 1] = False
    wrong[origins] = origins % 2 == 1
    wrong[-1] |= wrong.size % 2 == 1
    if wrong.any():
        raise tokens.error(
            int(wrong.argmax()),
            "expected 'destination : trips'. Complete the pair, or restore the file if it was "
            "cut short.",
        )
    in_pair = np.ones(wrong.size, bool)
    in_pair[origins] = in_pair[origins + 1] = False
    return in_pair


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
