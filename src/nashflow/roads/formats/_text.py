"""The one place where the user's bytes become text, and how messages quote that text."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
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


def shown(value: object) -> str:
    """A value as a message quotes it: short, and on one line."""
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(values: Iterable[object]) -> str:
    """The first of several values, for a message."""
    names = [shown(value) for value in values]
    return ", ".join(names[:25]) + (", ..." if len(names) > 25 else "") or "none"


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, and name the nearest that is."""
    if not isinstance(value, str) or value not in choices:
        nearest = get_close_matches(str(value)[:100], choices, n=1)
        remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listed(choices)}."
        raise InputError(f"Unknown {what} {shown(value)}. {remedy}")
