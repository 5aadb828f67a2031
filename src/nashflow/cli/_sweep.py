"""`nashflow sweep`."""

import os
import sys
from contextlib import nullcontext
from itertools import islice
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import nashflow as nf
from nashflow._errors import Interrupted, NotConverged
from nashflow._interrupts import uninterrupted
from nashflow._results import Results
from nashflow.cli._options import Argument, Option
from nashflow.cli._outputs import DEFAULT_OUT, Out, listed
from nashflow.cli._terminal import compile_notice, print_summary, progress_bar

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_LINES = 20
_WORKERS_IMPORT = (
    "nashflow.studies.sweeps._task",
    "nashflow.games._routing._build",
    "nashflow.dynamics",
)


def sweep(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="The grid to run.")],
    workers: Annotated[
        int | None, Option(min=1, help="Local processes; by default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Compare learners over scenarios, rates, noise and seeds.

    Run it again with the same --out to resume: only missing or changed tasks are run.
    """
    from nashflow.studies.sweeps._cores import gpu_sharing, head_start

    if "jax" not in sys.modules:  # This process is about to use JAX too, to name the tasks.
        os.environ.update(gpu_sharing())
    with nullcontext() if scheduler else head_start(*_WORKERS_IMPORT):
        _sweep(study, workers, scheduler, out)


def _sweep(study: Path, workers: int | None, scheduler: str | None, out: Path) -> None:
    with uninterrupted():
        from nashflow.report._numbers import counted
        from nashflow.studies.sweeps._study import read_study
        from nashflow.studies.sweeps._table import FILES

    with compile_notice():
        arguments = read_study(study)
    network = arguments["games"]
    counts: list[int] = []
    with Results(out, FILES, [study, *network.sources]), progress_bar("Sweeping", 1) as show:

        def progress(done: int, total: int) -> None:
            counts.append(done)
            show(done / total, f"{done:,} of {total:,} tasks")

        try:
            table = nf.studies.sweep(
                **arguments, out=out, workers=workers, scheduler=scheduler, progress=progress
            )
        except Interrupted:
            print_summary(f"Finished tasks are kept in {out}. The same command resumes.", {})
            raise
    title = f"{network.name}: {counted(counts[-1], 'task')}, {counts[0]:,} done earlier"
    print_summary(title, _outcomes(table) | {"Results": listed(out, FILES)}, network.notes)
    failed = table[table["status"] == "failed"]
    if len(failed):
        raise NotConverged(
            f"{len(failed)} of the tasks failed; the table's `error` column says why. "
            f"The first: {failed['error'].iloc[0]}"
        )


def _outcomes(table: DataFrame) -> dict[str, str]:
    """How each of the first tasks ended."""
    tasks = table.groupby(["scenario", "learner", "rate", "noise"], sort=False, dropna=False)
    lines = {}
    for (scenario, learner, rate, noise), rows in islice(tasks, _MOST_LINES):
        label = f"{scenario}, {learner}{'' if isnan(rate) else f', rate {rate:g}'}, noise {noise:g}"
        lines[label] = rows["status"].iloc[0]
        if lines[label] == "finished":
            gap = rows.groupby("step")["relative_gap"].mean().iloc[-1]
            lines[label] = f"relative gap {gap:.2g}"
    return lines | ({"...": "the table holds the rest"} if len(tasks) > _MOST_LINES else {})
