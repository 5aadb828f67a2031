"""Finding a network's tables by their names, among files, sheets and layers."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from nashflow._errors import InputError
from nashflow._results import last_run
from nashflow._wording import listed
from nashflow.roads.io._dialects import DATA

TEXTS = (".tntp", ".txt", ".csv", ".tsv", ".pen")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DATABASES = (".gpkg", ".sqlite")
_DRAWINGS = (".shp", ".dbf", ".geojson", *DATABASES)
_TABLES = (*TEXTS, *WORKBOOKS, *_DRAWINGS, ".parquet", ".omx")
_NAMES: dict[str, str] = DATA["files"]
_SHAPEFILE_PARTS = ("dbf", "shx", "prj", "cpg")


@dataclass(frozen=True)
class Source:
    """A file, or one sheet or layer of it."""

    path: Path
    layer: str = ""

    @classmethod
    def of(cls, given: object) -> Self | None:
        """What a path, or text such as "model.gpkg:links", names; None for data in memory."""
        if not isinstance(given, str | os.PathLike):
            return given if isinstance(given, cls) else None
        path, _, layer = os.fspath(given).rpartition(":")
        layered = path.lower().endswith((*WORKBOOKS, *DATABASES))
        return cls(Path(path), layer) if layered else cls(Path(given))

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def stem(self) -> str:
        return self.layer or Path(re.sub(r"(?i)\.gz$", "", self.path.name)).stem

    @property
    def name(self) -> str:
        return self.path.name + f":{self.layer}" * bool(self.layer)

    def is_table(self, apart: Collection[str]) -> bool:
        outputs = DATA["names"]["outputs"]
        wanted = self.name.lower() not in apart and self.layer.lower() not in apart
        return wanted and self.suffix in _TABLES and not re.fullmatch(outputs, self.stem.lower())

    def __str__(self) -> str:
        return str(self.path.with_name(self.name))


@dataclass
class Folder:
    """The files beside a network, and the other sheets or layers of its own file.

    Attributes:
        tables: Those of the `entries` that may be read.
        apart: The names of files and layers that may not, in lower case.
        own: What the network's name says before its kind.
    """

    path: Path = Path()
    entries: list[Source] = field(default_factory=list)
    tables: list[Source] = field(default_factory=list)
    apart: Collection[str] = ()
    own: str = ""

    @classmethod
    def of(cls, path: Path, ignored: Iterable[str]) -> Self:
        """Without hidden files, a shapefile's other parts, and the results of a run."""
        try:
            files = sorted(f for f in path.iterdir() if f.name[0] not in ".~" and f.is_file())
            apart = {name.lower() for name in [*ignored, *last_run(path)]}
        except OSError as error:
            raise InputError(f"{path}: cannot be listed ({error.strerror}).") from None
        shaped = [file.stem for file in files if file.suffix.lower() == ".shp"]
        parts = {f"{stem}.{part}".lower() for stem in shaped for part in _SHAPEFILE_PARTS}
        entries = [Source(file) for file in files if file.name.lower() not in parts]
        return cls(path, entries, [source for source in entries if source.is_table(apart)], apart)

    def network(self) -> Source:
        """The one file of links: by its name, or else the only GIS file or workbook."""
        others = [source for source in self.tables if source.suffix in (*_DRAWINGS, *WORKBOOKS)]
        roads = [s for s in others if re.search("(?i)link|road|street|edge|net|project", s.stem)]
        others = [source for source in others if _prefixes(source) == {None}]
        if not (found := self._named("links") or roads or others):
            problem = "no network file here, such as X_net.tntp or link.csv"
            raise InputError(f"{self.path}: {problem}. If it has another name, pass the file.")
        return _only(_nearest(found), "network", "Pass one of them, not the folder.")

    def keep_to(self, network: Source, layers: list[str]) -> None:
        """Take in the other layers of the network's file, and leave out other networks' tables."""
        inside = [Source(network.path, layer) for layer in layers]
        self.entries = [s for s in self.entries if not (inside and s.path == network.path)] + inside
        own = _prefix(network, "links")
        self.own = network.stem.lower() if own is None else own
        others = {_prefix(source, "links") for source in self.tables} - {own, None, ""}
        tables = (s for s in self.entries if s != network and s.is_table(self.apart))
        self.tables = [source for source in tables if not (others and others & _prefixes(source))]

    def companions(self, kind: str) -> list[Source]:
        """The network's table of this kind: one at most, or for demand one for each class."""
        found = self._named(kind)
        found = [source for source in found if _prefix(source, kind) == self.own] or found
        if kind == "demand" and not found:
            found = [source for source in self.tables if source.suffix == ".omx"]
        found = _nearest(found)
        if all(re.search(r"class[-_ ]?\d+$", source.stem.lower()) for source in found):
            return found
        option = "link_types" if kind == "types" else kind
        return [_only(found, kind, f"Choose with the {option} option.")]

    def file(self, stem: str) -> Source | None:
        """The table of this name, in any letter case."""
        return next((source for source in self.tables if source.stem.lower() == stem), None)

    def _named(self, kind: str) -> list[Source]:
        return [source for source in self.tables if _prefix(source, kind) is not None]


def layer_for(source: Source, layers: list[str], kind: str) -> Source:
    """The sheet or layer that was asked for, or is named for a kind, or is the only one."""
    if source.suffix not in (*WORKBOOKS, *DATABASES):
        return source
    inside = [Source(source.path, layer) for layer in layers]
    if source.layer:
        found = [one for one in inside if one.layer.lower() == source.layer.lower()]
    else:
        found = [one for one in inside if kind in _NAMES and _prefix(one, kind) is not None]
        found = found or [one for one in inside if one.is_table(())] or inside
    if len(found) != 1:
        remedy = f"Choose from {listed(layers)}, as in {source.path.name}:NAME."
        raise InputError(f"{source}: no one sheet or layer is known to hold the {kind}. {remedy}")
    return found[0]


def network_name(network: Source) -> str:
    """What the file's name says besides its kind, or else the name of its folder."""
    stem, prefix = Source(network.path).stem, _prefix(Source(network.path), "links")
    named = stem if prefix is None else stem[: len(prefix)]
    return named.removesuffix("project_database") or network.path.absolute().parent.name


def _prefix(source: Source, kind: str) -> str | None:
    """What comes before the kind in a table's name; None if it is not named for that kind."""
    if source.suffix == ".omx" and kind != "demand":
        return None
    match = re.fullmatch(rf"(?:(.*?)[-_. ])??{_NAMES[kind]}", source.stem.lower())
    return match and (match[1] or "")


def _prefixes(source: Source) -> set[str | None]:
    return {_prefix(source, kind) for kind in _NAMES}


def _nearest(found: list[Source]) -> list[Source]:
    """Layers of the network's own file come first, and then text, which others often copy."""
    inside = [source for source in found if source.layer]
    return inside or [source for source in found if source.suffix in (*TEXTS, ".omx")] or found


def _only(found: list[Source], kind: str, remedy: str) -> Source:
    if len(found) > 1:
        problem = f"several files could be the {kind}: {listed(source.name for source in found)}"
        raise InputError(f"{found[0].path.parent}: {problem}. {remedy}")
    return found[0]
