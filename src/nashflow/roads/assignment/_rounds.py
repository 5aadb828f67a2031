"""Rounds of search and settling, with tolerances that follow the gap down."""

import threading
from collections.abc import Callable
from typing import Literal

import numpy as np

from nashflow.roads._threads import meanwhile
from nashflow.roads.assignment._search import Searcher
from nashflow.roads.assignment._shifts import settle
from nashflow.roads.assignment._solver import Solver
from nashflow.roads.assignment._traffic import Traffic

Status = Literal["converged", "stalled", "max_iterations", "interrupted"]
Progress = Callable[[int, float], object]
History = list[tuple[float, float]]

_PATIENCE = 40  # rounds without a new best gap, after which a run has stalled
_CRAWL = 4, 8  # rounds in which the gap should fall fourfold, for few detours and for many
_MANY = 100_000  # entries in the stream
_CLEARINGS = 20  # searches, of which two or three usually do
_NEAR = 1e3  # times the target: a gap from which the next round may well be the last
_ROUGH = 0.03  # a larger gap, which a few jammed links can cause, says nothing of the rest
_WARM_GAP = 1e-4  # the gap to expect of a warm start, before one is measured
_WORTH = 0.1  # of the mean trip's excess cost: the least saving that is worth a detour, at first
_WORTHS = 0.02, 0.3  # later it follows the effort of tracing, within these bounds
_WARM_WORTH = 0.5  # throughout a warm run, whose excess is in few places
_SETTLE = 0.02  # of the round's excess cost: what may be left on the known detours
_LAST = 0.3  # likewise of the excess cost that the target allows
_ROUNDING = 1e-11  # far more than sums over a hundred million pairs lose


def reaches(gap: float, target: float) -> bool:
    """Flows that pay less than cheapest routes cost do not carry the demand, and reach nothing."""
    return -_ROUNDING <= gap <= target


def iterate(
    solver: Solver, target: float, limit: int, progress: Progress | None, stop: threading.Event
) -> tuple[Status, History]:
    """Improve the flows. Returns why that ended, and each round's gap and objective.

    It ends just after a search that moved nothing, so the last gap is that of the flows held.
    """
    history: History = []
    searcher = Searcher(solver, stop)
    expected, worth = (_WARM_GAP, _WARM_WORTH) if solver.warm else (_ROUGH, _WORTH)
    best, idle, cheapest = np.inf, 0, np.inf
    total = _clear_closed_links(solver, searcher, worth * expected)
    while True:
        ending = _ending(stop.is_set(), idle >= _PATIENCE, len(history) + 1 >= limit)
        near = expected <= _NEAR * target
        afresh = not history or bool(ending or near or _crawling(history, 2))
        total = solver.tally(afresh) if history else total
        potential = meanwhile(solver.potential, solver.router.busy_threads)
        scale = min(cheapest, total if total < np.inf else _paid_where_open(solver))
        thorough = _crawling(history, _CRAWL[sum(map(len, solver.detours)) > _MANY])
        traffic = _aimed(solver, worth * 0.5**idle * expected * scale, expected, thorough)
        enough = np.inf if ending else target * scale
        cheapest, moved, effort = searcher.search(traffic, solver.blocks, enough)
        gap = 1 - cheapest / total if total else 0.0
        history.append((gap, potential()))
        if progress is not None:
            progress(len(history), gap)
        if reaches(gap, target) and afresh and not moved:
            return "converged", history
        if ending:
            return ending, history
        best, idle = (gap, 0) if gap < best else (best, idle + 1)
        expected = min(max(gap, target), _ROUGH)
        worth = worth if solver.warm else min(max(0.6 * effort, _WORTHS[0]), _WORTHS[1])
        goal = max(_SETTLE * expected, _LAST * target) * cheapest
        settle(traffic, solver.detours, goal, solver.warm, stop)


def _aimed(solver: Solver, waste: float, gap: float, thorough: bool) -> Traffic:
    """Settings for a round that may overlook this `waste`, spread over all trips."""
    trust = 0.0 if thorough else min(0.05, gap**0.5 / 2)  # a tangent's error is of second order
    return solver.traffic._replace(tolerance=waste / solver.trips, trust=trust, thorough=thorough)


def _clear_closed_links(solver: Solver, searcher: Searcher, share: float) -> float:
    """Move inherited flow off them, searching only the blocks concerned. Returns a fresh tally."""
    for _ in range(_CLEARINGS):
        if (total := solver.tally()) < np.inf:
            return total
        blocks = [
            [block for block in own if np.isinf(cost[solver.store.used(block.number)[1]]).any()]
            for own, cost in zip(solver.blocks, solver.costs, strict=True)
        ]
        searcher.search(_aimed(solver, share * _paid_where_open(solver), 1.0, False), blocks, 0.0)
    return solver.tally()


def _paid_where_open(solver: Solver) -> float:
    return solver.paid(np.where(np.isinf(solver.costs), solver.time, solver.costs))


def _crawling(history: History, rounds: int) -> bool:
    return len(history) > rounds and min(history)[0] > min(history[:-rounds])[0] / 4


def _ending(interrupted: bool, stalled: bool, last: bool) -> Status | None:
    if interrupted:
        return "interrupted"
    if stalled:
        return "stalled"
    return "max_iterations" if last else None
