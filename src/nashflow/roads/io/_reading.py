"""One call of `read`: opening each table with its library, and giving its columns their roles."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from nashflow._errors import InputError
from nashflow._wording import listed
from nashflow.roads.io import _containers, _dialects, _gis, _tntp
from nashflow.roads.io._dialects import DIALECTS, ROLES, header, roles_among, words_of
from nashflow.roads.io._folder import DATABASES, TEXTS, WORKBOOKS, Folder, Source, layer_for
from nashflow.roads.io._options import ReadOptions
from nashflow.roads.io._table import Field, Table

_HEAD = 20_000  # bytes, which hold any header that is worth a look


@dataclass
class Reading:
    """The state of one reading.

    Attributes:
        supplied: The tables that came in memory with the links, by kind.
        opened: Each table that was read, and its file if it has one.
        inner: The sheets or layers of each file in which one had to be found.
    """

    options: ReadOptions
    folder: Folder = field(default_factory=Folder)
    dialect: _dialects.Dialect = DIALECTS["plain"]
    supplied: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    opened: list[tuple[Source | None, Table]] = field(default_factory=list)
    inner: list[Source] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def companions(self, kind: str, given: Any) -> list[Any]:
        """The user's source of a kind of table, or else those that came with the links."""
        if given is not None:
            return [] if given is False else [given]
        return [self.supplied[kind]] if kind in self.supplied else self.folder.companions(kind)

    def unread(self, sources: Iterable[Source]) -> list[Source]:
        """Of these and the `inner` ones. A file counts as read if any of its sheets is."""
        read = {(s.path.resolve(), part) for s, _ in self.opened if s for part in ("", s.layer)}
        return [s for s in [*sources, *self.inner] if (s.path.resolve(), s.layer) not in read]

    def table(self, given: Any, kind: str, tntp: bool = True) -> Table:
        """The table in a file or in memory, with roles for its columns."""
        if source := Source.of(given):
            layers = layers_of(source)
            self.inner += [Source(source.path, layer) for layer in layers if not source.layer]
            source = layer_for(source, layers, kind)
            with opening(source):
                given = self._load(source, kind, tntp)
        elif not isinstance(given, Table):
            given = _containers.frame_table(given, f"The {kind.removesuffix('s')} table")
        given.kind, given.decimal = kind, self.options.decimal or given.decimal
        if given.positional:
            given.fields = {name: Field(name) for name in given.columns if name in ROLES[kind]}
        else:
            self._bind(given)
        self.opened.append((source, given))
        return given

    def beside(self, stem: str, kind: str, *needed: str) -> Table | None:
        """The table of this name in the folder, if its header has these roles and it has rows."""
        source = self.folder.file(stem)
        roles = self.roles_in(source, kind) if source else set()
        table = self.table(source, kind) if roles and roles >= set(needed) else None
        return table if table and table.size else None

    def roles_in(self, source: Source, kind: str) -> set[str]:
        """Those in the header of a file with rows. One that is not opened may have any."""
        names = self._header(source)
        return set(ROLES[kind]) if names is None else roles_among(names, kind)

    def facts_of(self, source: Source) -> list[str]:
        """What a file with rows shows, as the suspects of `dialects.toml` name it."""
        names, file = self._header(source), "file " + "_".join(words_of(source.stem))
        if not names:
            return [file, "unopened"] if names is None else []
        roles = (f"{kind} {role}" for kind in ROLES for role in roles_among(names, kind))
        return [file, *roles, *("column " + "_".join(words_of(name)) for name in names)]

    def _header(self, source: Source) -> list[str] | None:
        """Empty if there are no rows. Only plain text and the network's own sheets are opened."""
        with suppress(InputError), opening(source):
            if source.layer and source.suffix in WORKBOOKS:
                sheet = self._load(source, "", tntp=False)
                return list(sheet.columns) if sheet.size else []
            if source.suffix not in TEXTS or source.suffix == ".tntp":
                return None
            text = _containers.read_text(source.path, self.options.encoding, _HEAD)
            names, _, line = _containers.csv_header(text, self._known)
            return names if "".join(text.split("\n")[line:]).strip(" \t,;") else []
        return []

    def _load(self, source: Source, kind: str, tntp: bool) -> Table:
        path, suffix, encoding = source.path, source.suffix, self.options.encoding
        if suffix in WORKBOOKS:
            return _containers.read_sheet(path, source.layer, self._known)
        if suffix in (".shp", ".dbf", *DATABASES):
            return _gis.read_layer(path, source.layer, encoding)
        if suffix == ".parquet":
            return _containers.read_parquet(path)
        text = _containers.read_text(path, encoding)
        if suffix in (".geojson", ".json"):
            return _gis.read_geojson(path, text)
        is_tntp = suffix == ".tntp" or "<END OF METADATA>" in text[:9999].upper()
        if is_tntp and tntp and kind in _tntp.READERS:
            return _tntp.READERS[kind](path, text, self.note)
        return _containers.read_csv(path, text, self._known)

    def _known(self, cells: Sequence[str]) -> int:
        chosen = set(map(words_of, self.options.columns.values()))
        names = (name for name in map(str.strip, cells) if name[:1].isalpha())
        return sum(words_of(name) in chosen or _dialects.is_known(name) for name in names)

    def _bind(self, table: Table) -> None:
        """A column that the user chose has no other role, but for showing the kind of road."""
        if table.kind == "links":
            self._recognise(table)
        table.fields = self._chosen(table)
        taken = {name for own in table.fields.values() for name in (own.name, own.back)}
        free = [name for name in table.columns if not self.options.ignores(table.kind, name)]
        added = {key.removeprefix(f"{table.kind}."): s for key, s in self.dialect.spellings.items()}
        for role in [*ROLES[table.kind], *(role for role in added if "." not in role)]:
            spellings = f"{ROLES[table.kind].get(role, '')} {added.get(role, '')}"
            names = _plausible(role, [name for name in free if role == "road" or name not in taken])
            if role not in table and (own := _best(table, role, spellings, names)):
                table.fields[role] = own

    def _recognise(self, links: Table) -> None:
        found = {"settings": self.folder.file("settings"), "modes": self.folder.file("mode_type")}
        files = [f.name.lower() for kind, f in found.items() if f and self.roles_in(f, kind)]
        shown = _dialects.dialect_of(links.columns, files)
        self.dialect = DIALECTS.get(self.options.dialect or "", shown)
        if self.dialect.title:
            self.note(f"The links are read as {self.dialect.title} writes them.")

    def _chosen(self, table: Table) -> dict[str, Field]:
        """The fields that the user named. A bare role must be in the first kind that has it."""
        names = {}
        for key, name in sorted(self.options.columns.items(), key=lambda item: "." in item[0]):
            kind, _, role = key.rpartition(".")
            owners = [kind] if kind else [k for k in ROLES if role.removesuffix("_ba") in ROLES[k]]
            own = table.called(name) or table.called(f"{name}_ab") or table.called(f"ab_{name}")
            if own and table.kind in owners:
                names[role] = own
            elif table.kind in owners and table.kind in (owners[0], "flows"):
                raise table.missing(name, "Correct the name given in columns.")
        backs = {role: names.pop(f"{role}_ba", table.partner(n)) for role, n in [*names.items()]}
        return {role: Field.chosen(name, role, backs[role]) for role, name in names.items()}


