"""What GMNS and its dialects add to links: uses, settings, and classes with their tolls."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import listed
from nashflow.roads._arrays import Mask
from nashflow.roads.io._dialects import CARS, DATA, UNITS, unit_in, words_of
from nashflow.roads.io._options import Demand
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table

_ROADS = {road: uses for uses, roads in DATA["uses"]["roads"].items() for road in roads.split()}


class Uses:
    """Which vehicles the rows of a table admit. `wanted` has each class's use; None is cars."""

    def __init__(self, reading: Reading) -> None:
        self.wanted: list[str | None] = [reading.options.use]
        self._reading = reading
        self._groups: dict[str, str] = {}
        self._pce: dict[str, float] = {}
        if table := reading.beside("use_group", "groups", "use_group", "group_uses"):
            self._groups |= zip(table.words("use_group"), table.text("group_uses"), strict=True)
        if table := reading.beside("use_definition", "uses", "use", "pce"):
            self._pce |= zip(table.words("use"), table.amounts("pce", 0), strict=True)

    def of_classes(self, demands: list[Demand], links: Table) -> list[Demand]:
        """A class named for a use of the links has that use, and use_definition.csv its pce."""
        cells = set(links.text("allowed_uses").tolist()) if "allowed_uses" in links else ()
        known = _expanded(cells, self._groups)
        settled = []
        for demand in demands:
            use = demand.use or (demand.name if str(demand.name).lower() in known else None)
            pce = next(filter(None, map(self._pce.get, _names_of(demand))), None)
            settled.append(replace(demand, use=use, pce=demand.pce or pce))
        self.wanted = [demand.use for demand in settled] or self.wanted
        return settled

    def admit(self, table: Table, role: str = "allowed_uses") -> Mask:
        """A row for each class. A blank admits every use, unless the kind of road does not."""
        if role not in table and "road" not in table:
            return np.ones((len(self.wanted), table.size), bool)
        cells, roads = table.text(role).tolist(), table.words("road").tolist()
        groups, given = DATA["uses"]["groups"] | self._groups, set(cells) - {""}
        uses = {cell: _expanded([cell], groups) for cell in {*cells, *_ROADS.values(), "all"}}
        known = {*CARS, *DATA["uses"]["others"].split(), *_expanded(groups, groups), *self._pce}
        known |= {use.lower() for use in self.wanted if use and len(use) > 1}
        if _are_letters(given, known):
            self._reading.note("Uses are read as mode letters, with c for cars.")
            uses |= {cell: set(cell) for cell in given}
        elif given and table.fields[role].tier >= 0:
            unclear = [cell for cell in given if _is_unclear(cell, uses[cell], known)]
            remedy = f"If this closes the link, say so with columns: {role}={table.name(role)}."
            problem = f"is not a list of known uses. Write it like 'auto, bike'. {remedy}"
            table.refuse(np.isin(cells, unclear), role, problem)
        usual = {road: _usual_uses(road) for road in set(roads)}
        cells = [cell or usual[road] for cell, road in zip(cells, roads, strict=True)]
        private = np.isin(table.words("access"), ["no", "private"])
        admitted = []
        for use in self.wanted:
            names = {*CARS, "c"} if (use or "car").lower() in CARS else {use, str(use).lower()}
            admitted.append([not uses[cell].isdisjoint({*names, "all"}) for cell in cells])
        return np.array(admitted, bool) & ~private


def _are_letters(cells: set[str], known: set[str]) -> bool:
    """As AequilibraE's modes are: no cell is a known word, or repeats a letter."""
    spelt = (re.fullmatch("[A-Za-z]+", c) and len(set(c)) == len(c) for c in cells)
    return bool(cells) and all(spelt) and known.isdisjoint(map(str.lower, cells))


def _is_unclear(cell: str, uses: set[str], known: set[str]) -> bool:
    """Whether a cell denies a use, or keeps cars off with a word that may mean cars."""
    words = set(re.findall(r"[\w+-]+", cell.lower())) - {"only", "and", "or"}
    denies = len(words) > 1 and not words.isdisjoint({"no", "not", "non", "except"})
    return denies or not (uses & {*CARS, "all"} or words <= known)


