"""Tables from pandas DataFrames, and from whatever pandas makes one of."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads.formats._cells import Spelling, Text
from nashflow.roads.formats._columns import Column, Numbers
from nashflow.roads.formats._table import Table


def frame_table(data: Any, source: str, decimal: str | None = None) -> Table:
    """A DataFrame, a dict of columns or a list of records. A named index counts as columns."""
    try:
        frame = pd.DataFrame(data, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} is neither a path nor a table ({error}).") from None
    labels = frame.index
    if levels := [name for name in labels.names if name is not None and name not in frame]:
        frame = frame.reset_index(levels)
    columns: dict[str, Column] = {}
    for label, series in frame.items():
        if (name := str(label).strip()) in columns:
            raise InputError(f"{source}: two columns are named {shown(name)}. Rename one.")
        columns[name] = _column(series, Spelling(decimal or "."))
    return Table(source, columns, len(frame), lambda row: f"{source}, row {labels[row]}")


def _column(series: pd.Series, spelling: Spelling) -> Column:
    if series.dtype.kind in "bi" and not series.hasnans:
        return Numbers(series.to_numpy(np.int64, copy=True))
    if series.dtype.kind == "f":
        return Numbers(series.to_numpy(np.float64, na_value=np.nan, copy=True))
    cells = series.astype(object).where(series.notna(), "")
    return Text(pa.array([str(cell).strip() for cell in cells.tolist()], pa.string()), spelling)
