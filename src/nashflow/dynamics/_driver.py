"""Running the compiled loop in chunks, with the host's work between them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jax.extend.core import get_opaque_trace_state

from nashflow._interrupts import deferred_interrupt
from nashflow.core import Game, Remap
from nashflow.dynamics import _loop, _refine
from nashflow.dynamics._history import History
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._round import Setup
from nashflow.learners import AbstractLearner

_CHUNK_SECONDS = 0.2
_GROWTH = 512
_BUFFER_NUMBERS = 2**20
_BUFFER_ROWS = 2048

Progress = Callable[[int, dict[str, Any]], object]

begin = eqx.filter_jit(_loop.begin)
advance = eqx.filter_jit(_loop.advance)


@dataclass
class Driver:
    """A run in progress. Between calls to its methods, its fields describe `done` whole rounds.

    Attributes:
        prepare: Readies the caller's learner for a game.
        due: The rounds to record.
        broken: Once a number is no longer finite, which runs have one.
    """

    setup: Setup
    prepare: Callable[[Game], AbstractLearner]
    key: Array
    runs: int | None
    steps: int
    due: np.ndarray
    reached: Chunk
    done: int = 0
    broken: np.ndarray | None = None
    latest: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.history, self.measures = History(self.runs), History(self.runs)

    def run(self, progress: Progress | None, after_chunk: Callable[[], object]) -> str:
        """Play on until the end, Ctrl-C or a number that is not finite, and say which."""
        pace = 1
        with deferred_interrupt() as interrupted:
            while self.done < self.steps:
                if self.done in self.setup.game.change_steps:
                    self._follow(*self.setup.game.change(self.reached.x, self.done))
                if _refine.is_due(self.setup.game, self.done):
                    self._refine()
                pace = self._play_chunk(pace)
                if self.broken is not None:
                    return "diverged"
                after_chunk()
                if progress is not None:
                    progress(self.done, self.latest)
                if interrupted.is_set():
                    return "interrupted"
        return "finished"

    def measure(self) -> None:
        """Have a refining game measure the present strategy."""
        self._note(self.setup.game.survey(self.reached.x))

    def _note(self, measures: dict[str, Any]) -> None:
        self.latest = dict(measures)
        self.measures.add_row(self.done, self.latest)

    def _refine(self) -> None:
        game, remap = self.setup.game.refine(self.reached.x)
        self._note(remap.measures)
        self._follow(game, remap)

    def _follow(self, game: Game, remap: Remap) -> None:
        if game is not self.setup.game:
            self.history.follow(remap)
            self.move_to(game)
            self.reached = _refine.follow(self.setup, self.reached, remap, self.done, self.runs)

    def move_to(self, game: Game) -> None:
        """Go on with a refinement of the game."""
        self.setup = replace(self.setup, game=game, learner=self.prepare(game))

    def _play_chunk(self, pace: int) -> int:
        """Play up to `pace` rounds, and return how many should fit in the next chunk's time."""
        count, started = min(pace, self._room()), time.perf_counter()
        chunk = self._attempt(count)
        if np.all(np.asarray(chunk.finite)):
            self._accept(chunk, count)
        else:
            self._stop_before_fault(count, chunk)
        fitting = int(count * _CHUNK_SECONDS / (time.perf_counter() - started))
        return max(1, min(fitting, _GROWTH * pace))

    def _stop_before_fault(self, count: int, failed: Chunk) -> None:
        """Replay by halves up to the last finite round. One of the next `count` is not."""
        while count > 1:
            half = count // 2
            chunk = self._attempt(half)
            if np.all(np.asarray(chunk.finite)):
                self._accept(chunk, half)
                count -= half
            else:
                count, failed = half, chunk
        self.broken = np.flatnonzero(~np.asarray(failed.finite))

    def _room(self) -> int:
        """How many rounds remain before the end, a refinement, or a full record buffer."""
        ends, every = [self.steps], self.setup.game.refine_every
        ends += [step for step in self.setup.game.change_steps if step > self.done]
        if every is not None:
            ends.append((self.done // every + 1) * every)
        if (last := self._upcoming()[-1]) > 0:
            ends.append(int(last))
        return min(ends) - self.done

    def _upcoming(self) -> np.ndarray:
        """The next rounds to record, padded with zeros to a length that `steps` does not change."""
        rows = _BUFFER_NUMBERS // self.reached.x.size if len(self.due) else 1
        slots = np.zeros(max(1, min(rows, _BUFFER_ROWS)), int)
        rounds = self.due[np.searchsorted(self.due, self.done, "right") :][: len(slots)]
        slots[: len(rounds)] = rounds
        return slots

    def _attempt(self, count: int) -> Chunk:
        return advance(*self.arguments(count))

    def arguments(self, count: int) -> tuple[Any, ...]:
        """What the compiled loop takes to play the next `count` rounds."""
        done, length = np.asarray(self.done), np.asarray(count)
        return self.setup, self.reached.carry, self.key, done, length, self._upcoming(), self.runs

    def _accept(self, chunk: Chunk, count: int) -> None:
        upcoming = self._upcoming()
        self.reached, self.done = chunk._replace(rows={}), self.done + count
        self.history.add_first(upcoming[(upcoming > 0) & (upcoming <= self.done)], chunk.rows)


def is_tracing() -> bool:
    """Whether the caller is inside `jit`, `vmap` or `grad`, where the host cannot step in."""
    here = get_opaque_trace_state()
    with jax.core.eval_context():
        return here != get_opaque_trace_state()
