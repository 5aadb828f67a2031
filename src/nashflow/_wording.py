"""How messages quote what the user gave, suggest what they meant, and read their settings."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from nashflow._errors import InputError


def shown(value: object) -> str:
    """A value as a message quotes it: short, and on one line."""
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def listed(values: Iterable[object]) -> str:
    """The first of several values, for a message."""
    names = [shown(value) for value in values]
    return ", ".join(names[:25]) + (", ..." if len(names) > 25 else "") or "none"


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence, after a space, that names the nearest known word; "" if none is near."""
    nearest = get_close_matches(str(word)[:100], known, n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, and name the nearest that is."""
    if not isinstance(value, str) or value not in choices:
        remedy = did_you_mean(value, choices) or f" Choose from {listed(choices)}."
        raise InputError(f"Unknown {what} {shown(value)}.{remedy}")


def settings(text: str, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The values in "key=value,key=value", each of the kind that its key takes."""
    values = {}
    for setting in filter(None, text.split(",")):
        key, _, value = map(str.strip, setting.partition("="))
        check_choice("setting", key, kinds)
        try:
            values[key] = kinds[key](value)
        except ValueError:
            wanted = "a whole number" if kinds[key] is int else "a number"
            raise InputError(f"{key} is {shown(value)}. Use {wanted}.") from None
    return values
