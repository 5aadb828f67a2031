"""Finished tasks on disk: one JSON file each, which says what it was computed from."""

import itertools
import json
import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Any

from nashflow._errors import UnusedWork
from nashflow._files import atomic
from nashflow.dynamics._identity import Identity
from nashflow.studies.sweeps._format1 import FormerKeys
from nashflow.studies.sweeps._keys import Task

FORMAT_VERSION = 2
_FORMAT_1_NAME = re.compile(r"[0-9a-f]{32}")

Result = dict[str, Any]


class Store:
    """The results kept under `folder`; without a folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._families: dict[str, list[str]] = defaultdict(list)
        for name in sorted(path.stem for path in folder.glob("*.json")) if folder else ():
            self._families[name.partition("-")[0]].append(name)
        self._former = {name for name in self._families if _FORMAT_1_NAME.fullmatch(name)}
        self._unused = set(self._former)
        self._former_keys = FormerKeys()
        self._identities: dict[str, Identity | None] = {}

    def load(self, task: Task) -> Result | None:
        """A task's result, or None if it is missing, damaged or in a later format."""
        if (identity := task.identity) is None:
            return None
        family = self._families.get(identity.family, [])
        for name in sorted(family, key=lambda name: not name.startswith(identity.name)):
            if (theirs := self._identity(name)) and not identity.difference(theirs):
                return _result(self._read(name))
        for key in self._former and self._former & self._former_keys.of(task.cell):
            self._unused.discard(key)
            stored = self._read(key)
            return _result(stored) if stored.get("key") == key else None
        return None

    def mention_unused(self) -> None:
        """Say so if no task took up some files of format 1."""
        if self._unused:
            warnings.warn(
                f"{len(self._unused):,} of the tasks in {self._folder} have format 1 and were not "
                "used. Either this sweep does not have them, or they cannot be told to be its own: "
                "that format named a function by its compiled program, and a network by all that "
                "was read.",
                UnusedWork,
                stacklevel=3,
            )

    def save(self, task: Task, result: Result) -> None:
        """Keep a task's result. A crash leaves all of it or none."""
        if self._folder is None or task.identity is None:
            return
        names = (task.identity.name + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        free = next(name for name in names if not self._read(name))
        stored = {"format_version": FORMAT_VERSION, "identity": task.identity.stored()}
        with atomic(self._folder / f"{free}.json") as scratch:
            scratch.write_text(json.dumps(stored | {"result": result}), encoding="utf-8")

    def _identity(self, name: str) -> Identity | None:
        if name not in self._identities:
            stored = self._read(name)
            try:
                current = stored["format_version"] == FORMAT_VERSION and _result(stored)
                self._identities[name] = Identity(**stored["identity"]) if current else None
            except KeyError, TypeError:
                self._identities[name] = None
        return self._identities[name]

    def _read(self, name: str) -> dict[str, Any]:
        """Empty if the file is missing or damaged."""
        assert self._folder is not None
        try:
            stored = json.loads((self._folder / f"{name}.json").read_bytes())
        except FileNotFoundError, ValueError:
            return {}
        return stored if isinstance(stored, dict) else {}


def _result(stored: dict[str, Any]) -> Result | None:
    result = stored.get("result")
    return result if isinstance(result, dict) and {"status", "columns"} <= result.keys() else None
