"""Lists of ids as text, for millions of routes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Indices

_CHUNK = 1000  # lists at a time, whose bytes stay in the processor's cache
_PAD, _END = b"\xff", b"\xfe"  # neither occurs in UTF-8


def spelled(ids: NDArray[Any], items: Indices, first: Indices) -> NDArray[np.object_]:
    """For each `i`, `ids[items[first[i] : first[i + 1]]]` between spaces. None may be empty."""
    words = _words(ids)
    texts = np.empty(first.size - 1, object)
    for start in range(0, texts.size, _CHUNK):
        bounds = first[start : start + _CHUNK + 1]
        cells = words.take(items[bounds[0] : bounds[-1]], axis=0)
        cells[bounds[1:] - bounds[0] - 1, -1] = ord(_END)
        lines = cells.tobytes().translate(None, _PAD).split(_END)[:-1]
        texts[start : start + _CHUNK] = [line.decode(errors="surrogatepass") for line in lines]
    return texts


def _words(ids: NDArray[Any]) -> NDArray[np.uint8]:
    """A row of bytes for each id, padded to one width and then ending in a space."""
    words = [str(name).encode(errors="surrogatepass") for name in ids.tolist()]
    width = max(map(len, words)) | 7  # rows of whole machine words are gathered fastest
    padded = b"".join([word.ljust(width, _PAD) + b" " for word in words])
    return np.frombuffer(padded, np.uint8).reshape(-1, width + 1)