def _plausible(role: str, names: list[str]) -> list[str]:
    """`B` is a node beside `A`, and is otherwise BPR's b. `source` is a node beside `target`."""
    lower = {name.lower() for name in names}
    pairs = map(str.split, _dialects.DATA["names"]["pairs"])
    lone = {name for pair in pairs if not {*pair} <= lower for name in pair}
    barred = lone if role in ("from", "to") else {"b"} - lone if role == "b" else set()
    return [name for name in names if name.lower() not in barred]


def _best(table: Table, role: str, spellings: str, names: list[str]) -> Field | None:
    """The column with the earliest spelling, of those with any cells if there are several."""
    spelt = {name: header(name, role, spellings) for name in names}
    found = {name: how for name, how in spelt.items() if how and how.side != "ba"}
    if len(found) > 1:
        found = {name: found[name] for name in found if not table.is_blank(name)} or found
    if not found:
        return None
    name = min(found, key=lambda name: (*found[name][:2], "lane" in found[name].unit))
    twins = [other for other in found if found[other][:2] == found[name][:2]]
    if len(twins) > 1 and role not in _dialects.NUMERIC:  # numbers may agree, as is judged later
        problem = f"any of the columns {listed(twins)} could be {role!r}"
        raise InputError(f"{table.source}: {problem}. Choose one with columns: {role}=NAME.")
    return Field(name, table.partner(name), found[name].unit, found[name].tier)


@contextmanager
def opening(source: Source) -> Iterator[None]:
    """Turn the refusals of the system, and of whichever library reads the bytes, into messages."""
    try:
        if not source.path.is_file():
            problem = "this is not a plain file" if source.path.exists() else "no such file"
            raise InputError(f"{source.path}: {problem}. Check the path.")
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(f"{source}: cannot be read ({error.strerror}).") from None
        kind = source.path.suffix.upper()[1:] or "text"
        raise InputError(f"{source}: not a whole {kind} file ({error}). Save it again.") from error


def layers_of(source: Source) -> list[str]:
    with opening(source):
        if source.suffix in WORKBOOKS:
            return _containers.sheets_of(source.path)
        return _gis.layers_of(source.path) if source.suffix in DATABASES else []
