"""The user's ids, which are arrays of integers or of strings, and matching them across tables."""

from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Indices, Mask

Ids = NDArray[Any]


def positions(wanted: Ids, known: Ids) -> Indices:
    """Where each wanted id stands among the known ones; -1 if nowhere. 7 matches "7"."""
    if not (known.size and wanted.dtype.kind == known.dtype.kind == "i"):
        index = dict(zip(map(str, known.tolist()), count()))
        return np.fromiter(map(index.get, map(str, wanted.tolist()), repeat(-1)), np.int32)
    if known.min() >= 0 and (most := known.max()) < 4 * (known.size + wanted.size):
        table = np.full(most + 2, -1, np.int32)
        table[known] = np.arange(known.size)
        if wanted.min(initial=0) < 0:
            wanted = np.where(wanted < 0, table.size, wanted)
        return table.take(wanted, mode="clip")
    order = np.argsort(known).astype(np.int32)
    nearest = order[np.searchsorted(known[order], wanted).clip(max=known.size - 1)]
    return np.where(known[nearest] == wanted, nearest, np.int32(-1))


def joined(*ids: Ids) -> Ids:
    """Several arrays of ids as one, which holds strings if any of them does."""
    integers = all(part.dtype.kind == "i" for part in ids)
    return np.concatenate(ids if integers else [part.astype(str) for part in ids])


def distinct(values: Ids) -> Ids:
    """As `np.unique`, which hashes and is several times slower on ids."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1])])


def repeats(values: Ids) -> Mask:
    """Which entries equal an earlier one."""
    if (values[1:] > values[:-1]).all():
        return np.zeros(values.size, bool)
    again = np.ones(values.size, bool)
    again[np.unique(values, return_index=True)[1]] = False
    return again
