"""The text files of Transportation Networks for Research: links, trips, nodes and flows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.io._columns import Column
from nashflow.roads.io._options import LARGEST_VALUE, within_limit
from nashflow.roads.io._table import Table

Note = Callable[[str], None]

STARTS_LINE, BEFORE_COLON, ORIGIN, UNREAD = 1, 2, 4, 8
_CUT = "If the file was cut short, restore it."
_WORD = re.compile(rb"[^\0- :;~]{1,255}")
_LINK_COLUMNS = ["from", "to", "capacity", "length", "free_time", "b", "power", "speed"]
_COUNTS = {"NUMBER OF ZONES": "zones", "NUMBER OF NODES": "nodes", "NUMBER OF LINKS": "links"}
_AMOUNTS = "FIRST THRU NODE|TOTAL OD FLOW|DEMAND MULTIPLIER|TOLL FACTOR|DISTANCE FACTOR"
_FIRST_ROW = re.compile(r"^[ \t]*(?:[-+(]?\d|origin\s+\d)", re.IGNORECASE | re.MULTILINE)
_ENTRY = re.compile(r"[ \t]*<([^<>]*)>(.*)")


@dataclass(frozen=True, eq=False)
class Tokens:
    """The numbers and words of a file, without comments and punctuation. A word's value is NaN."""

    path: Path
    text: bytes
    value: Floats
    start: Indices
    marks: NDArray[np.uint8]

    def marked(self, mark: int) -> Mask:
        return self.marks & mark != 0

    def place(self, offset: int) -> str:
        line = self.text.count(b"\n", 0, offset) + 1
        return f"{self.path}, line {line}"

    def error(self, token: int, problem: str) -> InputError:
        return InputError(f"{self.place(self.start[token])}: {problem}")

    def word(self, token: int) -> str:
        found = _WORD.match(self.text, self.start[token])
        return found[0].decode(errors="replace") if found else ""

    def table(self, columns: dict[str, Column], start: Indices, metadata: dict[str, str]) -> Table:
        table = Table(str(self.path), {**columns}, start.size, lambda row: self.place(start[row]))
        table.metadata, table.positional = metadata, True
        return table


def scan(path: Path, text: bytes, at: int = 0, words_from: float = np.inf) -> Tokens:
    """The tokens of `text` from `at` on. A line may hold words from its token `words_from` on."""
    from nashflow.roads.io._scanner import fill_tokens  # other formats need no Numba

    text = text if text.endswith(b"\n") else text + b"\n"
    most = len(text) // 2 + 1
    value, start, marks = np.empty(most), np.empty(most, np.int32), np.empty(most, np.uint8)
    count = fill_tokens(np.frombuffer(text, np.uint8), at, value, start, marks)
    tokens = Tokens(path, text, value[:count], start[:count], marks[:count])
    lines = np.flatnonzero(tokens.marked(STARTS_LINE)) if words_from < np.inf else np.zeros(1, int)
    for token in map(int, np.flatnonzero(tokens.marked(UNREAD))):
        word = tokens.word(token)
        try:
            value[token] = float(word if len(word) < 255 else "")
            marks[token] ^= UNREAD
        except ValueError:
            if word.lower() == "origin":
                marks[token] |= ORIGIN
            elif token - lines[lines.searchsorted(token, "right") - 1] < words_from:
                remedy = "Write numbers like 1234.5, and start comments with ~."
                raise tokens.error(token, f"{shown(word)} is not a number. {remedy}") from None
    return tokens


def read_links(path: Path, text: str, note: Note) -> Table:
    heading, metadata, tokens = _open(path, text, "links")
    last = ["toll", "link_type"]
    if re.search(r"crit(ical)?[ ._]*speed", heading, re.IGNORECASE):
        last = ["critical_speed", "lanes"]
        note("Columns 9 and 10 hold critical speed and lanes, so there are no tolls.")
    if re.search(r"capacity[ (_]*per[ _]lane", heading, re.IGNORECASE):
        note("The header calls capacity per lane. It is used as given, for the whole link.")
    table = _rows(tokens, _LINK_COLUMNS + last, least=7, metadata=metadata)
    if (declared := float(metadata.get("NUMBER OF LINKS", table.size))) != table.size:
        problem = f"the file ends after {table.size:,} links, not <NUMBER OF LINKS> {declared:,.0f}"
        raise InputError(f"{table.place(table.size - 1)}: {problem}. Correct that. {_CUT}")
    return table


def read_nodes(path: Path, text: str, _: Note) -> Table:
    return _rows(_open(path, text, "nodes")[2], ["node", "x", "y"], least=3, metadata={})


