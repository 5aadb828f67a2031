"""Finding a network's files by their names."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nashflow._errors import InputError
from nashflow._wording import listed

_TEXT = r"\.(tntp|txt|csv|tsv)"
_NUMBERED = r"[-_. \d]*"
_ENDINGS = {
    "network": rf"(net|network|links?|edges?){_NUMBERED}{_TEXT}",
    "nodes": rf"nodes?{_NUMBERED}({_TEXT}|\.geojson)",
    "demand": rf"(trips?|demand|od|class)({_NUMBERED}|[-_ ].*)({_TEXT}|\.omx)",
    "turns": rf"(movements?|turns?){_NUMBERED}{_TEXT}",
}
_RESULTS = ("links.csv", "skims.omx")


@dataclass(frozen=True)
class Folder:
    """A folder, which is listed once."""

    path: Path

    def network(self) -> Path:
        """The one file of links."""
        if not self._networks:
            raise InputError(
                f"{self.path}: no network file here, such as X_net.tntp or link.csv. "
                "Pass the file itself if it has another name."
            )
        return _only(list(self._networks), "network", "Pass one of them, not the folder.")

    def companions(self, network: Path, kind: str) -> list[Path]:
        """A network file's nodes, demand or turns: one file at most, or one for each class."""
        others = dict(self._networks)
        own = others.pop(network, network.stem.lower())
        found = self._named(kind)
        chosen = [file for file, prefix in found.items() if prefix == own] or [
            file for file, prefix in found.items() if not prefix or prefix not in others.values()
        ]
        if kind == "demand" and not chosen:
            chosen = [self.path / name for name in self._names if name.lower().endswith(".omx")]
        if all(re.search(r"class[-_ ]?\d+$", file.stem.lower()) for file in chosen):
            return chosen
        if kind == "nodes":
            chosen = [file for file in chosen if file.suffix == network.suffix] or chosen
        return [_only(chosen, kind, f"Choose with the {kind} option.")]

    def file(self, name: str) -> Path | None:
        """The file of this name, in any letter case."""
        return next((self.path / own for own in self._names if own.lower() == name), None)

    @cached_property
    def _names(self) -> list[str]:
        """Without hidden files, and the results of an earlier run."""
        try:
            names = sorted(file.name for file in self.path.iterdir() if file.name[0] not in ".~")
        except OSError as error:
            raise InputError(f"{self.path}: cannot be listed ({error.strerror}).") from None
        return [name for name in names if name not in _RESULTS or "summary.json" not in names]

    @cached_property
    def _networks(self) -> dict[Path, str]:
        return self._named("network")

    def _named(self, kind: str) -> dict[Path, str]:
        """Each file of a kind, with the part of its name that comes before the kind."""
        pattern = re.compile(_pattern(kind))
        matches = {name: pattern.fullmatch(name.lower()) for name in self._names}
        files = {self.path / name: match[1] or "" for name, match in matches.items() if match}
        return {file: prefix for file, prefix in files.items() if file.is_file()}


def network_name(network: Path) -> str:
    """What the file's name says besides its kind, or else the name of its folder."""
    name = re.fullmatch(_pattern("network"), network.name, re.IGNORECASE)
    return (name[1] if name else network.stem) or network.absolute().parent.name


def _pattern(kind: str) -> str:
    return rf"(?:(.*?)[-_. ])??{_ENDINGS[kind]}"


def _only(files: list[Path], kind: str, remedy: str) -> Path:
    if len(files) > 1:
        names = listed(file.name for file in files)
        raise InputError(f"{files[0].parent}: several files could be the {kind}: {names}. {remedy}")
    return files[0]
