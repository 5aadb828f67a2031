"""Path integrals, regrets and `classify`, each beside plain NumPy or SciPy."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import jax
import numpy as np
from scipy.optimize import minimize

import nashflow as nf
from benchmarks.harness import Row, best, fresh_seed, once
from benchmarks.theory.problems import quadrature, random, resource_map

ROUNDS = 10_000


def rows() -> Iterator[Row]:
    yield from shared_cournot_cost()
    yield network_regrets()
    yield curved_regrets()
    yield from path_integrals()
    yield from map(affine_classification, (10, 500, 2000))
    yield searched_classification()
    yield from classification_tables()


def compare(case: str, ours: Callable, name: str, peer: Callable, **more: object) -> Row:
    """Time both sides, and note how far their answers are apart."""
    first = once(lambda: jax.block_until_ready(ours()))
    warm, answers = best(lambda: jax.block_until_ready(ours())), []
    seconds = best(lambda: answers.append(peer()), repeats=3)
    apart = np.abs(np.asarray(ours()) - answers[0]).max() / np.abs(answers[0]).max()
    return Row(case, warm, first, name, seconds, note=f"answers differ by {apart:.0e}", **more)


def shared_cournot_cost() -> Iterator[Row]:
    firms = 10_000
    sets, costs = [nf.Orthant()] * firms, random.uniform(1, 2, firms)
    forms = {
        "cost(own, total)": lambda: nf.Game.aggregative(
            lambda own, total, c: own * (c - 10 + total / firms), sets, parameters=costs
        ),
        "cost(i, x)": lambda: nf.Game.from_costs(
            lambda i, x, c: x[i] * (c[i] - 10 + x.sum() / firms), sets, parameters=costs
        ),
    }
    for name, make in forms.items():
        seconds = once(lambda make=make: nf.play(make(), nf.OMoD(0.1), 1).x.block_until_ready())
        yield Row(f"Build, compile and step a 10,000-firm Cournot game, {name}", seconds, limit=2)


def network_regrets() -> Row:
    networks = [nf.games.random_mln(int(seed)) for seed in random.integers(2**31, size=10)]
    adversary, learner = nf.games.farthest_equilibrium(networks), nf.OMoD(0.03, decay=0.5)
    run = nf.play(adversary, learner, ROUNDS, start=np.zeros(36), record=("x", "game"))
    forms = [tuple(map(np.asarray, network.affine_form)) for network in networks]
    plays = np.asarray(run.history["x"])
    met = [forms[k] for k in np.asarray(run.history["game"])]

    def loop() -> np.ndarray:
        rounds = list(zip(met, plays, [plays[0], *plays[:-1]], strict=True))
        curvature = sum(A for A, _ in met) / ROUNDS
        curvature = (curvature + curvature.T) / 2
        slope = sum(b + (A @ o - o @ A) / 2 for (A, b), _, o in rounds) / ROUNDS
        u = minimize(
            lambda u: (u @ curvature @ u / 2 + slope @ u, curvature @ u + slope),
            plays[-1],
            jac=True,
            bounds=[(0, None)] * 36,
            tol=1e-15,
        ).x
        terms = []
        for (A, b), x, o in rounds:
            sides = [(A @ (p + q) / 2 + b) @ (q - p) for p, q in ((u, x), (o, x), (o, u))]
            terms.append((sides[0], sides[1] - sides[2], (A @ x + b) @ (x - u)))
        return np.cumsum(terms, axis=0).T

    case = "Regrets and best fixed strategy, 10,000 rounds of the learning network"
    return compare(case, lambda: nf.regret(run)[1:4], "NumPy loop, L-BFGS-B", loop, limit=1)


def tail_drop_map(x: np.ndarray) -> np.ndarray:
    return -np.ones_like(x) if x.sum() <= 1 else 1 - 2 * (x.sum() - x) / x.sum() ** 2


def curved_regrets() -> Row:
    costs = random.uniform(0.9, 1.1, 10)
    run = nf.play(nf.games.resource_allocation(costs), nf.OMoD(0.01), ROUNDS, noise=1, record="x")
    plays, u, field = np.asarray(run.history["x"]), np.asarray(run.average), resource_map(costs)

    def loop() -> np.ndarray:
        terms = [
            (quadrature(field, u, x), quadrature(field, o, x) - quadrature(field, o, u))
            for o, x in pairwise([plays[0], *plays])
        ]
        return np.cumsum(terms, axis=0).T

    case = "Regrets, 10,000 rounds of resource allocation"
    return compare(case, lambda: nf.regret(run, u)[1:3], "scipy.integrate.quad", loop, limit=1)


def path_integrals() -> Iterator[Row]:
    for users in (3, 1000, 100_000):
        costs, (a, b) = random.uniform(0.5, 1.5, users), random.uniform(0.01, 1, (2, users))
        game, field = nf.games.resource_allocation(costs), resource_map(costs)
        yield path_row(f"resource allocation, {users:,} users", game, field, a / 3, b)
    a, b = random.uniform(0, 0.3, 3), random.uniform(0.5, 1, 3)
    yield path_row("across tail drop's jump", nf.games.tail_drop(3, 2), tail_drop_map, a, b)


def path_row(case: str, game: nf.Game, field: Callable, a: np.ndarray, b: np.ndarray) -> Row:
    return compare(
        f"Path integral, {case}",
        lambda: nf.path_integral(game, a, b),
        "scipy.integrate.quad",
        lambda: quadrature(field, a, b),
    )


def affine_classification(size: int) -> Row:
    root, skew = random.normal(size=(2, size, size))
    matrix = root @ root.T + skew - skew.T + np.eye(size)
    affine = nf.Game.affine(matrix, 0, nf.Box(0, 1))

    def constants() -> tuple[float, float]:
        verdict = nf.classify(affine).monotone
        return verdict.modulus, verdict.lipschitz

    return compare(
        f"Prove monotone, with modulus and Lipschitz constant, affine map of size {size:,}",
        constants,
        "NumPy eigvalsh and norm",
        lambda: (np.linalg.eigvalsh(matrix + matrix.T)[0] / 2, np.linalg.norm(matrix, 2)),
    )


def searched_classification() -> Row:
    costs = random.uniform(0.5, 1.5, 10)
    game, field = nf.games.resource_allocation(costs), resource_map(costs)

    def least_ratio() -> float:
        def ratio(pair: np.ndarray) -> float:
            x, y = pair.reshape(2, -1)
            return (field(x) - field(y)) @ (x - y) / ((x - y) @ (x - y) + 1e-300) + (x == y).all()

        starts = random.uniform(0.01, 1, (32, 20))
        return min(minimize(ratio, start, bounds=[(0.01, 1)] * 20).fun for start in starts)

    return compare(
        "Search for the modulus, resource allocation with 10 users",
        lambda: nf.classify(game).monotone.modulus,
        "L-BFGS-B from 32 starts",
        least_ratio,
    )


def classification_tables() -> Iterator[Row]:
    games = {
        "`venn_game`, b": nf.games.venn_game("b"),
        "`nonconvex_loss`": nf.games.nonconvex_loss(),
    }
    for name, game in games.items():

        def table(game: nf.Game = game) -> str:
            return repr(nf.classify(game, seed=fresh_seed()))

        first = once(table)
        yield Row(f"All seven classes of {name}", best(table, repeats=2), first)
