"""What an example is made of."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]


class Example(NamedTuple):
    """The columns that a user's CSV files would hold."""

    links: Columns
    nodes: Columns
    demand: Columns
    first_thru_node: int = 1


def columns(names: str, rows: list[tuple[Any, ...]]) -> Columns:
    return {name: np.array(cells) for name, *cells in zip(names.split(), *rows, strict=True)}
