"""The results of a sweep as one tidy table, and its files."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nashflow as nf
from nashflow._errors import InputError
from nashflow._interrupts import uninterrupted
from nashflow._results import Results

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
LABELS = ("scenario", "learner", "rate", "noise", "seed", "step")
FILES = ("results.parquet", "results.csv", "comparison.png")


def load_libraries(writing: bool) -> None:
    """Import what `tidy` and `write` need, for a caller that has time to spare."""
    # Ctrl-C still needs a table, and pandas cannot be imported again once that was cut short.
    with uninterrupted():
        for module in ("pandas", *["pyarrow.parquet", "nashflow.report._sweep"] * writing):
            import_module(module)


def tidy(tasks: Sequence[tuple[Mapping[str, Any], Any]]) -> DataFrame:
    """One row for each task, seed and step, from each task's labels and its result or error."""
    import pandas as pd

    parts = [pd.DataFrame({**labels, **_columns(result)}) for labels, result in tasks]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    measures = [name for name in table if name not in (*LABELS, "status", "error")]
    table = table.reindex(columns=[*LABELS, *measures, "status", "error"])
    table = table.astype({"seed": "Int64", "step": "Int64"})
    table.attrs["format_version"] = FORMAT_VERSION
    return table


def _columns(result: Any) -> dict[str, Any]:
    if isinstance(result, BaseException):
        kind = "" if isinstance(result, InputError) else f"{type(result).__name__}: "
        return {"status": ["failed"], "error": kind + " ".join(str(result).split())}
    # A run that diverged before its first measure still gets a row.
    measured = result["columns"] if result["columns"]["step"] else {"step": [None]}
    return measured | {"status": result["status"], "error": ""}


def write(table: DataFrame, folder: Path) -> None:
    """Write the table as Parquet and CSV, and its plot."""
    from nashflow.roads.formats import write_csv

    # As objects, whole numbers stay whole beside the blanks of a failed task.
    columns = {name: cells.to_numpy(object, na_value=None) for name, cells in table.items()}
    with Results(folder, FILES) as results, results.staging() as stage:
        parquet, csv, plot = (stage / name for name in FILES)
        table.to_parquet(parquet, index=False)
        write_csv(csv, columns)
        results.attempt(plot.name, lambda: nf.report.plot_sweep(table, plot))
