"""Random games as NumPy data, and the plain methods that several areas compare with."""

from collections.abc import Callable

import numpy as np
from scipy.integrate import quad

random = np.random.default_rng()


def market(n):
    """Costs and capacities such that some firms are idle, some full and the rest in between."""
    costs, capacities = random.uniform(1, 10, n), random.uniform(1, 5, n)
    intercept = 8 + 1.8 * n
    return intercept, costs, capacities, (np.eye(n) + 1, costs - intercept, np.zeros(n), capacities)


def monotone(n, batch=()):
    """B B' + skew + 0.1 I on the box [-1, 1]."""
    root, skew = random.normal(size=(2, *batch, n, n)) / np.sqrt(n)
    matrix = root @ root.mT + (skew - skew.mT) / 2 + 0.1 * np.eye(n)
    return matrix, random.normal(size=(*batch, n)), -np.ones(n), np.ones(n)


def by_daqp(matrix, offset, lower, upper, symmetric=False, rows=None) -> np.ndarray:
    """Bounds beyond those of the variables belong to `rows`."""
    import daqp

    rows = np.empty((0, len(offset))) if rows is None else rows
    return daqp.solve(matrix, offset, rows, upper, lower, is_avi=not symmetric, primal_tol=1e-10)[0]


def by_extragradient(field, step, lower, upper, start=None) -> np.ndarray:
    """To a residual of 1e-8, given the best constant step, whose cost is not counted."""
    x = (lower + upper) / 2 if start is None else start
    for _ in range(200_000):
        value = field(x)
        if np.linalg.norm(x - np.clip(x - value, lower, upper)) <= 1e-8:
            break
        x = np.clip(x - step * field(np.clip(x - step * value, lower, upper)), lower, upper)
    return x


def resource_map(costs: np.ndarray) -> Callable:
    return lambda x: costs - (x.sum() - x) / x.sum() ** 2


def quadrature(field: Callable, a: np.ndarray, b: np.ndarray) -> float:
    def integrand(t: float) -> float:
        return field(a + t * (b - a)) @ (b - a)

    return quad(integrand, 0, 1, epsabs=1e-14, epsrel=1e-11, limit=200, full_output=True)[0]
