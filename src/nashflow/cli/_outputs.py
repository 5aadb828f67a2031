"""The folder that a command writes to."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from nashflow._errors import InputError
from nashflow.cli._options import Option

Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
DEFAULT_OUT = Path("nashflow-results")

_FORMAT_FILES = {"tntp": "flows.tntp", "geojson": "links.geojson"}
_RESULTS = (
    *("links.csv", "summary.json", "history.csv", "report.html", *_FORMAT_FILES.values()),
    *("skims.omx", "skims.csv", "routes.csv", "selected-links.csv", "selected-pairs.csv"),
    "tolls.csv",
)


@dataclass(frozen=True)
class Formats:
    """Which files describe the links of a result."""

    title = "Files"

    tntp: Annotated[bool, Option("--tntp", help="Also write flows.tntp.")] = False
    geojson: Annotated[bool, Option("--geojson", help="Also write links.geojson.")] = False
    report: Annotated[bool, Option(help="Write report.html.")] = True

    def others(self) -> list[str]:
        """The `formats` argument of `write_results`."""
        return [name for name in _FORMAT_FILES if getattr(self, name)]

    def files(self) -> list[str]:
        """The name of every file."""
        usual = ["links.csv", "summary.json", "history.csv", *["report.html"] * self.report]
        return usual + [_FORMAT_FILES[name] for name in self.others()]


def prepare_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Make sure, before any long work, that `names` can be written and replace no input."""
    inputs = [path for path in inputs if path.exists()]
    for target in (folder / name for name in names):
        if target.exists() and any(target.samefile(path) for path in inputs):
            raise InputError(
                f"The results would overwrite the input {target}. Choose another --out."
            )
        if target.is_dir():
            raise InputError(f"{target} is a folder, not a file. Choose another --out.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        cause = "is read-only" if nearest.is_dir() else "is a file"
        raise InputError(
            f"Cannot write to the folder {folder}: {nearest} {cause}. Choose another --out."
        )


def leftovers(folder: Path, written: Collection[str]) -> list[str]:
    """A note, if the folder holds results of other options or commands. They are never deleted."""
    others = [name for name in _RESULTS if name not in written and (folder / name).exists()]
    return [f"Not from this run, and left as they were: {listed(folder, others)}."] * bool(others)


def listed(folder: Path, names: Iterable[str]) -> str:
    """Where the results went, for a summary."""
    return f"{folder}{os.sep} ({', '.join(names)})"
