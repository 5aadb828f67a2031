"""Learning one round at a time, from a system outside the program."""

import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array

from nashflow._errors import InputError, NotConverged
from nashflow.core import AbstractSet, Game
from nashflow.core._arrays import numbers
from nashflow.core._checks import whole
from nashflow.dynamics import _arguments, _format1, _loop, _store
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._identity import Identity, settings_of
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._probes import game_identity, learner_identity
from nashflow.dynamics._round import Carry, Setup
from nashflow.dynamics._traced import with_own_arrays
from nashflow.dynamics._users import users_parts
from nashflow.learners import Learners, Setting, prepare


class Live:
    """Ask for a strategy, play it yourself, and tell the loss. The results are those of `play`.

    Args:
        game: The set to play on, or a list with one for each player. A `Game` also declares that
            the losses will be its own F(x), which lets default steps use its potential.
        learner: As for `play`.
        start: The first strategy; by default the set's default point.
        steps: The planned number of rounds, which only a `Horizon` step needs.
    """

    def __init__(
        self,
        game: Game | AbstractSet | list[Any],
        learner: Learners,
        *,
        start: Any = None,
        steps: int | None = None,
    ) -> None:
        if not isinstance(game, Game):
            from nashflow.core.forms._map import joint_space  # `play` needs none of the forms.

            space, players = joint_space(game)
            game = _Unknown(space, players=players)
        game = with_own_arrays(game)
        learner = with_own_arrays(learner)
        start = None if start is None else game.point(start, "start")
        steps = None if steps is None else whole("steps", steps)
        setting = Setting(game.space, game, steps, game.has_potential, start is not None)
        setup = Setup(game, game.space, prepare(learner, setting))
        stream = _arguments.streams(0, None, used=False)
        self._driver = Driver(setup, learner, setting, stream, np.zeros(0, int), start)
        self._origin = copy.copy(self._driver)
        if "learner" in users_parts(setup):
            _ = self._identity  # Now, while the user's code is what was traced
        self._driver.refine_if_due()

    @property
    def steps(self) -> int:
        """How many losses have been told."""
        return self._driver.done

    @property
    def game(self) -> Game:
        """The game that the strategy belongs to. Its `split` gives each player's part."""
        return self._driver.setup.game

    @property
    def average(self) -> np.ndarray:
        """The mean of the strategies played so far."""
        return np.array(self._driver.reached.average)

    def ask(self) -> np.ndarray:
        """The strategy to play now. It changes only when a loss is told."""
        return np.array(self._driver.reached.x)

    def tell(self, loss: Any) -> None:
        """Report the loss vector (flat or by player) that the strategy met, and move on a round.

        If it raises, nothing has changed.
        """
        driver = self._driver
        if isinstance(loss, np.ndarray) and loss.shape == driver.reached.x.shape:
            loss = numbers(loss, "loss")  # The call below moves it to the device far sooner.
        else:
            loss = self.game.point(loss, "loss", feasible=False)
        reached = driver.compiled(_told, driver.reached.carry, loss, np.int64(driver.done + 1))
        if not np.asarray(reached.finite):
            raise NotConverged(
                f"The strategy became NaN or infinite at step {driver.done + 1}. "
                "Use a smaller step size."
            )
        driver.reached, driver.done = reached, driver.done + 1
        driver.refine_if_due()

    def save(self, path: str | Path) -> None:
        """Write the state to a versioned archive of plain arrays, atomically."""
        _store.write(path, self._driver, self._identity)

    def load(self, path: str | Path) -> Live:
        """Go on from the state that a `Live` with the same arguments saved. Returns itself.

        If it raises, nothing has changed.
        """
        saved, driver = _store.read(path), copy.copy(self._origin)
        try:
            if saved.identity is None:
                if saved.sections.get("live", {}).get("of") != _format1.live_name(driver):
                    raise _store.Misfit("format 1 does not say which")
                _format1.bring_back(driver, saved)
            elif name := self._identity.difference(saved.identity):
                raise _store.Misfit(f"it differs in {name!r}")
            else:
                _store.bring_back(driver, saved)
        except _store.Misfit as misfit:
            raise InputError(
                f"{path} was saved with another set, learner or start: {misfit}. Give the ones "
                "that it was saved with, or begin anew."
            ) from None
        self._driver = driver
        return self

    @cached_property
    def _identity(self) -> Identity:
        """Without traces, so that tidying a function does not lock a live system out."""
        origin = self._origin
        whole = settings_of(live=True, start=origin.start) | game_identity(origin.setup.game)
        whole |= learner_identity(origin.learner, origin.setting)
        return Identity(whole.settings, whole.values)


class _Unknown(Game):
    """Players on a set, whose map only the caller knows."""

    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        raise InputError("This game's losses come from `tell`, so it cannot be evaluated.")


def _told(setup: Setup, runs: None, carry: Carry, loss: Array, t: Array) -> Chunk:
    return _loop.ended(setup, setup.learn(carry, loss, t), {}, t)
