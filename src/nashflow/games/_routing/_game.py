"""Populations of drivers who choose routes on a road network."""

import dataclasses
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._digest import digest
from nashflow._errors import InputError
from nashflow.core import Game, Remap, Simplices
from nashflow.core._arrays import is_traced
from nashflow.dynamics._identity import Identity, settings_of
from nashflow.games._routing._identity import network_identity
from nashflow.games._routing._incidence import AbstractIncidence
from nashflow.games._routing._kernels import readable
from nashflow.games._routing._links import least_total, link_cost, link_potential
from nashflow.roads._arrays import Indices
from nashflow.roads._network import Network
from nashflow.roads.routes._discovery import Measures, Revision, adapt, discover, measure
from nashflow.roads.routes._forest import Forest, stack
from nashflow.roads.routes._known import KnownRoutes
from nashflow.roads.routes._plan import Plan
from nashflow.roads.routes._travellers import Travellers
from nashflow.roads.routes._walks import spelled_out


class RoutingGame(Game):
    """Route flows x, in passenger-car units, on one simplex for each pair; F(x) is route costs.

    `nashflow.games.routing` builds one. While routes are being discovered, x ends in padding, and
    `space.active` says which coordinates are routes that a run knows.
    """

    space: Simplices
    routes: KnownRoutes
    incidence: AbstractIncidence
    plan: Plan = eqx.field(static=True)
    discover_every: int | None = eqx.field(static=True)
    stage: int = eqx.field(static=True, default=0)
    daily_until: int = eqx.field(static=True, default=0)

    def __call__(self, x: Array) -> Array:
        return self.observe(x, jnp.zeros(()))

    @property
    def noise_size(self) -> int:
        return self.network.n_links

    def observe(self, x: Array, noise: Array) -> Array:
        """Route costs, with `noise` added to the cost of each link."""
        cost = link_cost(self.travellers, self.incidence.onto_links(self._vector(x)))
        return self.incidence.along_routes(cost + noise) + self.fixed_cost

    @property
    def fixed_cost(self) -> Array:
        """Each route's tolls, distance charges and turn penalties."""
        return jnp.asarray(self.routes.fixed_cost)

    @property
    def known_monotone(self) -> bool:
        return self.travellers.cost.separable

    @property
    def has_potential(self) -> bool:
        return self.travellers.cost.separable

    def potential(self, x: Array) -> Array:
        """The Rosenthal potential, or under the system objective the total cost."""
        if not self.has_potential:
            return super().potential(x)
        x = self._vector(x)
        return link_potential(self.travellers, self.incidence.onto_links(x)) + self.fixed_cost @ x

    def gap(self, x: Array) -> Array:
        """Total cost less the cost if all took a cheapest route: of the network, unless fixed."""
        return self.measures(x)["gap"]

    def relative_gap(self, x: Array) -> Array:
        """`gap` as a fraction of total cost."""
        return self.measures(x)["relative_gap"]

    def measures(self, x: Array) -> dict[str, Array]:
        """gap, relative_gap, total_cost, total_travel_time and any potential. Works under `jit`."""
        x, travellers = self._vector(x), self.travellers
        if x.ndim > 1:
            rows = [self.of_run(run).measures(row) for run, row in enumerate(x)]
            return jax.tree.map(lambda *values: jnp.stack(values), *rows)
        flow = self.incidence.onto_links(x)
        if self.discover_every is None:
            cheapest = jnp.where(self.space.mass > 0, self.space.min(self(x)), 0.0)
            least = self.space.mass @ cheapest
        else:
            least = least_total(travellers, flow)
        turning = 0.0 if self.routes.turn_time is None else x @ self.routes.turn_time
        return travellers.measures(flow, self.fixed_cost @ x, turning, least)

    def _vector(self, x: Any) -> Array:
        """Refuse flows on routes that this game does not know: they are a later game's."""
        x = jnp.atleast_1d(jnp.asarray(x, float))
        foreign = x.shape[-1] != self.size
        if not foreign and not is_traced((x, self)):
            foreign = bool((np.asarray(x)[..., self.n_routes :] > 0).any())
        if foreign:
            raise InputError(
                f"`x` is not a strategy of this game, which knows {self.n_routes:,} routes. Routes "
                "change on the way, so read a result's `x` with its own `game`, as in "
                "`run.game.link_flows(run.x)`."
            )
        return x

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
        """Each player's population, as `Mixed(learners, game.population)` takes it."""
        count = len(self.travellers.shares)
        return np.repeat(np.arange(count), self.n_players // count)

    @property
    def n_routes(self) -> int:
        """How many coordinates are routes. The rest are padding."""
        return self.routes.forest.n_routes

    def route_links(self) -> list[Indices]:
        """The links of each route in order, as positions in the network's arrays."""
        first, links = spelled_out(self.on_host.forest)
        return [links[start:stop] for start, stop in pairwise(first)]

    def route_nodes(self) -> list[tuple[Any, ...]]:
        """The ids of the nodes along each route."""
        net = self.network
        paths = (np.append(net.tail[links[0]], net.head[links]) for links in self.route_links())
        return [tuple(net.node_ids[path].tolist()) for path in paths]

    def link_flows(self, x: Any) -> Array:
        """The flow on each link, without preloads. Leading axes of `x` are kept."""
        return jnp.vectorize(self.incidence.onto_links, signature="(n)->(m)")(self._vector(x))

    def class_flows(self, x: Any) -> Array:
        """One strategy's link flows in vehicles, with a row for each vehicle class."""
        kind, classes = (
            self.travellers.vehicle_class[self.on_host.forest.pair],
            self.network.classes,
        )
        own = (
            np.where(kind == k, self._vector(x), 0.0) / vehicles.pce
            for k, vehicles in enumerate(classes)
        )
        return jnp.stack([self.link_flows(flows) for flows in own])

    def of_run(self, run: int) -> RoutingGame:
        """The game as one run of a batch knows it."""
        if self.space.active.ndim == 1:
            return self
        return eqx.tree_at(lambda game: game.space.active, self, self.space.active[run])

    def with_fixed_routes(self) -> RoutingGame:
        """The game on the routes known now, to any run, as the theorems assume.

        Its strategies are the first `n_routes` coordinates of this game's.
        """
        routes = KnownRoutes.of(self.travellers, stack([self.on_host.forest]))
        return dataclasses.replace(self.on(routes), discover_every=None)

    @property
    def on_host(self) -> KnownRoutes:
        return jax.tree.map(readable, self.routes)

    def on(self, routes: KnownRoutes, active: Any = None, stage: int | None = None) -> RoutingGame:
        """The game with other routes, of which the `active` ones are known."""
        stage = self.stage if stage is None else stage
        travellers = self.plan.stages[stage]
        space = simplices(travellers, routes.forest, active)
        incidence = self.incidence.of(routes, travellers.network.n_links)
        return dataclasses.replace(
            self, space=space, routes=routes, incidence=incidence, stage=stage
        )

    # Hooks

    def loss_range(self) -> tuple[Any, Any] | None:
        from nashflow.games._routing._range import cost_range

        return cost_range(self)

    def own_equilibrium(self, tol: float) -> tuple[Game, Array] | None:
        from nashflow.games._routing._solved import solved

        return None if self.discover_every is None else solved(self, tol)

    @property
    def refine_every(self) -> int | None:
        return self.discover_every

    def next_refinement(self, done: int) -> int:
        """Searches are counted from the latest change, or from the last of the daily ones."""
        if done <= self.daily_until:
            return done
        first = max(self.daily_until, self.stage if self.stage <= done else 0)
        return first + super().next_refinement(done - first)

    def refine(self, x: Array) -> tuple[RoutingGame, Remap]:
        """Drop routes that have died out, and add those that beat the known ones without noise."""
        flows, active = self._by_run(x)
        measures, revision = discover(self.travellers, self.on_host, flows, active, self.stage > 0)
        return self._revised(x, revision, self.stage, measures)

    def survey(self, x: Array) -> dict[str, Any]:
        return _like(x, measure(self.travellers, self.on_host, *self._by_run(x)))

    @property
    def change_steps(self) -> tuple[int, ...]:
        return tuple(s for s in self.plan.stages if s > self.stage and self.discover_every)

    def change(self, x: Array, done: int) -> tuple[RoutingGame, Remap]:
        """Drivers on a route that is now closed take the cheapest that is open."""
        revision = adapt(self.plan.stages[done], self.on_host.forest, *self._by_run(x))
        game, remap = self._revised(x, revision, done, {})
        return game, dataclasses.replace(remap, changed=True)

    def without_schedule(self) -> RoutingGame:
        """The game of today alone, so that no day of a change or a search compiles anew."""
        every = self.discover_every and 1
        plan = self.plan.alone(self.stage)
        return dataclasses.replace(self, plan=plan, discover_every=every, stage=0, daily_until=0)

    def identity(self) -> Identity:
        """What a stored run of this game was computed from. `threads` and `backend` are not."""
        routes = digest(stack([self.on_host.forest]))
        identity = settings_of(
            objective=self.plan.objective,
            populations=self.travellers.shares,
            discover_every=self.discover_every,
            daily_until=self.daily_until,
            changed_at=self.stage,
            # Which of two equal free-flow routes comes first is no data, and a file has its own.
            routes=routes if self.discover_every is None else self.n_routes,
        )
        for step, travellers in self.plan.stages.items():
            name = f"network after step {step}" if step else "network"
            identity |= network_identity(travellers.network, name)
        return identity | Identity(traces={"routes": routes})

    def snapshot(self) -> dict[str, Any]:
        forest = self.on_host.forest
        return stack([forest])._asdict() | {
            "room": np.array([forest.parent.size, forest.leaf.size]),
            "active": np.asarray(self.space.active),
            "stage": np.array(self.stage),
        }

    def restore(self, saved: dict[str, Any]) -> RoutingGame:
        forest = stack([Forest(*(saved[name] for name in Forest._fields))], *saved["room"])
        stage = int(saved["stage"])
        return self.on(KnownRoutes.of(self.plan.stages[stage], forest), saved["active"], stage)

    def _by_run(self, x: Array) -> tuple[Any, Any]:
        flows, active = (readable(a).reshape(-1, self.size) for a in (x, self.space.active))
        return flows, active if len(active) == len(flows) else active.repeat(len(flows), axis=0)

    def _revised(
        self, x: Array, new: Revision | None, stage: int, measures: Measures
    ) -> tuple[RoutingGame, Remap]:
        if new is None:
            game, (source, fresh), strategy = self, _unmoved(self.size), x
        else:
            rows = _like(x, {"active": new.active, "fresh": new.fresh, "x": new.x})
            game = self.on(new.routes, rows["active"], stage)
            source, fresh, strategy = new.source, rows["fresh"], rows["x"]
        return game, Remap(source, fresh, *_unmoved(self.n_players), strategy, _like(x, measures))

    def __repr__(self) -> str:
        how = "fixed" if self.discover_every is None else "known"
        counts = f"{self.n_players} pairs, {self.n_routes} {how} routes"
        return f"<RoutingGame on {self.network.name}: {counts}>"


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


def _unmoved(size: int) -> tuple[Any, Any]:
    return np.arange(size, dtype=np.int32), np.zeros(size, bool)


def _like(x: Array, by_run: dict[str, Any]) -> dict[str, Any]:
    """Without the axis of runs, unless `x` has one."""
    return by_run if np.ndim(x) == 2 else {name: rows[0] for name, rows in by_run.items()}
