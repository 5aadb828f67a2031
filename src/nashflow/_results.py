"""A results folder holds one run: its files are staged, and then published together.

The folder's `.nashflow` holds a lock, the staged files, and `run.json`, which names the files that
we wrote and says what each was. Nothing else in the folder is ever moved or replaced.
"""

import json
import os
import re
import shutil
import threading
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Self

from nashflow._errors import InputError
from nashflow._files import atomic
from nashflow._interrupts import deferred_interrupt

Marks = dict[str, list[str]]  # for each file, the sizes and checksums that make it ours

FORMAT_FILES = {"tntp": "flows.tntp", "geojson": "links.geojson", "geopackage": "links.gpkg"}
_OWN = ".nashflow"
_RECORD_VERSION = 1
_REMEDY = "Choose another folder for the results."
# Before there was a record, a run was known by a file that begins so, and its other files likewise.
_VERSIONED = rb'\{\r?\n  "format_version": 1,'
_UNRECORDED = {
    "summary.json": {
        r"(selected-)?links\.csv|tolls\.csv": rb"id,from,to,(flow|status|selected),",
        r"history\.csv": rb"(case,)?iteration,",
        r"skims\.csv|routes\.csv|selected-pairs\.csv": rb"(class,)?origin,destination,",
        r"skims\.omx": rb"\x89HDF",
        r"flows\.tntp": rb"From\tTo\tVolume\tCost",
        r"links\.geojson": rb'\{"type":"FeatureCollection",',
        r"report\.html": rb'<!doctype html>\r?\n<html lang="en">',
    },
    "tasks": {r"results\.csv": rb"scenario,learner,", r"results\.parquet|comparison\.png": rb""},
}


class Results:
    """The folder that one run writes to, locked against other runs while this is entered.

    Args:
        names: The files that the run may write. Entering fails at once if one is not ours.
        inputs: Files that the run reads. If one is from the last run, that run is kept whole.
        keep: Files of the last run that belong with this one.

    Attributes:
        written: The files that were published.
        failures: Why each attempted file is missing.
        earlier: Where the last run went, if anything of it was not replaced.
    """

    def __init__(
        self,
        folder: Path,
        names: Iterable[str],
        inputs: Iterable[Path] = (),
        keep: Collection[str] = (),
    ) -> None:
        self.folder = folder
        self.written: list[str] = []
        self.failures: dict[str, str] = {}
        self.earlier: Path | None = None
        self._names = list(names)
        self._inputs = [path for path in inputs if path.exists()]
        self._keep = keep
        self._held = ExitStack()
        self._interrupted = threading.Event()

    def __enter__(self) -> Self:
        from filelock import FileLock, Timeout

        own = self.folder / _OWN
        made = [path for path in (own, *own.absolute().parents) if not os.path.lexists(path)]
        with ExitStack() as held:
            try:
                own.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(own.resolve() / "lock", timeout=0, is_singleton=True))
            except Timeout:
                problem = f"Another run is writing to {self.folder}."
                raise InputError(f"{problem} Wait, or {_REMEDY.lower()}") from None
            except OSError as error:
                problem = f"Cannot write to the folder {self.folder}: {error.strerror}."
                raise InputError(f"{problem} {_REMEDY}") from None
            self._held.callback(_remove_if_unused, made)
            self._held.push(held.pop_all())
        try:
            self._ours(self._names)
        except BaseException:
            self._held.close()
            raise
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._held.close()
        if self.failures and kind is None:
            missing = "; ".join(f"{name} ({cause})" for name, cause in self.failures.items())
            raise InputError(f"The results are in {self.folder}, but without {missing}")

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder, whose files become the run if the block succeeds.

        A first Ctrl-C only skips what is still to be attempted, and is raised afterwards.
        """
        stage = self.folder / _OWN / "staged"
        shutil.rmtree(stage, ignore_errors=True)
        try:
            with deferred_interrupt() as self._interrupted:
                stage.mkdir()
                yield stage
                self._publish_or_keep(stage)
        except OSError as error:
            problem = f"Cannot write to {self.folder}: {error.strerror or error}."
            raise InputError(f"{problem} The folder is as it was.") from error
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        if self._interrupted.is_set():
            raise KeyboardInterrupt

    def attempt(self, name: str, work: Callable[[], object]) -> None:
        """Do what the run can go without. A failure is raised only on leaving the folder."""
        if self._interrupted.is_set():
            self.failures[name] = "interrupted"
            return
        try:
            work()
        except Exception as error:
            self.failures[name] = getattr(error, "strerror", None) or str(error) or repr(error)

    def _ours(self, names: Collection[str]) -> Marks:
        """The last run's files, which must include any of these that exist."""
        ours = last_run(self.folder)
        for path in (self.folder / name for name in names if os.path.lexists(self.folder / name)):
            if self._is_input(path):
                raise InputError(f"The results would overwrite the input {path}. {_REMEDY}")
            if path.name not in ours:
                problem = f"{path}, which nashflow did not write, or which was changed since"
                raise InputError(
                    f"The results would overwrite {problem}. Move it, or {_REMEDY.lower()}"
                )
        return ours

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(map(path.samefile, self._inputs))

    def _publish_or_keep(self, stage: Path) -> None:
        new = {path.name: [_mark(path)] for path in sorted(stage.iterdir())}
        try:
            self._publish(stage, new)
        except (OSError, InputError) as error:
            kept = stage.rename(_unused(self.folder, "unpublished"))
            cause = str(error)
            if isinstance(error, OSError):
                cause = (
                    f"Cannot replace {error.filename}: {error.strerror}. Close it, if it is open."
                )
            raise InputError(
                f"{cause} The last run is untouched, and this one is in {kept}."
            ) from None

    def _publish(self, stage: Path, new: Marks) -> None:
        """Summaries leave first and come last, so even a crash leaves none beside other files."""
        ours = self._ours(new)
        extended = any(self._is_input(self.folder / name) for name in ours)
        kept = {n: ours[n] for n in ours if n not in new and (extended or n in self._keep)}
        old = sorted(ours.keys() - kept.keys(), key=lambda name: not name.endswith(".json"))
        aside = _unused(self.folder, "earlier")
        moves = [(self.folder / name, aside / name) for name in old]
        moves += [
            (stage / n, self.folder / n) for n in sorted(new, key=lambda n: n.endswith(".json"))
        ]
        self._record({name: ours.get(name, []) + new.get(name, []) for name in ours | new})
        with ExitStack() as undo:
            aside.mkdir()
            undo.callback(aside.rmdir)
            for source, target in moves:
                source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()
        self.written = [name for name in self._names if name in new]
        with suppress(OSError):  # the record above will do
            self._record(kept | new)
        if new.keys() >= set(old):
            shutil.rmtree(aside, ignore_errors=True)
        else:
            self.earlier = aside

    def _record(self, files: Marks) -> None:
        with atomic(self.folder / _OWN / "run.json") as scratch:
            scratch.write_text(json.dumps({"format_version": _RECORD_VERSION, "files": files}))


