"""Populations of drivers who choose routes on a road network."""

import dataclasses
from functools import partial
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.core import Game, Remap, Simplices
from nashflow.games._routing._incidence import AbstractIncidence, readable
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network
from nashflow.roads.routes._discovery import Survey, dot, propose, revise, survey
from nashflow.roads.routes._forest import Forest, stack
from nashflow.roads.routes._plan import Plan
from nashflow.roads.routes._products import spelled_out
from nashflow.roads.routes._threads import each
from nashflow.roads.routes._travellers import Travellers


class RoutingGame(Game):
    """Route flows x, in passenger-car units, on one simplex for each pair; F(x) is route costs.

    `nashflow.games.routing` builds one. While routes are being discovered, x ends in padding, and
    `space.active` says which coordinates are routes that a run knows.

    Attributes:
        fixed_cost: Each route's tolls, distance charges and turn penalties.
    """

    space: Simplices
    fixed_cost: Array
    incidence: AbstractIncidence
    plan: Plan = eqx.field(static=True)
    discover_every: int | None = eqx.field(static=True)
    stage: int = eqx.field(static=True, default=0)

    def __call__(self, x: Array) -> Array:
        return self.observe(x, jnp.zeros(()))

    @property
    def noise_size(self) -> int:
        return self.network.n_links

    def observe(self, x: Array, noise: Array) -> Array:
        """Route costs, with `noise` added to the cost of each link."""
        link_cost = _link_cost(self.travellers, self.incidence.onto_links(jnp.asarray(x)))
        return self.incidence.along_routes(link_cost + noise) + self.fixed_cost

    @property
    def has_potential(self) -> bool:
        return self.travellers.cost.separable

    def potential(self, x: Array) -> Array:
        """The Rosenthal potential, or under the system objective the total cost."""
        if not self.has_potential:
            return super().potential(x)
        x = jnp.asarray(x)
        return _potential(self.travellers, self.incidence.onto_links(x)) + self.fixed_cost @ x

    def gap(self, x: Array) -> Array:
        """Total cost less the cost if all took a cheapest route: of the network, unless fixed."""
        return self.measures(x)["gap"]

    def relative_gap(self, x: Array) -> Array:
        """`gap` as a fraction of total cost."""
        return self.measures(x)["relative_gap"]

    def measures(self, x: Array) -> dict[str, Array]:
        """gap, relative_gap, total_cost, total_travel_time and any potential. Works under `jit`."""
        x, travellers = jnp.asarray(x), self.travellers
        if x.ndim > 1:
            rows = [self.of_run(run).measures(row) for run, row in enumerate(x)]
            return jax.tree.map(lambda *values: jnp.stack(values), *rows)
        flow = self.incidence.onto_links(x)
        if self.discover_every is None:
            cheapest = jnp.where(self.space.mass > 0, self.space.min(self(x)), 0.0)
            least = self.space.mass @ cheapest
        else:
            cost = jax.lax.stop_gradient(travellers.link_cost(flow))
            number = jax.ShapeDtypeStruct((), cost.dtype)
            least = jax.pure_callback(
                _LeastTotal(travellers), number, cost, vmap_method="sequential"
            )
        return travellers.measures(flow, self.fixed_cost @ x, least)

    # The network and its routes

    @property
    def travellers(self) -> Travellers:
        return self.plan.stages[self.stage]

    @property
    def network(self) -> Network:
        """The network as it now is, without any trips that were dropped."""
        return self.travellers.network

    @property
    def population(self) -> Indices:
        """The population of each player, as `nashflow.Mixed(learners, game.population)` takes it."""
        count = len(self.travellers.shares)
        return np.repeat(np.arange(count), self.n_players // count)

    @property
    def n_routes(self) -> int:
        """How many coordinates are routes. The rest are padding."""
        return self.incidence.forest.n_routes

    def route_links(self) -> list[Indices]:
        """The links of each route in order, as positions in the network's arrays."""
        first, links = spelled_out(self.incidence.on_host, self.network.n_links)
        return [links[start:stop] for start, stop in pairwise(first)]

    def route_nodes(self) -> list[tuple[Any, ...]]:
        """The ids of the nodes along each route."""
        net = self.network
        paths = (np.append(net.tail[links[0]], net.head[links]) for links in self.route_links())
        return [tuple(net.node_ids[path].tolist()) for path in paths]

    def link_flows(self, x: Any) -> Array:
        """The flow on each link, without preloads. Leading axes of `x` are kept."""
        return jnp.vectorize(self.incidence.onto_links, signature="(n)->(m)")(jnp.asarray(x, float))

    def class_flows(self, x: Any) -> Array:
        """One strategy's link flows in vehicles, with a row for each vehicle class."""
        layers, classes = self.travellers.layers, self.network.classes
        kind = np.repeat(
            [a.vehicles for a in layers], [a.pairs.stop - a.pairs.start for a in layers]
        )
        kind = kind[self.incidence.on_host.pair]
        own = (np.where(kind == k, x, 0.0) / vehicles.pce for k, vehicles in enumerate(classes))
        return jnp.stack([self.link_flows(flows) for flows in own])

    def of_run(self, run: int) -> "RoutingGame":
        """The game as one run of a batch knows it."""
        if self.space.active.ndim == 1:
            return self
        return eqx.tree_at(lambda game: game.space.active, self, self.space.active[run])

    def with_fixed_routes(self) -> "RoutingGame":
        """The game on the routes known now, to any run, as the theorems assume.

        Its strategies are the first `n_routes` coordinates of this game's.
        """
        forest = stack([self.incidence.on_host])
        return dataclasses.replace(self.on(forest), discover_every=None)

    def on(self, forest: Forest, active: Any = None, stage: int | None = None) -> "RoutingGame":
        """The game with the routes of `forest`."""
        stage = self.stage if stage is None else stage
        travellers = self.plan.stages[stage]
        space = simplices(travellers, forest, active)
        fixed = jax.device_put(travellers.fixed_costs(forest))
        incidence = self.incidence.of(forest, travellers.network.n_links)
        return RoutingGame(space, fixed, incidence, self.plan, self.discover_every, stage)

    # Hooks

    def own_equilibrium(self, tol: float) -> tuple[Game, Array] | None:
        from nashflow.games._routing._solved import solved

        return None if self.discover_every is None else solved(self, tol)

    @property
    def refine_every(self) -> int | None:
        return self.discover_every

    def refine(self, x: Array) -> tuple["RoutingGame", Remap]:
        """Drop routes that have died out, and add those that beat the known ones without noise."""
        return self._revised(x, self.stage, readable(self.fixed_cost))

    def survey(self, x: Array) -> dict[str, Any]:
        return self._revised(x, self.stage, readable(self.fixed_cost), measure_only=True)[
            1
        ].measures

    @property
    def change_steps(self) -> tuple[int, ...]:
        return tuple(step for step in self.plan.stages if step > self.stage)

    def change(self, x: Array, done: int) -> tuple["RoutingGame", Remap]:
        """Drivers on a route that is now closed join their pair's others, or take the cheapest."""
        return self._revised(x, done, self.plan.stages[done].fixed_costs(self.incidence.on_host))

    def snapshot(self) -> dict[str, Any]:
        forest = self.incidence.on_host
        return stack([forest])._asdict() | {
            "room": np.array([forest.parent.size, forest.leaf.size]),
            "active": np.asarray(self.space.active),
            "stage": np.array(self.stage),
            "digest": np.frombuffer(self.plan.digest, np.uint8),
        }

    def restore(self, saved: dict[str, Any]) -> "RoutingGame":
        forest = stack([Forest(*(saved[name] for name in Forest._fields))], *saved["room"])
        return self.on(forest, saved["active"], int(saved["stage"]))

    def _revised(
        self, x: Array, stage: int, fixed: Floats, measure_only: bool = False
    ) -> tuple["RoutingGame", Remap]:
        travellers, forest = self.plan.stages[stage], self.incidence.on_host
        rows = readable(x).reshape(-1, self.size)
        masks = readable(self.space.active).reshape(-1, self.size)
        each_run = travellers if len(rows) == 1 else travellers.on_one_thread()
        explore = stage == self.stage
        payable = fixed if explore else np.where(np.isinf(fixed), 0.0, fixed)

        def consider(run: int) -> tuple[Survey, Any]:
            seen = survey(each_run, forest, payable, rows[run])
            state = rows[run], masks[run % len(masks)]
            wish = None if measure_only else propose(each_run, forest, fixed, *state, seen, explore)
            return seen.measures, wish

        measured, proposals = zip(
            *each(travellers.threads, consider, range(len(rows))), strict=True
        )
        measures = {k: np.reshape([m[k] for m in measured], x.shape[:-1]) for k in measured[0]}
        measures["routes"] = np.broadcast_to(np.count_nonzero(masks, axis=1), len(rows)).reshape(
            x.shape[:-1]
        )
        groups = np.arange(self.n_players, dtype=np.int32), np.zeros(self.n_players, bool)
        settled = (
            not p.entry.any() and np.array_equal(p.keep, masks[r % len(masks)])
            for r, p in enumerate(proposals)
        )
        if measure_only or (explore and all(settled)):
            same = np.arange(self.size, dtype=np.int32), np.zeros(self.size, bool)
            return self, Remap(*same, *groups, x, measures)
        new = revise(travellers, forest, rows, list(proposals))
        active, fresh, strategy = (
            a.reshape(*x.shape[:-1], -1) for a in (new.active, new.fresh, new.x)
        )
        return self.on(new.forest, active, stage), Remap(
            new.source, fresh, *groups, strategy, measures
        )

    def __repr__(self) -> str:
        how = "fixed" if self.discover_every is None else "known"
        return f"<RoutingGame on {self.network.name}: {self.n_players} pairs, {self.n_routes} {how} routes>"


def simplices(travellers: Travellers, forest: Forest, active: Any = None) -> Simplices:
    """One simplex for each pair, over its routes in `forest`."""
    if forest.leaf.size == forest.n_routes and active is None:
        return Simplices(forest.pair, travellers.mass)
    active = np.arange(forest.leaf.size) < forest.n_routes if active is None else active
    # Checks are skipped, and groups count as ragged, so that the type never changes.
    space = object.__new__(Simplices)
    group, mass, active = jax.device_put((forest.pair, travellers.mass, active))
    vars(space).update(group=group, mass=mass, active=active, width=None)
    return space


@dataclasses.dataclass(frozen=True)
class _LeastTotal:
    """What all would pay on cheapest routes. Equal instances share compiled code."""

    travellers: Travellers

    def __call__(self, link_cost: Array) -> Any:
        least = self.travellers.least_costs(np.asarray(link_cost, np.float64))
        return np.asarray(dot(self.travellers.mass, least), link_cost.dtype)


# Differentiating the formulas themselves would give NaN on empty links.


@partial(jax.custom_jvp, nondiff_argnums=[0])
def _separable_cost(travellers: Travellers, flow: Array) -> Array:
    return travellers.link_cost(flow)


@_separable_cost.defjvp
def _(travellers: Travellers, primals: Any, tangents: Any) -> tuple[Array, Array]:
    slope = travellers.cost.slope(primals[0] + travellers.preload)
    return _separable_cost(travellers, *primals), slope * tangents[0]


def _link_cost(travellers: Travellers, flow: Array) -> Array:
    if travellers.cost.separable:
        return _separable_cost(travellers, flow)
    return travellers.link_cost(flow)


@partial(jax.custom_jvp, nondiff_argnums=[0])
def _potential(travellers: Travellers, flow: Array) -> Array:
    return travellers.potential(flow, 0.0)


@_potential.defjvp
def _(travellers: Travellers, primals: Any, tangents: Any) -> tuple[Array, Array]:
    return _potential(travellers, *primals), _separable_cost(travellers, *primals) @ tangents[0]
