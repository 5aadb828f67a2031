"""Keeping what JAX compiles from one command to the next.

These are settings of a whole process, so they are for the command line and its workers alone.
"""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

_MOST_BYTES = 32_000_000
_OURS = "_NASHFLOW_JAX_CACHE"


def cache_compiled_programs() -> None:
    """Switch on JAX's disk cache for this process and its workers, unless the user has their own.

    JAX reads these variables when it is imported.
    """
    import platformdirs

    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    with suppress(OSError, RuntimeError):  # No home, or a read-only one: every run compiles.
        folder = platformdirs.user_cache_path("nashflow", appauthor=False) / "jax"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ[_OURS] = str(folder)
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_MOST_BYTES))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
            empty_cache_if_damaged()


def empty_cache_if_damaged() -> None:
    """Answer JAX's warnings about our cache by emptying it.

    JAX neither writes atomically nor replaces a bad entry, so after a kill or a full disk it would
    warn in every later run.
    """
    if _OURS not in os.environ:
        return
    folder, show = Path(os.environ[_OURS]), warnings.showwarning

    def answer(message: Any, *where: Any) -> None:
        if "persistent compilation cache entry" not in str(message):
            show(message, *where)
            return
        with suppress(OSError):
            for path in (*folder.glob("*-cache"), *folder.glob("*-atime")):
                path.unlink(missing_ok=True)

    warnings.showwarning = answer  # type: ignore[assignment]
