"""Names for tasks that change whenever their results could.

Numbers are named by their bytes. A user's function is named by the program that JAX traces from
it, which covers the functions it calls and the values it closes over. Code that JAX cannot see
into gets a name that never recurs, so its results are never reused.
"""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

import equinox as eqx
import jax
import numpy as np

from nashflow import learners
from nashflow._digest import digest
from nashflow.core import Game, Simplex
from nashflow.core._compile import described
from nashflow.studies.sweeps._task import Case, Settings, software


class Keys:
    """The keys of one sweep's tasks. Each case is digested once."""

    def __init__(self) -> None:
        self._software = software()
        self._cases: dict[Case, str] = {}

    def of(self, case: Case, settings: Settings) -> str:
        """The key of one task."""
        if case not in self._cases:
            self._cases[case] = _case_key(case, settings.measures)
        program = _has_functions(settings.learner) and _learner_program(case, settings)
        return _digest(self._software, self._cases[case], settings, program)


def _case_key(case: Case, measures: Mapping[str, Callable[..., Any]]) -> str:
    subject = case.changed()
    if isinstance(subject, Game):
        return _digest(subject, _program(_game_calls, subject, list(measures.values())))
    flow = np.zeros(subject.n_links)
    return _digest(subject, _has_functions(subject) and _program(subject.cost.time, flow))


def _game_calls(game: Game, measures: list[Callable[..., Any]]) -> list[Any]:
    x = game.space.default_point()
    calls: list[Any] = [game, game.space.project, game.gap, *[game.potential] * game.has_potential]
    seen = game.observe(x, jax.numpy.ones(game.noise_size))
    return [seen, *(call(x) for call in calls), *(measure(game, x) for measure in measures)]


def _learner_program(case: Case, settings: Settings) -> str:
    game = case.subject if isinstance(case.subject, Game) else None
    space = Simplex(3) if game is None else game.space

    def one_round(x: jax.Array, loss: jax.Array, t: jax.Array) -> Any:
        learner = learners.prepare(settings.learner, learners.Setting(space, game, settings.steps))
        state = learner.update(space, learner.init(space, x), loss, t)
        return state, learner.strategy(space, state)

    return _program(one_round, *np.zeros((2, space.size)), np.int64(1))


def _program(function: Callable[..., Any], *arguments: Any) -> str:
    """A name for `function` as traced now, not as an earlier call left it in JAX's cache."""
    fresh: Any = eqx.filter_jit(lambda *given: function(*given))
    try:
        text, *constants = described(fresh.lower(*arguments).lowered)
    except Exception:  # The task will meet the same error, and the table will record it.
        return os.urandom(16).hex()
    return os.urandom(16).hex() if "callback" in text else digest([text, *constants])


def _digest(*values: Any) -> str:
    return digest(a if isinstance(a, np.ndarray) else f"{a!r};" for a in _atoms(values))


def _has_functions(value: Any) -> bool:
    return any(atom is _OPAQUE for atom in _atoms(value))


_OPAQUE = ...  # stands for code, and prints the same in every process


def _atoms(value: Any) -> Iterator[Any]:
    """The plain values that make up `value`, and a mark for each part that is code."""
    if isinstance(value, np.ndarray | jax.Array):
        yield value.tolist() if value.dtype.kind in "OT" else np.asarray(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        yield type(value).__qualname__
        if not type(value).__module__.startswith("nashflow."):
            yield _OPAQUE
        yield from _atoms([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        yield len(value)
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _atoms(item)
    elif isinstance(value, str | bytes | int | float | np.generic | None):
        yield value
    elif not isinstance(value, PurePath):  # Where a file lies has no bearing on a result.
        yield _OPAQUE
