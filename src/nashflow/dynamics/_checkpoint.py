"""Saving a run as it goes, and taking it up again."""

import itertools
import os
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from nashflow._errors import InputError, UnusedWork
from nashflow.core._checks import number
from nashflow.core._compile import users_objects
from nashflow.dynamics import _format1, _store
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._identity import Identity, settings_of, sketch
from nashflow.dynamics._probes import METHODS, game_identity, learner_identity
from nashflow.dynamics._store import Misfit, Saved
from nashflow.dynamics.feedback import Bandit

_FORMAT_1_NAME = re.compile(r"run-[0-9a-f]{32}\.npz")


class Checkpoint:
    """The file of one run. Making one brings `driver` to where the file left off, if there is one.

    Args:
        place: The file, or a folder in which to find it by the run's data and settings.
        chance: The seeds and the numbers of the runs.

    Attributes:
        resumed_at: How many rounds had been played when the file was saved; 0 without one.
    """

    def __init__(self, place: str | Path, driver: Driver, seconds: float, chance: Any) -> None:
        if not isinstance(place, str | os.PathLike):
            raise InputError(f"`checkpoint` is {place!r}. Give the path of a folder or of a file.")
        self._seconds = number("checkpoint_seconds", seconds, ends="[]")
        self._driver = driver
        self._identity = _identity(driver, chance)
        self.resumed_at = 0
        place = Path(place)
        if place.is_file() or (place.suffix == ".npz" and not place.is_dir()):
            self._path = place
            _make(place.parent)
            if place.exists():
                self._take_up(_store.read(place))
        else:
            _make(place)
            _mention_format_1(place)
            self._path = self._find(place)
        self._saved = driver.done
        self._saved_at = time.monotonic()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= self._seconds:
            self.save()

    def save(self) -> None:
        if self._driver.done != self._saved and self._driver.broken is None:
            _store.write(self._path, self._driver, self._identity)
            self._saved = self._driver.done
            self._saved_at = time.monotonic()

    def _find(self, folder: Path) -> Path:
        """Take up the furthest file that leads to this run's result, or else name a new one."""
        fitting = [saved for saved in self._candidates(folder) if self._serves(saved)]
        if fitting:
            path = max(fitting, key=lambda saved: saved.done).path
            self._take_up(_store.read(path))
            return path
        ends = (f"-{n}" if n > 1 else "" for n in itertools.count(1))
        paths = (folder / f"run-{self._identity.name}{end}.npz" for end in ends)
        return next(path for path in paths if not path.exists())

    def _candidates(self, folder: Path) -> Iterator[Saved]:
        """A damaged file is an error if it has this run's name, and else not this run's concern."""
        for path in sorted(folder.glob(f"run-{self._identity.family}-*.npz")):
            ours = path.name.startswith(f"run-{self._identity.name}")
            with suppress(*[] if ours else [InputError]):
                yield _store.read(path, whole=False)

    def _serves(self, saved: Saved) -> bool:
        if saved.identity is None or self._identity.difference(saved.identity):
            return False
        return saved.done <= self._driver.last and self._has_the_records(saved)

    def _has_the_records(self, saved: Saved) -> bool:
        due = self._driver.due
        needed = due[(due > self._driver.done) & (due <= saved.done)]
        return bool(np.isin(needed, saved.sections.get("history", {}).get("step", ())).all())

    def _take_up(self, saved: Saved) -> None:
        try:
            self._check(saved)
            bring_back = _format1.bring_back if saved.version == 1 else _store.bring_back
            bring_back(self._driver, self._with_records_asked_for(saved))
        except Misfit as misfit:
            raise InputError(
                f"{saved.path} is not a checkpoint of this run: {misfit}. Give the game and the "
                "settings that it was saved with, or name another file or a folder."
            ) from None
        self.resumed_at = saved.done

    def _check(self, saved: Saved) -> None:
        if saved.identity is not None and (name := self._identity.difference(saved.identity)):
            raise Misfit(f"it differs in {name!r}")
        if "live" in saved.sections:
            raise Misfit("a `Live` saved it")
        if saved.done > self._driver.last:
            raise Misfit(f"it has played {saved.done:,} rounds, which is more than `steps`")
        recorder, history = self._driver.setup.recorder, saved.sections.get("history", {})
        wanted = {*recorder.names, *dict(recorder.functions)}
        expected = history or not self._has_the_records(saved)
        if expected and history.keys() - {"step"} != wanted:
            raise Misfit(f"it recorded {sorted(history.keys() - {'step'})}")

    def _with_records_asked_for(self, saved: Saved) -> Saved:
        """Without the rows that this call would not record, such as a shorter run's last."""
        driver, history = self._driver, saved.sections.get("history")
        if history is None or not self._has_the_records(saved):
            return saved
        steps = history["step"]
        kept = (steps <= driver.done) | np.isin(steps, driver.due)
        axis = 0 if driver.runs is None else 1
        rows = {k: a.compress(kept, 0 if k == "step" else axis) for k, a in history.items()}
        return saved._replace(sections=saved.sections | {"history": rows if kept.any() else {}})


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"`checkpoint` must be in a folder to write in: {error}.") from None


def _mention_format_1(folder: Path) -> None:
    if old := sorted(path for path in folder.iterdir() if _FORMAT_1_NAME.fullmatch(path.name)):
        more = f" (nor were {len(old) - 1:,} more like it)" if old[1:] else ""
        warnings.warn(
            f"{old[0]} was not used{more}: a checkpoint of format 1 does not say which run it "
            "belongs to. To go on from it, name the file itself as the checkpoint.",
            UnusedWork,
            stacklevel=4,
        )


def _identity(driver: Driver, chance: Any) -> Identity:
    """All that decides the run's result, but for its length and which rounds it records."""
    setup = driver.setup
    recorder, feedback = setup.recorder, setup.feedback
    methods = {"map", *(METHODS & set(recorder.names))}
    if setup.noise is not None:
        methods.add("observe")
    if isinstance(feedback, Bandit) and feedback.pools is not None:
        methods.add("costs")
    game = game_identity(
        setup.game,
        setup.online,
        methods=methods,
        measures=recorder.users_functions,
        feedback=feedback if users_objects(feedback) else None,
    )
    settings = settings_of(
        **chance,
        noise=setup.noise,
        feedback=feedback,
        start=driver.start,
        record=sorted({*recorder.names, *dict(recorder.functions)}),
        potential=driver.setting.descent,
    )
    identity = settings | game | learner_identity(driver.learner, driver.setting)
    return identity | _resumed(driver) if driver.done else identity


def _resumed(driver: Driver) -> Identity:
    """What `resume=` handed over."""
    leaves = jax.tree.leaves((driver.reached, driver.history.table()))
    values = [sketch(leaf, k, np).tolist() for k, leaf in enumerate(leaves)]
    return Identity({"resume": driver.done}, {"resume": values})
