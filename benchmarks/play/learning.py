"""The play loop against a NumPy loop, a bare scan and OpenSpiel."""

from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np

import nashflow as nf
from benchmarks.harness import Row, best, once

STEPS = 100_000


def rows() -> Iterator[Row]:
    rng = np.random.default_rng()
    yield from _ten_variables(rng)
    yield _matrix_game(rng, 3, target=50)
    yield _matrix_game(rng, 100, target=5)


def _ten_variables(rng: np.random.Generator) -> Iterator[Row]:
    root = rng.normal(size=(10, 10))
    matrix, offset = root @ root.T / 10 + root - root.T + np.eye(10), rng.normal(size=10)
    game = nf.Game.affine(matrix, offset, nf.Box(-1, 1))

    def ours() -> np.ndarray:
        return np.asarray(nf.play(game, nf.OMoD(0.01), STEPS).x)

    def loop() -> np.ndarray:
        x = np.zeros(10)
        for _ in range(STEPS):
            x = np.clip(x - 0.01 * (matrix @ x + offset), -1, 1)
        return x

    @jax.jit
    def scan(matrix: jax.Array, offset: jax.Array, step_size: float) -> jax.Array:
        def step(x: jax.Array, _: None) -> tuple[jax.Array, None]:
            return jnp.clip(x - step_size * (matrix @ x + offset), -1, 1), None

        return jax.lax.scan(step, jnp.zeros(10), length=STEPS)[0]

    def bare() -> np.ndarray:
        return np.asarray(scan(matrix, offset, 0.01))

    first = once(ours)
    np.testing.assert_allclose(ours(), bare(), atol=1e-12)
    case, warm = "OMoD, 100,000 steps of a 10-variable game", best(ours, 20)
    yield Row(case, warm, first, "NumPy loop", best(loop, 2), target=20)
    note = "the scan keeps no average and checks nothing"
    yield Row(case, warm, first, "bare lax.scan", best(bare, 20), target=0.5, note=note)


def _matrix_game(rng: np.random.Generator, n: int, target: float) -> Row:
    matrix, steps = rng.uniform(-1, 1, (n, n)), STEPS if n < 50 else STEPS // 5
    game = nf.games.zero_sum(matrix)

    def ours() -> np.ndarray:
        return np.asarray(nf.play(game, nf.RegretMatching(), steps).x)

    case, first = f"One regret-matching step, {n} x {n}", once(ours)
    if (theirs := _openspiel(matrix)) is None:
        return Row(case, best(ours) / steps, first, note="OpenSpiel is not installed")
    return Row(case, best(ours) / steps, first, "OpenSpiel", best(theirs, 3) / 5000, target)


def _openspiel(matrix: np.ndarray) -> Callable[[], object] | None:
    try:
        from open_spiel.python.algorithms.regret_matching import regret_matching
    except ImportError:
        return None
    return lambda: regret_matching([-matrix, matrix], iterations=5000)
