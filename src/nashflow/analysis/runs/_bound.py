"""What the theorems of mirror descent guarantee for a run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.analysis._results import Result
from nashflow.analysis._traces import own_kinks
from nashflow.analysis.classes._classify import classify
from nashflow.analysis.classes._search import Search
from nashflow.analysis.classes._values import is_unsupported
from nashflow.core import Game
from nashflow.core._checks import number
from nashflow.core._function import blank
from nashflow.core._kinks import kinks
from nashflow.dynamics import Run
from nashflow.dynamics._arguments import last_round, rounds_to_record
from nashflow.dynamics._round import is_exact
from nashflow.dynamics._run import check_run
from nashflow.learners.geometry import Bregman

from ._constants import Constants
from ._measure import check_player
from ._parties import NoBound, Party, parties_of
from ._theorems import THEOREMS


@dataclass(frozen=True, repr=False)
class Bound(Result):
    """An upper bound on a measure, in each round of `step`.

    Attributes:
        values: Infinite if there is no bound.
        statement: What is bounded and under what assumption, or why nothing is. It is what prints.
        constants: Those of each simplex that has a choice, or of the whole of another set, learner
            by learner. None if they could not be worked out.
    """

    step: np.ndarray
    values: np.ndarray
    statement: str
    constants: Constants | None = None

    @property
    def finite(self) -> bool:
        """Whether there is a bound."""
        return bool(np.isfinite(self.values).all())

    def __repr__(self) -> str:
        return self.statement


def bound(
    run: Run,
    name: str,
    *,
    average: bool = False,
    player: int | None = None,
    rounds: Any = None,
    loss_bound: float | None = None,
) -> Bound:
    """The guarantee for `measure(run, name)`, or a statement of why there is none.

    Regrets are those of the linear losses F. They bound regrets in cost only where each cost is
    convex in its player's strategy, with F as a subgradient.

    The constants come from the game, the learners, the start and the noise, never from how the run
    went. With noise or sampled drivers, the bound is on the expectation.

    Args:
        name: "regret", "average_regret", "discounted_regret", or "excess_potential" for the bound
            of distributed stochastic mirror descent (Krichene and others).
        average: Bound the excess potential of the average strategy, by the average regret.
        player: Bound one player's regret, in place of the sum over all.
        rounds: Where to evaluate it, even past the run's end. By default the recorded rounds.
        loss_bound: The greatest size of any coordinate of F, in place of the range worked out.
    """
    check_run(run)
    if name not in tuple(THEOREMS):
        raise InputError(f"There is no bound on {name!r}. Choose from {', '.join(THEOREMS)}.")
    if average and name != "excess_potential":
        raise InputError(f"`average` goes with 'excess_potential', not with {name!r}.")
    check_player(run, name, player)
    t, parties = _rounds(run, rounds), None
    limit = None if loss_bound is None else number("loss_bound", loss_bound)
    subject = name.replace("_", " ") + " of the average strategy" * average
    subject += "" if player is None else f" of player {player}"
    try:
        parties = parties_of(run, player, limit)
        theorem = THEOREMS["average_regret" if average else name]
        values = sum((theorem(party, t) for party in parties), np.zeros(t.size))
        doubts = _doubts(run.game, name, parties)
    except NoBound as reason:
        statement = f"No finite bound on the {subject}: {reason}."
        return Bound(t, np.full(t.size, np.inf), statement, _joined(parties))
    subject = subject if is_exact(run.feedback, run.noise) else f"expected {subject}"
    statement = f"The {subject} is at most {values[-1]:.4g} in round {t[-1]:,}{doubts}."
    if name != "excess_potential" and own_kinks(run.game):
        statement += " That is of the linear losses: F may miss a kink or a jump in these costs."
    return Bound(t, values, statement, _joined(parties))


def _rounds(run: Run, rounds: Any) -> np.ndarray:
    if rounds is None:
        return np.asarray(run.history.get("step", rounds_to_record("log", max(run.steps, 1))))
    t = np.unique(rounds)
    if not t.size or t.dtype.kind not in "iuf" or not (t >= 1).all() or (t != np.floor(t)).any():
        raise InputError(f"`rounds` is {rounds!r}. Give whole numbers from 1.")
    last_round(t[-1].item(), 0, None)
    return t.astype(int)


def _doubts(game: Game, name: str, parties: list[Party]) -> str:
    """What the bound rests on but was not proved."""
    doubts = []
    if name == "excess_potential" and _convexity(game) != "proved":
        doubts.append("the potential is convex, which a search did not refute")
    if any(isinstance(party.learner.geometry, Bregman) for party in parties):
        doubts.append("the estimated constants of the Bregman geometry hold")
    return ", if " + " and ".join(doubts) if doubts else ""


def _convexity(game: Game) -> str:
    if not game.has_potential:
        raise NoBound("the game declares no potential. Bound its regret")
    if game.known_monotone:
        return "proved"
    if not kinks(game.potential, blank(game.size)):
        status = classify(game).monotone.status
        if status == "refuted":
            raise NoBound("the potential is not convex")
        return status
    if is_unsupported(Search(game, 0)):
        raise NoBound("the potential is not convex, or F is not always a subgradient of it")
    return "unrefuted"


def _joined(parties: list[Party] | None) -> Constants | None:
    if not parties:
        return None
    return Constants(*map(np.concatenate, zip(*(p.constants for p in parties), strict=True)))
