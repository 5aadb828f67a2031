"""Running a grid of tasks, each at most once."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky

from nashflow._errors import InputError, Interrupted
from nashflow.core._checks import whole
from nashflow.dynamics._record import Recorder
from nashflow.roads._network import Network
from nashflow.studies.sweeps._cluster import on_cluster
from nashflow.studies.sweeps._cores import on_cores
from nashflow.studies.sweeps._grid import cases_of, cells_of
from nashflow.studies.sweeps._keys import Task, tasks_of
from nashflow.studies.sweeps._packing import pack
from nashflow.studies.sweeps._store import Store
from nashflow.studies.sweeps._table import LABELS, load_libraries, tidy, write
from nashflow.studies.sweeps._task import Case, software, work

if TYPE_CHECKING:
    from pandas import DataFrame


def sweep(
    games: Any,
    learners: Any = "hedge",
    *,
    scenarios: Mapping[str, Any] | None = None,
    rates: Sequence[float | None] | float | None = None,
    noise: Sequence[float] | float = 0.0,
    seeds: Sequence[int] | int = 1,
    steps: int = 200,
    measures: Mapping[str, Callable[..., Any]] | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> DataFrame:
    """Play every combination of scenario, learner, rate and noise, and return one tidy table.

    Each combination is a task, which plays all seeds in one batch. A task that fails leaves one
    row with its `error`, and the others go on.

    Args:
        games: A `Game`, a road `Network`, or a dict of them by name.
        learners: A list, or a dict by name, of specifications ("hedge:decay=0.5"), learners, or
            functions from a rate to a learner (`nf.Hedge` is one).
        scenarios: For one network: a `roads.Scenario`, or None for no change, by name.
        rates: Step sizes, None standing for the default. A learner that already has a rate, or
            takes none, is played once.
        noise: Deviations of the Gaussian noise on what the players see.
        seeds: The seeds, or their number counted from 0.
        steps: Updates in each run.
        measures: More columns for games, as `{name: function(game, x)}`.
        out: A folder for the table, its plot and each finished task. A later call with the same
            folder runs only the tasks that are missing or whose inputs changed.
        workers: How many local processes to use; by default one for each core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        progress: Called with the tasks done and their total, first for those found in `out`.

    Raises:
        Interrupted: Ctrl-C. `.result` is the table of the tasks that had finished.
    """
    if scheduler is not None and workers is not None:
        raise InputError("`workers` counts local processes. With a scheduler, leave it out.")
    workers = loky.cpu_count() if workers is None else whole("workers", workers)
    cases = cases_of(games, scenarios)
    _check_measures(measures or {}, cases)
    cells = cells_of(cases, learners, rates, noise, seeds, steps, measures)
    tasks = tasks_of(cells)
    keys = [task.key for task in tasks]
    distinct = dict(zip(keys, tasks, strict=True))
    store = Store(None if out is None else Path(out) / "tasks")
    results = {key: found for key, task in distinct.items() if (found := store.load(task))}
    store.mention_unused()
    missing = {key: task for key, task in distinct.items() if key not in results}
    tell, total = progress or (lambda done, total: None), len(distinct)

    def table() -> DataFrame:
        return tidy(
            [(c.labels, results[k]) for c, k in zip(cells, keys, strict=True) if k in results]
        )

    try:
        tell(len(results), total)
        meanwhile = partial(load_libraries, writing=out is not None)
        with closing(_run(_jobs(missing), workers, scheduler, meanwhile)) as outcomes:
            for key, outcome in outcomes:
                results[key] = outcome
                if not isinstance(outcome, BaseException):
                    store.save(missing[key], outcome)
                tell(len(results), total)
    except KeyboardInterrupt:
        raise Interrupted(table()) from None
    finished = table()
    if out is not None:
        write(finished, Path(out))
    return finished


def _check_measures(measures: Mapping[str, Any], cases: Mapping[str, Case]) -> None:
    if measures and any(isinstance(case.subject, Network) for case in cases.values()):
        raise InputError("`measures` are for games. A road network brings its own.")
    for name in measures.keys() & {*LABELS, "status", "error"}:
        raise InputError(f"The table already has a column {name!r}. Rename your measure.")
    Recorder.of(measures)


def _jobs(tasks: Mapping[str, Task]) -> dict[str, tuple[bytes, ...]]:
    """Each task as the arguments of `work`. What tasks share is packed once."""
    packed: dict[int, bytes] = {}
    sender = software()

    def job(task: Task) -> tuple[bytes, ...]:
        case, settings = task.cell.case, vars(task.cell.settings).values()
        parts = case.subject, case.scenario, sender, task.users_code, *settings
        for part in parts:
            if id(part) not in packed:
                packed[id(part)] = pack(
                    part, "{learner!r} on {scenario!r}".format(**task.cell.labels)
                )
        return tuple(packed[id(part)] for part in parts)

    return {key: job(task) for key, task in tasks.items()}


def _run(
    jobs: Mapping[str, tuple[bytes, ...]],
    workers: int,
    scheduler: str | None,
    meanwhile: Callable[[], object],
) -> Generator[tuple[str, Any]]:
    if jobs and scheduler:
        yield from on_cluster(work, jobs, scheduler)
    elif jobs:
        yield from on_cores(work, jobs, workers, meanwhile)
