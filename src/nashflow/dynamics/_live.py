"""Learning one round at a time, from a system outside the program."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from nashflow._digest import digest
from nashflow._errors import InputError, NotConverged
from nashflow.core import AbstractSet, Game
from nashflow.core._arrays import numbers
from nashflow.core._checks import whole
from nashflow.dynamics import _arguments, _loop, _store
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._loop import Chunk
from nashflow.dynamics._round import Carry, Setup
from nashflow.dynamics._traced import with_own_arrays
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
        self._origin = setup, self._driver.reached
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
        _store.write(path, _store.state_of(self._driver) | {"live": {"of": self._identity()}})

    def load(self, path: str | Path) -> "Live":
        """Go on from the state that a `Live` with the same arguments saved. Returns itself."""
        saved = _store.read(path)
        if saved.get("live", {}).get("of") != self._identity():
            raise InputError(
                f"{path} was saved with another set, learner or start. Give the ones that it was "
                "saved with, or begin anew."
            )
        _store.bring_back(self._driver, saved)
        return self

    def _identity(self) -> str:
        """A digest that outlives versions of JAX, since a live system does."""
        setup, first = self._origin
        numbers = jax.tree.leaves((setup.space, setup.learner, first.x))
        return digest([_store.outline(setup.learner), *numbers])


class _Unknown(Game):
    """Players on a set, whose map only the caller knows."""

    space: AbstractSet

    def __call__(self, x: Array) -> Array:
        raise InputError("This game's losses come from `tell`, so it cannot be evaluated.")


def _told(setup: Setup, runs: None, carry: Carry, loss: Array, t: Array) -> Chunk:
    return _loop.ended(setup, setup.learn(carry, loss, t), {}, t)
