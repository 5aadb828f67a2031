"""One task of a sweep, as a worker runs it: a learner on a case, all seeds in one batch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import jax
import numpy as np

import nashflow as nf
from nashflow._errors import InputError
from nashflow.core import Game, Simplex
from nashflow.core._compile import users_objects
from nashflow.dynamics._identity import Identity
from nashflow.dynamics._probes import game_identity, learner_identity
from nashflow.dynamics._record import Measure
from nashflow.dynamics._traced import call_compiled
from nashflow.games._routing._identity import network_identity
from nashflow.learners import Setting
from nashflow.roads._network import Network
from nashflow.studies.sweeps._packing import unpack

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
    measures: Mapping[str, Measure]


def software() -> str:
    """What must be the same in a worker, for it to read its tasks and play them alike."""
    return f"nashflow {version('nashflow')} in {jax.dtypes.canonicalize_dtype(float)}"


def case_identity(case: Case, measures: Mapping[str, Measure]) -> Identity:
    """That of all that a task asks of the network or game. Raises `BlackBox`."""
    subject = case.changed()
    if isinstance(subject, Network):
        return network_identity(subject)
    methods = {"map", "observe", _distance(subject), *["potential"] * subject.has_potential}
    return game_identity(subject, methods=methods, measures=measures, black_box=False)


def rule_identity(case: Case, given: Settings) -> Identity:
    """That of a task's learner. Raises `BlackBox`."""
    game = case.subject if isinstance(case.subject, Game) else None
    descent = not given.noise and (game is None or game.has_potential)
    setting = Setting(game.space if game else Simplex(3), game, given.steps, descent)
    return learner_identity(given.learner, setting, black_box=False)


def work(subject: bytes, scenario: bytes, sender: bytes, *parts: bytes) -> dict[str, Any]:
    """Run a packed task, and return its status and its columns as plain lists.

    `parts` are the identity of the user's code in it, or None, and the fields of its `Settings`.
    """
    if (theirs := unpack(sender)) != software():
        raise RuntimeError(f"the worker runs {software()}, but the sweep {theirs}")
    case = Case(unpack(subject), unpack(scenario))
    expected, *fields = map(unpack, parts)
    given = Settings(*fields)
    if expected is not None:
        _check_arrival(expected, case, given)
    game = case.subject if isinstance(case.subject, Game) else _routing(subject, scenario)
    run, measured = (_own_measures if game.refine_every else _usual_measures)(game, given)
    seed, step = np.meshgrid(given.seeds, measured.pop("step"), indexing="ij")
    columns = {"seed": seed, "step": step} | measured
    return {"status": run.status, "columns": {k: np.ravel(v).tolist() for k, v in columns.items()}}


def _check_arrival(expected: Identity, case: Case, given: Settings) -> None:
    """A worker imports modules anew, and so misses what the caller has since changed in them."""
    found = case_identity(case, given.measures) | rule_identity(case, given)
    if found.traces != expected.traces and (
        name := found.difference(replace(expected, software=""))
    ):
        raise InputError(
            f"In the worker, {name!r} computes something else than it does here. It may read a "
            "module's variable that was changed after import. Pass that value as an argument."
        )


@lru_cache(maxsize=1)
def _routing(network: bytes, scenario: bytes) -> Game:
    changed: Any = Case(unpack(network), unpack(scenario)).changed()
    return nf.games.routing(changed)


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
    distance, users = _distance(game), bool(users_objects((game, game.space)))
    names = ["potential"] * game.has_potential
    rounds = (_spread(given.steps - 1) + 1).tolist()
    run = _play(game, given, record=(*names, "x", "average", given.measures), at=rounds)
    history = run.history
    measured = {name: history[name] for name in (*names, *given.measures)}
    for name, rows in measured.items():
        if np.ndim(rows) != 2:
            raise InputError(f"The measure {name!r} must return one number.")
    # Measuring both outside the loop compiles the distance once.
    last, mean = (
        call_compiled(_at_points, game, history[name], users=users) for name in ("x", "average")
    )
    return run, {"step": history["step"], distance: last, **measured, f"average_{distance}": mean}


def _distance(game: Game) -> str:
    return "gap" if game.space.bounded else "residual"


def _at_points(game: Game, points: Any) -> jax.Array:
    return jax.vmap(jax.vmap(getattr(game, _distance(game))))(points)


def _spread(last: int) -> np.ndarray:
    """Whole numbers from 0 to `last`: all of them, or a few evenly spaced on a log axis."""
    if last <= _ROWS:
        return np.arange(last + 1)
    return np.union1d(0, np.geomspace(1, last, _ROWS).round().astype(int))
