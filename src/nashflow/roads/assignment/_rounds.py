"""Rounds of search and settling, with tolerances that follow the gap down."""

import threading
from collections.abc import Callable
from typing import Literal

import numpy as np

from nashflow.roads._threads import meanwhile
from nashflow.roads.assignment._solver import Solver

Status = Literal["converged", "stalled", "max_iterations", "interrupted"]
Progress = Callable[[int, float], object]
History = list[tuple[float, float]]

_PATIENCE = 40  # rounds without a new best gap, after which a run has stalled
_CRAWL = 4, 16  # rounds in which the gap should fall fourfold, for few detours and for many
_MANY = 100_000  # entries in the stream
_NEAR = 1e3  # times the target: a gap from which the next round may well be the last
_ROUGH = 0.03  # a larger gap, which a few jammed links can cause, says nothing of the rest
_WARM_GAP = 1e-4  # the gap to expect of a warm start, before one is measured
_WORTH = 0.1  # of the mean trip's excess cost: the least saving that is worth a detour, at first
_WORTHS = 0.02, 0.5  # later it follows the effort of tracing, within these bounds
_SETTLE = 0.02  # of the round's excess cost: what may be left on the known detours
_LAST = 0.25  # likewise of the target's, which is close enough


def iterate(
    solver: Solver, target: float, limit: int, progress: Progress | None, stop: threading.Event
) -> tuple[Status, History]:
    """Improve the flows. Returns why that ended, and each round's gap and objective.

    It ends just after a search that moved nothing, so the last gap is that of the flows held.
    """
    history: History = []
    expected, worth = (_WARM_GAP, _WORTHS[1]) if solver.warm else (_ROUGH, _WORTH)
    best, idle, cheapest, total = np.inf, 0, np.inf, np.inf
    while True:
        ending = _ending(stop.is_set(), idle >= _PATIENCE, len(history) + 1 >= limit)
        afresh = bool(ending or idle or total == np.inf or expected <= _NEAR * target)
        total = solver.tally(afresh)
        potential = meanwhile(solver.potential, solver.router.busy_threads)
        where_open = total if total < np.inf else solver.paid(solver.time + solver.fixed_where_open)
        scale = min(cheapest, where_open)
        solver.aim(
            tolerance=worth * 0.5**idle * expected * scale / solver.trips,
            trust=min(0.05, expected**0.5 / 2),  # the error of a tangent is of second order
            thorough=_crawling(history, _CRAWL[sum(map(len, solver.detours)) > _MANY]),
        )
        cheapest, moved = solver.search(np.inf if ending else target * scale, stop)
        gap = 1 - cheapest / total if total else 0.0
        history.append((gap, potential()))
        if progress is not None:
            progress(len(history), gap)
        if gap <= target and afresh and not moved:
            return "converged", history
        if ending:
            return ending, history
        best, idle = (gap, 0) if gap < best else (best, idle + 1)
        if total < np.inf:  # or else inherited flow has yet to leave a closed link
            expected = min(max(gap, target), _ROUGH)
            if not solver.warm:
                worth = min(max(0.6 * solver.effort, _WORTHS[0]), _WORTHS[1])
            solver.settle(max(_SETTLE * expected, _LAST * target) * cheapest, stop)


def _crawling(history: History, rounds: int) -> bool:
    return len(history) > rounds and min(history)[0] > min(history[:-rounds])[0] / 4


def _ending(interrupted: bool, stalled: bool, last: bool) -> Status | None:
    if interrupted:
        return "interrupted"
    if stalled:
        return "stalled"
    return "max_iterations" if last else None
