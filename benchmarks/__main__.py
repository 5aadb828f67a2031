"""`python -m benchmarks [AREA ...]`: time each area and rewrite its table in docs/benchmarks.md."""

import importlib
import subprocess
import sys

from benchmarks.page import line, publish

FOLDERS = {
    "roads": (
        "assignment",
        "metropolis",
        "modelling",
        "scenarios",
        "link_costs",
        "modelling_commands",
    ),
    "files": ("formats", "results", "format_commands"),
    "play": ("routing", "drivers", "learning", "learners", "playing", "flows"),
    "theory": (
        "solvers",
        "programs",
        "equilibria",
        "games",
        "sets",
        "analysis",
        "regrets",
        "rates",
    ),
    "studies": ("figures", "commands", "reproductions"),
}
AREAS = {area: f"benchmarks.{folder}.{area}" for folder in FOLDERS for area in FOLDERS[folder]}


def main(areas: list[str]) -> None:
    if unknown := set(areas) - set(AREAS):
        sys.exit(f"No such area: {', '.join(sorted(unknown))}. Choose from {', '.join(AREAS)}.")
    if len(areas) == 1:
        measure(areas[0])
        return
    command = [sys.executable, "-m", "benchmarks"]  # a process each, so that first calls are first
    if failed := [area for area in areas or AREAS if subprocess.run([*command, area]).returncode]:
        sys.exit(f"These areas failed, and their tables are as they were: {', '.join(failed)}.")


def measure(area: str) -> None:
    lines = []
    for row in importlib.import_module(AREAS[area]).rows():
        lines.append(line(row))
        print(lines[-1], end="", flush=True)
    publish(area, lines)


if __name__ == "__main__":
    main(sys.argv[1:])
