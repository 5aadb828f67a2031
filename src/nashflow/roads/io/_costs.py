"""Link costs from link columns, with blanks filled and units settled."""

import re
from functools import cached_property
from itertools import count, takewhile

import numpy as np

from nashflow import roads
from nashflow._errors import InputError
from nashflow._wording import check_choice, shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.io._dialects import DATA, UNITS, unit_in, words_of
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table

_SHORTEST, _LONGEST = 1 / 60, 240  # minutes that the median link may take
_FILL = "Fill it in, give link_types, or set it in defaults."
_VDF_TYPES = {"0": "bpr", "1": "conical", "conic": "conical"}  # TAPLite's


class LinkValues:
    """The columns that costs are made of, with one row for each directed link."""

    def __init__(self, table: Table, head: Indices, reading: Reading) -> None:
        self.table, self.head, self.reading = table, head, reading
        self.options = reading.options
        self.types = _road_types(table, reading)
        self.hours = self.options.period_hours or float(table.metadata.get("period_hours", 0))

    def filled(self, role: str, usual: float = np.nan, zero: bool = False) -> Floats:
        """A column whose blanks, and perhaps zeros, come from the road's type or from a default."""
        values = self.table.amounts(role)
        if self.types:
            typed = self.types.amounts(role)
            if role == "speed" and (unit := self.types.unit(role)) in UNITS[role]:
                typed = typed * UNITS[role][unit][1] / self.size(role, "road types give speeds")
            values = np.where(np.isnan(values) | (zero & (values == 0)), typed, values)
        blank = np.isnan(values) | (zero & (values == 0))
        return np.where(blank, self.default(role, blank, usual), values)

    def default(self, role: str, blank: Mask, usual: float = np.nan) -> float:
        value = self.options.defaults.get(role, usual)
        if blank.any() and not np.isnan(value):
            name = {"b": "The cost's b (alpha)", "power": "The cost's power (beta)"}.get(role, role)
            self.reading.note(f"{name} is taken to be {value:g} on {blank.sum():,} links.")
        return value

    def unit(self, role: str) -> str:
        """From the option or the header, which must agree, or else from the dialect; "" if none."""
        option, usual = f"{role.removeprefix('free_')}_unit", self.reading.dialect.units
        table = self.types if role not in self.table and self.types else self.table
        name, given = table.name(role) if role in table else "", getattr(self.options, option)
        if given and table.unit(role) in UNITS[role].keys() - {given}:
            problem = f"the header {shown(name)} says {table.unit(role)}, but {option} is {given}"
            raise InputError(f"{table.source}: {problem}. Correct one of them.")
        config = self.table.metadata.get(option)
        stated = given or table.unit(role) or (config and (unit_in(config, role) or config))
        self.table.asked[role] = stated or usual.get(name) or usual.get(role, "")
        return self.table.asked[role]

    def size(self, role: str, purpose: str) -> float:
        """The size of a role's unit, which must be known."""
        if (unit := self.unit(role)) not in UNITS[role]:
            remedy = f"Set {role.removeprefix('free_')}_unit to one of {', '.join(UNITS[role])}."
            problem = f"{purpose}, but the unit of {role} is unknown"
            raise InputError(f"{self.table.source}: {problem}. {remedy}")
        return UNITS[role][unit][1]

    @cached_property
    def minutes(self) -> float:
        """In the network's unit of time: that of the header or the option, or else the minute."""
        stated = self.options.time_unit or self.table.unit("free_time")
        return self.size("free_time", "other times must be converted") if stated else 1.0

    @cached_property
    def length(self) -> Floats:
        self.unit("length")
        return self.filled("length")

    @cached_property
    def capacity(self) -> Floats:
        """Of the whole link, over the period; NaN where it is blank or 0."""
        capacity = self.table.amounts("total_capacity")
        by_lanes = np.isnan(capacity)
        for table in filter(None, [self.table, self.types]):
            if (blank := by_lanes & ~(capacity > 0)).any() and table.amounts("capacity", 0).any():
                capacity = np.where(blank, table.amounts("capacity") * self._lanes(table), capacity)
        if (blank := ~(capacity > 0)).any() and "capacity" in self.options.defaults:
            lanes = np.where(by_lanes, self._lanes(self.table), 1)
            capacity = np.where(blank, self.default("capacity", blank) * lanes, capacity)
        load_factor = self.table.amounts("load_factor", blank=1)
        self.table.refuse(load_factor == 0, "load_factor", "leaves no capacity. Use 1 for none.")
        if self.hours not in (0, 1):
            self.reading.note(f"Capacity is multiplied by the period's {self.hours:g} hours.")
        return np.where(capacity > 0, capacity, np.nan) * load_factor * (self.hours or 1)

    def _lanes(self, table: Table) -> Floats | float:
        """What a table's capacity is multiplied by, to be that of the whole link."""
        stated, chosen = table.unit("capacity"), self.options.capacity_per
        per = "lane" if "lane" in stated else chosen or self.reading.dialect.capacity_per
        if table is self.table and chosen not in (None, per):
            problem = f"the header {shown(table.name('capacity'))} is against capacity_per"
            raise InputError(f"{table.source}: {problem}. Correct one of them.")
        if not per:
            problem = "versions of osm2gmns differ in whether capacity is by the lane or the link"
            raise InputError(f"{table.source}: {problem}. Set capacity_per to say which.")
        table.asked["capacity"] = stated if "lane" in stated else f"{stated} per {per}".strip()
        which = "Capacity" if table is self.table else "Capacity by road type"
        if per == "lane":
            self.reading.note(f"{which} is per lane, and is multiplied by the lanes.")
            typed = self.types is not None and "lanes" in self.types
            return self.filled("lanes", 1, zero=typed or "lanes" in self.options.defaults)
        if "lanes" in self.table and not table.positional:
            self.reading.note(f"{which} is for the whole link: lanes are not used.")
        return 1.0

    def needed_capacity(self, needed: Mask) -> Floats:
        """Capacity, which may be unknown only where it is not `needed`."""
        if (lacking := needed & np.isnan(self.capacity)).any():
            problem = f"leaves no capacity on a link that congests. {_FILL}"
            for role in ("total_capacity", "capacity", "lanes"):
                self.table.refuse(lacking & (self.table.numbers(role) == 0), role, problem)
            self.table.refuse(lacking, "capacity", f"is missing. {_FILL}")
        return self.capacity

    @cached_property
    def free_time(self) -> Floats:
        """As given; where blank, from length and speed, or else the user's default."""
        table, fillable = self.table, "free_time" in self.options.defaults
        time = table.numbers("free_time") if fillable else table.amounts("free_time")
        table.refuse(time < 0, "free_time", "is negative. Use 0 or more.")
        if "speed" in table and not (time.any() or table.positional):
            name = table.name("free_time")
            remedy = f"To use length and speed, leave it out with ignore: links.{name}."
            raise InputError(f"{table.source}: {shown(name)} is 0 on every link. {remedy}")
        if (unit := self.unit("free_time")) in UNITS["free_time"]:
            time = time * (UNITS["free_time"][unit][1] / self.minutes)
        if (blank := ~np.isfinite(time)).any() and not table.positional:
            time = np.where(blank, self._derived_time(blank), time)
        blank, problem = ~np.isfinite(time), f"is missing, so the link has no time. {_FILL}"
        if not fillable and "free_time" not in table and ("length" in table or "speed" in table):
            table.refuse(blank & np.isnan(self.length), "length", problem)
            table.refuse(blank, "speed", problem.replace("missing", "missing or 0"))
        table.refuse(blank & (not fillable), "free_time", problem)
        return np.where(blank, self.default("free_time", blank), time)

    def _derived_time(self, wanted: Mask) -> Floats | float:
        speed, purpose = self.filled("speed", zero=True), "times must come from length and speed"
        if not (derived := wanted & (speed > 0) & ~np.isnan(self.length)).any():
            return np.nan
        with np.errstate(all="ignore"):
            metres = self.length * self.size("length", purpose)
            minutes = metres / (speed * self.size("speed", purpose))
        units = f"length in {self.unit('length')} and speed in {self.unit('speed')}"
        self.reading.note(f"Free-flow times on {derived.sum():,} links come from {units}.")
        median = np.median(minutes[derived])
        if median > _LONGEST or 0 < median < _SHORTEST:
            taken = f"{median:,.0f} minutes" if median > 1 else f"{60 * median:.2g} seconds"
            doubt = f"With {units}, the median link takes {taken}."
            if not self.options.length_unit:
                raise InputError(f"{self.table.source}: {doubt} Set length_unit to the true unit.")
            self.reading.note(f"{doubt} Check the units.")
        return np.where(derived, minutes / self.minutes, np.nan)


