"""Finding a network's files by their names."""

import re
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


def network_file(folder: Path) -> Path:
    """The one file of links in a folder."""
    if not (found := list(_named(folder, "network"))):
        raise InputError(
            f"{folder}: no network file here, such as X_net.tntp or link.csv. "
            "Pass the file itself if it has another name."
        )
    return _only(found, "network", "Pass one of them, not the folder.")


def network_name(network: Path) -> str:
    """What the file's name says besides its kind, or else the name of its folder."""
    name = re.fullmatch(_pattern("network"), network.name, re.IGNORECASE)
    return (name[1] if name else network.stem) or network.absolute().parent.name


def companions(network: Path, kind: str) -> list[Path]:
    """The nodes, demand or turns beside a network file: one file at most, or one for each class."""
    others = _named(network.parent, "network")
    own = others.pop(network, network.stem.lower())
    found = _named(network.parent, kind)
    chosen = [file for file, prefix in found.items() if prefix == own] or [
        file for file, prefix in found.items() if not prefix or prefix not in others.values()
    ]
    if kind == "demand" and not chosen:
        chosen = [file for file in _files(network.parent) if file.suffix.lower() == ".omx"]
    if all(re.search(r"class[-_ ]?\d+$", file.stem.lower()) for file in chosen):
        return chosen
    if kind == "nodes":
        chosen = [file for file in chosen if file.suffix == network.suffix] or chosen
    return [_only(chosen, kind, f"Choose with the {kind} option.")]


def beside(network: Path, name: str) -> Path | None:
    """The file of this name beside a network file, in any letter case."""
    return next((file for file in _files(network.parent) if file.name.lower() == name), None)


def _files(folder: Path) -> list[Path]:
    """The files of a folder, without hidden ones and the results of an earlier run."""
    try:
        files = sorted(file for file in folder.iterdir() if file.name[0] not in ".~")
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None
    results = _RESULTS if folder / "summary.json" in files else ()
    return [file for file in files if file.name not in results]


def _pattern(kind: str) -> str:
    return rf"(?:(.*?)[-_. ])??{_ENDINGS[kind]}"


def _named(folder: Path, kind: str) -> dict[Path, str]:
    """Each file of a kind, with the part of its name that comes before the kind."""
    names = {file: re.fullmatch(_pattern(kind), file.name.lower()) for file in _files(folder)}
    return {file: name[1] or "" for file, name in names.items() if name and file.is_file()}


def _only(files: list[Path], kind: str, remedy: str) -> Path:
    if len(files) > 1:
        names = listed(file.name for file in files)
        raise InputError(f"{files[0].parent}: several files could be the {kind}: {names}. {remedy}")
    return files[0]
