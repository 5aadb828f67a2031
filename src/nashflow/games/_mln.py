"""The machine learning network: Nagurney and Wolf's service-oriented internet, made quadratic."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Orthant
from nashflow.core._arrays import is_traced, numbers
from nashflow.core._checks import whole
from nashflow.core._compile import compiled
from nashflow.core._explicit import Dense
from nashflow.core._game import NumPyGame, players_of
from nashflow.core._players import gather

from ._checks import parameter

_MAX_DRAWS = 1000


class Economy(NamedTuple):
    """The parameters that `mln` describes."""

    demand: Any
    demand_slopes: Any
    quality_value: Any
    production_costs: Any
    quality_costs: Any
    quality_savings: Any
    pricing_costs: Any


class MLN(NumPyGame):
    """Service providers come first, then network providers. F(x) = `matrix` x + `offset`."""

    economy: Economy
    matrix: Array
    offset: Array
    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        return self.matrix @ self._vector(x) + self.offset

    def routes(self, x: Array) -> Array:
        """Volume, quality and price, each indexed by service provider, network and market."""
        shape = self.economy.demand.shape
        return jnp.asarray(x)[np.argsort(_player_order(shape))].reshape(3, *shape)

    def demand_prices(self, x: Array) -> Array:
        """What the markets pay per unit on each route."""
        economy, (volume, quality, _) = self.economy, self.routes(x)
        glut = (economy.demand_slopes @ volume.ravel()).reshape(volume.shape)
        return economy.demand + economy.quality_value * quality - glut

    def costs(self, x: Array) -> Array:
        economy, (volume, quality, price) = self.economy, self.routes(x)
        output = volume.sum((1, 2))
        sales = ((self.demand_prices(x) - price) * volume).sum((1, 2))
        transport = (economy.quality_costs * quality - economy.quality_savings) * quality
        networks = (transport + (economy.pricing_costs * price - volume) * price).sum((0, 2))
        return jnp.concatenate([economy.production_costs * output**2 + output - sales, networks])

    @property
    def smooth_convex(self) -> bool:
        """Each cost is quadratic, with the player's diagonal block of `matrix` as its Hessian."""
        if is_traced(self.matrix):
            return False
        matrix = np.asarray(self.matrix)
        players = np.split(np.arange(self.size), players_of(self).sizes.cumsum()[:-1])
        return all(np.linalg.eigvalsh(matrix[np.ix_(own, own)])[0] > 0 for own in players)

    @property
    def affine_form(self) -> tuple[Array, Array]:
        return self.matrix, self.offset

    @property
    def explicit_form(self) -> Dense:
        return Dense(np.asarray(self.matrix), np.asarray(self.offset))


def mln(
    *,
    demand: Any,
    demand_slopes: Any,
    quality_value: Any,
    production_costs: Any,
    quality_costs: Any,
    quality_savings: Any,
    pricing_costs: Any,
) -> MLN:
    """A market in which service providers send data over network providers' links to markets.

    On each route (service, network, market) the service provider chooses a volume Q, and the
    network provider a quality q and a price p, all nonnegative. The market pays
    `demand + quality_value * q - demand_slopes @ Q` a unit. A service provider with total volume S
    pays p Q on each route and `production_costs * S**2 + S`. A network provider earns p Q less
    `quality_costs * q**2 - quality_savings * q + pricing_costs * p**2`. It need not be monotone.

    Args:
        demand: An array with axes (service, network, market).
        demand_slopes: A square matrix over routes, in the order of `demand.ravel()`.
        production_costs: One number per service provider.
        quality_value: Shaped like `demand`, as are the last three arguments.
    """
    shape = numbers(demand, "demand").shape
    if len(shape) != 3 or 0 in shape:
        raise InputError(f"`demand` has shape {shape}. Give it axes (service, network, market).")
    economy = Economy(
        parameter(demand, "demand", shape, least=0),
        parameter(demand_slopes, "demand_slopes", (int(np.prod(shape)),) * 2, least=0),
        parameter(quality_value, "quality_value", shape, least=0),
        parameter(production_costs, "production_costs", shape[:1], least=0),
        parameter(quality_costs, "quality_costs", shape, above=0),
        parameter(quality_savings, "quality_savings", shape, least=0),
        parameter(pricing_costs, "pricing_costs", shape, above=0),
    )
    services, networks, markets = shape
    offer = Orthant((services, markets))
    space, players = gather([Orthant((networks, markets))] * services + [(offer, offer)] * networks)
    matrix, offset = _affine_form(economy)
    return MLN(economy=economy, matrix=matrix, offset=offset, space=space, players=players)


def random_mln(seed: int = 0, *, services: int = 3, networks: int = 2, markets: int = 2) -> MLN:
    """A strongly monotone `mln`, drawn from the ranges that Gemp and Mahadevan's code uses.

    Draws that are not monotone are rejected: about a third at the default size, and nearly all
    beyond 100 routes.
    """
    shape = whole("services", services), whole("networks", networks), whole("markets", markets)
    random = np.random.default_rng(whole("seed", seed, 0))
    for _ in range(_MAX_DRAWS):
        economy = _draw(random, shape)
        matrix = np.asarray(_affine_form(economy)[0])
        if np.linalg.eigvalsh(matrix + matrix.T)[0] > 0:
            return mln(**economy._asdict())
    raise InputError(
        f"None of {_MAX_DRAWS} networks of size {shape} was monotone. "
        "Ask for a smaller one, or give your own parameters to `mln`."
    )


def _draw(random: np.random.Generator, shape: tuple[int, int, int]) -> Economy:
    routes = np.arange(np.prod(shape))
    slopes = np.zeros((routes.size, routes.size))
    rivals = (routes + random.integers(1, max(routes.size, 2), routes.size)) % routes.size
    slopes[routes, rivals] = random.uniform(0, 2.5, routes.size)
    slopes[routes, routes] = random.uniform(0, 5, routes.size)
    return Economy(
        demand=random.uniform(0, 300, shape),
        demand_slopes=slopes,
        quality_value=random.uniform(0, 1, shape),
        production_costs=random.uniform(0, 3, shape[0]),
        quality_costs=random.uniform(0, 2, shape),
        quality_savings=random.uniform(0, 2, shape),
        pricing_costs=random.uniform(0, 3, shape),
    )


@compiled
def _affine_form(economy: Economy) -> tuple[Array, Array]:
    shape, size = economy.demand.shape, economy.demand.size
    service = np.repeat(np.arange(shape[0]), shape[1] * shape[2])
    slopes, production = economy.demand_slopes, economy.production_costs[service, None]
    volumes = slopes + np.equal.outer(service, service) * (slopes.T + 2 * production)
    one, zero = jnp.eye(size), jnp.zeros((size, size))
    matrix = jnp.block(
        [
            [volumes, -jnp.diag(economy.quality_value.ravel()), one],
            [zero, 2 * jnp.diag(economy.quality_costs.ravel()), zero],
            [-one, zero, 2 * jnp.diag(economy.pricing_costs.ravel())],
        ]
    )
    offset = jnp.stack([1 - economy.demand, -economy.quality_savings, jnp.zeros(shape)]).ravel()
    order = _player_order(shape)
    return matrix[np.ix_(order, order)], offset[order]


def _player_order(shape: tuple[int, ...]) -> np.ndarray:
    """Where each coordinate of a joint strategy lies in the stack of volume, quality and price."""
    index = np.arange(3 * np.prod(shape)).reshape(3, *shape)
    return np.concatenate([index[0].ravel(), np.moveaxis(index[1:], 2, 0).ravel()])
