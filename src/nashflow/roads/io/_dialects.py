"""The data of `dialects.toml`, and the role, direction and unit that it gives a header."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

DATA = tomllib.loads(Path(__file__).with_name("dialects.toml").read_text(encoding="utf-8"))
ROLES: dict[str, dict[str, str]] = {
    kind: {role: DATA["roles"]["links"][role] if s == "as links" else s for role, s in own.items()}
    for kind, own in DATA["roles"].items()
}
UNITS: dict[str, dict[str, tuple[str, float]]] = {
    role: units for roles, units in DATA["units"].items() for role in roles.split()
}
NUMERIC: set[str] = set(DATA["names"]["numeric"].split())
DIRECTIONS: dict[str, list[str]] = DATA["directions"]
CARS: set[str] = set(DATA["uses"]["cars"].split())
YES = ["1", "1.0", "true", "t", "yes", "y"]
NO = ["0", "0.0", "false", "f", "no", "n"]


class Dialect(NamedTuple):
    """How one tool writes a network. `dialects.toml` says what each entry means."""

    title: str
    signs: Sequence[str] = ()
    spellings: Mapping[str, str] = {}
    units: Mapping[str, str] = {}
    capacity_per: str = "link"
    two_way_rows: bool = False
    osm_tags: bool = False
    dtalite: bool = False
    harmless: Sequence[str] = ()


def _entries(name: str) -> dict[str, Any]:
    own = dict(DATA["dialects"][name])
    return (_entries(own.pop("like")) if "like" in own else {}) | own


DIALECTS = {name: Dialect(**_entries(name)) for name in DATA["dialects"]}


class Header(NamedTuple):
    """How a column's name spells a role. A unit in brackets that is unknown starts with "?"."""

    tier: int
    rank: int
    side: str
    unit: str


def dialect_of(names: Iterable[str], files: Iterable[str]) -> Dialect:
    """The dialect that the links' columns, and the files beside them, show."""
    shown = "\n".join([*("".join(words_of(name)) for name in names), *files]).replace("_", "")
    return next(
        dialect
        for dialect in DIALECTS.values()
        if all(re.search(f"(?m)^({sign.replace('_', '')})$", shown) for sign in dialect.signs)
    )


@lru_cache(100_000)
def header(name: str, role: str, spellings: str) -> Header | None:
    """How a name spells a role, if it does, with or without a direction and a unit."""
    words, side = without_side(name) if role in NUMERIC | {"allowed_uses"} else (words_of(name), "")
    text = "".join(words)
    tiers = enumerate(spellings.replace("_", "").split("|"))
    for rank, (tier, spelling) in enumerate((t, s) for t, some in tiers for s in some.split()):
        if text.startswith(spelling):
            rest = text.removeprefix(spelling)
            unit = unit_in(rest, role) if len(rest) > 1 or rest == words[-1] else ""
            if unit or not rest:
                return Header(tier, rank, side, "?%" if "%" in name else unit)
    parts = re.fullmatch(r"(.+?)[(\[]([^(\[]*)", name[:300])
    if parts and (found := header(parts[1], role, spellings)):
        return found._replace(unit=f"?{parts[2].strip(')] ')}" * (role in NUMERIC))
    return None


def roles_among(names: Sequence[str], kind: str) -> set[str]:
    """The roles that some of these headers spell."""
    return {r for r, spelt in ROLES[kind].items() if any(header(n, r, spelt) for n in names)}


@lru_cache(100_000)
def is_known(name: str) -> bool:
    return any(roles_among([name], kind) for kind in ROLES)


@lru_cache(100_000)
def words_of(name: str) -> tuple[str, ...]:
    """The words and numbers of a name such as "ABCapacity_2 (veh/h)", in lower case."""
    whole = DATA["names"]["whole"].get(name.lower(), name[:300])
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", whole)
    return tuple(re.findall(r"\d+|[^\W\d_]+", spaced.casefold()))


def without_side(name: str) -> tuple[tuple[str, ...], str]:
    """The words of a name such as AB_CAP, BALANES or capacity_ab, and the direction in it."""
    words = words_of(re.sub(r"^(AB|BA)(?=[A-Z]{3})", r"\1_", name))
    side = next((word for word in words if word in ("ab", "ba")), "")
    return tuple(word for word in words if word != side), side


def unit_in(text: str, role: str) -> str:
    """The unit of a role that the text spells; "" if none."""
    plain, units = "".join(words_of(text)).removeprefix("in"), UNITS.get(role, {})
    return next((unit for unit in units if re.fullmatch(units[unit][0], plain)), "")
