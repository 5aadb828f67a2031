"""Tables from pandas DataFrames, and from whatever pandas makes one of."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.formats._columns import Column, Numbers
from nashflow.roads.formats._table import Table


def frame_table(data: Any, source: str, decimal: str | None = None) -> Table:
    """A DataFrame, a dict of columns or a list of records. A named index counts as columns."""
    if isinstance(data, dict):
        data = {name: _array(cells) for name, cells in data.items()}
    if _is_numeric(data):  # pandas takes longer to import than a city does to read
        labels: Any = range(len(next(iter(data.values()))))
    else:
        data, labels = _frame(data, source)
    columns = _named(((label, _column(cells, decimal)) for label, cells in data.items()), source)
    return Table(source, columns, len(labels), lambda row: f"{source}, row {labels[row]}")


def _array(cells: Any) -> Any:
    """NumPy converts plain numbers several times faster than pandas, which takes the rest."""
    with suppress(OverflowError):
        if isinstance(cells, list) and (kinds := set(map(type, cells))) in ({int}, {float}):
            return np.fromiter(cells, kinds.pop(), len(cells))
    return cells


def _is_numeric(data: Any) -> bool:
    """Whether this is a dict of arrays of numbers, all of one length."""
    arrays = data.values() if isinstance(data, dict) else []
    plain = all(type(a) is np.ndarray and a.ndim == 1 and a.dtype.kind in "bif" for a in arrays)
    return plain and len(set(map(len, arrays))) == 1


def _frame(data: Any, source: str) -> tuple[Any, Any]:
    """A DataFrame, and what its rows are called."""
    import pandas as pd

    try:
        frame = data if type(data) is pd.DataFrame else pd.DataFrame(data, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} is neither a path nor a table ({error}).") from None
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels) if levels else frame, frame.index


def _named(labelled: Iterable[tuple[object, Column]], source: str) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for label, column in labelled:
        if (name := str(label).strip()) in columns:
            raise InputError(f"{source}: two columns are named {shown(name)}. Rename one.")
        columns[name] = column
    return columns


def _column(series: Any, decimal: str | None) -> Column:
    """From a Series, or an array of numbers."""
    kind, is_numpy = series.dtype.kind, isinstance(series.dtype, np.dtype)
    if kind in "bi" and (is_numpy or not series.hasnans):
        return Numbers(np.asarray(getattr(series, "values", series), np.int64))
    if kind == "f":
        cells = (
            getattr(series, "values", series)
            if is_numpy
            else series.to_numpy(float, na_value=np.nan)
        )
        return Numbers(np.array(cells, np.float64))
    from nashflow.roads.formats._cells import Text

    cells = series.astype(object).where(series.notna(), "")
    return Text.of([str(cell).strip() for cell in cells.tolist()], decimal or ".")