def _road_types(links: Table, reading: Reading) -> Table | None:
    """Each link's row of the table of road types, by the columns that the two tables share."""
    sources = reading.companions("types", given := reading.options.link_types)
    if given is None:  # AequilibraE and DTALite keep tables of this name for other ends
        sources = [s for s in sources if s.suffix != ".sqlite"]
        sources = [s for s in sources if reading.roles_in(s, "types") - {"link_type"}]
    if not sources:
        return None
    types = reading.table(sources[0], "types")
    values = {own.name for role, own in types.fields.items() if role != "link_type"}
    shared = [name for name in types.columns if name not in values and links.called(name)]
    shared = [name for name in shared if not re.fullmatch(DATA["names"]["labels"], name)]
    keys = [(links.adopt(f"link_type:{n}", n), types.adopt(f"link_type:{n}", n))[0] for n in shared]
    if not keys and types.name("link_type") and links.name("link_type"):
        keys = ["link_type"]
    listed, wanted = ([*zip(*(_plain(t, k) for k in keys), strict=True)] for t in (types, links))
    row_of = {key: row for row, key in reversed([*enumerate(listed)])}
    again = np.array([row_of[key] != row for row, key in enumerate(listed)], bool)
    types.refuse(again, keys[0], "is listed twice. Keep one row for each type.")
    others = next((row_of[key] for key in row_of if key[0] in ("*", "other", "others")), -1)
    rows = np.array([row_of.get(key, others) for key in wanted], int)
    links.refuse(rows < 0, keys[0], f"is not in {types.source}. Add it, or a row for type 'other'.")
    return types.take(rows)


