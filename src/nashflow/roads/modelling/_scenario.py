"""A named set of changes to a network and its demand."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import check_choice, shown
from nashflow.roads._frozen import Frozen
from nashflow.roads._network import Network, Trips, VehicleClass
from nashflow.roads.io._containers import read_text
from nashflow.roads.modelling._adding import with_added
from nashflow.roads.modelling._editing import LinkEditor, amount, amounts
from nashflow.roads.modelling._naming import LinkNames, class_position

PerClass = float | Mapping[str, float]


@dataclass(frozen=True)
class Scenario(Frozen):
    """Changes that `apply` makes in this order: add, change, tolls, close, demand.

    A link is named by its id, by "from->to", or by the tuple (from, to). Every link keeps its
    position: a closed one stays, banned to all classes, and added ones come last.

    Attributes:
        name: For messages and reports.
        close: The links to close.
        change: Tables that each hold `link` or `links`, and new values: the cost's own (for BPR
            `free_time`, `capacity`, `b` and `power`), `length`, `toll`, `preload`, or `banned`, a
            list of class names. A key such as `capacity_factor` multiplies instead.
        add: Tables that each hold `from`, `to` and such values. `like` names a link to copy them
            from, `two_way` adds the reverse too, and `id` is optional. Nodes may be new.
        tolls: The new toll on each of some links.
        toll_factor: Time units per unit of toll, for all classes or by class name.
        demand_scale: Multiplies the trips of all classes, or of each by name.
    """

    name: str = "scenario"
    close: Any = ()
    change: Sequence[Mapping[str, Any]] = ()
    add: Sequence[Mapping[str, Any]] = ()
    tolls: Mapping[Any, float] = field(default_factory=dict)
    toll_factor: PerClass | None = None
    demand_scale: PerClass = 1.0

    def __post_init__(self) -> None:
        for key in ("change", "add"):
            given = getattr(self, key)
            tables = [given] if isinstance(given, Mapping) else given
            if not (isinstance(tables, Sequence) and all(isinstance(t, Mapping) for t in tables)):
                raise InputError(f"`{key}` is {shown(given)}. Give a list of tables (dicts).")
            self._set(**{key: tuple(tables)})
        if not isinstance(self.tolls, Mapping):
            raise InputError(f"`tolls` is {shown(self.tolls)}. Give a table from link to toll.")
        super().__post_init__()

    @classmethod
    def of(cls, table: Mapping[str, Any] | Self) -> Self:
        """The scenario that a dict or TOML table describes, with the attributes as keys."""
        if isinstance(table, cls):
            return table
        if not isinstance(table, Mapping):
            raise InputError(f"The scenario is {shown(table)}. Give a Scenario or a table (dict).")
        for key in table:
            check_choice("scenario key", key, [known.name for known in fields(cls)])
        return cls(**table)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """The scenario in a TOML file. By default it takes the file's name."""
        path = Path(path)
        if not path.is_file():
            raise InputError(f"{path}: no such file. Give the path of a scenario in TOML.")
        text = read_text(path)
        try:
            return cls.of({"name": path.stem} | tomllib.loads(text))
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{path}: {error}") from None

    def apply(self, network: Network) -> Network:
        """A changed copy of the network."""
        if not isinstance(network, Network):
            raise InputError(f"Got a {type(network).__name__}. A scenario changes a Network.")
        try:
            changed = self._with_links(network)
            classes = self._classes(changed, network)
        except InputError as error:
            raise InputError(f"In {shown(self.name)}: {error}") from None
        notes = (*changed.notes, f"The scenario is {self.name!r}.")
        return replace(changed, classes=classes, notes=notes)

    def _with_links(self, network: Network) -> Network:
        network = with_added(network, self.add) if self.add else network
        editor, names = LinkEditor(network), LinkNames(network)
        for table in self.change:
            values = {key: value for key, value in table.items() if key not in ("link", "links")}
            if len(table) - len(values) != 1 or not values:
                raise InputError("Each change needs either `link` or `links`, and a new value.")
            links = names.one(table["link"]) if "link" in table else names.several(table["links"])
            editor.change(links, values)
        tolled, counts = names.each(self.tolls)
        editor.own["toll"][tolled] = amounts("toll", list(self.tolls.values())).repeat(counts)
        editor.close(names.several(self.close))
        return editor.edited()

    def _classes(self, network: Network, base: Network) -> tuple[VehicleClass, ...]:
        classes = list(network.classes)
        for c, scale in _by_class("demand_scale", self.demand_scale, network).items():
            classes[c] = _scaled(classes[c], scale)
        for c, factor in _by_class("toll_factor", self.toll_factor, network).items():
            classes[c] = replace(classes[c], toll_factor=factor)
        kept, added = np.split(network.toll, [base.n_links])
        retolled = (kept != base.toll).any() or added.any()
        if retolled and classes and not any(vehicles.toll_factor for vehicles in classes):
            raise InputError(
                "No class has a toll factor, so the new tolls would count for nothing. Set "
                "`toll_factor`, the time that one unit of toll is worth."
            )
        return tuple(classes)


def _by_class(key: str, given: PerClass | None, network: Network) -> dict[int, float]:
    if isinstance(given, Mapping):
        return {class_position(network, name): amount(key, x) for name, x in given.items()}
    return {} if given is None else dict.fromkeys(range(len(network.classes)), amount(key, given))


def _scaled(vehicles: VehicleClass, scale: float) -> VehicleClass:
    if scale == 1:
        return vehicles
    trips, volume = vehicles.trips, vehicles.trips.volume * scale
    build = Trips if volume.min(initial=1) > 0 else Trips.of
    return replace(vehicles, trips=build(trips.origin, trips.destination, volume))
