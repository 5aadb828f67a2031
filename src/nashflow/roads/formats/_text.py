"""The one place where the user's bytes become text."""

from io import IncrementalNewlineDecoder
from pathlib import Path

from charset_normalizer import from_bytes

from nashflow._errors import InputError
from nashflow.roads.formats._limits import within_limit

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference


def read_text(path: Path) -> str:
    """The file's text, with its lines ended by line feeds alone."""
    within_limit("bytes", path.stat().st_size, path)
    readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=10)
    match = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path}: this is not a text file. Save it as CSV or text, in UTF-8.")
    return IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
