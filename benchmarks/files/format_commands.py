"""`nashflow assign` from each input format and to each output format, as a whole process."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nashflow as nf
from benchmarks.files.format_cases import FORMATS, tables_of
from benchmarks.harness import Row, command, fresh_seed

_GAP = 1e-2  # loose, so that the files and not the solver set the time


def rows() -> Iterator[Row]:
    for size in (200, 20_000):
        city = tables_of(nf.roads.examples.city(size, seed := fresh_seed()))
        with tempfile.TemporaryDirectory() as scratch:
            out, generated = Path(scratch) / "out", f"city:links={size},seed={seed}"
            for name, kind in FORMATS.items():
                yield _row(f"from {name}, {city}", out, kind.folder(Path(scratch), name, city))
            yield _row(f"on a generated city, {city}", out, generated)
            yield _row(f"with `--tntp --geojson`, {city}", out, generated, "--tntp", "--geojson")


def _row(case: str, out: Path, *arguments: object) -> Row:
    runs = []
    for _ in range(2):
        seconds, memory = command("assign", *arguments, "--gap", _GAP, "--out", out)
        runs.append((seconds, memory, json.loads((out / "summary.json").read_text())["seconds"]))
    seconds, memory, phases = min(runs, key=lambda run: run[0])
    note = ", ".join(
        f"{phase} {phases[phase] * 1e3:,.0f} ms" for phase in ("load", "read", "solve")
    )
    return Row(f"`assign` {case}, whole process", seconds, memory=memory, note=note)