def read_flows(path: Path, text: str, _: Note) -> Table:
    if re.match(r"\s*\(\d+,", text):  # TAP-B writes each link as (tail,head)
        text = re.sub(r"[(,)]", " ", text)
    tokens = _open(path, text, "flows")[2]
    return _rows(tokens, ["from", "to", "flow", "cost"], least=3, metadata={})


def read_trips(path: Path, text: str, note: Note) -> Table:
    _, metadata, tokens = _open(path, text, "demand")
    _check_pairs(tokens)
    # The tokens come in twos: `Origin` and a zone, or a destination and its trips.
    first, second, start = tokens.value[::2], tokens.value[1::2], tokens.start[::2]
    pairs = ~tokens.marked(ORIGIN)[::2]
    heads = np.flatnonzero(~pairs)
    head_of_pair = np.arange(heads.size).repeat(np.diff(heads, append=pairs.size) - 1)
    columns = {"origin": Column(second[heads], head_of_pair), "destination": Column(first[pairs])}
    columns["volume"] = Column(second[pairs])
    table = tokens.table(columns, start[pairs], metadata)
    if (unknown := np.isnan(second)).any():
        raise tokens.error(2 * int(unknown.argmax()), "volume is NaN. Use a finite value.")
    _check_total(table, columns["volume"].labels, second[heads].max(), text, note)
    return table


READERS = {"links": read_links, "nodes": read_nodes, "demand": read_trips, "flows": read_flows}


def _open(path: Path, text: str, kind: str) -> tuple[str, dict[str, str], Tokens]:
    """What comes before the first row, the entries in it, and the tokens after it."""
    end = re.search(r"<END OF METADATA>.*", text[:100_000], re.IGNORECASE)
    first_row = _FIRST_ROW.search(text, end.end() if end else 0)
    heading, metadata = text[: first_row.start()] if first_row else text, {}
    for line, content in enumerate(heading.split("\n"), 1):
        if (entry := _ENTRY.match(content)) and kind in ("links", "demand"):
            key, value = " ".join(entry[1].upper().split()), entry[2].strip()
            if key in _COUNTS or re.fullmatch(_AMOUNTS, key):
                value = _checked_entry(f"{path}, line {line}", key, value)
            metadata[key] = value
    metadata.pop("END OF METADATA", None)
    if not first_row:
        line = text.rstrip().count("\n") + 1
        raise InputError(f"{path}, line {line}: no rows of numbers. {_CUT}")
    words_from = 9 if kind == "links" else np.inf
    return heading, metadata, scan(path, text.encode(), len(heading.encode()), words_from)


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
        problem = f"the row has {widths[odd.argmax()]} values, not {width}."
        raise tokens.error(first[odd.argmax()], f"{problem} Fill in any that are blank. {_CUT}")
    within_limit("columns", width, tokens.path)
    names = names[:width] + [f"column {n + 1}" for n in range(len(names), width)]
    cells = tokens.value.reshape(-1, width).T
    columns = {name: Column(values) for name, values in zip(names, cells, strict=True)}
    for at in np.flatnonzero(tokens.marked(UNREAD).reshape(-1, width).any(axis=0)):
        columns[names[at]] = Column.of(map(tokens.word, first + at))
    return tokens.table(columns, tokens.start[first], metadata)


def _check_pairs(tokens: Tokens) -> None:
    origin, colon = tokens.marked(ORIGIN), tokens.marked(BEFORE_COLON)
    if not origin[0]:
        raise tokens.error(0, "expected 'Origin' and a zone. Check that this is a trip table.")
    wrong = origin | colon
    wrong[::2] ^= True
    wrong[1:] &= origin[1:] | ~origin[:-1]  # "Origin 1:" is harmless
    wrong[-1] |= wrong.size % 2 == 1
    if wrong.any():
        problem = "expected 'destination : trips'. Complete the pair."
        raise tokens.error(int(wrong.argmax()) // 2 * 2, f"{problem} {_CUT}")


def _check_total(table: Table, volume: Floats, last: float, text: str, note: Note) -> None:
    """A wrong total may be an edit, but one that is short where the file stops early is a cut."""
    with np.errstate(all="ignore"):  # values that are too large are refused later
        total = float(volume.sum())
    declared = float(table.metadata.get("TOTAL OD FLOW", total))
    if abs(total - declared) <= 1e-5 * declared:
        return
    mismatch = f"the trips sum to {total:,.10g}, but <TOTAL OD FLOW> is {declared:,.10g}"
    last_zone = float(table.metadata.get("NUMBER OF ZONES", 0))
    stops_early = last < last_zone and last_zone > 2
    if total < declared and (stops_early or not text.rstrip(" \t").endswith(("\n", ";"))):
        line = text.rstrip().count("\n") + 1
        problem = f"the file ends early, and {mismatch}. Correct the total."
        raise InputError(f"{table.source}, line {line}: {problem} {_CUT}")
    note(f"{Path(table.source).name}: {mismatch}.")
