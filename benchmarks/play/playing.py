"""Noise, feedback, batches, changing games, `Live` and checkpoints, against NumPy loops."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import jax.numpy as jnp
import numpy as np

import nashflow as nf
from benchmarks.harness import Row, versus
from benchmarks.play.crowds import crowds, flat
from benchmarks.play.learners import loop
from benchmarks.play.numpy_learners import RATE, hedge

_SLOW = 0.01
_RANDOM = "random draws differ, so the mean price paid is compared"


def rows() -> Iterator[Row]:
    for size in (2, 3, 5000), (10_000, 10, 100):
        yield from feedback(*size)
        yield from stepwise(*size)
    yield batch(2, 3, runs=8, steps=2000)
    yield batch(10, 10, runs=1000, steps=100)
    yield from online(3, steps=2000)
    yield from online(300, steps=2000)


def feedback(players: int, actions: int, steps: int) -> Iterator[Row]:
    (game, loss, start), rng = crowds(players, actions), np.random.default_rng()
    price, seed = np.asarray(game.price).ravel() / players, int(rng.integers(2**31))

    def drawn(x: np.ndarray, drivers: int) -> np.ndarray:
        below = rng.random((drivers, 1, players)) < x.cumsum(axis=0)
        return np.diff(below.mean(axis=0), axis=0, prepend=0)

    def bandit(x: np.ndarray, t: Iterator[int]) -> np.ndarray:
        mixed = x + 0.5 * next(t) ** -0.25 * (start - x)
        return drawn(mixed, 1) / mixed * loss(mixed)

    def ours(options: dict) -> float:
        return price @ np.asarray(
            nf.play(game, nf.Hedge(_SLOW), steps, seed=seed, **options).average
        )

    def theirs(seen: Callable) -> float:
        rule = partial(hedge, rate=_SLOW)
        return price @ loop(rule, partial(seen, t=count(1)), start, steps)

    kinds = {
        "Noise": ({"noise": 0.1}, lambda x, t: loss(x) + rng.normal(0, 0.1, x.shape)),
        "Drivers(10)": ({"feedback": nf.Drivers(10)}, lambda x, t: loss(drawn(x, 10))),
        "Bandit": ({"feedback": nf.Bandit()}, bandit),
    }
    for name, (options, seen) in kinds.items():
        case = f"{name}: a Hedge step of {players:,} players with {actions} actions"
        sides = partial(ours, options), "NumPy loop", partial(theirs, seen)
        tolerance = 0.05 if players < 100 else 0.002
        yield versus(case, *sides, per=steps, tolerance=tolerance, target=2, note=_RANDOM)


def batch(players: int, actions: int, runs: int, steps: int) -> Row:
    (game, _, start), rng = crowds(players, actions), np.random.default_rng()
    price, seed = np.asarray(game.price).T[..., None], int(rng.integers(2**31))

    def ours() -> np.ndarray:
        run = nf.play(game, nf.Hedge(RATE), steps, noise=0.1, runs=runs, seed=seed)
        return np.asarray(run.average).mean(axis=0)

    def loss(x: np.ndarray) -> np.ndarray:
        return price + x + x.mean(axis=1, keepdims=True) + rng.normal(0, 0.1, x.shape)

    def theirs() -> np.ndarray:
        return loop(hedge, loss, start[..., None].repeat(runs, 2), steps).reshape(runs, -1).mean(0)

    case = f"A noisy step of {runs:,} runs, {players} players with {actions} actions"
    return versus(
        case, ours, "NumPy, all runs at once", theirs, per=steps, tolerance=0.01, target=2
    )


def stepwise(players: int, actions: int, steps: int) -> Iterator[Row]:
    game, loss, start = crowds(players, actions)
    losses = np.random.default_rng().uniform(0, 1, (100, *start.shape))
    told, size = list(map(flat, losses)), f"{players:,} players with {actions} actions"

    def live() -> np.ndarray:
        learner = nf.Live(game.space, nf.Hedge(RATE))
        for row in told:
            learner.ask()
            learner.tell(row)
        return learner.average

    def replayed() -> np.ndarray:
        each = iter(losses)
        return loop(hedge, lambda x: next(each), start, len(losses))

    yield versus(f"Live: ask and tell, {size}", live, "NumPy", replayed, per=len(losses))

    def saved() -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            runs = [nf.play(game, nf.Hedge(RATE), steps, checkpoint=folder) for _ in range(2)]
        return np.asarray(runs[1].average)

    def archived() -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "run.npz"), loop(hedge, loss, start, steps))
            with np.load(path) as archive:
                return archive["arr_0"]

    case = f"Checkpoint: {steps:,} steps saved, then found again, {size}"
    yield versus(
        case, saved, "NumPy loop, savez", archived, note="NumPy's file is tied to no input"
    )


def online(size: int, steps: int) -> Iterator[Row]:
    rng = np.random.default_rng()
    matrices = rng.normal(size=(4, size, size)) / size + np.eye(size)
    offsets, box = rng.normal(size=(4, size)), nf.Box(-1, 1, size)
    games = [nf.Game.affine(*form, box) for form in zip(matrices, offsets, strict=True)]
    order, present = rng.integers(4, size=steps), rng.random((steps, size)) < 0.8

    def tide(t: jnp.ndarray, x: jnp.ndarray) -> nf.Game:
        return nf.Game.affine(matrices[0], jnp.sin(t / 50) * offsets[0], box)

    def listed(k: int, x: np.ndarray) -> np.ndarray:
        return matrices[k] @ x + offsets[k]

    def ours(changing: nf.Online) -> np.ndarray:
        return np.asarray(nf.play(changing, nf.OMoD(RATE), steps).x)

    def theirs(loss: Callable) -> np.ndarray:
        x = np.zeros(size)
        for t in range(steps):
            x = (x - RATE * loss(t, x)).clip(-1, 1)
        return x

    kinds = {
        "a recorded order": (nf.Online(games, order), lambda t, x: listed(order[t], x)),
        "an adversary": (
            nf.Online(games, lambda t, x: jnp.argmax(jnp.asarray(offsets) @ x)),
            lambda t, x: listed(np.argmax(offsets @ x), x),
        ),
        "a function of time": (
            nf.Online(tide),
            lambda t, x: matrices[0] @ x + np.sin((t + 1) / 50) * offsets[0],
        ),
        "players who come and go": (
            nf.Online(games[0], present=present),
            lambda t, x: present[t] * listed(0, present[t] * x),
        ),
    }
    for name, (changing, loss) in kinds.items():
        sides = partial(ours, changing), "NumPy loop", partial(theirs, loss)
        yield versus(f"Online, {name}: a step of {size} variables", *sides, per=steps, target=2)
