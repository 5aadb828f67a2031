"""Finished tasks on disk: one JSON file each, named by what the task computes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nashflow._files import atomic

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    """The results kept under `folder`; without a folder, nothing is kept."""

    folder: Path | None

    def load(self, key: str) -> dict[str, Any] | None:
        """A task's result, or None if it is missing, damaged or in another format."""
        if self.folder is None:
            return None
        try:
            stored = json.loads((self.folder / f"{key}.json").read_bytes())
            current = (stored["format_version"], stored["key"]) == (FORMAT_VERSION, key)
            return stored["result"] if current else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def save(self, key: str, result: dict[str, Any]) -> None:
        """Keep a task's result. A crash leaves all of it or none."""
        if self.folder is not None:
            stored = {"format_version": FORMAT_VERSION, "key": key, "result": result}
            with atomic(self.folder / f"{key}.json") as scratch:
                scratch.write_text(json.dumps(stored), encoding="utf-8")
