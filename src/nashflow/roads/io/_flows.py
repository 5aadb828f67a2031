"""Anyone's link flows, matched to the links of a network."""

from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, pair_codes
from nashflow.roads._ids import Ids, distinct, positions
from nashflow.roads._network import Network
from nashflow.roads.io._options import ReadOptions
from nashflow.roads.io._reading import Reading
from nashflow.roads.io._table import Table
from nashflow.roads.io._write import as_text


def read_flows(source: Any, network: Network, column: str = "flow", **options: Any) -> Floats:
    """The flow on each link of `network`, from a table in a file or in memory, or a TNTP file.

    Rows are matched by their two nodes, or else by link id, or else by their order. Parallel links
    are told apart by id, or else by order. Every link needs exactly one row.

    Args:
        column: The column of flows. "flow" also finds one called "volume".
        **options: `columns`, `decimal` and `encoding`, as for `read`.
    """
    named = network.node_ids.dtype.kind != "i"  # our flows.tntp is then no TNTP, but a table
    table = Reading(ReadOptions.of(options)).table(source, "flows", tntp=not named)
    if column != "flow":
        table.adopt("flow", column)
    table.name("flow")
    flow = table.amounts("flow")
    table.refuse(np.isnan(flow), "flow", "is not a number. Use 0 for no flow.")
    theirs, ours = _keys(table, network)
    rows, links = np.lexsort(theirs), np.lexsort(ours)
    _check_match(table, network, theirs[-1][rows], ours[-1][links], rows, links)
    ordered = np.empty_like(flow)
    ordered[links] = flow[rows]
    return ordered


def _keys(table: Table, network: Network) -> tuple[list[Indices], list[Indices]]:
    """What to sort the rows and the links by, with the deciding key last. Ties keep order."""
    theirs: list[Indices] = []
    ours: list[Indices] = []
    by_nodes = "from" in table and "to" in table
    if "id" in table:
        known = distinct(network.link_ids)
        link = _among(table, "id", known)
        if not by_nodes:
            table.refuse(link < 0, "id", "is not a link of the network. Correct or delete the row.")
        if (link >= 0).all():
            theirs.append(link)
            ours.append(positions(network.link_ids, known))
    if by_nodes:
        ends = {end: _among(table, end, network.node_ids) for end in ("from", "to")}
        for end, node in ends.items():
            table.refuse(node < 0, end, "is not a node of the network. Correct or delete the row.")
        theirs.append(pair_codes(ends["from"], ends["to"]))
        ours.append(pair_codes(network.tail, network.head))
    return theirs or [np.arange(table.size)], ours or [np.arange(network.n_links)]


def _among(table: Table, role: str, known: Ids) -> Indices:
    """Ids match as they are, and as links.csv guards them from spreadsheets."""
    ids = table.ids(role)
    found = positions(ids.labels, known)
    if known.dtype.kind != "i" and (found < 0).any():
        guarded = np.array(list(map(as_text, known.tolist())))
        found = np.where(found < 0, positions(ids.labels, guarded), found)
    return ids.per_row(found)


def _check_match(
    table: Table, network: Network, theirs: Indices, ours: Indices, rows: Indices, links: Indices
) -> None:
    common = min(theirs.size, ours.size)
    at = int(np.append(theirs[:common] != ours[:common], True).argmax())
    if at < theirs.size and (at == ours.size or theirs[at] < ours[at]):
        problem = "the network has no such link, or an earlier row has it. Delete the row."
        raise InputError(f"{table.place(rows[at])}: {problem}")
    if at < ours.size:
        tail, head = network.node_ids[[network.tail[links[at]], network.head[links[at]]]]
        problem = f"no row for link {network.link_ids[links[at]]}, from {tail} to {head}"
        raise InputError(f"{table.source}: {problem}. Give a flow for every link.")
