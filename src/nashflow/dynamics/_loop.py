"""The one compiled loop."""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._round import Carry, Setup

_DRAWS = 2**15
_LONGEST_BLOCK = 256


class Chunk(NamedTuple):
    """Where some rounds ended. `rows[name][i]` is the record of round `due[i]`, if it was played."""

    carry: Carry
    x: Array
    rows: dict[str, Array]
    finite: Array


def begin(setup: Setup, start: Array | None, runs: int | None) -> Chunk:
    """The chunk of no rounds."""

    def one(setup: Setup) -> Chunk:
        return _ended(setup, setup.begin(start), {})

    return over_runs(one, setup, runs)


def advance(
    setup: Setup, carry: Carry, key: Array, done: Any, count: Any, due: Array, runs: int | None
) -> Chunk:
    """Play the `count` rounds after the first `done`, recording those in `due` (ascending).

    A traced `count` lets one compilation serve every length. With an int the loop is a
    `lax.scan`, which `grad` can reverse. The results are the same.
    """
    block = _block_length(setup, key, runs)
    if isinstance(count, int):
        block = math.gcd(block, count)
    one = partial(_advance, done=done, count=count, due=due, block=block)
    return over_runs(one, setup, runs, carry, key)


def _advance(
    setup: Setup, carry: Carry, key: Array, *, done: Any, count: Any, due: Array, block: int
) -> Chunk:
    first = jnp.asarray(done, int) + 1
    blank = _blank_row(setup, carry, key, first)

    def play_round(t: Array, draws: Any, state: Any) -> Any:
        carry, rows, slot = state
        carry, played = setup.play(carry, t, draws)
        if not blank:
            return carry, rows, slot
        wanted = due.at[slot].get(mode="fill", fill_value=0) == t
        row = lax.cond(wanted, lambda: setup.recorder.row(played), lambda: blank)
        rows = {
            name: lax.dynamic_update_index_in_dim(rows[name], row[name], slot, 0) for name in row
        }
        return carry, rows, slot + wanted

    def play_block(b: Array, state: Any) -> Any:
        start = first + b * block
        draws = jax.vmap(partial(setup.draw, key))(start + jnp.arange(block))
        length = block if isinstance(count, int) else jnp.minimum(block, count - b * block)

        def body(i: Array, state: Any) -> Any:
            return play_round(start + i, jax.tree.map(lambda a: a[i], draws), state)

        return lax.fori_loop(0, length, body, state)

    # Rounds that are not due write to the next free slot, so there is one slot to spare.
    rows = {name: jnp.zeros((len(due) + 1, *a.shape), a.dtype) for name, a in blank.items()}
    state = carry, rows, jnp.zeros((), int)
    if block == 1:
        state = lax.fori_loop(
            0, count, lambda i, s: play_round(first + i, setup.draw(key, first + i), s), state
        )
    else:
        state = lax.fori_loop(0, -(-count // block), play_block, state)
    return _ended(setup, *state[:2])


def _ended(setup: Setup, carry: Carry, rows: dict[str, Array]) -> Chunk:
    x = setup.strategy(carry)
    return Chunk(carry, x, rows, jnp.all(jnp.isfinite(x) & jnp.isfinite(carry.total)))


def _blank_row(setup: Setup, carry: Carry, key: Array, t: Array) -> dict[str, Array]:
    if setup.recorder.idle:
        return {}
    shapes = jax.eval_shape(lambda: setup.recorder.row(setup.play(carry, t, setup.draw(key, t))[1]))
    return {name: jnp.zeros(a.shape, a.dtype) for name, a in shapes.items()}


def _block_length(setup: Setup, key: Array, runs: int | None) -> int:
    """How many rounds' random numbers to draw at once: enough to vectorise, few enough to cache."""
    shapes = jax.eval_shape(lambda: setup.draw(key if runs is None else key[0], jnp.ones((), int)))
    size = sum(a.size for a in jax.tree.leaves(shapes)) * (runs or 1)
    return max(1, min(_DRAWS // size, _LONGEST_BLOCK)) if size else 1
