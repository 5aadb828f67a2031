"""What stops a reading that went well: input that is unused but may matter, and absurd results."""

import re
from collections.abc import Collection
from functools import reduce

import numpy as np

from nashflow import roads
from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats
from nashflow.roads._network import Input, Network, Use
from nashflow.roads.io._columns import Column
from nashflow.roads.io._dialects import DATA, NO, NUMERIC, ROLES, UNITS, header, words_of
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table

Doubt = tuple[str, str]  # what something may do, and the role or the option that would use it

_JUDGED = ("links", "nodes", "demand", "turns", "types")
_SAVING = "Answers can be saved in network.toml."
_MOST_CELLS = 100  # distinct ones, which show what a column is about
_ABSURD = 100  # times capacity, and times the free-flow time
_LONG_ROUTES = 3  # times the side of a square grid with as many links


def account(reading: Reading) -> tuple[Input, ...]:
    """Each table that was read, with its columns, and then each file that was not."""
    uses: dict[tuple[str, str], dict[str, Use]] = {}
    for source, table in reading.opened:
        own = uses.setdefault((source.name if source else table.source, table.kind), {})
        own |= {name: Use(name, "", "") for name in table.columns if name not in own}
        for role in sorted(table.asked.keys() & table.fields, key=lambda r: (r != "road", r)):
            use = role.partition(":")[0], table.asked[role].lstrip("?")
            own |= {name: Use(name, *use) for name in table.fields[role][:2] if name}
    uses |= {(source.name, ""): {} for source in reading.unread(reading.folder.entries)}
    return tuple(Input(*key, tuple(own.values())) for key, own in uses.items())


def check_unused(reading: Reading, idle: Collection[str]) -> None:
    """Refuse any unused column or file that could change the result, which `idle` roles cannot."""
    for table in (t for _, t in reading.opened if t.kind in _JUDGED and not t.positional):
        for role in sorted(table.asked.keys() - {*idle, "free_time", "length", "speed"}):
            if (unit := table.unit(role))[:1] == "?" and re.search(DATA["names"]["scaled"], unit):
                problem = f"the unit in {shown(table.name(role))} is unknown"
                remedy = "Give plain values, for one direction and an hour, and rename the column."
                raise InputError(f"{table.source}: {problem}. {remedy}")
        for name in unused(table, reading):
            if doubt := _rivalry(table, name, idle) or _suspicion(table, name, idle):
                raise doubtful(table, name, *doubt)
    copies = {source.stem.lower() for source, _ in reading.opened if source}
    for source in reading.unread(reading.folder.tables):
        judged = source.is_table(reading.folder.apart) and source.stem.lower() not in copies
        if judged and (doubt := _stray(reading.facts_of(source), idle)):
            readable = doubt[1] not in ("", "tolls")
            advice = f"Read it with the {doubt[1]} option" if readable else "Work it into the links"
            raise _undecided(f"{source}: this is not read, but may {doubt[0]}", advice, source.name)


def unused(table: Table, reading: Reading) -> list[str]:
    """The columns with cells and no role, less those that the user or the dialect ignores."""
    known = {name for own in table.fields.values() for name in own[:2]}
    known |= set(map(table.called, reading.dialect.harmless))
    names = (name for name in table.columns if name not in known and not table.is_blank(name))
    return [name for name in names if not reading.options.ignores(table.kind, name)]


def doubtful(table: Table, name: str, doubt: str, role: str = "") -> InputError:
    advice = f"Use it with columns: {role}={name}" if role else "Work it into the other columns"
    if table.kind == "demand" and not role:
        advice = f"Keep some rows, as in {table.source}:where={name}=VALUE"
    problem = f"{table.source}: the column {shown(name)} is not used, but may {doubt}"
    return _undecided(problem, advice, f"{table.kind}.{name}")


def _undecided(problem: str, advice: str, name: str) -> InputError:
    return InputError(f"{problem}. {advice}, or leave it out with ignore: {name}. {_SAVING}")


def _rivalry(table: Table, name: str, idle: Collection[str]) -> Doubt | None:
    """Whether a column holds other values for a role that was read, or that was looked for."""
    rivals, words = DATA["rivals"], words_of(name)
    bare = "_".join(word for word in words if not re.fullmatch(rivals["qualifiers"], word))
    elsewhere = any(re.fullmatch(rivals["elsewhere"], word) for word in words)
    for role in sorted(NUMERIC & table.asked.keys() & ROLES[table.kind].keys() - {*idle, "x", "y"}):
        spellings, own = ROLES[table.kind][role], table.fields.get(role)
        if spelt := header(name, role, spellings) or header(bare, role, spellings):
            rival = own is None or (spelt.tier if bare == "_".join(words) else 0) <= own.tier
        else:
            sought = own is None or (own.tier > 0 and re.search("free|ff", bare))
            hinted = re.search(f"(^|_)({rivals['hints'].get(role, '$.')})(_|$)", "_".join(words))
            cut = own and len(name) == 10 and name[:8] == own.name[:8]  # alike, as shapefiles cut
            rival = bool(cut or (sought and hinted and not elsewhere))
        if rival and _differs(table, name, role, spelt.unit if spelt else ""):
            return f"hold the {role}" + (f", in place of {shown(own.name)}" if own else ""), role
    return None


