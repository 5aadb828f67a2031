"""Turn penalties and bans, from a GMNS movement table or a plain one."""

from typing import NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask, pair_codes
from nashflow.roads._ids import Ids, distinct, positions
from nashflow.roads._network import Turns
from nashflow.roads.io._costs import LinkValues
from nashflow.roads.io._dialects import UNITS, words_of
from nashflow.roads.io._gmns import Uses
from nashflow.roads.io._links import Links
from nashflow.roads.io._options import within_limit
from nashflow.roads.io._table import Table

_DTALITE_BAN = 10
_BANS = ["ban", "banned", "prohibited", "inf", "infinity"]


class _Groups(NamedTuple):
    """Some links for each row of a table: `links[first[row]:][: size[row]]`."""

    links: Indices
    first: Indices
    size: Indices


_Listed = tuple[Indices, Indices, Indices]  # the row that gave each turn, its inbound and outbound


def read_turns(
    table: Table, links: Links, ids: tuple[Ids, Ids], values: LinkValues, uses: Uses
) -> Turns | None:
    """The turns that cost something, given the `ids` of the rows of links and of the nodes."""
    reading = values.reading
    if movements := "inbound" in table and words_of(table.name("inbound"))[0].startswith("ib"):
        table.metadata["movements"] = "listed"
    if "applies_to" in table:
        table = table.take(np.flatnonzero(_admitted(table, "applies_to", uses)))
    given = _penalties(table, movements, values)
    given[~_admitted(table, "allowed_uses", uses)] = np.inf
    find = _by_links if "inbound" in table or "via" not in table else _by_nodes
    row, inbound, outbound = find(table, links, *ids)
    # A movement is listed once for each group of lanes, and the least penalty counts.
    exclusive = movements and not reading.dialect.dtalite
    keys, penalty = _merged(pair_codes(inbound, outbound), given[row], least=exclusive)
    if (reading.options.unlisted_turns or ("ban" if exclusive else "allow")) == "ban":
        junctions = distinct(links.head[inbound])
        into, out_of = *_groups(links.head, junctions), *_groups(links.tail, junctions)
        beside = pair_codes(*_products(into, out_of, table)[1:])
        with_bans = np.append(penalty, np.full(beside.size, np.inf))
        keys, penalty = _merged(np.append(keys, beside), with_bans, least=True)
        reading.note("At a junction with listed turns, every other turn is banned.")
    keys, penalty = keys[penalty > 0], penalty[penalty > 0]
    inbound, outbound = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    bans = np.isinf(penalty).sum()
    reading.note(f"{bans:,} turns are banned, and {penalty.size - bans:,} have a penalty.")
    return Turns(inbound, outbound, penalty) if keys.size else None


def _admitted(table: Table, role: str, uses: Uses) -> Mask:
    each = uses.admit(table, role)
    mixed = np.logical_or.reduce(each != each[:1])
    table.refuse(mixed, role, "is for only some classes, but all share one set of turns.")
    return each[0]


def _penalties(table: Table, movements: bool, values: LinkValues) -> Floats:
    """In the links' unit of time. A table that says nothing of its turns is a list of bans."""
    said = {"penalty", "allowed", "banned"} & table.fields.keys()
    words = table.words("penalty")
    banned = np.isin(words, _BANS) | (not (said or movements)) | table.flags("banned")
    if "allowed" in table:
        table.refuse(table.text("allowed") == "", "allowed", "is missing. Use yes or no.")
        banned |= ~table.flags("allowed")
    if "applies_to" in table:  # AequilibraE
        banned |= words == ""
    penalty, timed = np.full(table.size, np.inf), table.take(np.flatnonzero(~banned))
    times = timed.numbers("penalty")
    wrong = times < 0 if movements or said != {"penalty"} else ~(times >= 0)
    timed.refuse(wrong, "penalty", "must be a time, or 'ban'.")
    penalty[~banned] = timed.amounts("penalty", blank=0)
    if (own := table.fields.get("penalty")) and own.unit.startswith("?"):
        raise InputError(f"{table.source}: the unit in {shown(own.name)} is unknown. Use s or min.")
    if movements and values.reading.dialect.dtalite and not table.unit("penalty"):
        penalty[penalty >= _DTALITE_BAN] = np.inf
    if own and (unit := own.unit or "s" * movements):
        table.asked["penalty"] = unit
        if values.unit("free_time") not in UNITS["penalty"] and "speed" not in values.table.asked:
            values.reading.note("Link times are taken to be minutes, unless time_unit is set.")
        penalty *= UNITS["penalty"][unit][1] / values.minutes
    return penalty


def _by_links(table: Table, links: Links, row_ids: Ids, node_ids: Ids) -> _Listed:
    """A row gives no turn if it names a link that was left out for its uses."""
    known = distinct(row_ids)
    ends = [table.lookup(end, known, "a link") for end in ("inbound", "outbound")]
    via = table.lookup("via", node_ids, "a node") if "via" in table else np.full(table.size, -1)
    into, out_of = _groups(positions(links.ids, known), *ends)
    row, inbound, outbound = _products(into, out_of, table)
    node = links.tail[outbound]
    meet = (links.head[inbound] == node) & ((via[row] == node) | (via[row] < 0))
    apart = (into.size > 0) & (out_of.size > 0)
    apart[row[meet]] = False
    table.refuse(apart, "outbound", "does not leave the node that the inbound link enters.")
    return row[meet], inbound[meet], outbound[meet]


def _by_nodes(table: Table, links: Links, _: Ids, node_ids: Ids) -> _Listed:
    start, via, end = (table.lookup(name, node_ids, "a node") for name in ("from", "via", "to"))
    ends = pair_codes(links.tail, links.head)
    into, out_of = _groups(ends, pair_codes(start, via), pair_codes(via, end))
    table.refuse(into.size == 0, "from", "has no link to the via node. Correct the row.")
    table.refuse(out_of.size == 0, "to", "has no link from the via node. Correct the row.")
    return _products(into, out_of, table)


def _groups(keys: Indices, *wanted: Indices) -> list[_Groups]:
    """For each array of wanted keys, the links that have them."""
    order = np.argsort(keys)
    ordered = keys[order]
    spans = ((ordered.searchsorted(some), ordered.searchsorted(some, "right")) for some in wanted)
    return [_Groups(order, first, last - first) for first, last in spans]


def _products(into: _Groups, out_of: _Groups, table: Table) -> _Listed:
    """Each row's inbound links, paired with each of its outbound ones."""
    counts = into.size * out_of.size
    within_limit("turns", int(counts.sum()), table.source)
    row = np.arange(counts.size).repeat(counts)
    i, j = np.divmod(np.arange(row.size) - (counts.cumsum() - counts)[row], out_of.size[row])
    return row, into.links[into.first[row] + i], out_of.links[out_of.first[row] + j]


def _merged(keys: Indices, penalty: Floats, least: bool) -> tuple[Indices, Floats]:
    """Each key once and in order, with its least or greatest penalty."""
    order = np.argsort(keys)
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    merge = np.minimum if least else np.maximum
    return keys[order[firsts]], merge.reduceat(penalty[order], firsts)
