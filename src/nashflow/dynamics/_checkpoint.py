"""Saving a run as it goes, and resuming it."""

import dataclasses
import time
from pathlib import Path

import jax

from nashflow._errors import InputError
from nashflow.dynamics import _store
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._driver import Driver, advance
from nashflow.dynamics._round import Setup
from nashflow.learners._checks import number


class Checkpoint:
    """The file of one run in a folder, named by a digest of all that decides the run's result.

    Making one brings `driver` to where the file left off, if there is one.
    """

    def __init__(self, folder: str | Path, driver: Driver, seconds: float) -> None:
        self._seconds = number("checkpoint_seconds", seconds, ends="[]")
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"`checkpoint` must be a folder to write in: {error}.") from None
        self._driver, self._path = driver, Path(folder) / f"run-{_identity(driver)}.npz"
        if self._path.exists():
            self._resume(_store.read(self._path))
        self._saved, self._saved_at = driver.done, time.monotonic()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            self.save()

    def save(self) -> None:
        driver, game = self._driver, self._driver.setup.game
        if driver.done == self._saved or driver.broken is not None:
            return
        sections = {
            "run": {"done": driver.done},
            "state": _store.leaves(driver.reached),
            "game": {} if game.refine_every is None else _store.snapshot(game),
            "history": driver.history.table(),
            "measures": driver.measures.table(),
        }
        _store.write(self._path, sections)  # type: ignore[arg-type]
        self._saved, self._saved_at = driver.done, time.monotonic()

    def _resume(self, saved: _store.Sections) -> None:
        driver = self._driver
        if "game" in saved:
            driver.move_to(_store.restore(driver.setup.game, saved["game"]))
        driver.done = int(saved["run"]["done"])
        driver.reached = _store.like(driver.reached, saved["state"])
        driver.history.add(saved.get("history", {}))
        driver.measures.add(saved.get("measures", {}))


def _identity(driver: Driver) -> str:
    setup, game = driver.setup, driver.setup.game
    data = (
        _store.snapshot(game),
        dataclasses.replace(setup, game=None),  # type: ignore[arg-type]
        driver.reached,
        jax.random.key_data(driver.key),
        (driver.steps, driver.due, game.refine_every),
        over_runs(_probe, setup, driver.runs),
    )
    return _store.fingerprint(advance, driver.arguments(1), data)


def _probe(setup: Setup) -> list[jax.Array]:
    """The map at a few points, which tells apart games whose code runs on the host."""
    sample = jax.jit(lambda s, i: s.game(s.space.sample(jax.random.key(i))))
    return [sample(setup, i) for i in range(3)]
