"""`measure`, `fit_rate` and `bound`, beside the same sums in NumPy."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import t as student

import nashflow as nf
from benchmarks.harness import Row, versus
from benchmarks.theory.problems import monotone


def rows() -> Iterator[Row]:
    yield from of_run(n=5, runs=4, rounds=100)
    yield from of_run(n=100, runs=20, rounds=10_000)


def of_run(n: int, runs: int, rounds: int) -> Iterator[Row]:
    matrix, offset, lower, upper = monotone(n)
    game = nf.Game.affine(matrix, offset, nf.Box(lower, upper))
    run = nf.play(game, nf.OMoD(0.1, decay=0.5), rounds, noise=1, runs=runs, record="x")
    x, size = np.array(run.history["x"]), f"{runs} runs of {rounds:,} rounds, {n} variables"

    def gap() -> np.ndarray:
        field = x @ matrix.T + offset
        return np.vecdot(field, x - np.where(field > 0, lower, upper))

    yield versus(f"`measure` the gap, {size}", lambda: nf.measure(run, "gap").values, "NumPy", gap)
    curve = nf.measure(run, "gap")
    yield versus(
        f"`fit_rate` and its interval, {size}",
        lambda: nf.fit_rate(curve).interval,
        "NumPy polyfit, jackknife",
        lambda: slope_interval(np.asarray(curve.values)),
        tolerance=1e-3,
    )
    yield versus(
        f"`bound` the regret, {size}",
        lambda: nf.bound(run, "regret").values,
        "NumPy",
        lambda: regret_bound(matrix, offset, np.arange(1, rounds + 1)),
    )


def slope_interval(values: np.ndarray) -> np.ndarray:
    runs, rounds = values.shape
    t, values = np.arange(rounds // 10, rounds + 1), values[:, rounds // 10 - 1 :]
    weights = np.gradient(np.log(t))
    weights[[0, -1]] /= 2
    means = np.vstack([values.mean(0), (values.sum(0) - values) / (runs - 1)])
    slope, *others = np.polyfit(np.log(t), np.log(means).T, 1, w=np.sqrt(weights))[0]
    return slope + student.ppf([0.025, 0.975], runs - 1) * np.sqrt((runs - 1) * np.var(others))


def regret_bound(matrix: np.ndarray, offset: np.ndarray, t: np.ndarray) -> np.ndarray:
    """For steps of 0.1 / sqrt(t) on [-1, 1]^n, under unit noise."""
    n, reach, steps = len(offset), np.abs(matrix).sum(1), 0.1 / np.sqrt(t)
    moment = np.sum((np.abs(offset) + reach) ** 2) + n
    return moment / 2 * steps.cumsum() + 2 * n / steps + np.sqrt(2 * t) * n
