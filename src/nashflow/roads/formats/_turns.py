"""Turn penalties and bans, from a GMNS movement table or a plain one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Mask
from nashflow.roads._network import Turns
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._links import Links
from nashflow.roads.formats._names import plain
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table

Turn = tuple[int, int]
_BANS = ["ban", "banned", "prohibited", "inf", "infinity"]


def read_turns(
    table: Table,
    open_to: list[Mask],
    links: Links,
    row_ids: NDArray[Any],
    node_ids: NDArray[Any],
    reading: Reading,
) -> Turns | None:
    """The turns that cost something. `open_to` says which rows each class may use."""
    movements = plain(table.find("inbound") or "") == "iblinkid"
    mixed = np.any(open_to, axis=0) & ~np.all(open_to, axis=0)
    table.refuse(mixed, "allowed_uses", "admits only some classes, but all share one set of turns.")
    given = table.amounts("penalty", blank=0) / 60 if movements else _penalties(table)
    given = np.where(open_to[0], given, np.inf)
    find = _by_links if "inbound" in table or "via" not in table else _by_nodes
    penalties: dict[Turn, float] = {}
    for turns, penalty in zip(find(table, links, row_ids, node_ids), given.tolist(), strict=True):
        for turn in turns:  # A movement is listed once for each group of lanes.
            known = penalties.get(turn, penalty)
            penalties[turn] = min(known, penalty) if movements else max(known, penalty)
        within_limit("turns", len(penalties), table.source)
    if (reading.options.unlisted_turns or ("ban" if movements else "allow")) == "ban":
        penalties = dict.fromkeys(_turns_beside(penalties, links, table), np.inf) | penalties
        reading.note("At a junction with listed turns, every other turn is banned.")
    costly = sorted(turn for turn, penalty in penalties.items() if penalty > 0)
    inbound, outbound = np.array(costly, np.int32).reshape(-1, 2).T.copy()
    penalty = np.array([penalties[turn] for turn in costly], np.float64)
    bans, unit = np.isinf(penalty).sum(), " (seconds, taken to minutes)" if movements else ""
    reading.note(f"{bans:,} turns are banned, and {penalty.size - bans:,} have a penalty{unit}.")
    return Turns(inbound, outbound, penalty) if costly else None


def _penalties(table: Table) -> Floats:
    """A table with no penalties is a list of bans."""
    penalty = np.full(table.size, np.inf)
    if "penalty" in table:
        rows = np.flatnonzero(~np.isin(np.strings.lower(table.text("penalty")), _BANS))
        timed = table.take(rows)
        timed.refuse(~(timed.numbers("penalty") >= 0), "penalty", "must be a time, or 'ban'.")
        penalty[rows] = timed.amounts("penalty")
    return penalty


def _by_links(table: Table, links: Links, row_ids: Any, node_ids: Any) -> list[list[Turn]]:
    """The turns of each row; none if it names a link that was left out for its uses."""
    into, out_of = (table.lookup(end, row_ids, "a link") for end in ("inbound", "outbound"))
    via = table.lookup("via", node_ids, "a node") if "via" in table else np.full(table.size, -1)
    of_row, head, tail = _grouped(links.rows.tolist()), links.head.tolist(), links.tail.tolist()
    found = [
        [
            (i, j)
            for i, j in product(of_row[a], of_row[b])
            if head[i] == tail[j] and n in (-1, tail[j])
        ]
        for a, b, n in zip(into.tolist(), out_of.tolist(), via.tolist(), strict=True)
    ]
    apart = np.isin(into, links.rows) & np.isin(out_of, links.rows) & _empty(found)
    table.refuse(apart, "outbound", "does not leave the node that the inbound link enters.")
    return found


def _by_nodes(table: Table, links: Links, _: Any, node_ids: Any) -> Iterator[Iterable[Turn]]:
    start, via, end = (table.lookup(n, node_ids, "a node").tolist() for n in ("from", "via", "to"))
    joining = _grouped(zip(links.tail.tolist(), links.head.tolist(), strict=True))
    into = [joining[pair] for pair in zip(start, via, strict=True)]
    out_of = [joining[pair] for pair in zip(via, end, strict=True)]
    table.refuse(_empty(into), "from", "has no link to the via node. Correct the row.")
    table.refuse(_empty(out_of), "to", "has no link from the via node. Correct the row.")
    return _products(list(zip(into, out_of, strict=True)), table)


def _turns_beside(listed: Iterable[Turn], links: Links, table: Table) -> Iterator[Turn]:
    """Every turn at the junctions of the listed ones."""
    entering, leaving = _grouped(links.head.tolist()), _grouped(links.tail.tolist())
    junctions = set(links.head[[inbound for inbound, _ in listed]].tolist())
    for turns in _products([(entering[node], leaving[node]) for node in junctions], table):
        yield from turns


def _products(sides: list[tuple[list[int], list[int]]], table: Table) -> Iterator[Iterable[Turn]]:
    within_limit("turns", sum(len(into) * len(out) for into, out in sides), table.source)
    return (product(into, out) for into, out in sides)


def _grouped(keys: Iterable[Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return groups


def _empty(lists: Iterable[list[Any]]) -> Mask:
    return np.array([not items for items in lists], bool)
