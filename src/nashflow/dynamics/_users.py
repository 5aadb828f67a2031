"""Tracing the parts of a round that run a user's code. The other parts cost no tracing."""

import dataclasses
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core._compile import users_objects
from nashflow.core._function import blank
from nashflow.dynamics._record import Played
from nashflow.dynamics._round import Setup
from nashflow.dynamics._traced import Traced, arrays_of
from nashflow.learners import runs_users_code


def users_parts(setup: Setup) -> set[str]:
    """Which of "learner", "game" and "recorder" run a user's code."""
    on_users_set = bool(users_objects(setup.space))
    game = on_users_set or bool(users_objects((setup.game, setup.online, setup.feedback)))
    parts = {
        "learner": on_users_set or runs_users_code(setup.learner),
        "game": game,
        "recorder": not setup.recorder.idle and (game or bool(setup.recorder.users_functions)),
    }
    return {part for part, users in parts.items() if users}


def with_traces(setup: Setup, traces: dict[str, Traced]) -> Setup:
    """The setup for `jit`: users' code is in the `traces`, and their objects are mere arrays.

    So nothing that a user wrote, or the number in a field of it, is in the key of compiled code.
    """
    bare: dict[str, Any] = {}
    if "update" in traces:
        bare |= {"learner": arrays_of(setup.learner)}
    if "first_memory" in traces:
        names = "game", "space", "online", "feedback"
        bare |= {name: eqx.filter(getattr(setup, name), eqx.is_array) for name in names}
    if "row" in traces:
        bare |= {"recorder": setup.recorder.without_functions()}
    return dataclasses.replace(setup, **bare, traces=traces)


def traces_of(setup: Setup, start: Array | None) -> dict[str, Traced]:
    """The methods of `setup` that run a user's code, as they compute now."""
    if not (parts := users_parts(setup)):
        return {}
    setup = setup.pooled()
    traces = _of_learner(setup, start) if "learner" in parts else {}
    traces |= _of_game(setup) if "game" in parts else {}
    return traces | (_of_recorder(setup, start) if "recorder" in parts else {})


def _of_learner(setup: Setup, start: Array | None) -> dict[str, Traced]:
    trace = partial(Traced, name="the learner")
    loss = blank(setup.space.size)
    first = trace(Setup.first_state, setup, start)
    update = trace(Setup.update, setup, first.output, loss, _round())
    state = update.output[0]
    if _dtypes(state) != _dtypes(first.output):  # A sum that starts as 0, and goes on in floats

        def promoted(setup: Setup, start: Array | None) -> Any:
            return jax.tree.map(lambda a, b: jnp.asarray(a, b.dtype), first(setup, start), state)

        update = trace(Setup.update, setup, state, loss, _round())
        first = trace(promoted, setup, start)
    traces = {"first_state": first, "update": update}
    traces["strategy"] = trace(Setup.strategy, setup, state)
    if setup.recorder.needs_step_size:
        traces["step_size"] = trace(Setup.step_size, setup, state)
    return traces


def _of_game(setup: Setup) -> dict[str, Traced]:
    trace = partial(Traced, name="the game")
    memory = trace(Setup.first_memory, setup)
    if setup.feedback is None:
        return {"first_memory": memory}
    draw = trace(Setup.draw, setup, jax.ShapeDtypeStruct((2,), jnp.uint32), _round())
    x = blank(setup.space.size)
    observe = trace(Setup.observe, setup, _round(), x, draw.output, memory.output)
    return {"first_memory": memory, "draw": draw, "observe": observe}


def _of_recorder(setup: Setup, start: Array | None) -> dict[str, Traced]:
    trace = partial(Traced, name="`record`")
    x, size = blank(setup.space.size), None
    if setup.recorder.needs_step_size:
        size = jax.eval_shape(lambda: setup.step_size(setup.first_state(start)))
    played = Played(_round(), x, x, size, x, jax.eval_shape(setup.recorder.init, x))
    sums = {"sums": trace(Setup.sums, setup, played)} if played.sums else {}
    return sums | {"row": trace(Setup.row, setup, played)}


def _round() -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct((), jnp.result_type(int))


def _dtypes(tree: Any) -> list[Any]:
    return [leaf.dtype for leaf in jax.tree.leaves(tree)]
