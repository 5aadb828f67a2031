"""Turn penalties and bans, from a GMNS movement table or a plain one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats, Indices, Mask, pair_codes
from nashflow.roads._network import Turns
from nashflow.roads.formats._columns import distinct
from nashflow.roads.formats._limits import within_limit
from nashflow.roads.formats._links import Links
from nashflow.roads.formats._names import plain
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table

_BANS = ["ban", "banned", "prohibited", "inf", "infinity"]


class _Groups(NamedTuple):
    """Some links for each row of a table: `links[first[row]:][: size[row]]`."""

    links: Indices
    first: Indices
    size: Indices


class _Listed(NamedTuple):
    """Turns, each with the row that gave it."""

    row: Indices
    inbound: Indices
    outbound: Indices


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
    row, inbound, outbound = find(table, links, row_ids, node_ids)
    # A movement is listed once for each group of lanes, and the least penalty counts.
    keys, penalty = _merged(pair_codes(inbound, outbound), given[row], least=movements)
    within_limit("turns", keys.size, table.source)
    if (reading.options.unlisted_turns or ("ban" if movements else "allow")) == "ban":
        beside = pair_codes(*_turns_at(distinct(links.head[inbound]), links, table)[1:])
        with_bans = np.append(penalty, np.full(beside.size, np.inf))
        keys, penalty = _merged(np.append(keys, beside), with_bans, least=True)
        reading.note("At a junction with listed turns, every other turn is banned.")
    keys, penalty = keys[penalty > 0], penalty[penalty > 0]
    inbound, outbound = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    bans, unit = np.isinf(penalty).sum(), " (seconds, taken to minutes)" if movements else ""
    reading.note(f"{bans:,} turns are banned, and {penalty.size - bans:,} have a penalty{unit}.")
    return Turns(inbound, outbound, penalty) if keys.size else None


def _penalties(table: Table) -> Floats:
    """A table with no penalties is a list of bans."""
    penalty = np.full(table.size, np.inf)
    if "penalty" in table:
        rows = np.flatnonzero(~_banned(table))
        timed = table.take(rows)
        timed.refuse(~(timed.numbers("penalty") >= 0), "penalty", "must be a time, or 'ban'.")
        penalty[rows] = timed.amounts("penalty")
    return penalty


def _banned(table: Table) -> Mask:
    cells = table.columns[table.name("penalty")].values()
    if cells.dtype.kind == "f" and not np.isinf(cells).any():
        return np.zeros(table.size, bool)
    return np.isin(np.strings.lower(table.text("penalty")), _BANS)


def _by_links(table: Table, links: Links, row_ids: Any, node_ids: Any) -> _Listed:
    """A row gives no turn if it names a link that was left out for its uses."""
    ends = [table.lookup(end, row_ids, "a link") for end in ("inbound", "outbound")]
    via = table.lookup("via", node_ids, "a node") if "via" in table else np.full(table.size, -1)
    into, out_of = _groups(links.rows, *ends)
    row, inbound, outbound = _products(into, out_of)
    node = links.tail[outbound]
    meet = (links.head[inbound] == node) & ((via[row] == node) | (via[row] < 0))
    apart = (into.size > 0) & (out_of.size > 0)
    apart[row[meet]] = False
    table.refuse(apart, "outbound", "does not leave the node that the inbound link enters.")
    return _Listed(row[meet], inbound[meet], outbound[meet])


def _by_nodes(table: Table, links: Links, _: Any, node_ids: Any) -> _Listed:
    start, via, end = (table.lookup(name, node_ids, "a node") for name in ("from", "via", "to"))
    into, out_of = _groups(
        pair_codes(links.tail, links.head), pair_codes(start, via), pair_codes(via, end)
    )
    table.refuse(into.size == 0, "from", "has no link to the via node. Correct the row.")
    table.refuse(out_of.size == 0, "to", "has no link from the via node. Correct the row.")
    within_limit("turns", int(into.size @ out_of.size), table.source)
    return _products(into, out_of)


def _turns_at(junctions: Indices, links: Links, table: Table) -> _Listed:
    into, out_of = *_groups(links.head, junctions), *_groups(links.tail, junctions)
    within_limit("turns", int(into.size @ out_of.size), table.source)
    return _products(into, out_of)


def _groups(keys: Indices, *wanted: Indices) -> list[_Groups]:
    """For each array of wanted keys, the links that have them."""
    order = np.argsort(keys)
    ordered = keys[order]
    spans = ((ordered.searchsorted(some), ordered.searchsorted(some, "right")) for some in wanted)
    return [_Groups(order, first, last - first) for first, last in spans]


def _products(into: _Groups, out_of: _Groups) -> _Listed:
    """Each row's inbound links, paired with each of its outbound ones."""
    counts = into.size * out_of.size
    row = np.arange(counts.size).repeat(counts)
    i, j = np.divmod(np.arange(row.size) - (counts.cumsum() - counts)[row], out_of.size[row])
    return _Listed(row, into.links[into.first[row] + i], out_of.links[out_of.first[row] + j])


def _merged(keys: Indices, penalty: Floats, least: bool) -> tuple[Indices, Floats]:
    """Each key once and in order, with its least or greatest penalty."""
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return keys[order[firsts]], (np.minimum if least else np.maximum).reduceat(
        penalty[order], firsts
    )
