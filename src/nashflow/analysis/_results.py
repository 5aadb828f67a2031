"""Results own their arrays, so that nothing changes one after it is made."""

from dataclasses import dataclass

import jax
import numpy as np


@dataclass(frozen=True, repr=False)
class Result:
    """A frozen dataclass whose arrays are `read_only`."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, read_only(value))


def read_only[Tree](tree: Tree) -> Tree:
    """`tree` with a read-only copy of each NumPy array that could be written to."""
    return jax.tree.map(lambda leaf: _sealed(leaf) if _can_change(leaf) else leaf, tree)


def _can_change(value: object) -> bool:
    return isinstance(value, np.ndarray) and (value.flags.writeable or _can_change(value.base))


def _sealed(array: np.ndarray) -> np.ndarray:
    copy = array.copy()
    copy.flags.writeable = False
    return copy