def last_run(folder: Path) -> Marks:
    """The files in a folder that nashflow wrote, and that are still as it wrote them."""
    try:
        recorded = dict(json.loads((folder / _OWN / "run.json").read_bytes())["files"])
    except OSError, ValueError, LookupError, TypeError:
        return {path.name: [_mark(path)] for path in _unrecorded(folder)}
    found = {path.name: _mark(path) for path in _files(folder) if path.name in recorded}
    return {name: [mark] for name, mark in found.items() if mark in recorded[name]}


def _unrecorded(folder: Path) -> Iterator[Path]:
    files = _files(folder)
    summaries = {
        path.name for path in files if path.suffix == ".json" and _begins(path, _VERSIONED)
    }
    signs = summaries | ({"tasks"} if (folder / "tasks").is_dir() else set())
    starts = {name: start for sign in signs for name, start in _UNRECORDED.get(sign, {}).items()}
    pictured = {
        path.stem for path in files if path.suffix == ".png" and f"{path.stem}.json" in summaries
    }
    for path in files:
        known = any(
            re.fullmatch(name, path.name) and _begins(path, starts[name]) for name in starts
        )
        summary = path.name in summaries & {"summary.json", "check.json"}
        if known or summary or (path.stem in pictured and path.suffix in (".png", ".csv", ".json")):
            yield path


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_file() and not path.is_symlink()]


def _begins(path: Path, start: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(start, file.read(100)))
    return False


def _mark(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
        return f"{file.tell()}:{checksum:08x}"


def _unused(folder: Path, word: str) -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S")
    paths = (folder / f"{word}-{stamp}{f'-{n}' * (n > 1)}" for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _remove_if_unused(made: list[Path]) -> None:
    """A run that wrote nothing leaves nothing: neither `.nashflow`, nor the folders above it."""
    with suppress(OSError):
        if made and not (made[0] / "run.json").exists():
            (made[0] / "lock").unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()
