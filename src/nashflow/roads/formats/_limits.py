"""The largest input that is read. Anything larger is refused before it is loaded."""

from nashflow._errors import InputError

LIMITS = {
    "bytes": 2_000_000_000,  # in one text file; offsets into it are 32-bit
    "nodes": 5_000_000,
    "links": 10_000_000,
    "zones": 1_000_000,
    "pairs": 100_000_000,
    "matrix cells": 400_000_000,
    "turns": 10_000_000,
    "columns": 20_001,
    "classes": 100,
    "characters in an id": 200,
}
LARGEST_VALUE = 1e100


def within_limit(what: str, count: float, where: object) -> None:
    """Refuse `count` of `what` if that is too many."""
    if count > LIMITS[what]:
        raise InputError(
            f"{where}: {count:,.15g} {what} is past the limit of {LIMITS[what]:,}. "
            "Correct it if it is a mistake, or use a smaller model."
        )
