"""The library's messages name Python keywords. The command line names its flags instead."""

import re
from collections.abc import Callable

_COMPOUND = (
    "toll_factor|distance_factor|demand_scale|length_unit|speed_unit|capacity_per|through_zones|"
    "first_thru_node|period_hours|minor_capacity|unlisted_turns|parallel_links|time_unit|"
    "link_types|distinct_ids|allow_overload"
)


def _flag(match: re.Match[str]) -> str:
    return "--" + match[1].replace("_", "-")


_WORDINGS: dict[str, str | Callable[[re.Match[str]], str]] = {
    r" \(in Python, [^()]*\)": "",
    r"unless through_zones is turned off": "unless --no-through-zones is given",
    r"with columns: ": "with --column ",
    r"(with|use) ignore: ": r"\1 --ignore ",
    r"(given in|key of) columns\b": r"\1 --column",
    r"key of defaults\b": "key of --default",
    r"set it in defaults\b": "give --default COLUMN=X",
    r"cost='(\w+)'": r"--cost \1",
    r"(?<=with )the (demand|nodes|turns|cost|link_types) option": _flag,
    # Not inside a path or a quoted name, nor in backticks, which mark a scenario's keys.
    rf"(?<!\S)({_COMPOUND})(?=[.,:]?(?:\s|$))": _flag,
    r"(?<=[Ss]et )`?(decimal|encoding|crs|zones|matrix|lookup|use|toll_factor)\b`?": _flag,
    r"`(gap|noise|tolerance|routes|seed|steps|runs)`": _flag,
}


def with_flags(message: str) -> str:
    """The message as it applies to a command."""
    for pattern, wording in _WORDINGS.items():
        message = re.sub(pattern, wording, message)
    return message