def _differs(table: Table, name: str, role: str, unit: str) -> bool:
    theirs, taken_in, units = table.values(name, "."), table.asked[role], UNITS.get(role, {})
    if theirs.dtype.kind not in "if":
        return role == "toll" and not set(np.strings.lower(theirs).tolist()) <= {"", *NO}
    if role not in table or not (given := np.nan_to_num(theirs) != 0).any():
        return bool(np.nan_to_num(theirs - (role == "load_factor")).any())
    if unit in units and taken_in in units:
        theirs = theirs * units[unit][1] / units[taken_in][1]
    ours = table.values(table.name(role), ".")
    agree = ours.dtype.kind in "if" and np.allclose(theirs[given], ours[given], 2e-3, 0)
    return not (agree or ("lane" in unit and "lane" not in taken_in))


def _suspicion(table: Table, name: str, idle: Collection[str]) -> Doubt | None:
    if {"survey", "count", "observed", "obs"} & {*(words := words_of(name))}:
        return None
    bans = table.kind == "turns" and not ("penalty" in table or "movements" in table.metadata)
    own = {table.kind, "bans" * bans}
    for kinds, names, cells, doubt, role in DATA["suspects"]["columns"]:
        settled = role in idle or (role in table and table.fields[role].tier < 0)
        if own & {*kinds.split()} and re.fullmatch(names, "_".join(words)) and not settled:
            labels = Column(np.unique(table.columns[name].coded().labels)[:_MOST_CELLS])
            found = {word.lower().removesuffix(".0")[:50] for word in labels.words()}
            if re.search(cells, "|".join(sorted(found))):
                return doubt, role
    return None


def _stray(facts: list[str], idle: Collection[str]) -> Doubt | None:
    """What a file that was not read may do, by the facts that it shows."""
    for signs, against, doubt, option in DATA["suspects"]["files"]:
        *seen, cleared = (any(re.fullmatch(s, fact) for fact in facts) for s in [*signs, against])
        if all(seen) and not cleared and option not in idle:
            return doubt, option
    return None


def check_costs(network: Network, table: Table) -> None:
    """No link may cost less than nothing, nor overflow when it carries every trip."""
    most = _passenger_cars(network)
    with np.errstate(all="ignore"):
        loaded = most + network.background
        overflows = ~np.isfinite(network.cost.time(loaded) * loaded)[: table.size]
    if overflows.any():
        problem = f"the link's time overflows under {most:,.6g} trips. Check its capacity and power"
        raise InputError(f"{table.place(int(overflows.argmax()))}: {problem}, and the demand.")
    fixed = [network.fixed_cost(vehicles) for vehicles in network.classes]
    dips = any(column.min() < 0 for column in network.cost.columns().values())  # a polynomial may
    shares = [0, *np.geomspace(1e-9, 1, 200 * dips)]
    least = reduce(np.minimum, (network.cost.time(share * loaded) for share in shares))
    problem = "and the other terms sum to a negative time."
    table.refuse(least[: table.size] < 0, "coefficient:a0", problem)
    for cost in fixed:
        negative = (least + cost < 0)[: table.size]
        table.refuse(negative, "toll", "makes the link's cost negative. Lower the toll factor.")


def check_load(network: Network, table: Table) -> None:
    """A median link at a hundred times its capacity shows a wrong unit or decimal mark.

    Trips are loaded on the network only if that would be so were they spread over long routes.
    """
    spread = np.full(network.n_links, _passenger_cars(network) / network.n_links**0.5)
    if "capacity" not in network.cost.columns() or _load(network, _LONG_ROUTES * spread) < _ABSURD:
        return
    try:
        flow = roads.assign(network, max_iterations=3, drop_unreachable=True, strict=False).flow
    except InputError:  # which is for the user's own `assign` to report
        return
    if (load := _load(network, flow)) >= _ABSURD:
        raise InputError(
            f"{table.source}: the median link in use would carry {load:,.0f} times its capacity. "
            "Check the units of capacity and demand, and the decimal mark. Set period_hours if "
            "demand covers several hours, or set allow_overload if this is meant."
        )


def _passenger_cars(network: Network) -> float:
    return sum(vehicles.pce * vehicles.trips.volume.sum() for vehicles in network.classes)


def _load(network: Network, flow: Floats) -> float:
    """The median in use. Where time is linear, or hardly rises, capacity is a mere scale."""
    own = network.cost.columns()
    steep = (flow > 0) & (own["free_time"] > 0) & (own.get("b", 1) > 0) & (own.get("power", 4) > 1)
    with np.errstate(all="ignore"):
        ratios = np.minimum(flow / network.capacity, network.cost.time(flow) / own["free_time"])
    return float(np.sort(ratios[steep])[(steep.sum() - 1) // 2]) if steep.any() else 0.0
