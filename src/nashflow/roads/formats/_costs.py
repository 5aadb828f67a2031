"""Link costs from link columns. Each family is one function and one entry in `FAMILIES`."""

from collections.abc import Callable
from itertools import count, takewhile

import numpy as np

from nashflow import roads
from nashflow._errors import InputError
from nashflow._wording import check_choice
from nashflow.roads.costs._base import LinkCost
from nashflow.roads.formats._link_values import LinkValues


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
    return roads.Polynomial(np.column_stack([constant, *rest]))


def _conical(links: LinkValues) -> LinkCost:
    steepness = links.filled("b", 4)
    links.table.refuse(steepness <= 1, "b", "is too low for a conical cost. Use an alpha above 1.")
    return roads.Conical(links.free_time, links.needed_capacity(steepness > 1), steepness)


def _priority(links: LinkValues) -> LinkCost:
    """Links of type 0 give way to those of type 1. Capacities are hourly."""
    table, options = links.table, links.reading.options
    if options.period_hours is None:
        raise InputError("Priority costs need period_hours: how many hours the demand covers.")
    table.name("link_type")
    kind = table.numbers("link_type")
    table.refuse(~np.isin(kind, (0, 1)), "link_type", "must be 1 for priority, or 0 to give way.")
    minor = kind == 0
    if options.minor_capacity is None:
        links.reading.note("Links that give way keep their own capacity: see minor_capacity.")
    else:
        links.capacity = np.where(minor, options.minor_capacity, links.capacity)
    links.capacity = options.period_hours * links.needed_capacity(np.ones(table.size, bool))
    b, power = links.filled("b", 0.15), links.filled("power", 4)
    return roads.PriorityJunctions(links.free_time, links.capacity, b, power, links.head, minor)


FAMILIES: dict[str, Callable[[LinkValues], LinkCost]] = {
    "bpr": _bpr,
    "polynomial": _polynomial,
    "conical": _conical,
    "priority": _priority,
}


def link_cost(links: LinkValues) -> LinkCost:
    """The family that the user chose, or that a column names, or that the columns suit."""
    table, options = links.table, links.reading.options
    family = options.cost
    if family is None and "cost_family" in table:
        named = np.strings.lower(table.text("cost_family"))
        problem = "differs from the first row's. Use one family for all links."
        table.refuse(named != named[0], "cost_family", problem)
        family = str(named[0])
    family = family or ("polynomial" if "a0" in table and "a1" in table else "bpr")
    check_choice("cost", family, FAMILIES)
    if family != "priority" and (options.period_hours or options.minor_capacity):
        raise InputError("period_hours and minor_capacity are for cost='priority'. Set that too.")
    if family != "bpr":
        links.reading.note(f"Link costs are {family}.")
    return FAMILIES[family](links)
