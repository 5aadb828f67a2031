"""Every learner, geometry and step rule against a NumPy loop, on a small and a large game."""

from collections.abc import Callable, Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np

import nashflow as nf
from benchmarks.harness import Row, versus
from benchmarks.play import numpy_learners as plain
from benchmarks.play.crowds import Loss, crowds, flat
from benchmarks.play.numpy_learners import RATE

SIZES = (2, 3, 2000), (10_000, 10, 100)  # players, actions, steps


def rows() -> Iterator[Row]:
    for players, actions, steps in SIZES:
        game, loss, start = crowds(players, actions)
        for name, (learner, rule) in _pairs(players, steps).items():
            rounds = steps // 10 if "Bregman" in name else steps  # each solves an equation
            yield versus(
                f"{name}: a step of {players:,} players with {actions} actions",
                partial(_ours, game, learner, rounds),
                "NumPy loop",
                partial(loop, rule, loss, start, rounds),
                per=rounds,
                tolerance=1e-6,
                target=2,
            )


def _pairs(players: int, steps: int) -> dict[str, tuple[nf.AbstractLearner, Callable]]:
    cubic = nf.Bregman(lambda x: x**3 / 3 + x**2 / 2, lambda y: jnp.sqrt(y + 0.25) - 0.5)
    halves = np.arange(players) * 2 // players
    return {
        "Hedge": (nf.Hedge(RATE), plain.hedge),
        "OMoD, Horizon": (nf.OMoD(nf.Horizon(1, 1)), partial(plain.descent, rate=steps**-0.5)),
        "OMoD, Adaptive": (nf.OMoD(nf.Adaptive()), plain.adaptive),
        "OMoMD, Euclidean": (nf.OMoMD(RATE, geometry=nf.Euclidean()), plain.lazy),
        "DSMD, Entropy": (nf.DSMD(nf.Entropy(), RATE), partial(plain.hedge, decay=0.5)),
        "DSMD, SmoothedEntropy": (nf.DSMD(nf.SmoothedEntropy(), RATE), plain.smoothed),
        "DSMD, Bregman": (nf.DSMD(cubic, RATE, 1e-12), plain.bregman),
        "DualAveraging": (nf.DualAveraging(RATE, decay=0.5), plain.dual_averaging),
        "Optimistic": (nf.Optimistic(RATE), plain.optimistic),
        "Extragradient": (nf.Extragradient(RATE), plain.extragradient),
        "AcceleratedHedge": (nf.AcceleratedHedge(RATE), plain.accelerated),
        "RegretMatching": (nf.RegretMatching(), plain.regret_matching),
        "AREP": (nf.AREP(RATE), plain.replicator),
        "Optax, from parse_learner": (nf.parse_learner("optax:rate=0.001"), plain.adam),
        "Mixed, Hedge and OMoD": (nf.Mixed([nf.Hedge(RATE), nf.OMoD(RATE)], halves), plain.mixed),
    }


def _ours(game: nf.Game, learner: nf.AbstractLearner, steps: int) -> np.ndarray:
    return np.asarray(nf.play(game, learner, steps).average)


def loop(rule: Callable, loss: Loss, start: np.ndarray, steps: int) -> np.ndarray:
    """The mean strategy of `steps` rounds."""
    learner, total = rule(start), np.zeros_like(start)
    x = next(learner)
    for _ in range(steps):
        total += x
        x = learner.send(loss(x))
    return flat(total / steps)
