"""From rows of links, or a graph's edges, to directed links between numbered nodes."""

import re
from typing import Any, NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Indices, Mask, pair_codes
from nashflow.roads._ids import Ids, repeats
from nashflow.roads.io._columns import Column
from nashflow.roads.io._containers import columns_of, frame_table
from nashflow.roads.io._dialects import DIRECTIONS, NO, YES
from nashflow.roads.io._nodes import Nodes, refuse_lookalikes
from nashflow.roads.io._options import within_limit
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table

_FORWARD, _BOTH, _BACKWARD, _UNKNOWN, _NEITHER = range(5)  # the first three as in `DIRECTIONS`
_KILOMETRES = {"": 1, "mph": 1.609344, "knots": 1.852}
_TAGGED = r"(?:(?<![\w.:])|(?<=zone)|(?<=zone:))(\d+(?:\.\d+|,\d(?!\d))?) ?(mph|knots)?"


class Links(NamedTuple):
    """Directed links. `rows` says which row of the input each came from; `table` holds those."""

    table: Table
    rows: Indices
    ids: Ids
    tail: Indices
    head: Indices


def row_ids(table: Table, reading: Reading) -> Ids:
    """The id of each row of links, or its number. The two directions of a road may share one."""
    if not table.size:
        raise InputError(f"{table.source}: there are no links. Add rows below the header.")
    within_limit("links", table.size, table.source)
    ends = [table.ids(end).rows() for end in ("from", "to")]
    if "id" not in table:
        return np.arange(1, table.size + 1)
    ids = table.ids("id").rows()
    refuse_lookalikes(ids, table.source, "link", reading)
    if (again := repeats(ids)).any():
        _, first, group = np.unique(ids, return_index=True, return_inverse=True)
        tail, head = (end.astype(str) for end in ends)
        reverse = again & (tail == head[first][group]) & (head == tail[first][group])
        again[np.flatnonzero(reverse)[~repeats(ids[reverse])]] = False
        own = "Give each road its own id (a spreadsheet may have rounded long ones)"
        rows = f"or number the rows with ignore: links.{table.name('id')}"
        table.refuse(again, "id", f"is used twice. {own}, {rows}.")
    return ids


def directed_links(table: Table, ids: Ids, used: Mask, nodes: Nodes, reading: Reading) -> Links:
    """The `used` rows in order, each two-way one followed by its reverse."""
    rows, kept = np.flatnonzero(used), table
    if not used.all():
        cells = table.text("allowed_uses" if "allowed_uses" in table else "road")[~used]
        uses = listed(sorted(set(cells.tolist()) - {""})[:5])
        reading.note(f"{cells.size:,} links for other uses ({uses}) are left out.")
        kept = table.take(rows)
    tail, head = (kept.lookup(end, nodes.ids, nodes.what) for end in ("from", "to"))
    ways = _ways(kept, tail, head, reading)
    if two_way := np.count_nonzero(ways == _BOTH):
        reading.note(f"{two_way:,} two-way rows each give two links.")
    chosen = np.arange(rows.size).repeat((ways != _NEITHER) * (1 + (ways == _BOTH)))
    if not chosen.size:
        raise InputError(f"{table.source}: allowed_uses admits these vehicles nowhere. Set use.")
    reverse = (np.diff(chosen, prepend=-1) == 0) | (ways[chosen] == _BACKWARD)
    tail, head = np.where(reverse, [head[chosen], tail[chosen]], [tail[chosen], head[chosen]])
    if reading.options.parallel_links == "first":
        first = ~repeats(pair_codes(tail, head))
        reading.note(f"{np.count_nonzero(~first):,} parallel links are left out.")
        chosen, reverse, tail, head = (values[first] for values in (chosen, reverse, tail, head))
    rows = rows[chosen]
    unchanged = rows.size == table.size and not reverse.any()
    return Links(table if unchanged else table.take(rows, reverse), rows, ids[rows], tail, head)


def have_reverses(tail: Indices, head: Indices) -> Mask:
    return np.isin(pair_codes(head, tail), pair_codes(tail, head))


def _ways(table: Table, tail: Indices, head: Indices, reading: Reading) -> Indices:
    """Which way each row runs, by the first column that says. The others must agree."""
    roles = [role for role in DIRECTIONS if role in table and not table.is_blank(table.name(role))]
    roles = [role for role in roles if table.fields[role].tier < 0] or roles
    roles = [r for r in roles if "directed" not in table or table.name(r).lower() != "dir_flag"]
    backs = [own.back for own in table.fields.values() if own.back and not table.is_blank(own.back)]
    if backs and not roles:
        problem = f"{shown(backs[0])} is from B to A, but no column says which rows run both ways"
        raise InputError(f"{table.source}: {problem}. Name one with columns: direction=NAME.")
    if not roles:
        return np.full(table.size, _FORWARD)
    role, paired = roles[0], have_reverses(tail, head)
    ways, name = _codes(table, role), table.name(role)
    if role == "directed":
        table.flags(role)
    problem = f"is not a known direction. Correct it, or leave it out with ignore: links.{name}."
    table.refuse((ways == _UNKNOWN) & ~paired, role, problem)
    ways[(ways == _UNKNOWN) | ((tail == head) & (ways == _BOTH))] = _FORWARD
    if not (table.fields[role].tier < 0 or reading.dialect.two_way_rows or backs):
        ways = _once(table, role, ways, paired, reading)
    for other in roles[1:]:
        codes = _codes(table, other)
        remedy = f"Leave one out with ignore: links.{table.name(other)}."
        differs = (codes == _BACKWARD) | ((codes == _BOTH) & ~paired)
        differs |= (codes == _FORWARD) & (other != "direction")
        table.refuse(differs & (codes != ways), other, f"is against {name}. {remedy}")
    return ways


