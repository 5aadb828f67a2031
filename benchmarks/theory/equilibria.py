"""What is built on `solve`: constraints, derivatives, best responses and the price of anarchy."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize, minimize_scalar

import nashflow as nf
from benchmarks import harness
from benchmarks.harness import Row
from benchmarks.theory.problems import by_daqp, market, monotone, random

versus = partial(harness.versus, tolerance=1e-6)


def rows() -> Iterator[Row]:
    for job in (linear_constraints, gradient, best_responses, price_of_anarchy):
        yield from map(job, (10, 1000))
    yield from map(curved_constraint, (10, 300))
    yield from map(adversary, (10, 200))


def linear_constraints(n: int) -> Row:
    matrix, offset, lower, upper = monotone(n)
    rows, bounds = random.normal(size=(n // 5, n)) / np.sqrt(n), random.uniform(0, 0.1, n // 5)
    limits = np.append(lower, np.full(n // 5, -1e30)), np.append(upper, bounds)

    def ours() -> np.ndarray:
        game = nf.Game.affine(matrix, offset, nf.Box(lower, upper))
        return np.asarray(nf.solve(game, constraints=nf.Linear(rows, bounds)).x)

    case = f"solve, affine, {n:,} variables under {n // 5} `Linear` rows"
    return versus(case, ours, "DAQP", lambda: by_daqp(matrix, offset, *limits, rows=rows))


def _emissions(x, limit):
    return x @ x - limit


def curved_constraint(n: int) -> Row:
    intercept, costs, capacities, (_, offset, lower, upper) = market(n)
    game = nf.games.cournot(intercept, 1, costs, capacities=capacities)
    limit = nf.Inequality(_emissions, parameters=n / 2)

    def potential(x: np.ndarray) -> tuple[float, np.ndarray]:
        return ((x @ x + x.sum() ** 2) / 2 + offset @ x) / n, (x + x.sum() + offset) / n

    def slsqp() -> np.ndarray:
        ball = {"type": "ineq", "fun": lambda x: -_emissions(x, n / 2), "jac": lambda x: -2 * x}
        given = {"jac": True, "bounds": np.c_[lower, upper], "constraints": ball, "tol": 1e-12}
        return minimize(potential, lower, method="SLSQP", **given).x

    return versus(
        f"solve, Cournot, {n:,} firms under an `Inequality`",
        lambda: np.asarray(nf.solve(game, constraints=limit).x),
        "SLSQP on the potential",
        slsqp,
        tolerance=1e-3,
    )


def gradient(n: int) -> Row:
    matrix, offset, lower, upper = monotone(n)

    @jax.jit
    @jax.grad
    def ours(offset: jax.Array, matrix: jax.Array) -> jax.Array:
        return jnp.sum(nf.solve(nf.Game.affine(matrix, offset, nf.Box(lower, upper))).x ** 2)

    def adjoint() -> np.ndarray:
        x, slope = by_daqp(matrix, offset, lower, upper), np.zeros(n)
        free = np.abs(x) < 1 - 1e-8
        slope[free] = np.linalg.solve(matrix[np.ix_(free, free)].T, -2 * x[free])
        return slope

    case = f"`jit(grad)` through solve, affine, {n:,} variables"
    return versus(case, lambda: np.asarray(ours(offset, matrix)), "DAQP and its adjoint", adjoint)


def best_responses(n: int) -> Row:
    costs, x = random.uniform(0.5, 1.5, n) / n, random.uniform(0.01, 1, n)
    game = nf.games.resource_allocation(costs)

    def gain(price: float, own: float, others: float) -> float:
        def cost(y: float) -> float:
            return price * y - y / (y + others)

        inside = minimize_scalar(cost, bounds=(0.01, 1), options={"xatol": 1e-6}).fun
        return cost(own) - min(inside, cost(0.01), cost(1))

    return versus(
        f"`best_responses`, resource allocation, {n:,} users",
        lambda: np.asarray(nf.best_responses(game, x).gains),
        "SciPy minimize_scalar",
        lambda: list(map(gain, costs, x, x.sum() - x, strict=True)),
        tolerance=1e-9,
    )


def price_of_anarchy(n: int) -> Row:
    intercept, costs, capacities, (matrix, *rest) = market(n)
    game = nf.games.cournot(intercept, 1, costs, quadratic_costs=0.5, capacities=capacities)
    selfish, social = matrix + np.eye(n), 2 + np.eye(n)

    def twice() -> float:
        points = [by_daqp(form, *rest, symmetric=True) for form in (social, selfish)]
        return np.divide(*(x @ social @ x / 2 + rest[0] @ x for x in points))

    case = f"`price_of_anarchy`, Cournot, {n:,} firms"
    return versus(case, lambda: float(nf.price_of_anarchy(game).ratio), "DAQP twice", twice)


def adversary(count: int) -> Row:
    networks = [nf.games.random_mln(int(seed)) for seed in random.integers(2**31, size=count)]
    forms = [tuple(map(np.array, network.affine_form)) for network in networks]
    x, bounds = random.uniform(0, 50, 36), (np.zeros(36), np.full(36, 1e30))

    def farthest() -> int:
        return np.argmax([np.linalg.norm(by_daqp(*form, *bounds) - x) for form in forms])

    return versus(
        f"`farthest_equilibrium` of {count} learning networks, and its first choice",
        lambda: int(nf.games.farthest_equilibrium(networks).index_at(1, x)),
        "DAQP",
        farthest,
    )
