"""From rows of links to directed links between numbered nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow.roads._arrays import Indices, Mask, pair_codes
from nashflow.roads.formats._columns import repeats
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._nodes import Nodes
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import NO, YES, Table

_BOTH = ["0", "b", "both"]
_BOTH_WAYS = {"oneway": [*NO, *_BOTH, ""], "two_way": YES, "direction": _BOTH, "dir": _BOTH}
_BACKWARD = ["-1", "tf", "ba", "reverse"]


@dataclass(frozen=True, eq=False)
class Links:
    """Directed links. `rows` says which row of the input each came from; `table` holds those."""

    table: Table
    rows: Indices
    ids: NDArray[Any]
    tail: Indices
    head: Indices


def row_ids(table: Table) -> NDArray[Any]:
    """The id of each row of links, or its number if there are no ids."""
    if not table.size:
        raise InputError(f"{table.source}: there are no links. Add rows below the header.")
    within_limit("links", table.size, table.source)
    table.name("from"), table.name("to")
    return table.unique_ids("id") if "id" in table else np.arange(1, table.size + 1)


def directed_links(
    table: Table, ids: NDArray[Any], used: Mask, nodes: Nodes, reading: Reading
) -> Links:
    """The `used` rows in order, each two-way one followed by its reverse."""
    if not used.any():
        raise InputError(f"{table.source}: allowed_uses admits these vehicles nowhere. Set use.")
    if not used.all():
        reading.note(f"{np.count_nonzero(~used):,} links for other uses are left out.")
    tail, head = (table.lookup(end, nodes.ids, nodes.what) for end in ("from", "to"))
    two_way = _two_way(table, tail, head, reading) & used & (tail != head)
    if two_way.any():
        reading.note(f"{two_way.sum():,} two-way rows each give two links, with the same values.")
    rows = np.arange(table.size)
    if two_way.any() or not used.all():
        rows = rows.repeat(used.astype(int) + two_way)
        reverse = np.diff(rows, prepend=-1) == 0
        tail, head = np.where(reverse, [head[rows], tail[rows]], [tail[rows], head[rows]])
    if reading.options.parallel_links == "first":
        first = ~repeats(pair_codes(tail, head))
        reading.note(f"{np.count_nonzero(~first):,} parallel links are left out.")
        rows, tail, head = rows[first], tail[first], head[first]
    unchanged = np.array_equal(rows, np.arange(table.size))
    return Links(table if unchanged else table.take(rows), rows, ids[rows], tail, head)


def _two_way(table: Table, tail: Indices, head: Indices, reading: Reading) -> Mask:
    """Which rows stand for both directions."""
    if "directed" in table:
        return ~table.flags("directed", blank=True)
    role = next(
        (role for role in _BOTH_WAYS if role in table and not table.blank(role).all()), None
    )
    if role is None:
        return np.zeros(table.size, bool)
    words = np.strings.lower(table.text(role))
    both = np.isin(words, _BOTH_WAYS[role]) & (tail != head)
    # Some tables say that a street is two-way, and still give each direction its own row.
    paired = np.isin(pair_codes(head, tail), pair_codes(tail, head))
    remedy = "Add a column 'directed', with 0 on each row that stands for both directions."
    if paired[both].all():
        reading.note(f"Each row is one direction: the column {table.name(role)!r} is not used.")
        both[:] = False
    table.refuse(both & paired, role, f"means two-way, but the reverse has a row too. {remedy}")
    backward = np.isin(words, _BACKWARD) & ~paired
    table.refuse(backward, role, "means that the link runs backwards. Swap its from and to nodes.")
    if both.any():
        known = np.isin(words, [*_BOTH_WAYS[role], *_BACKWARD, *YES, *NO, "ft", "ab", ""])
        table.refuse(~known, role, f"is not a known direction. {remedy}")
    return both
