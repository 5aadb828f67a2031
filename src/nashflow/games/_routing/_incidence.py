"""The links-by-routes incidence matrix M, in the form that multiplies fastest."""

from abc import abstractmethod

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.games._routing._kernels import multiply
from nashflow.roads.routes._chains import Condensed
from nashflow.roads.routes._known import KnownRoutes
from nashflow.roads.routes._products import along_routes
from nashflow.roads.routes._walks import spelled_out


class AbstractIncidence(eqx.Module):
    """M, with a zero column for each padding route."""

    @abstractmethod
    def onto_links(self, per_route: Array) -> Array:
        """M @ per_route."""

    @abstractmethod
    def along_routes(self, per_link: Array) -> Array:
        """M' @ per_link."""

    @abstractmethod
    def of(self, routes: KnownRoutes, n_links: int) -> AbstractIncidence:
        """The same form for other routes, with arrays of the same shape if possible."""


class Dense(AbstractIncidence):
    """The matrix itself, for a handful of routes."""

    matrix: Array

    def __init__(self, routes: KnownRoutes, n_links: int) -> None:
        matrix = np.empty((n_links, routes.fixed_cost.size))
        along_routes(routes.condensed, np.eye(n_links), matrix)
        self.matrix = jnp.asarray(matrix)

    def onto_links(self, per_route: Array) -> Array:
        return self.matrix @ per_route

    def along_routes(self, per_link: Array) -> Array:
        return per_link @ self.matrix

    def of(self, routes: KnownRoutes, n_links: int) -> Dense:
        return Dense(routes, n_links)


class Entries(AbstractIncidence):
    """The nonzero entries in order of route, in plain JAX: for small networks and any GPU.

    Padding entries point past the last route.
    """

    route: Array
    link: Array
    shape: tuple[int, int] = eqx.field(static=True)

    def __init__(self, routes: KnownRoutes, n_links: int, room: int = 0) -> None:
        count, size = routes.forest.n_routes, routes.fixed_cost.size
        first, links = spelled_out(routes.forest)
        room = room if room >= links.size else -(-links.size * size // count)
        numbers = np.append(np.arange(count), size).astype(np.int32)
        self.route = jax.device_put(np.repeat(numbers, np.diff(first, append=room)))
        self.link = jax.device_put(np.resize(links, room))
        self.shape = n_links, size

    def onto_links(self, per_route: Array) -> Array:
        values = per_route.at[self.route].get(mode="fill", fill_value=0, indices_are_sorted=True)
        return jax.ops.segment_sum(values, self.link, self.shape[0], mode="promise_in_bounds")

    def along_routes(self, per_link: Array) -> Array:
        # Left to itself, XLA would work out a link's cost afresh for each of its entries.
        per_link = jax.ops.segment_sum(per_link, jnp.arange(self.shape[0]), self.shape[0])
        values = per_link.at[self.link].get(mode="promise_in_bounds")
        return jax.ops.segment_sum(values, self.route, self.shape[1], indices_are_sorted=True)

    def of(self, routes: KnownRoutes, n_links: int) -> Entries:
        same = self.shape == (n_links, routes.fixed_cost.size)
        return Entries(routes, n_links, self.link.size if same else 0)


class Trees(AbstractIncidence):
    """Numba's passes over the prefix trees, for large networks on a CPU."""

    condensed: Condensed
    n_links: int = eqx.field(static=True)
    threads: int = eqx.field(static=True)

    def __init__(self, routes: KnownRoutes, n_links: int, threads: int) -> None:
        self.condensed = jax.device_put(routes.condensed)
        self.n_links, self.threads = n_links, threads

    def onto_links(self, per_route: Array) -> Array:
        return multiply(self.condensed, per_route, self.n_links, self.threads, transposed=False)

    def along_routes(self, per_link: Array) -> Array:
        return multiply(self.condensed, per_link, self.n_links, self.threads, transposed=True)

    def of(self, routes: KnownRoutes, n_links: int) -> Trees:
        return Trees(routes, n_links, self.threads)
