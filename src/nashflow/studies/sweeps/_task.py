"""One task of a sweep, as a worker runs it: a learner on a case, all seeds in one batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import cloudpickle
import equinox as eqx
import jax
import numpy as np

import nashflow as nf
from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.roads._network import Network

_ROWS = 50


@dataclass(frozen=True, eq=False)
class Case:
    """A game, or a road network with the scenario that changes it, if any."""

    subject: Game | Network
    scenario: Any = None

    def changed(self) -> Game | Network:
        """The subject under its scenario."""
        return self.subject if self.scenario is None else self.scenario.apply(self.subject)


@dataclass(frozen=True)
class Settings:
    """How a case is played, and what is measured besides the usual."""

    learner: Any
    noise: float
    seeds: tuple[int, ...]
    steps: int
    measures: Mapping[str, Callable[..., Any]]


def software() -> str:
    """What must be the same wherever two results are to be mixed."""
    return f"nashflow {version('nashflow')} in {jax.dtypes.canonicalize_dtype(float)}"


def pack(value: Any, name: str) -> bytes:
    """`value`, functions included, ready to travel to a worker. It is never stored."""
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(f"{name} cannot be sent to a worker: {error}.") from None


def work(subject: bytes, scenario: bytes, sender: bytes, *settings: bytes) -> dict[str, Any]:
    """Run a packed task, and return its status and its columns as plain lists."""
    if _unpack(sender) != software():
        raise RuntimeError(f"the worker runs {software()}, but the sweep {_unpack(sender)}")
    game, given = _game(subject, scenario), Settings(*map(_unpack, settings))
    run, measured = (_own_measures if game.refine_every else _usual_measures)(game, given)
    seed, step = np.meshgrid(given.seeds, measured.pop("step"), indexing="ij")
    columns = {"seed": seed, "step": step} | measured
    return {"status": run.status, "columns": {k: np.ravel(v).tolist() for k, v in columns.items()}}


# A function unpacked twice is two functions to JAX, and would be compiled twice.
_unpack = lru_cache(maxsize=256)(cloudpickle.loads)


@lru_cache(maxsize=1)
def _game(subject: bytes, scenario: bytes) -> Game:
    played = Case(cloudpickle.loads(subject), cloudpickle.loads(scenario)).changed()
    return nf.games.routing(played) if isinstance(played, Network) else played


def _play(game: Game, given: Settings, **options: Any) -> Any:
    seeds = list(given.seeds)
    return nf.play(
        game, given.learner, given.steps, noise=given.noise, seed=seeds, strict=False, **options
    )


def _own_measures(game: Game, given: Settings) -> tuple[Any, dict[str, Any]]:
    """What a game that discovers actions measures itself, such as a city's gap over all routes."""
    run = _play(game, given)
    kept = _spread(len(run.measures["step"]) - 1)
    return run, {name: np.asarray(rows)[..., kept] for name, rows in run.measures.items()}


def _usual_measures(game: Game, given: Settings) -> tuple[Any, dict[str, Any]]:
    distance = "gap" if game.space.bounded else "residual"
    names = ["potential"] * game.has_potential
    rounds = (_spread(given.steps - 1) + 1).tolist()
    run = _play(game, given, record=(*names, "x", "average", given.measures), at=rounds)
    history = run.history
    measured = {name: history[name] for name in (*names, *given.measures)}
    for name, rows in measured.items():
        if np.ndim(rows) != 2:
            raise InputError(f"The measure {name!r} must return one number.")
    # Measuring both outside the loop compiles the distance once.
    last, mean = (_at_points(game, distance, history[name]) for name in ("x", "average"))
    return run, {"step": history["step"], distance: last, **measured, f"average_{distance}": mean}


@eqx.filter_jit
def _at_points(game: Game, measure: str, points: Any) -> jax.Array:
    return jax.vmap(jax.vmap(getattr(game, measure)))(points)


def _spread(last: int) -> np.ndarray:
    """Whole numbers from 0 to `last`: all of them, or a few evenly spaced on a log axis."""
    if last <= _ROWS:
        return np.arange(last + 1)
    return np.union1d(0, np.geomspace(1, last, _ROWS).round().astype(int))