def _plain(table: Table, role: str) -> list[str]:
    """A type is the same whether it is written 1, 01 or 1.0."""
    return [re.sub(r"^0+(?=\d)|(?<=\d)[.,]0+$", "", word) for word in table.words(role).tolist()]


def _bpr(links: LinkValues) -> LinkCost:
    time, b, power = links.free_time, links.filled("b", 0.15), links.filled("power", 4)
    return roads.BPR(time, links.needed_capacity(b > 0), b, power)


def _polynomial(links: LinkValues) -> LinkCost:
    table = links.table
    if links.hours not in (0, 1):
        raise InputError("Polynomial costs have no capacity for period_hours to scale.")
    names = ["a0", *takewhile(table.called, (f"a{k}" for k in count(1)))]
    names += [f"a{len(names)}"] * bool(table.called(f"a{len(names) + 1}"))  # to be missed
    roles = [table.adopt(f"coefficient:{name}", name) for name in names]
    columns = [table.amounts(role, blank=0, signed=role != roles[0]) for role in roles]
    return roads.Polynomial(np.column_stack(columns))


def _conical(links: LinkValues) -> LinkCost:
    table, alpha = links.table, links.table.amounts("conic_a")
    if not (own := alpha > 0).all():
        alpha = np.where(own, alpha, links.filled("b", 4))
    table.refuse(alpha <= 1, "b", "is too low for a conical cost. Use an alpha above 1.")
    if not links.options.cost:
        role, beta = "conic_b" if own.all() else "power", (2 * alpha - 1) / (2 * alpha - 2)
        problem = f"is not (2 alpha - 1) / (2 alpha - 2), as {table.name('cost_family')} needs."
        other = abs(table.amounts(role) / beta - 1) > 5e-3
        table.refuse(other, role, f"{problem} Correct it, or give cost='conical' to pass it over.")
    return roads.Conical(links.free_time, links.needed_capacity(alpha > 1), alpha)


def _priority(links: LinkValues) -> LinkCost:
    """Links of type 0 give way to those of type 1."""
    table, capacity = links.table, links.options.minor_capacity
    if not links.hours:
        raise InputError("Priority costs need period_hours: how many hours the demand covers.")
    table.name("link_type")
    kind = table.numbers("link_type")
    table.refuse(~np.isin(kind, (0, 1)), "link_type", "must be 1 for priority, or 0 to give way.")
    if capacity is None:
        links.reading.note("Links that give way keep their own capacity: see minor_capacity.")
    else:
        links.capacity = np.where(kind == 0, capacity * links.hours, links.capacity)
    b, power = links.filled("b", 0.15), links.filled("power", 4)
    needed = links.needed_capacity(np.ones(table.size, bool))
    return roads.PriorityJunctions(links.free_time, needed, b, power, links.head, kind == 0)


FAMILIES = {"bpr": _bpr, "polynomial": _polynomial, "conical": _conical, "priority": _priority}


def link_cost(links: LinkValues) -> LinkCost:
    """The family that the user chose, or that a column names, or that the columns suit."""
    table, family = links.table, links.options.cost
    if family is None and "cost_family" in table:
        codes = _VDF_TYPES if "vdf" in words_of(table.name("cost_family")) else {}
        named = np.array([codes.get(word, word or "bpr") for word in table.words("cost_family")])
        problem = f"is none of {', '.join(FAMILIES)}. Choose a family with the cost option."
        table.refuse(~np.isin(named, list(FAMILIES)), "cost_family", problem)
        problem = "differs from the first row's. Use one family for all links."
        table.refuse(named != named[0], "cost_family", problem)
        family = str(named[0])
    family = family or ("polynomial" if table.called("a0") and table.called("a1") else "bpr")
    check_choice("cost", family, FAMILIES)
    if family != "priority" and links.options.minor_capacity:
        raise InputError("minor_capacity is for cost='priority'. Set that too.")
    if family != "bpr":
        links.reading.note(f"Link costs are {family}.")
    return FAMILIES[family](links)
