"""Running the compiled loop in chunks, with the host's work between them."""

import dataclasses
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from nashflow._errors import InputError
from nashflow.core import Game, Remap
from nashflow.dynamics import _loop, _refine
from nashflow.dynamics._history import History, Table
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._round import Setup
from nashflow.dynamics._run import Run
from nashflow.learners import Learners, Setting, prepare

_CHUNK_SECONDS = 0.2
_LONGEST_CHUNK_SECONDS = 1.2
_FEW_ROUNDS = 10
_GROWTH = 1024
_BUFFER_NUMBERS = 2**20
_BUFFER_ROWS = 2048

Progress = Callable[[int, dict[str, Any]], object]


class Driver:
    """A run in progress. Between calls to its methods, it describes `done` whole rounds.

    Attributes:
        due: The rounds to record.
        latest: What the game last measured.
        broken: Once a number is no longer finite, which runs have one.
    """

    def __init__(
        self,
        setup: Setup,
        learner: Learners,
        setting: Setting,
        streams: Any,
        due: np.ndarray,
        start: Array | None,
    ) -> None:
        self.setup, self.learner, self.streams, self.due = setup, learner, streams, due
        self._setting = setting._replace(space=None, game=None)  # type: ignore[arg-type]
        self.start, self.done, self.last = start, 0, setting.steps or 0
        self.runs = len(streams) if streams.ndim == 2 else None
        self.compiled = _loop.Compiled(setup, self.runs, start)
        self.reached: Chunk = self.compiled(_loop.begin, start)
        self.latest: dict[str, Any] = {}
        self.broken: np.ndarray | None = None
        self.restart_records({}, {})

    def resume(self, run: Run) -> None:
        """Take over the state and the records of `run`."""
        if _refine.is_behind(self.setup.game, run.game, run.steps):
            raise InputError(
                "`resume` does not fit this game: in that run it gained actions or changed. Give "
                "`resume.game`, as in `play(run.game, learner, steps, resume=run)`."
            )
        recorded = run.history.keys() - {"step"}
        names = {*self.setup.recorder.names, *dict(self.setup.recorder.functions)}
        if _layout(run.state) != _layout(self.reached) or recorded not in (names, set()):
            raise InputError(
                "`resume` does not fit this call. Give `resume.game` or a game with its "
                "coordinates, and the learner, batch and `record` that it was played with."
            )
        self.start, self.done, self.reached = run.start, run.steps, run.state
        self.restart_records(run.history, {})
        self.measures.add_before(run.steps, run.measures)

    def restart_records(self, history: Table, measures: Table) -> None:
        self.history, self.measures = History(self.runs), History(self.runs)
        self.history.add(history)
        self.measures.add(measures)

    @property
    def setting(self) -> Setting:
        """What a learner may know of the game as it now is."""
        pooled = self.setup.pooled()
        return self._setting._replace(space=pooled.space, game=pooled.game)

    def shapes(self) -> Chunk:
        """The shapes of what a run reaches in the game as it now is."""
        return jax.eval_shape(lambda: _loop.begin(self.setup, self.runs, None))

    def run(self, after_chunk: Callable[[], object], interrupted: threading.Event) -> str:
        """Play on until the end, Ctrl-C or a number that is not finite, and say which."""
        pace = 1
        while self.done < self.last:
            self.refine_if_due()
            pace = self._play_chunk(pace)
            if self.broken is not None:
                return "diverged"
            after_chunk()
            if interrupted.is_set():
                return "interrupted"
        return "finished"

    def play_traced(self) -> Run:
        """Play to the end in one pure scan."""
        if self.setup.game.refine_every is not None or self.done:
            raise InputError("Under jit, vmap or grad a run can neither add actions nor resume.")
        state = self.reached.carry, self.streams, 0, self.last, np.append(self.due, 0)
        chunk = self.compiled(_loop.advance, *state)
        self.reached, self.done = chunk._replace(rows={}), self.last
        axis = 0 if self.runs is None else 1
        rows = {
            k: jax.lax.slice_in_dim(a, 0, len(self.due), 1, axis) for k, a in chunk.rows.items()
        }
        return self._run("finished", rows and rows | {"step": self.due}, {})

    def result(self, status: str) -> Run:
        """The run so far."""
        if status == "finished" and self.setup.game.refine_every is not None:
            self.measures.add_row(self.done, self.setup.game.survey(self.reached.x))
        return self._run(status, self.history.table(), self.measures.table())

    def refine_if_due(self) -> None:
        """Let the game change and refine itself, if it does so after `done` rounds."""
        if self.done in self.setup.game.change_steps:
            self._follow(*self.setup.game.change(self.reached.x, self.done))
        if _refine.is_due(self.setup.game, self.done):
            game, remap = self.setup.game.refine(self.reached.x)
            self.latest = dict(remap.measures)
            self.measures.add_row(self.done, self.latest)
            self._follow(game, remap)

    def _follow(self, game: Game, remap: Remap) -> None:
        if game is not self.setup.game:
            self.history.follow(remap)
            self.move_to(game)
            self.reached = _refine.follow(self.setup, self.reached, remap, self.done, self.runs)

    def move_to(self, game: Game) -> None:
        """Go on with a refinement of the game."""
        self.setup = dataclasses.replace(self.setup, game=game, space=game.space)
        self.setup = dataclasses.replace(self.setup, learner=prepare(self.learner, self.setting))
        self.compiled = _loop.Compiled(self.setup, self.runs, None, like=self.compiled)

    def _play_chunk(self, pace: int) -> int:
        """Play up to `pace` rounds, and return how many should fit in the next chunk's time."""
        count, started = min(pace, self._room()), time.perf_counter()
        if (faults := self._attempt(count)) is not None:
            self._stop_before_fault(count, faults)
        rate = count / (time.perf_counter() - started)
        # Every call maps fresh memory, which for a huge game costs as much as a round.
        fitting = int(max(rate * _CHUNK_SECONDS, min(rate * _LONGEST_CHUNK_SECONDS, _FEW_ROUNDS)))
        return max(1, min(fitting, _GROWTH * pace))

    def _attempt(self, count: int) -> np.ndarray | None:
        """Play `count` rounds. If a run does not stay finite, undo them and say which."""
        upcoming = self._upcoming()
        rounds = np.asarray(self.done), np.asarray(count), upcoming
        chunk = self.compiled(_loop.advance, self.reached.carry, self.streams, *rounds)
        if not (finite := np.asarray(chunk.finite)).all():
            return np.flatnonzero(~finite)
        self.reached, self.done = chunk._replace(rows={}), self.done + count
        self.history.add_first(upcoming[(upcoming > 0) & (upcoming <= self.done)], chunk.rows)
        return None

    def _stop_before_fault(self, count: int, faults: np.ndarray) -> None:
        """Replay by halves up to the last finite round. One of the next `count` is not."""
        while count > 1:
            half = count // 2
            earlier = self._attempt(half)
            count, faults = (count - half, faults) if earlier is None else (half, earlier)
        self.broken = faults

    def _room(self) -> int:
        """How many rounds remain before the end, a refinement, or a full record buffer."""
        game = self.setup.game
        ends = [self.last, *(step for step in game.change_steps if step > self.done)]
        if game.refine_every is not None:
            ends.append(game.next_refinement(self.done + 1))
        if (filling := self._upcoming()[-1]) > 0:
            ends.append(int(filling))
        return min(ends) - self.done

    def _upcoming(self) -> np.ndarray:
        """The next rounds to record, padded with zeros to a length that `steps` does not change."""
        rows = _BUFFER_NUMBERS // self.reached.x.size if len(self.due) else 1
        slots = np.zeros(max(1, min(rows, _BUFFER_ROWS)), int)
        rounds = self.due[np.searchsorted(self.due, self.done, "right") :][: len(slots)]
        slots[: len(rounds)] = rounds
        return slots

    def _run(self, status: str, history: dict[str, Any], measures: dict[str, Any]) -> Run:
        setup, reached = self.setup, self.reached
        outcome = reached.x, reached.average, self.done, status, setup.game, history, measures
        assert setup.feedback is not None
        given = self.runs, self.learner, setup.online, setup.feedback, setup.noise
        return Run(*outcome, *given, self.start, reached)


def _layout(tree: Any) -> Any:
    leaves, structure = jax.tree.flatten(tree)
    return structure, [leaf.shape for leaf in leaves]
