"""The one place where the user's bytes become text."""

from io import IncrementalNewlineDecoder
from pathlib import Path

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow.roads.formats._limits import within_limit

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference


def read_text(path: Path) -> str:
    """The file's text, with its lines ended by line feeds alone."""
    within_limit("bytes", path.stat().st_size, path)
    return decoded(path, path.read_bytes())


def read_bytes(path: Path) -> NDArray[np.uint8]:
    """The file's bytes and a line feed. NumPy's large pages fill faster than those of `bytes`."""
    within_limit("bytes", size := path.stat().st_size, path)
    data = np.empty(size + 1, np.uint8)
    with path.open("rb") as file:
        size = file.readinto(data[:size].data)
    data[size] = ord("\n")
    return data[: size + 1]


def decoded(path: Path, data: bytes) -> str:
    """As `read_text`, for bytes from that file."""
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10)
    match = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: this is not a text file. Save it as CSV or text, in UTF-8.")
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
