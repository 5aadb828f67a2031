"""The system optimum, what selfish routing loses against it, and the tolls that restore it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats
from nashflow.roads._network import Network
from nashflow.roads._tabular import Table, Tabular
from nashflow.roads.assignment._result import Assignment
from nashflow.roads.modelling._compare import Comparison, solved
from nashflow.roads.modelling._naming import link_keys
from nashflow.roads.modelling._totals import total_cost


def system_optimum(network: Network | Assignment, gap: float = 1e-10, **options: Any) -> Assignment:
    """The flows of least total cost, which is the result's `objective`.

    The total is time, turn penalties, tolls and distance terms over passenger cars, plus the delay
    that they cause the preload. An assignment in place of the network is a warm start. Options
    are those of `assign`.
    """
    return solved(network, gap, **options | {"objective": "system"})


@dataclass(frozen=True, eq=False, repr=False)
class Anarchy(Tabular):
    """The user equilibrium and the system optimum, with the total that the latter minimises."""

    equilibrium: Assignment
    optimum: Assignment

    @property
    def equilibrium_cost(self) -> float:
        """The equilibrium's total cost."""
        return total_cost(self.equilibrium)

    @property
    def optimum_cost(self) -> float:
        """The optimum's total cost."""
        return total_cost(self.optimum)

    @property
    def ratio(self) -> float:
        """The price of anarchy: the equilibrium's total cost over the optimum's."""
        return self.equilibrium_cost / self.optimum_cost if self.optimum_cost else 1.0

    def table(self) -> Table:
        """A row for each link, with the equilibrium as before and the optimum as after."""
        return Comparison(self.equilibrium, self.optimum).table()

    def __repr__(self) -> str:
        return f"<Price of anarchy of {self.optimum.network.name}: {self.ratio:.8g}>"


def price_of_anarchy(network: Network | Assignment, gap: float = 1e-10, **options: Any) -> Anarchy:
    """Solve for both the user equilibrium and the system optimum. Options are those of `assign`."""
    user = options | {"objective": "user"}
    if not isinstance(network, Network):
        optimum = system_optimum(network, gap, **options)
        return Anarchy(solved(network, gap, **user), optimum)
    network.cost.marginal()  # which may refuse, so before solving
    equilibrium = solved(network, gap, **user)
    return Anarchy(equilibrium, system_optimum(equilibrium, gap, **options))


@dataclass(frozen=True, eq=False)
class Tolls(Tabular):
    """Marginal-cost tolls, on top of any that the network has.

    Attributes:
        delay: The time that one more passenger car on each link costs all the others, at the
            `optimum`. This is the toll, in time units.
    """

    optimum: Assignment
    delay: Floats

    def tolled_network(self) -> Network:
        """The network whose user equilibrium is the system optimum.

        Its tolls rise by the delay over the toll factor. Without a toll factor, the delays
        become the tolls, and the factor 1.
        """
        network = self.optimum.network
        factor, *others = {vehicles.toll_factor for vehicles in network.classes}
        if others:
            raise InputError(
                "The classes have different toll factors, so no one toll is worth the same delay "
                "to all. Charge each class its own, from `table()`."
            )
        if factor:
            return replace(network, toll=network.toll + self.delay / factor)
        classes = tuple(replace(vehicles, toll_factor=1.0) for vehicles in network.classes)
        return replace(network, toll=self.delay, classes=classes)

    def table(self) -> Table:
        """A row for each link, with `toll_<name>` in money for each class with a toll factor."""
        network = self.optimum.network
        money = {
            f"toll_{v.name}": self.delay / v.toll_factor for v in network.classes if v.toll_factor
        }
        return link_keys(network) | {"flow": self.optimum.flow, "delay": self.delay} | money


def marginal_tolls(network: Network | Assignment, gap: float = 1e-10, **options: Any) -> Tolls:
    """The tolls under which drivers choose the system optimum. Options are those of `assign`."""
    optimum = system_optimum(network, gap, **options)
    load = optimum.flow + optimum.network.background
    return Tolls(optimum, np.asarray(load * optimum.network.cost.slope(load)))
