"""How kernels are compiled and cached."""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys


@cache
def _kernel_sources(layer: str) -> str:
    paths = [Path(__file__), *sorted(Path(__file__).with_name(layer).rglob("*.py"))]
    sources = (path.read_bytes() for path in paths)
    return hashlib.sha256(
        b"".join(s for s in sources if b"numba" in s or b"_jit import" in s)
    ).hexdigest()


class _CheckedFiles(IndexDataCacheFile):
    """Entries with a checksum. Damaged machine code can unpickle, and would crash the process."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        return pickle.loads(content) if zlib.crc32(content) == checksum else None


class _PackageCache(FunctionCache):
    """Numba's disk cache, which alone would miss an edit to a callee in another file.

    Whatever goes wrong with its files, the kernel is compiled as if there were none.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, self._impl.filename_base, stamp)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        sources = _kernel_sources(self._py_func.__module__.split(".")[1])
        return (*super()._index_key(sig, codegen), sources, numba.config.BOUNDSCHECK)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """As Numba's, less importing its whole compiler: a fifth of a second in every process."""
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # A full disk, or a damaged index that cannot be replaced
            self._save_overload(sig, data)


def _cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _PackageCache(function)
    except RuntimeError, OSError:  # nowhere to write, so each process compiles for itself
        return NullCache()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = _cache_for(function)
    return cast(Function, compiled)


def subkernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    Without a Python wrapper it compiles faster, and without reference counts its array
    arguments cost nothing to pass.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", forceinline=True, **options)(function))


def c_function(function: Callable[..., Any], signature: Any, cached: bool) -> CFunc:
    """As `numba.cfunc`, with this package's cache, which loads faster."""
    compiled = CFunc(
        function, (signature.args, signature.return_type), {}, {"error_model": "numpy"}
    )
    if cached:
        compiled._cache = _cache_for(function)
    compiled.compile()
    return compiled
