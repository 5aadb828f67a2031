"""The catalogue's games and each way to write one's own, built from NumPy data and solved."""

from collections.abc import Callable, Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
from scipy.optimize import brentq, root

import nashflow as nf
from benchmarks import harness
from benchmarks.harness import Row, best, once
from benchmarks.theory.problems import by_daqp, by_extragradient, monotone, random

versus = partial(harness.versus, tolerance=1e-6)


def rows() -> Iterator[Row]:
    yield from map(resource_allocation, (5, 10_000))
    yield tail_drop(3)
    yield from map(normal_form, (5, 300))
    yield from map(learning_network, (2, 5))
    yield from map(affine_gan, (4, 300))
    for steps, features in ((100, 4), (200_000, 100)):
        yield temporal_differences(steps, features)
    yield bairds_counterexample()
    for n in (5, 1000):
        yield from own_maps(n)
    yield two_costs()


def solved(build: Callable[[], nf.Game]) -> Callable[[], np.ndarray]:
    return lambda: np.asarray(nf.solve(build()).x)


def resource_allocation(n: int) -> Row:
    """With many users the modulus is near 1 / n^2, so only the total is fixed to many digits."""
    costs = random.uniform(1, 3, n) / n
    ours = solved(lambda: nf.games.resource_allocation(costs))

    def bids(total: float) -> np.ndarray:
        return np.clip(total - costs * total**2, 0.01, 1)

    return versus(
        f"`resource_allocation`, {n:,} users",
        lambda: ours().sum(),
        "SciPy brentq on the total",
        lambda: brentq(lambda total: bids(total).sum() - total, 0.01 * n, n),
        note="The baseline uses this game's own formula for each bid.",
    )


def tail_drop(senders: int) -> Row:
    ours = solved(partial(nf.games.tail_drop, senders, random.uniform(2, 2.5)))
    first = once(ours)
    return Row(f"`tail_drop`, {senders} senders", best(ours), first)


def normal_form(n: int) -> Row:
    """Constant-sum, so that the equilibrium is unique and both sides must find it."""
    from quantecon import game_theory

    table = random.uniform(size=(n, n))

    def lemke_howson() -> np.ndarray:
        players = game_theory.Player(table), game_theory.Player(1 - table.T)
        return np.concatenate(game_theory.lemke_howson(game_theory.NormalFormGame(players)))

    ours = solved(lambda: nf.games.normal_form(payoffs=[table, 1 - table]))
    return versus(f"`normal_form`, {n} x {n}", ours, "QuantEcon Lemke-Howson", lemke_howson)


def learning_network(markets: int) -> Row:
    drawn = nf.games.random_mln(harness.fresh_seed(), markets=markets)
    economy = {name: np.array(value) for name, value in drawn.economy._asdict().items()}
    problem = *map(np.array, drawn.affine_form), np.zeros(drawn.size), np.full(drawn.size, 1e30)
    return versus(
        f"`mln` as `random_mln` draws it, {drawn.size} variables",
        solved(lambda: nf.games.mln(**economy)),
        "DAQP, given the matrix",
        lambda: by_daqp(*problem),
    )


def affine_gan(n: int) -> Row:
    samples, noise = random.normal(1, size=(2, 1000, n))

    def formula() -> np.ndarray:
        x, z = samples.mean(0), noise.mean(0)
        critic = x / (0.1 + z @ z / 0.1)
        return np.append(np.outer(critic, z / 0.1), critic)

    ours = solved(lambda: nf.games.affine_gan(samples, noise, regularization=0.1))
    return versus(f"`affine_gan`, {n * n + n:,} variables", ours, "NumPy closed form", formula)


def temporal_differences(steps: int, size: int) -> Row:
    (now, after), rewards = random.normal(size=(2, steps, size)), random.normal(size=steps)
    return versus(
        f"`Transitions`, `gtd2` (or `td`) and weights, {steps:,} steps of {size} features",
        lambda: np.asarray(
            nf.games.gtd2(nf.games.Transitions(now, rewards, after, 0.9)).value_weights()
        ),
        "NumPy LSTD",
        lambda: np.linalg.solve(now.T @ (now - 0.9 * after), rewards @ now),
    )


def bairds_counterexample() -> Row:
    start, data = np.array([1, 1, 1, 1, 1, 1, 10, 1.0]), nf.games.baird()
    now, after, weights = map(np.array, (data.features, data.next_features, data.importance))

    def least_squares() -> np.ndarray:
        matrix = now.T * weights @ (now - 0.99 * after)
        return start - np.linalg.lstsq(matrix, matrix @ start)[0]

    return versus(
        "`baird`, `gtd` and weights",
        lambda: np.asarray(nf.games.gtd(nf.games.baird()).value_weights(start)),
        "NumPy lstsq",
        least_squares,
    )


def _cubic(x, form):
    return form[0] @ x + form[1] + x * x * x


def _saddle(x, y, form):
    return x @ form[0] @ y + form[1] @ x + jnp.sum(x**2 + x**4 / 4 - y**2)


def own_maps(n: int) -> Iterator[Row]:
    matrix, offset, lower, upper = monotone(n)
    form, box, step = (matrix, offset), nf.Box(lower, upper), 0.9 / (np.linalg.norm(matrix, 2) + 3)
    loop = partial(by_extragradient, partial(_cubic, form=form), step, lower, upper)
    for name, opaque in (("`Game.from_map`", False), ("`Game.from_map`, black box", True)):
        ours = solved(partial(nf.Game.from_map, _cubic, box, parameters=form, black_box=opaque))
        yield versus(f"{name}, {n:,} variables", ours, "NumPy extragradient", loop)
    ours = solved(partial(nf.Game.from_map, lambda x: _cubic(x, form), box, black_box=True))
    case = f"`Game.from_map`, black box that closes over its data, {n:,} variables"
    yield versus(case, ours, "NumPy extragradient", loop)

    def field(z: np.ndarray) -> np.ndarray:
        x, y = z[:n], z[n:]
        return np.append(matrix @ y + offset + 2 * x + x * x * x, 2 * y - x @ matrix)

    yield versus(
        f"`Game.minimax`, {2 * n:,} variables",
        solved(partial(nf.Game.minimax, _saddle, box, box, parameters=form)),
        "NumPy extragradient",
        partial(by_extragradient, field, step, np.tile(lower, 2), np.tile(upper, 2)),
    )


def two_costs() -> Row:
    a, b = random.uniform(1, 2, 2)
    costs = [lambda x, y: jnp.exp(x) + x * (y - a), lambda x, y: jnp.cosh(y) - y * (x + b)]

    def field(z: np.ndarray) -> list[float]:
        return [np.exp(z[0]) + z[1] - a, np.sinh(z[1]) - z[0] - b]

    return versus(
        "`Game.from_costs`, 2 players",
        solved(lambda: nf.Game.from_costs(costs, [nf.Reals()] * 2)),
        "SciPy root, given F",
        lambda: root(field, [0, 0], tol=1e-12).x,
    )