def _usual_uses(road: str) -> str:
    """Of a kind of road, or of a merged way's list of kinds."""
    kinds = ("_".join(words_of(kind)) for kind in re.split("[,;]", road))
    return next((_ROADS[kind] for kind in kinds if kind in _ROADS), "all")


def _expanded(cells: Iterable[str], groups: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    waiting = list(cells)
    while waiting:
        cell = waiting.pop().lower()
        names = {*re.findall(r"\w[\w+ -]*[\w+]", cell), *re.findall(r"[\w+-]+", cell)} - found
        found |= names
        waiting += [groups[name] for name in names if name in groups]
    return found


def _names_of(demand: Demand) -> list[str]:
    """What the files may call a class, the likeliest first."""
    use = (demand.use or "").lower()
    return [use, str(demand.name).lower(), *(sorted(CARS) if use in {*CARS, ""} else [])]


def read_settings(links: Table, reading: Reading) -> None:
    """Add to the links' metadata what config.csv and DTALite's settings.csv say."""
    if reading.dialect.title and (config := reading.beside("config", "config")):
        said = {name.lower(): cells.coded().text()[0] for name, cells in config.columns.items()}
        links.metadata |= said | {role: config.text(role)[0] for role in config.fields}
    if reading.dialect.dtalite and (table := reading.beside("settings", "settings", "start")):
        hours = table.amounts("end") - table.amounts("start")
        table.refuse(~(hours > 0), "end", "is not after the start. Correct it.")
        table.refuse(np.arange(table.size) > 0, "start", "begins a second period. Keep one row.")
        links.metadata["period_hours"] = str(hours[0])
        if (first := table.amounts("first_thru_node", signed=True)[0]) >= 0:
            links.metadata["FIRST THRU NODE"] = str(first)


def read_modes(links: Table, given: Mapping[str, object], reading: Reading) -> list[Demand] | None:
    """The classes of mode_type.csv, whose value of time is by the hour, and cost by the mile."""
    if not (reading.dialect.dtalite and (table := reading.beside("mode_type", "modes", "file"))):
        return None
    worth, lengths = table.amounts("value_of_time"), UNITS["length"]
    table.refuse(worth < 1e-9, "value_of_time", "is no value of time. Use one above 0.")
    stated = reading.options.length_unit or links.unit("length")
    unit = unit_in(stated or links.metadata.get("length_unit", ""), "length") or "m"
    miles = lengths[unit][1] / lengths["mi"][1]
    per_length = table.amounts("operating_cost") * miles
    own = {"pce": table.amounts("pce"), "toll_factor": 60 / worth}
    own["distance_factor"] = 60 / worth * per_length
    demands = []
    for row, (file, use) in enumerate(zip(table.text("file"), table.text("use"), strict=True)):
        stated_here = {key: x[row] for key, x in own.items() if x[row] >= 0 and key not in given}
        demands.append(Demand(reading.folder.path / file, use, use=use, **stated_here))
    return demands


def choose_toll(links: Table, demands: list[Demand], reading: Reading) -> None:
    """A column such as toll_auto is the toll of that use. All classes must pay the same."""
    names = (name for name in links.columns if not reading.options.ignores("links", name))
    by_use = {"".join(words_of(n)[1:]) or "-": n for n in names if words_of(n)[:1] == ("toll",)}
    usual = links.fields["toll"].name if "toll" in links else ""
    chosen = {next(filter(None, map(by_use.get, _names_of(d))), usual) for d in demands}
    if chosen <= {usual} or (usual and links.fields["toll"].tier < 0):
        return
    roles = [links.adopt(f"toll:{name}", name) if name else "toll" for name in sorted(chosen)]
    tolls = np.array([links.amounts(role, blank=0, signed=True) for role in roles])
    if (tolls != tolls[0]).any() and any(demand.toll_factor for demand in demands):
        problem = f"the classes pay different tolls ({listed(sorted(chosen))}), but a link has one"
        remedy = "Choose it with columns: toll=NAME, and let the toll factors differ."
        raise InputError(f"{links.source}: {problem}. {remedy}")
    links.adopt("toll", max(chosen))
