"""Projections onto each set, outside `jit`. Each side is given its own library's array."""

from collections.abc import Callable, Iterator

import jax
import numpy as np

import nashflow as nf
from benchmarks.harness import Row, versus
from benchmarks.theory.problems import random


def rows() -> Iterator[Row]:
    for n in (20, 1_000_000):
        for name, space, plain in sets(n):
            yield projection(f"Project onto {name}, {n:,} coordinates", space, plain)


def projection(case: str, space: nf.AbstractSet, plain: Callable) -> Row:
    x = random.normal(size=space.size)
    held = jax.device_put(x)
    return versus(case, lambda: np.asarray(space.project(held)), "NumPy", lambda: plain(x))


def sets(n: int) -> Iterator[tuple[str, nf.AbstractSet, Callable]]:
    lower, upper = random.uniform(-1, 0, n), random.uniform(0, 1, n)
    yield (
        "a `Box` (as for `Orthant` and `Reals`)",
        nf.Box(lower, upper),
        lambda x: x.clip(lower, upper),
    )
    yield "a `Ball`", nf.Ball(n, center=lower), lambda x: lower + onto_ball(x - lower)
    yield "a `Simplex`", nf.Simplex(n), onto_simplex
    groups = nf.Simplices.of_sizes([10] * (n // 10))
    yield "`Simplices` of ten", groups, lambda x: onto_simplex(x.reshape(-1, 10)).ravel()
    both = nf.Product(nf.Ball(n // 2), nf.Simplex(n // 2))
    yield (
        "a `Product` of a ball and a simplex",
        both,
        lambda x: np.append(onto_ball(x[: n // 2]), onto_simplex(x[n // 2 :])),
    )


def onto_ball(x: np.ndarray) -> np.ndarray:
    return x / max(np.linalg.norm(x), 1)


def onto_simplex(x: np.ndarray) -> np.ndarray:
    """By sorting, along the last axis."""
    levels = (np.sort(x)[..., ::-1].cumsum(-1) - 1) / np.arange(1, x.shape[-1] + 1)
    return np.maximum(x - levels.max(-1, keepdims=True), 0)
