"""The one compiled loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.tree_util import Partial

from nashflow.core._compile import FAST_SUMS
from nashflow.core._untraced import Untraced
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._round import Carry, Setup
from nashflow.dynamics._traced import Traced, compiles
from nashflow.dynamics._users import traces_of, users_parts, with_traces
from nashflow.learners import layout

_DRAWS = 2**15
_LONGEST_BLOCK = 512

Rows = dict[str, Array]


class Chunk(NamedTuple):
    """Where some rounds ended. Row i of `rows` records round `due[i]`, if that was played."""

    carry: Carry
    x: Array
    average: Array
    rows: Rows
    finite: Array


class Compiled:
    """Functions such as `begin` and `advance` for one setup and batch size, compiled.

    Arrays and static parts are told apart once here. Doing so in each call, as `eqx.filter_jit`
    does, would cost as much as several thousand rounds of a small game.
    """

    def __init__(
        self, setup: Setup, runs: int | None, start: Array | None, like: Compiled | None = None
    ) -> None:
        """A refinement that has the shapes of the one before, `like`, keeps its traces."""
        setup = setup.without_schedule()
        self._compiles = compiles()  # Otherwise nothing is reused, so nothing needs a trace.
        self._layout = layout(setup) if self._compiles and users_parts(setup) else None
        self._traces: dict[str, Traced] = {}
        if self._layout is not None:
            same = like is not None and like._layout == self._layout
            self._traces = like._traces if like and same else traces_of(setup, start)
            setup = with_traces(setup, self._traces)
        self._bound = Untraced(Partial(_apply, setup, runs))

    def __call__(self, function: Callable[..., Chunk], *arguments: Any) -> Chunk:
        return (_jitted if self._compiles else _call)(self._bound, function, *arguments)


def _apply(
    setup: Setup, runs: int | None, function: Callable[..., Chunk], *arguments: Any
) -> Chunk:
    return function(setup, runs, *arguments)


def _call(bound: Untraced, function: Callable[..., Chunk], *arguments: Any) -> Chunk:
    return bound(function, *arguments)


_jitted = jax.jit(_call, static_argnums=1, compiler_options=FAST_SUMS)


def begin(setup: Setup, runs: int | None, start: Array | None) -> Chunk:
    """The chunk of no rounds."""
    return over_runs(lambda setup: ended(setup, setup.begin(start), {}, 0), setup, runs)


def advance(
    setup: Setup, runs: int | None, carry: Carry, stream: Array, done: Any, count: Any, due: Array
) -> Chunk:
    """Play the `count` rounds after the first `done`, recording those in `due` (ascending).

    A traced `count` lets one compilation serve every length. With an int the loop is a
    `lax.scan`, which `grad` can reverse. The results are the same.
    """
    first = jnp.asarray(done, int) + 1
    due = jnp.asarray(due)

    def draw(rounds: Array) -> Any:
        """Random numbers with an axis for `rounds`, then one for runs."""
        return jax.vmap(lambda t: over_runs(partial(_draw, t=t), setup, runs, stream))(rounds)

    def play(start: Array, length: Any, state: Any) -> Any:
        draws = draw(start + jnp.arange(block or 1))

        def body(i: Array, state: Any) -> Any:
            carry, rows, slot = state
            wanted = due.at[slot].get(mode="fill", fill_value=0) == start + i
            one = partial(_round, t=start + i, slot=slot, wanted=wanted)
            own = jax.tree.map(lambda a: lax.dynamic_index_in_dim(a, i, keepdims=False), draws)
            return *over_runs(one, setup, runs, carry, rows, own), slot + wanted

        return lax.fori_loop(0, length, body, state)

    def play_block(b: Array, state: Any) -> Any:
        length = block if isinstance(count, int) else jnp.minimum(block, count - b * block)
        return play(first + b * block, length, state)

    block = _block_length(jax.eval_shape(draw, first[None]), count)
    rows = over_runs(partial(_buffers, t=first, slots=len(due)), setup, runs, carry, stream)
    state = carry, rows, jnp.zeros((), int)
    if block:
        state = lax.fori_loop(0, -(-count // block), play_block, state)
    else:
        state = play(first, count, state)
    return over_runs(partial(ended, done=done + count), setup, runs, *state[:2])


def _draw(setup: Setup, stream: Array, *, t: Array) -> Any:
    return setup.draw(stream, t)


def _round(
    setup: Setup, carry: Carry, rows: Rows, draws: Any, *, t: Array, slot: Array, wanted: Array
) -> tuple[Carry, Rows]:
    """Play round `t`. If it is not `wanted`, zeros go to the next free slot."""
    carry, played = setup.play(carry, t, draws)
    if not rows:
        return carry, rows
    blank = {name: jnp.zeros(a.shape[1:], a.dtype) for name, a in rows.items()}
    row = lax.cond(wanted, lambda: setup.row(played), lambda: blank)
    return carry, {k: lax.dynamic_update_index_in_dim(rows[k], row[k], slot, 0) for k in rows}


def ended(setup: Setup, carry: Carry, rows: Rows, done: Any) -> Chunk:
    """The chunk of one run that has played `done` rounds."""
    finite = jnp.all(jnp.isfinite(carry.total))
    return Chunk(carry, setup.strategy(carry.state), setup.average(carry, done), rows, finite)


def _buffers(setup: Setup, carry: Carry, stream: Array, *, t: Array, slots: int) -> Rows:
    """Room for `slots` records, and one to spare for the rounds after the last."""
    if setup.recorder.idle:
        return {}
    row = jax.eval_shape(lambda: setup.row(setup.play(carry, t, setup.draw(stream, t))[1]))
    return {name: jnp.zeros((slots + 1, *a.shape), a.dtype) for name, a in row.items()}


def _block_length(draws: Any, count: Any) -> int:
    """For how many rounds to draw at once: enough to vectorise, few enough to stay in the cache.

    It is 0 if there is nothing to draw.
    """
    size = sum(a.size for a in jax.tree.leaves(draws))
    if not size:
        return 0
    length = max(1, min(_DRAWS // size, _LONGEST_BLOCK))
    return math.gcd(length, count) if isinstance(count, int) else length
