"""Saving a run as it goes, and resuming it."""

import dataclasses
import re
import time
from pathlib import Path

import jax

from nashflow._digest import digest
from nashflow._errors import InputError
from nashflow.core._checks import number
from nashflow.dynamics import _store
from nashflow.dynamics._batch import over_runs
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._round import Setup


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
            _store.bring_back(driver, _store.read(self._path))
        self._saved, self._saved_at = driver.done, time.monotonic()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            self.save()

    def save(self) -> None:
        if self._driver.done != self._saved and self._driver.broken is None:
            _store.write(self._path, _store.state_of(self._driver))
            self._saved, self._saved_at = self._driver.done, time.monotonic()


def _identity(driver: Driver) -> str:
    setup, game = driver.setup, driver.setup.game
    data = (
        _store.snapshot(game),
        dataclasses.replace(setup, game=None),  # type: ignore[arg-type]
        driver.reached,
        driver.streams,
        (driver.done, driver.last, driver.due, game.refine_every, game.change_steps),
        driver.history.table(),
        over_runs(_probe, setup, driver.runs),
    )
    # The program's text covers users' functions, and the numbers that they close over.
    program, *constants = driver.compiled.text(*driver.arguments(1))
    program = re.sub(r'backend_config = "\d+"', "", program)
    return digest([program, *constants, *jax.tree.leaves(data)])


def _probe(setup: Setup) -> list[jax.Array]:
    """The map at a few points, which tells apart games whose code runs on the host."""
    return [_at_random_point(setup, seed) for seed in range(3)]


@jax.jit
def _at_random_point(setup: Setup, seed: int) -> jax.Array:
    return setup.game(setup.space.sample(jax.random.key(seed)))
