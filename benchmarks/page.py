"""The tables in docs/benchmarks.md."""

import math
import re
from pathlib import Path

from benchmarks.harness import Row
from nashflow._files import atomic

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = """\
| Case | nashflow | First call | Peer | Ratio | Target | Notes |
|---|--:|--:|---|--:|---|---|
"""
OVERVIEW = """\
| Section | Rows | 2x or more | 1x to 2x | Under 1x |
|---|--:|--:|--:|--:|
"""
_SECTION = re.compile(r"^## ([^\n]*)\n\n<!-- \w+ -->\n(.*?)<!-- end -->", re.M | re.S)


def publish(area: str, lines: list[str]) -> None:
    page = _with_table(PAGE.read_text(), area, HEADER + "".join(lines))
    counts = [_counts(*section) for section in _SECTION.findall(page) if HEADER in section[1]]
    with atomic(PAGE) as scratch:
        scratch.write_text(_with_table(page, "overview", OVERVIEW + "".join(counts)))


def _with_table(page: str, name: str, table: str) -> str:
    start, end = f"<!-- {name} -->\n", "<!-- end -->"
    return re.sub(f"{start}.*?{end}", lambda _: f"{start}\n{table}\n{end}", page, flags=re.S)


def _counts(title: str, table: str) -> str:
    rows = [row.split(" | ") for row in table.strip().splitlines()[2:]]
    ratios = [float(row[4].replace(",", "").removesuffix("x")) for row in rows if row[4]]
    bands = ((2, math.inf), (1, 2), (0, 1))
    counts = [sum(low <= ratio < high for ratio in ratios) for low, high in bands]
    anchor = re.sub(r"[^\w ]", "", title).lower().replace(" ", "-")
    cells = f"[{title}](#{anchor})", len(rows), *counts
    return f"| {' | '.join(map(str, cells))} |\n"


def line(row: Row) -> str:
    ratio = None if row.peer is None else row.peer / row.ours
    cells = (
        row.case,
        duration(row.ours) + ("" if row.memory is None else f", {row.memory:,.0f} MB"),
        duration(row.first_call),
        "" if row.peer is None else f"{row.peer_name}: {duration(row.peer)}",
        "" if ratio is None else times(ratio),
        ", ".join(f"{goal} {'met' if met else '**missed**'}" for goal, met in targets(row, ratio)),
        row.note,
    )
    return f"| {' | '.join(cells)} |\n"


def targets(row: Row, ratio: float | None) -> list[tuple[str, bool]]:
    found = []
    if row.target is not None and ratio is not None:
        found.append((f"{row.target:g}x", ratio >= row.target))
    if row.limit is not None:
        found.append((duration(row.limit), row.ours <= row.limit))
    if row.memory_limit is not None and row.memory is not None:
        found.append((f"{row.memory_limit:,g} MB", row.memory <= row.memory_limit))
    return found


def times(ratio: float) -> str:
    """Rounded down, so that no ratio reads as reaching a mark that it missed."""
    digits = max(1 - math.floor(math.log10(ratio)), 0)
    return f"{math.floor(ratio * 10**digits) / 10**digits:,.{digits}f}x"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{float(f'{seconds / unit:.3g}'):g} {name}"
