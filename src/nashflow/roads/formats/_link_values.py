"""Free-flow times, capacities and other link values, with blanks filled and units settled."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._options import METRES, METRES_PER_MINUTE
from nashflow.roads.formats._reading import Draft, Reading
from nashflow.roads.formats._table import Table

_UNITS = {
    "m": r"m|met(er|re)s?",
    "km": r"km|kilomet(er|re)s?",
    "ft": r"ft|f(oo|ee)t",
    "mi": r"mi|miles?",
    "km/h": r"km/?hr?|km?ph",
    "mph": r"mph|mi/h",
    "m/s": r"m/s|mps",
}
_PER_LANE = r"(?i)(per.?|/ ?)(lane|ln)|p[ch]pl"
_PER_MINUTE = {r"s|secs?|seconds": 60.0, r"h|hrs?|hours": 1 / 60}
_IMPLAUSIBLE_MINUTES = 240


@dataclass
class LinkValues:
    """The columns that costs are made of, with one row for each directed link."""

    table: Table
    head: Indices
    draft: Draft
    reading: Reading

    def filled(self, role: str, usual: float = np.nan, also: Mask | None = None) -> Floats:
        """A column with the user's default, or the `usual` one, where it is blank or `also`."""
        values = self.table.amounts(role)
        default = self.reading.options.defaults.get(role, usual)
        blank = np.isnan(values) if also is None else np.isnan(values) | also
        if np.isnan(default) or not blank.any():
            return values
        name = {"b": "The cost's b (alpha)", "power": "The cost's power (beta)"}.get(role, role)
        self.reading.note(f"{name} is taken to be {default:g} on {blank.sum():,} links.")
        return np.where(blank, default, values)

    @cached_property
    def length(self) -> Floats:
        return self.filled("length")

    @cached_property
    def capacity(self) -> Floats:
        """Of the whole link; NaN where it is blank or 0."""
        table, options = self.table, self.reading.options
        capacity = table.amounts("total_capacity")
        if not (blank := np.isnan(capacity)).any():
            return np.where(capacity > 0, capacity, options.defaults.get("capacity", np.nan))
        given = self.filled("capacity", also=table.amounts("capacity") == 0)
        per_lane = self.draft.per_lane or re.search(_PER_LANE, table.find("capacity") or "")
        if options.capacity_per == "lane" or (per_lane and not options.capacity_per):
            self.reading.note("Capacity is per lane, and is multiplied by the lanes.")
            no_lanes = table.amounts("lanes") == 0 if "lanes" in options.defaults else None
            given = given * self.filled("lanes", 1, also=no_lanes)
        elif "lanes" in table and not table.positional:
            self.reading.note("Capacity is for the whole link: lanes are not used.")
        capacity = np.where(blank, given, capacity)
        return np.where(capacity > 0, capacity, np.nan)

    def needed_capacity(self, needed: Mask) -> Floats:
        """Capacity, which may be unknown only where it is not `needed`."""
        if not (unknown := np.isnan(self.capacity)).any():
            return self.capacity.copy()
        lacking = needed & unknown
        remedy = "Fill it in, or set it in defaults."
        for role in ("total_capacity", "capacity", "lanes"):
            zero = lacking & (self.table.numbers(role) == 0)
            self.table.refuse(zero, role, f"leaves no capacity on a link that congests. {remedy}")
        self.table.refuse(lacking, "capacity", f"is missing. {remedy}")
        return self.capacity

    @cached_property
    def free_time(self) -> Floats:
        """As given; where blank, minutes from length and speed, or else the user's default."""
        table, default = self.table, self.reading.options.defaults.get("free_time")
        if default is None:
            time = table.amounts("free_time")
        else:
            time = np.where(np.isposinf(given := table.numbers("free_time")), np.nan, given)
            table.refuse(time < 0, "free_time", "is negative. Use 0 or more.")
        if np.isnan(time).any() and not table.positional:
            time = np.where(np.isnan(time), self._derived_time(np.isnan(time)), time)
        blank = np.isnan(time)
        if default is None:
            problem = "is missing, so the link has no time. Fill it in, or set it in defaults."
            if "free_time" not in table and ("length" in table or "speed" in table):
                table.refuse(blank & np.isnan(self.length), "length", problem)
                table.refuse(blank, "speed", problem.replace("missing", "missing or 0"))
            table.refuse(blank, "free_time", problem)
        elif blank.any():
            self.reading.note(f"free_time is taken to be {default:g} on {blank.sum():,} links.")
        return np.where(blank, default or 0.0, time)

    def _derived_time(self, wanted: Mask) -> Floats:
        speed = self.filled("speed", also=self.table.amounts("speed") == 0)
        derived = wanted & (speed > 0) & ~np.isnan(self.length)
        if not derived.any():
            return np.full(wanted.size, np.nan)
        length_unit, speed_unit = (
            self._unit("length", METRES),
            self._unit("speed", METRES_PER_MINUTE),
        )
        with np.errstate(all="ignore"):
            time = self.length * METRES[length_unit] / (speed * METRES_PER_MINUTE[speed_unit])
        units = f"length in {length_unit} and speed in {speed_unit}"
        self.reading.note(f"Free-flow minutes on {derived.sum():,} links come from {units}.")
        if (median := np.median(time[derived])) > _IMPLAUSIBLE_MINUTES:
            doubt = f"With {units}, the median link takes {median:,.0f} minutes."
            if not self.reading.options.length_unit:
                raise InputError(f"{self.table.source}: {doubt} Set length_unit to the true unit.")
            self.reading.note(f"{doubt} Check the units.")
        elif 0 < median < 1 / 600:
            self.reading.note(f"The median link takes {median * 60:.2g} seconds. Check the units.")
        return np.where(derived, time * self._units_per_minute(), np.nan)

    def _units_per_minute(self) -> float:
        """Derived times follow the given ones, whose column may name seconds or hours."""
        words = self._unit_words("free_time")
        found = (n for unit, n in _PER_MINUTE.items() if any(re.fullmatch(unit, w) for w in words))
        return next(found, 1.0)

    def _unit_words(self, role: str) -> list[str]:
        return re.split(r"[\s_()\[\]]+", (self.table.find(role) or "").lower())[1:]

    def _unit(self, role: str, choices: dict[str, float]) -> str:
        """From the options, or else from the end of the column's name, or else from the format."""
        chosen = getattr(self.reading.options, f"{role}_unit")
        for word in [chosen or "", *self._unit_words(role), self.draft.units.get(role, "")]:
            for unit in choices:
                if re.fullmatch(_UNITS[unit], word.strip().lower()):
                    return unit
        raise InputError(
            f"{self.table.source}: times must come from length and speed, but the unit of {role} "
            f"is unknown. Set {role}_unit to one of {', '.join(choices)}."
        )
