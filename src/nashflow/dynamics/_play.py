"""Repeated play of a game by learners."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow import learners
from nashflow._errors import InputError, Interrupted, NotConverged
from nashflow.core import Game
from nashflow.core._arrays import is_traced
from nashflow.dynamics import _driver, _loop
from nashflow.dynamics._checkpoint import Checkpoint
from nashflow.dynamics._driver import Driver, Progress
from nashflow.dynamics._history import rounds_to_record
from nashflow.dynamics._online import Online
from nashflow.dynamics._record import Record, Recorder
from nashflow.dynamics._round import Setup
from nashflow.dynamics._run import Run
from nashflow.dynamics.feedback import AbstractFeedback, Full
from nashflow.learners import AbstractLearner, Learners, Setting
from nashflow.learners._checks import number, whole


def play(
    game: Game | Online,
    learner: Learners,
    steps: int | None = None,
    *,
    start: Any = None,
    noise: float = 0.0,
    feedback: AbstractFeedback | None = None,
    runs: int | Sequence[int] | None = None,
    seed: int | Sequence[int] = 0,
    record: Record = (),
    at: int | str | Sequence[int] = 1,
    progress: Progress | None = None,
    checkpoint: str | Path | None = None,
    checkpoint_seconds: float = 60.0,
    strict: bool = True,
) -> Run:
    """Play `steps` rounds. In each, the learner plays x, sees its loss F(x), and updates.

    The call is pure under `jit`, `vmap` and `grad`. There nothing runs on the host: no progress,
    checkpoint or refinement, and a NaN shows only in the result.

    Args:
        game: A game, or an `Online` that changes from round to round.
        learner: One learner for all, a list with one for each player, or a `Mixed`.
        steps: The number of rounds. A recorded `Online` knows its own.
        start: The first strategy; by default the set's default point.
        noise: The deviation of Gaussian noise on each loss (on each link of a road network).
        feedback: `Drivers` or `Bandit`; by default players see their whole loss vector.
        runs: How many independent runs to play at once, or a list of run numbers. Run r of a seed
            is the same in any batch, and a single run is run 0.
        seed: Fixes all randomness. A list gives a batch with run 0 of each seed.
        record: What to keep in `history`: any of "x", "average", "loss", "observed", "step_size",
            "game", "gap", "residual", "potential", "costs", "regret", "discounted_regret", and
            dicts `{name: function(game, x)}`. By default memory does not grow with `steps`.
        at: Which rounds to record: every so many and the last, "log" for 20 a decade, or a list.
        progress: Called between chunks with the rounds done and the game's latest own measures.
        checkpoint: A folder. The run saves itself there every `checkpoint_seconds` and when it
            stops, and the same call resumes it. Any other game or setting starts afresh.
        strict: Whether a run that stops being finite raises, or returns as "diverged".

    Raises:
        NotConverged: A loss or a strategy is NaN or infinite. `.result` is the run up to there.
        Interrupted: Ctrl-C. `.result` is the run so far.
    """
    online, game = (game, game.first) if isinstance(game, Online) else (None, _game(game))
    steps = _steps(steps, online)
    start = None if start is None else game.point(start, "start")
    setup = Setup(game, None, online, _feedback(feedback, game), _noise(noise), Recorder.of(record))  # type: ignore[arg-type]
    descent = setup.exact and online is None and game.has_potential
    setting = Setting(game.space, game, steps, descent, start is not None)
    prepare = partial(prepared, learner, setting)
    setup = dataclasses.replace(setup, learner=prepare(game))
    key, count = _keys(seed, runs)
    due = np.zeros(0, int) if setup.recorder.idle else rounds_to_record(at, steps)
    if _driver.is_tracing():
        return _pure(setup, learner, start, key, count, steps, due)

    driver = Driver(setup, prepare, key, count, steps, due, _driver.begin(setup, start, count))
    if checkpoint is None:
        status = driver.run(progress, lambda: None)
    else:
        saved = Checkpoint(checkpoint, driver, checkpoint_seconds)
        status = driver.run(progress, saved.save_if_due)
        saved.save()
    return _outcome(driver, learner, status, strict)


def prepared(learner: Learners, setting: Setting, game: Game) -> AbstractLearner:
    """`learner`, ready for `game`: the setting's own, or a refinement of it."""
    return learners.prepare(learner, setting._replace(space=game.space, game=game))


