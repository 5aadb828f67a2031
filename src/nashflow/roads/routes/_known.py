"""The routes that travellers know, ready to be loaded and priced."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nashflow.roads._arrays import Floats
from nashflow.roads.routes._chains import Condensed, condense
from nashflow.roads.routes._forest import Forest, stack, zeros
from nashflow.roads.routes._products import route_sums
from nashflow.roads.routes._travellers import Travellers
from nashflow.roads.routes._walks import turn_penalties

_SPARE_ROUTES = 100_000  # over some hundred steps, they cost what compiling again does


class KnownRoutes(NamedTuple):
    """A forest, its condensed form, and each route's tolls, distance charges and turn penalties.

    `fixed_cost` is infinite for a route that its class may not take. `turn_time` is its part
    from turns, if the network has any.
    """

    forest: Forest
    condensed: Condensed
    fixed_cost: Floats
    turn_time: Floats | None

    @classmethod
    def of(cls, travellers: Travellers, forest: Forest) -> Self:
        network, threads = travellers.network, travellers.threads
        condensed, fixed = condense(forest, network.n_links, threads), zeros(forest.leaf.size)
        for vehicles, link_cost in enumerate(travellers.fixed):
            if np.any(link_cost):
                cost = route_sums(condensed, link_cost, threads)
                for trees in (a.trees for a in travellers.layers if a.vehicles == vehicles):
                    own = slice(*forest.first_route[[trees.start, trees.stop]])
                    fixed[own] = cost[own]
        if network.turns is None:
            return cls(forest, condensed, fixed, None)
        turn_time = turn_penalties(forest, network.turns, network.n_links)
        return cls(forest, condensed, np.add(fixed, turn_time, out=fixed), turn_time)


def padded(parts: Sequence[Forest], like: Forest | None = None) -> Forest:
    """The parts as one forest with room to grow, in arrays as long as those of `like` if they suit.

    Arrays of another length make JAX compile again, while spare routes slow every step.
    """
    nodes, routes = sum(part.n_nodes for part in parts), sum(part.n_routes for part in parts)
    if like and nodes <= like.parent.size and routes <= like.leaf.size <= _room(_room(routes)):
        return stack(parts, like.parent.size, like.leaf.size)
    return stack(parts, 4 * nodes + 1024 if nodes < 10**7 else 2 * nodes, _room(routes))


def _room(routes: int) -> int:
    return routes + routes // 12 + min(4 * routes + 32, _SPARE_ROUTES)
