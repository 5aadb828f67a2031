"""The least and the most that each route can cost."""

import numpy as np

from nashflow.games._routing._game import RoutingGame
from nashflow.roads._arrays import Floats
from nashflow.roads.routes._walks import spelled_out


def cost_range(game: RoutingGame) -> tuple[Floats, Floats] | None:
    """A link carries at least the pairs that cannot avoid it, and at most those that can use it."""
    if not game.travellers.cost.separable:
        return None
    forest, n_links = game.on_host.forest, game.network.n_links
    first, links = spelled_out(forest)
    route = np.repeat(np.arange(forest.n_routes), np.diff(first))
    # With turn rules, a route may pass a link more than once.
    visits, passes = np.unique(route * n_links + links, return_counts=True)
    owner = forest.pair[visits // n_links].astype(int)
    uses, use, routes = np.unique(owner * n_links + visits % n_links, False, True, True)
    pair, link = np.divmod(uses, n_links)
    most_passes = np.zeros(uses.size, int)
    np.maximum.at(most_passes, use, passes)
    unavoidable = routes == np.bincount(forest.pair[: forest.n_routes])[pair]

    def route_costs(times: np.ndarray) -> Floats:
        flow = np.bincount(link, game.travellers.mass[pair] * times, n_links)
        on_routes = np.bincount(route, game.travellers.link_cost(flow)[links], game.size)
        return on_routes + np.asarray(game.fixed_cost)

    return route_costs(unavoidable), route_costs(most_passes)
