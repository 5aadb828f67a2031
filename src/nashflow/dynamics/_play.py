"""Repeated play of a game by learners."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np

from nashflow._errors import InputError, Interrupted, NotConverged
from nashflow._interrupts import deferred_interrupt, saving_on_sigterm
from nashflow.core import Game
from nashflow.core._compile import is_eager
from nashflow.dynamics import _arguments
from nashflow.dynamics._checkpoint import Checkpoint
from nashflow.dynamics._derivatives import checked_result, with_finite_derivatives
from nashflow.dynamics._driver import Driver, Progress
from nashflow.dynamics._online import Online
from nashflow.dynamics._record import Record, Recorder
from nashflow.dynamics._round import Setup, is_exact
from nashflow.dynamics._run import Run
from nashflow.dynamics._traced import with_own_arrays
from nashflow.dynamics.feedback import AbstractFeedback
from nashflow.learners import Learners, Setting, prepare

_NO_DERIVATIVE = (
    "The derivative of this run is NaN or infinite. Either the run diverged, or the game has no "
    "derivative at a point that was played. Use a smaller step size or fewer steps, or keep the "
    "set away from such points. With strict=False the NaN is returned."
)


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
    resume: Run | None = None,
    strict: bool = True,
) -> Run:
    """Play `steps` rounds. In each, the learner plays x, sees its loss F(x), and updates.

    The call is pure under `jit`, `vmap` and `grad`. There nothing runs on the host: no progress,
    checkpoint or refinement, and a run that stops being finite has NaN as its `x`. A derivative
    that is not finite raises, unless `strict` is off.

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
        checkpoint: A folder, or one `.npz` file. The run saves itself every `checkpoint_seconds`,
            when it stops and on SIGTERM. The same call resumes it, also with more `steps`. Another
            game or setting starts afresh in a folder, and is refused by a file.
        resume: A run to go on from, for `steps` more rounds, with the same learner, batch and
            `record`. `game` is `resume.game`, or another game with its coordinates.
        strict: Whether a run that stops being finite raises, or returns as "diverged".

    Raises:
        NotConverged: A loss or a strategy is NaN or infinite. `.result` is the run up to there.
        Interrupted: Ctrl-C. `.result` is the run so far.
    """
    game = with_own_arrays(game)
    learner = with_own_arrays(learner)
    if strict and not is_eager():
        given = game, learner, start, noise, feedback
        game, learner, start, noise, feedback = with_finite_derivatives(given, _NO_DERIVATIVE)
    game, online = _arguments.game_of(game)
    done = 0 if resume is None else _resumed_at(resume, start)
    last = _arguments.last_round(steps, done, online)
    start = None if start is None else game.point(start, "start")
    feedback, deviation = _arguments.feedback_of(feedback, game), _arguments.noise_of(noise)
    exact = is_exact(feedback, deviation)
    descent = exact and online is None and game.has_potential
    setting = Setting(game.space, game, last, descent, start is not None)
    recorder = Recorder.of(record)
    setup = Setup(
        game, game.space, prepare(learner, setting), online, feedback, deviation, recorder
    )
    streams = _arguments.streams(seed, runs, used=not exact)
    due = np.zeros(0, int) if setup.recorder.idle else _arguments.rounds_to_record(at, last)

    driver = Driver(setup, learner, setting, streams, due, start)
    if resume is not None:
        driver.resume(resume)
    if not is_eager():
        return _traced_outcome(driver.play_traced(), strict)
    saved = None
    if checkpoint is not None:
        saved = Checkpoint(checkpoint, driver, checkpoint_seconds, _arguments.chance(seed, runs))
    run = driver.result(_run(driver, progress, saved))
    if saved is not None:
        run = dataclasses.replace(run, resumed_at=saved.resumed_at)
    return _outcome(run, driver.broken, strict)


def _run(driver: Driver, progress: Progress | None, checkpoint: Checkpoint | None) -> str:
    """Play to the end or to a stop, and return the status."""

    def report() -> None:
        if progress is not None:
            progress(driver.done, driver.latest)

    with deferred_interrupt() as interrupted:
        if checkpoint is None:
            return driver.run(report, interrupted)
        with saving_on_sigterm(checkpoint.save) as heed_sigterm:

            def after_chunk() -> None:
                checkpoint.save_if_due()
                report()
                heed_sigterm()

            status = driver.run(after_chunk, interrupted)
            checkpoint.save()
    return status


def _traced_outcome(run: Run, strict: bool) -> Run:
    finite = run.state.finite[..., None]  # Projection may hide a loss that is not.
    if not strict:
        return dataclasses.replace(run, x=run.x * jnp.where(finite, 1.0, jnp.nan))
    x = checked_result(run.x, finite, _NO_DERIVATIVE)
    average, history = with_finite_derivatives((run.average, run.history), _NO_DERIVATIVE)
    return dataclasses.replace(run, x=x, average=average, history=history)


def _resumed_at(resume: Any, start: Any) -> int:
    if not isinstance(resume, Run) or start is not None:
        raise InputError("`resume` must be a run that `play` returned, given without `start`.")
    return resume.steps


def _outcome(run: Run, broken: np.ndarray | None, strict: bool) -> Run:
    if run.status == "interrupted":
        raise Interrupted(run)
    if broken is not None and strict:
        where = "" if run.runs is None else f" of run {broken[0]}"
        raise NotConverged(
            f"The loss or the strategy became NaN or infinite at step {run.steps + 1}{where}. "
            "Use a smaller step size, or a set on which the game's map is finite.",
            run,
        )
    return run
