"""One call of `read`: its options, the files it opens, and what each format hands on."""

import os
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from nashflow._errors import InputError
from nashflow.roads.formats._numeric_csv import read_numeric_csv
from nashflow.roads.formats._options import ReadOptions
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._text import read_text

# Readers by the table ("link", "node", "turn", "demand" or "flow") and the file's suffix. Each is
# `module:function` in this package: function(path, reading) -> Table. Other files are TNTP or CSV.
FORMATS = {
    ("node", ".geojson"): "_geojson:read_points",
    ("node", ".json"): "_geojson:read_points",
}
TntpReader = Callable[[Path, str, "Reading"], Table]


def as_path(source: object) -> Path | None:
    """The path that a source names, or None if it is data in memory."""
    return Path(source) if isinstance(source, str | os.PathLike) else None


@dataclass
class Draft:
    """A network as a format found it, before any check that all formats share.

    Attributes:
        companions: The "nodes", "turns" or "demand" that came with the links, as sources.
        per_lane: Whether the format gives capacity per lane.
        units: The format's own "length" and "speed" units.
        use_groups: The uses that each name in an `allowed_uses` column stands for.
    """

    name: str
    links: Table
    companions: Callable[[str], list[Any]] = lambda _: []
    per_lane: bool = False
    units: dict[str, str] = field(default_factory=dict)
    use_groups: dict[str, str] = field(default_factory=dict)

    def source_of(self, kind: str, given: Any) -> Any:
        """The user's source of nodes or turns, or else the format's own; None for none."""
        if given is None:
            return next(iter(self.companions(kind)), None)
        return None if given is False else given


@dataclass
class Reading:
    options: ReadOptions = field(default_factory=ReadOptions)
    notes: list[str] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def opening(self, path: Path) -> Iterator[None]:
        """Record a file as read, and turn the system's refusals into plain messages."""
        try:
            if not path.is_file():
                problem = "this is not a plain file" if path.exists() else "no such file"
                raise InputError(f"{path}: {problem}. Check the path.")
            self.sources.append(path)
            yield
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None

    def table(self, source: Any, what: str, tntp: TntpReader | None = None) -> Table:
        """The table in a file or a DataFrame. `tntp` reads the file if it is in that format."""
        roles, decimal = self.options.columns, self.options.decimal
        if isinstance(source, Table):
            return source
        if (path := as_path(source)) is None:
            from nashflow.roads.formats._frames import frame_table

            return replace(frame_table(source, f"The {what} table", decimal), roles=roles)
        if reader := FORMATS.get((what, path.suffix.lower())):
            return pkgutil.resolve_name(f"{__package__}.{reader}")(path, self)
        names = list(roles.values())
        general = partial(self._text_table, path, tntp, names)
        with self.opening(path):
            may_be_csv = path.suffix.lower() != ".tntp"
            table = (may_be_csv and read_numeric_csv(path, decimal, names, general)) or general()
        return table if table.positional else replace(table, roles=roles)

    def _text_table(self, path: Path, tntp: TntpReader | None, names: list[str]) -> Table:
        text = read_text(path)
        if tntp and (path.suffix.lower() == ".tntp" or "<END OF METADATA>" in text[:9999].upper()):
            return tntp(path, text, self)
        from nashflow.roads.formats._csv import read_csv

        return read_csv(path, text, self.options.decimal, names)
