"""Keeping what JAX compiles from one command to the next."""

import os
from contextlib import suppress

_MOST_BYTES = 32_000_000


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
            os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
            os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_MOST_BYTES))
            os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
