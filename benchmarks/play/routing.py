"""Learning on road networks, against NumPy with SciPy's sparse products."""

import sys
from collections.abc import Iterator

import numpy as np
import scipy.sparse

import nashflow as nf
from benchmarks.harness import TNTP, Row, best, fresh_seed, once, process

_SLIDES = """
import sys, nashflow as nf
game = nf.games.routing(nf.roads.read("seven-node"), "all")
learners = [nf.Hedge(1.0, decay=0.1), nf.Hedge(0.5, decay=0.5)]
records = {"record": "potential", "at": "log"}
nf.play(game, learners, 100_000, noise=0.5, runs=200, seed=int(sys.argv[1]), **records)
"""


def rows() -> Iterator[Row]:
    seconds, megabytes = process(sys.executable, "-c", _SLIDES, fresh_seed())
    case = "slides' experiment, 200 runs of 100,000 steps (whole process)"
    yield Row(case, seconds, limit=10, memory=megabytes, memory_limit=500)
    if TNTP.exists():
        yield _hedge_step("SiouxFalls", steps=5000, target=None)
        yield _hedge_step("Austin", steps=50, target=4)


def _hedge_step(name: str, steps: int, target: float | None) -> Row:
    """Both sides take the same constant steps over the routes that 100 steps of learning found."""
    learnt = nf.play(nf.games.routing(nf.roads.read(TNTP / name)), nf.Hedge(), 100)
    game = learnt.game.with_fixed_routes()
    start, rate = np.asarray(learnt.x)[: game.size], np.random.default_rng().uniform(0.005, 0.01)

    def ours() -> np.ndarray:
        return np.asarray(nf.play(game, nf.Hedge(rate), steps, start=start).x)

    theirs = _numpy_hedge(game, start, rate, steps)
    first = once(ours)
    np.testing.assert_allclose(ours(), theirs(), rtol=1e-6, atol=1e-9)
    return Row(
        f"Hedge step on {name}, {game.size:,} routes",
        best(ours, 3) / steps,
        first,
        "NumPy, SciPy CSR",
        best(theirs, 3, budget=3) / steps,
        target,
    )


def _numpy_hedge(game, start, rate, steps):
    routes, cost = game.route_links(), game.network.cost
    ends = np.cumsum([0, *map(len, routes)], dtype=np.int32)
    entries = np.ones(ends[-1]), np.concatenate(routes), ends
    by_route = scipy.sparse.csr_array(entries, (game.size, game.network.n_links))
    pair, mass, fixed = map(np.asarray, (game.space.group, game.space.mass, game.fixed_cost))
    first, pair = np.searchsorted(pair, np.arange(mass.size)), pair.astype(np.intp)
    # Whichever layout loads the links faster here.
    by_link = min((by_route.T, by_route.T.tocsr()), key=lambda m: best(lambda: m @ start, 3))

    def run() -> np.ndarray:
        x, logits = start, np.log(start)
        for _ in range(steps):
            time = cost.free_time * (1 + cost.b * (by_link @ x / cost.capacity) ** cost.power)
            logits -= rate * (by_route @ time + fixed)
            logits -= np.maximum.reduceat(logits, first)[pair]
            weights = np.exp(logits)
            x = weights * (mass / np.bincount(pair, weights))[pair]
        return x

    return run
