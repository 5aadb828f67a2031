"""Welfare, each player's regret, dynamic regret and the bounds, beside NumPy and SciPy."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.integrate import quad_vec

import nashflow as nf
from benchmarks import harness
from benchmarks.harness import Row
from benchmarks.theory.problems import by_daqp, monotone, quadrature, random, resource_map

versus = partial(harness.versus, tolerance=1e-6)


def rows() -> Iterator[Row]:
    for users in (3, 100_000):
        yield from welfare(users)
    yield from map(circulation, (3, 500))
    for n, rounds in ((5, 100), (100, 20_000)):
        yield from of_fixed_game(n, rounds)
        yield dynamic_regret(n, rounds)


def welfare(n: int) -> Iterator[Row]:
    prices, (x, origin) = random.uniform(0.5, 1.5, n) / n, random.uniform(0.01, 1, (2, n))
    game, field = nf.games.resource_allocation(prices), resource_map(prices)

    def costs(x: np.ndarray) -> np.ndarray:
        return prices * x - x / x.sum()

    def others() -> np.ndarray:
        mean = quad_vec(lambda t: field(origin + t * (x - origin)), 0, 1, epsrel=1e-11)[0]
        return costs(origin) - costs(x) + mean * (x - origin)

    size = f"resource allocation, {n:,} users"
    yield versus(
        f"`welfare`, {size}", lambda: float(nf.welfare(game, x)), "NumPy", lambda: -costs(x).sum()
    )
    yield versus(
        f"`auto_welfare`, {size}",
        lambda: float(nf.auto_welfare(game, x, origin)),
        "scipy.integrate.quad",
        lambda: -costs(origin).sum() - quadrature(field, origin, x),
    )
    yield versus(
        f"`welfare_split`, {size}",
        lambda: np.asarray(nf.welfare_split(game, x, origin).others),
        "scipy.integrate.quad_vec",
        others,
        tolerance=1e-11,
    )


def curl_bounds(matrix: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The tight bound and Stokes', for an affine map. The corners may have a row for each round."""
    u, v = b - a, c - a
    area = np.sqrt(np.maximum(np.vecdot(u, u) * np.vecdot(v, v) - np.vecdot(u, v) ** 2, 0)) / 2
    norms = np.linalg.norm(matrix - matrix.T, 2), np.sqrt(8) * np.linalg.norm(matrix, 2)
    return np.multiply.outer(norms, area)


def circulation(n: int) -> Row:
    matrix, offset, lower, upper = monotone(n)
    game = nf.Game.affine(matrix, offset, nf.Box(lower, upper))
    a, b, c = random.uniform(-1, 1, (3, n))

    def ours() -> list[float]:
        around, bounds = nf.circulation(game, a, b, c)
        return [float(around), bounds.tight, bounds.stokes]

    def plain() -> list[float]:
        return [(c - a) @ (matrix - matrix.T) @ (b - a) / 2, *curl_bounds(matrix, a, b, c)]

    return versus(f"`circulation` and its bounds, affine, {n:,} variables", ours, "NumPy", plain)


def of_fixed_game(n: int, rounds: int) -> Iterator[Row]:
    matrix, offset, lower, upper = monotone(n)
    game, step = nf.Game.affine(matrix, offset, nf.Box(lower, upper)), 0.05
    run = nf.play(game, nf.OMoD(step), rounds, noise=0.1, record=("x", "observed"))
    x, seen = (np.array(run.history[name]) for name in ("x", "observed"))
    u = random.uniform(-1, 1, n)

    def by_player() -> np.ndarray:
        own = matrix.diagonal()
        others = x @ matrix.T + offset - own * x
        reply = np.clip(-others.mean(0) / own, lower, upper)
        return np.cumsum((others + own * (x + reply) / 2) * (x - reply), axis=0)

    jobs: dict[str, tuple[Callable, Callable]] = {
        "player_regret": (lambda: nf.player_regret(run).regret, by_player),
        "regret_bound": (
            lambda: nf.regret_bound(run, u),
            lambda: ((u - x[0]) @ (u - x[0]) / step + step * np.vecdot(seen, seen).cumsum()) / 2,
        ),
        "curl_bounds": (
            lambda: nf.curl_bounds(run, u)[:2],
            lambda: curl_bounds(matrix, x, np.vstack([x[:1], x[:-1]]), u).cumsum(1),
        ),
    }
    for name, (ours, plain) in jobs.items():
        yield versus(f"`{name}`, {rounds:,} rounds of {n} affine players", ours, "NumPy", plain)


def dynamic_regret(n: int, rounds: int) -> Row:
    count = rounds // 100 + 4
    matrices, offsets, lower, upper = monotone(n, (count,))
    games = [
        nf.Game.affine(*form, nf.Box(lower, upper)) for form in zip(matrices, offsets, strict=True)
    ]
    order = random.integers(count, size=rounds)
    run = nf.play(nf.Online(games, order), nf.OMoD(0.05), rounds, record="x")
    plays = np.array(run.history["x"])

    def plain() -> np.ndarray:
        terms = np.empty(rounds)
        for k, (matrix, offset) in enumerate(zip(matrices, offsets, strict=True)):
            x, u = plays[order == k], by_daqp(matrix, offset, lower, upper)
            terms[order == k] = np.vecdot((x + u) @ matrix.T / 2 + offset, x - u)
        return terms.cumsum()

    return versus(
        f"`dynamic_regret`, {rounds:,} rounds over {count} games of {n} variables",
        lambda: nf.dynamic_regret(run).one_step,
        "DAQP and NumPy, one-step regret only",
        plain,
    )
