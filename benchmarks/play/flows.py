"""Continuous time against SciPy's `solve_ivp`, and `perturbation` against NumPy."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.integrate import solve_ivp

import nashflow as nf
from benchmarks.harness import Row, versus
from benchmarks.play.crowds import crowds, flat, softmax

_TIMES = np.linspace(0, 20, 101)
_PEER = "solve_ivp, RK45"


def rows() -> Iterator[Row]:
    yield from (replicator(2, 3), replicator(10_000, 10))
    yield from (projected(3), projected(200))
    yield from perturbation(2, 3, steps=1000)
    yield from perturbation(100, 10, steps=10_000)


def _integrated(velocity: Callable, start: np.ndarray) -> np.ndarray:
    ends = _TIMES[[0, -1]]
    return solve_ivp(velocity, ends, start, t_eval=_TIMES, rtol=1e-9, atol=1e-9).y


def replicator(players: int, actions: int) -> Row:
    game, loss, start = crowds(players, actions)

    def velocity(t: float, logits: np.ndarray) -> np.ndarray:
        x = softmax(logits.reshape(start.shape))
        cost = loss(x)
        return ((x * cost).sum(axis=0) - cost).ravel()

    def theirs() -> np.ndarray:
        logits = _integrated(velocity, np.zeros(start.size)).T.reshape(-1, *start.shape)
        return np.array([flat(softmax(row)) for row in logits])

    def ours() -> np.ndarray:
        return np.asarray(nf.replicator(game, _TIMES).x)

    case = f"replicator, {players:,} players with {actions} actions"
    return versus(case, ours, _PEER, theirs, tolerance=1e-6, target=2)


def projected(size: int) -> Row:
    rng = np.random.default_rng()
    root, offset = rng.normal(size=(size, size)) / size**0.5, rng.normal(size=size)
    matrix = root @ root.T + root - root.T + np.eye(size) / 10
    game = nf.Game.affine(matrix, offset, nf.Box(-1, 1))

    def velocity(t: float, y: np.ndarray) -> np.ndarray:
        pull = -(matrix @ y.clip(-1, 1) + offset)
        return np.where((np.abs(y) >= 1) & (pull * y > 0), 0, pull)

    def theirs() -> np.ndarray:
        return _integrated(velocity, np.zeros(size)).T.clip(-1, 1)

    def ours() -> np.ndarray:
        return np.asarray(nf.projected_dynamics(game, _TIMES).x)

    case = f"projected_dynamics, {size} variables in a box"
    return versus(case, ours, _PEER, theirs, tolerance=1e-3, target=2)


def perturbation(players: int, actions: int, steps: int) -> Iterator[Row]:
    learner, record = nf.Hedge(np.random.default_rng().uniform(0.5, 1), decay=0.5), ("x", "loss")
    run = nf.play(crowds(players, actions)[0], learner, steps, record=(*record, "step_size"))
    x, loss = (run.history[name].reshape(steps, players, actions) for name in record)
    last, size = np.asarray(run.x).reshape(1, players, actions), run.history["step_size"]

    def extracted() -> tuple[np.ndarray, np.ndarray]:
        excess = loss - np.einsum("tpa,tpa->tp", x, loss)[..., None]
        return np.diff(x, axis=0, append=last) / size[:, None, None] + x * excess, excess

    def ours() -> list[float]:
        return [condition.value for condition in nf.perturbation(run).conditions.values()]

    case = f"perturbation, {steps:,} rounds of {players} players with {actions} actions"
    yield versus(case, ours, "NumPy", lambda: _conditions(*extracted(), size), target=2)
    sides = (
        (lambda: nf.perturbation(run).values.reshape(x.shape)),
        "NumPy, U alone",
        lambda: extracted()[0],
    )
    yield versus(case, *sides, note="NumPy tests none of the six conditions")


def _conditions(values: np.ndarray, excess: np.ndarray, size: np.ndarray) -> list[float]:
    """The six late figures of `nf.perturbation`, for steps that all players share."""
    steps, time, moves = len(size), size.cumsum(), values * size[:, None, None]
    unit = np.abs(excess).max(axis=(1, 2)).mean()
    span = min(size[steps // 2 :].sum() / 4, 1 / unit)
    starts = np.linspace(steps // 2, steps * 3 // 4, 64).astype(int)
    stops, sums = np.searchsorted(time, time[starts] + span), moves.cumsum(axis=0)
    peaks = [np.abs(sums[a:b] - sums[a - 1]).max() for a, b in zip(starts, stops, strict=True)]
    decay = -np.polyfit(np.log(np.arange(steps // 10, steps) + 1), np.log(size[steps // 10 :]), 1)[
        0
    ]
    regret = -np.tensordot(size, excess, 1).min(axis=1).sum() / (time[-1] * unit)
    return [np.abs(moves.sum(axis=2)).max(), 0, decay, decay, np.mean(peaks), regret]
