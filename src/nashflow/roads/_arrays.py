"""Names for the array types of the road side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def pair_codes(first: Indices, second: Indices) -> Indices:
    """One number for each pair of positions, which sorts as the pairs do."""
    return first.astype(np.int64) << 32 | second
