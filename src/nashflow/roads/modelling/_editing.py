"""Changing link values by name, whatever the family of costs."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import check_choice, listed, shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._network import Network
from nashflow.roads.modelling._naming import class_position

STRUCTURAL = ("opposite", "junction")  # cost columns that follow from the layout
_OWN = ("capacity", "length", "toll", "preload")
_UNSIGNED = ("free_time", "b", "power", "length", "preload", "a0", "demand_scale")


def amount(key: str, value: Any) -> float:
    """The value as a float, if it makes sense under this key."""
    number = float(value) if isinstance(value, Real) and abs(value) < 1e300 else np.nan  # type: ignore[operator]
    if key.startswith("capacity") and not number > 0:
        raise InputError(f"`{key}` is {shown(value)}. Give a number above 0, or close the link.")
    if (key in _UNSIGNED or key.endswith("_factor")) and not number >= 0:
        raise InputError(f"`{key}` is {shown(value)}. Give a finite number of 0 or more.")
    if np.isnan(number):
        raise InputError(f"`{key}` is {shown(value)}. Give a finite number.")
    return number


def amounts(key: str, values: list[Any]) -> Floats:
    """`amount` of each value. Among floats only the least and the greatest can be wrong."""
    if not (values and set(map(type, values)) <= {float, np.float64}):
        return np.array([amount(key, value) for value in values])
    numbers = np.array(values)
    for extreme in (numbers.min(), numbers.max()):
        amount(key, extreme)
    return numbers


class LinkEditor:
    """Copies of a network's link values, in `rows` order if that is given.

    Attributes:
        cost: The cost's columns.
        own: The network's own columns. A name that both have is changed in both.
        banned: For each class (rows), the links that it may not use.
    """

    def __init__(self, network: Network, rows: Indices | None = None) -> None:
        def copy(values: Any) -> NDArray[Any]:
            column = np.asarray(values) if np.ndim(values) else np.full(network.n_links, values)
            return column.copy() if rows is None else column[rows]

        self._network = network
        self.cost = {
            name: copy(values if name in STRUCTURAL else np.asarray(values, float))
            for name, values in network.cost.columns().items()
        }
        own = {name: getattr(network, name) for name in _OWN}
        self.own = {
            name: copy(0.0 if x is None else np.asarray(x, float)) for name, x in own.items()
        }
        self.banned = [copy(False if v.banned is None else v.banned) for v in network.classes]

    def change(self, links: Indices | Mask, values: Mapping[str, Any]) -> None:
        """Give the links new values, in order."""
        for key, value in values.items():
            if key == "banned":
                self._ban(links, value)
                continue
            name = self._column_name(key)
            for column in (table[name] for table in (self.cost, self.own) if name in table):
                column[links] = amount(key, value) * (1 if name == key else column[links])

    def close(self, links: Mask) -> None:
        self.own["preload"][links] = 0
        for banned in self.banned:
            banned[links] = True

    def edited(self, **layout: Any) -> Network:
        """The network with these values, and any other fields replaced."""
        network, preload = self._network, self.own["preload"]
        classes = tuple(
            replace(vehicles, banned=banned if banned.any() else None)
            for vehicles, banned in zip(network.classes, self.banned, strict=True)
        )
        changed: dict[str, Any] = (
            self.own | {"preload": preload if preload.any() else None} | layout
        )
        return replace(
            network, cost=network.cost.with_columns(self.cost), classes=classes, **changed
        )

    def _column_name(self, key: str) -> str:
        timed = [name for name in self.cost if name not in STRUCTURAL]
        if key in ("capacity", "capacity_factor") and "capacity" not in timed:
            raise InputError(f"These link times ignore capacity. Change one of {listed(timed)}.")
        names = dict.fromkeys([*timed, *_OWN[1:]])
        check_choice("link value", key, [*names, "banned", *(f"{n}_factor" for n in names)])
        return key if key in names else key.removesuffix("_factor")

    def _ban(self, links: Indices | Mask, names: Any) -> None:
        names = names if isinstance(names, list | tuple) else [names]
        barred = {class_position(self._network, name) for name in names}
        for c, banned in enumerate(self.banned):
            banned[links] = c in barred