def _once(table: Table, role: str, ways: Indices, paired: Mask, reading: Reading) -> Indices:
    """Some tables say that a street is two-way, and still give each direction its own row."""
    both, name = ways == _BOTH, table.name(role)
    if role != "directed" and both.any() and paired[both].all():
        reading.note(f"Each two-way street has a row each way, so {name!r} adds no links.")
        return np.where(both, _FORWARD, ways)
    problem = (
        "means two-way, but the reverse has a row too. If each row is one direction, leave the "
        f"column out with ignore: links.{name}. If each is a street of its own, say so with "
        f"columns: {role}={name}."
    )
    most = 2 * np.count_nonzero(both & paired) > np.count_nonzero(both)
    table.refuse(both & paired & (most or role != "directed"), role, problem)
    return ways


def _codes(table: Table, role: str) -> Indices:
    words = [word.removesuffix(".0") for word in table.words(role).tolist()]
    meanings = dict.fromkeys(words, _UNKNOWN)
    for code, pattern in enumerate(DIRECTIONS[role]):
        meanings |= dict.fromkeys(filter(re.compile(pattern).fullmatch, meanings), code)
    if role == "oneway" and {"ft", "tf"} & meanings.keys():
        meanings["n"] = _NEITHER  # as Esri has it
    return np.array([meanings[word] for word in words], int)


def graph_tables(graph: Any) -> tuple[Table, dict[Any, list[Any]]]:
    """A NetworkX graph's edges, each saying which way it runs, and the columns of its nodes."""
    edges = [_edge(graph.is_directed(), *edge) for edge in graph.edges(data=True)]
    columns = {name: list[Any]() for name in ("from", "to", "directed")} | columns_of(edges)
    if "highway" in columns or "osmid" in columns:
        columns = {"osmid": [None] * len(edges), "u": columns["from"]} | columns
    if "id" in columns and len(set(map(str, columns["id"])) - {"None"}) < len(edges):
        columns["own id"] = columns.pop("id")
    links = frame_table(columns, "The graph", graph.graph.get("crs"))
    links.place = lambda row: f"Edge {edges[row]['from'], edges[row]['to']}"
    nodes = [dict(zip("xy", n.get("pos", ()), strict=False)) | n for n in graph.nodes.values()]
    return links, columns_of(nodes) | {"node_id": list(graph)}


def _edge(directed: bool, tail: Any, head: Any, data: dict[str, Any]) -> dict[str, Any]:
    if directed or str(data.get("oneway")).lower() not in YES:
        return data | {"from": tail, "to": head, "directed": directed}
    if {data.get("from"), data.get("to")} != {tail, head}:
        problem = f"Edge {tail, head} is one-way, but an undirected graph does not say which way"
        raise InputError(f"{problem}. Pass the directed graph, or give the edge `from` and `to`.")
    return data | {"directed": True}


def read_osm_tags(links: Table) -> None:
    """Make numbers of speeds and lanes. A two-way street shares its lanes. A toll has no sum."""
    if "speed" in links:
        speed, limit = _tagged(links, links.name("speed")), links.called("maxspeed")
        speed = np.where(np.isnan(speed), _tagged(links, limit) if limit else speed, speed)
        links.columns[links.name("speed")] = Column(speed)
    if "lanes" in links:
        lanes = _tagged(links, links.name("lanes")) / (1 + np.isin(links.words("oneway"), NO))
        links.columns[links.name("lanes")] = Column(np.maximum(lanes, 1))
    if {"yes", "no"} & set(links.words("toll").tolist()):
        del links.fields["toll"]


def _tagged(links: Table, name: str) -> Any:
    """The least number in each tag, such as "30 mph", "DE:zone30" or a merged way's list."""
    tags, least = links.columns[name].coded(), []
    for tag in tags.words():
        tag = re.sub(r"\b(?:GB|UK|US):zone:?(\d+)", r"\1 mph", tag).replace("walk", "7")
        found = (float(n.replace(",", ".")) * _KILOMETRES[u] for n, u in re.findall(_TAGGED, tag))
        least.append(min(found, default=np.nan))
    return tags.per_row(np.array(least))