def _pure(
    setup: Setup, learner: Any, start: Any, key: Array, runs: int | None, steps: int, due: Any
) -> Run:
    if setup.game.refine_every is not None:
        raise InputError("A game that adds actions cannot be played under jit, vmap or grad.")
    carry = _loop.begin(setup, start, runs).carry
    chunk = _loop.advance(setup, carry, key, 0, steps, jnp.asarray(due), runs)
    axis = 0 if runs is None else 1
    rows = {name: jax.lax.slice_in_dim(a, 0, len(due), axis=axis) for name, a in chunk.rows.items()}
    history = rows and rows | {"step": due}
    return _run(setup, learner, chunk, steps, "finished", history, {}, runs)


def _outcome(driver: Driver, learner: Any, status: str, strict: bool) -> Run:
    if status == "finished" and driver.setup.game.refine_every is not None:
        driver.measure()
    tables = driver.history.table(), driver.measures.table()
    run = _run(driver.setup, learner, driver.reached, driver.done, status, *tables, driver.runs)
    if status == "interrupted":
        raise Interrupted(run)
    if driver.broken is not None and strict:
        where = "" if run.runs is None else f" of run {driver.broken[0]}"
        raise NotConverged(
            f"The loss or the strategy became NaN or infinite at step {run.steps + 1}{where}. "
            "Use a smaller step size, or a set on which the game's map is finite.",
            run,
        )
    return run


def _run(
    setup: Setup,
    learner: Any,
    reached: _loop.Chunk,
    steps: int,
    status: str,
    history: dict[str, Any],
    measures: dict[str, Any],
    runs: int | None,
) -> Run:
    x, average = reached.x, reached.average
    given = learner, setup.online, setup.feedback, setup.noise
    return Run(x, average, steps, status, setup.game, history, measures, runs, *given)


def _game(game: Any) -> Game:
    if not isinstance(game, Game):
        raise InputError(
            f"`game` is a {type(game).__name__}. Give a Game, or wrap games that change in Online."
        )
    return game


def _steps(steps: Any, online: Online | None) -> int:
    rounds = None if online is None else online.rounds
    steps = whole("steps", rounds if steps is None else steps, 0)
    if rounds is not None and steps > rounds:
        raise InputError(f"`steps` is {steps}, but only {rounds} rounds are recorded.")
    return steps


def _feedback(feedback: Any, game: Game) -> AbstractFeedback:
    if feedback is None:
        return Full()
    if not isinstance(feedback, AbstractFeedback):
        raise InputError(f"`feedback` is {feedback!r}. Give nf.Drivers(count) or nf.Bandit().")
    feedback.check(game)
    return feedback


def _noise(noise: Any) -> Array | None:
    deviation = number("noise", 0 if noise is None else noise, ends="[)")
    return deviation if is_traced(deviation) or deviation > 0 else None


def _keys(seed: Any, runs: Any) -> tuple[Array, int | None]:
    """The key of each run, and how many there are if they are a batch."""
    if runs is not None and np.ndim(seed):
        raise InputError("Give a batch as `runs` or as a list of seeds, not both.")
    seeds = seed if is_traced(seed) else _wholes("seed", seed)
    if runs is None:
        numbers = np.zeros((), int)
    else:
        numbers = _wholes("runs", runs) if np.ndim(runs) else np.arange(whole("runs", runs))
    key = _key(seeds, numbers)
    return key, len(key) if key.ndim else None


def _wholes(name: str, values: Any) -> np.ndarray:
    if np.ndim(values) > 1 or not np.size(values):
        raise InputError(f"`{name}` is {values!r}. Give a whole number, or a list of them.")
    return np.reshape([whole(name, v, 0) for v in np.ravel(values).tolist()], np.shape(values))


@jax.jit
def _key(seed: Array, run: Array) -> Array:
    def one(seed: Array, run: Array) -> Array:
        return jax.random.fold_in(jax.random.key(seed, impl="threefry2x32"), run)

    seed, run = jnp.broadcast_arrays(seed, run)
    return jax.vmap(one)(seed, run) if seed.ndim else one(seed, run)
