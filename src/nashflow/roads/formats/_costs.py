"""Link costs from link columns. Each family is one function and one entry in `FAMILIES`."""

from collections.abc import Callable
from itertools import count, takewhile

import numpy as np

from nashflow import roads
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.formats._link_values import LinkValues
from nashflow.roads.formats._polynomial import Polynomial
from nashflow.roads.formats._text import check_choice


def _bpr(links: LinkValues) -> LinkCost:
    time, b, power = links.free_time, links.filled("b", 0.15), links.filled("power", 4)
    return roads.BPR(time, links.needed_capacity(b > 0), b, power)


def _polynomial(links: LinkValues) -> LinkCost:
    table = links.table
    names = [table.name("a0"), *takewhile(table.__contains__, (f"a{k}" for k in count(1)))]
    if f"a{len(names) + 1}" in table:
        table.name(f"a{len(names)}")
    constant = table.amounts(names[0], blank=0)
    rest = [table.amounts(name, blank=0, signed=True) for name in names[1:]]
    return Polynomial(np.column_stack([constant, *rest]))


def _conical(links: LinkValues) -> LinkCost:
    steepness = links.filled("b", 4)
    links.table.refuse(steepness <= 1, "b", "is too low for a conical cost. Use an alpha above 1.")
    return roads.Conical(links.free_time, links.needed_capacity(steepness > 1), steepness)


FAMILIES: dict[str, Callable[[LinkValues], LinkCost]] = {
    "bpr": _bpr,
    "polynomial": _polynomial,
    "conical": _conical,
}


def link_cost(links: LinkValues) -> LinkCost:
    """The family that the user chose, or that a column names, or that the columns suit."""
    table, family = links.table, links.reading.options.cost
    if family is None and "cost_family" in table:
        named = np.strings.lower(table.text("cost_family"))
        problem = "differs from the first row's. Use one family for all links."
        table.refuse(named != named[0], "cost_family", problem)
        family = str(named[0])
    family = family or ("polynomial" if "a0" in table and "a1" in table else "bpr")
    check_choice("cost", family, FAMILIES)
    if family != "bpr":
        links.reading.note(f"Link costs are {family}.")
    return FAMILIES[family](links)
