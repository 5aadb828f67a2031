"""`python -m benchmarks [AREA ...]`: time each area and rewrite its table in docs/benchmarks.md."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import Row
from nashflow._files import atomic

AREAS = (
    "assignment",
    "metropolis",
    "modelling",
    "scenarios",
    "link_costs",
    "modelling_commands",
    "formats",
    "results",
    "format_commands",
    "routing",
    "drivers",
    "learning",
    "learners",
    "playing",
    "flows",
    "solvers",
    "equilibria",
    "games",
    "sets",
    "analysis",
    "regrets",
    "rates",
    "figures",
    "commands",
    "reproductions",
)
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = """\
| Case | nashflow | First call | Peer | Ratio | Target | Notes |
|---|--:|--:|---|--:|---|---|
"""


def main(areas: list[str]) -> None:
    if unknown := set(areas) - set(AREAS):
        sys.exit(f"No such area: {', '.join(sorted(unknown))}. Choose from {', '.join(AREAS)}.")
    if len(areas) == 1:
        publish(areas[0])
        return
    for area in areas or AREAS:  # a process each, so that first calls are first
        subprocess.run([sys.executable, "-m", "benchmarks", area], check=True)


def publish(area: str) -> None:
    table = HEADER
    for row in importlib.import_module(f"benchmarks.{area}").rows():
        table += line(row)
        print(line(row), end="", flush=True)
    start, end = f"<!-- {area} -->\n", "<!-- end -->"
    page = re.sub(
        f"{start}.*?{end}", lambda _: f"{start}\n{table}\n{end}", PAGE.read_text(), flags=re.S
    )
    with atomic(PAGE) as scratch:
        scratch.write_text(page)


def line(row: Row) -> str:
    ratio = None if row.peer is None else row.peer / row.ours
    cells = (
        row.case,
        duration(row.ours) + ("" if row.memory is None else f", {row.memory:,.0f} MB"),
        duration(row.first_call),
        "" if row.peer is None else f"{row.peer_name}: {duration(row.peer)}",
        "" if ratio is None else f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x",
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


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, name = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{float(f'{seconds / unit:.3g}'):g} {name}"


if __name__ == "__main__":
    main(sys.argv[1:])
