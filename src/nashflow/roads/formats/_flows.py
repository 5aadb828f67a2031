"""Anyone's link flows, matched to the links of a network."""

from typing import Any

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Floats, Indices, pair_codes
from nashflow.roads._network import Network
from nashflow.roads.formats import _tntp
from nashflow.roads.formats._columns import Ids, positions
from nashflow.roads.formats._options import ReadOptions
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._write import as_text


def read_flows(source: Any, network: Network, column: str = "flow", **options: Any) -> Floats:
    """The flow on each link of `network`, from a CSV file, a TNTP flow file or a DataFrame.

    Rows are matched by their two nodes, or else by link id, or else by their order. Parallel links
    are told apart by id, or else by order. Every link needs exactly one row.

    Args:
        column: The column of flows. "flow" also finds one called "volume".
        **options: `columns` and `decimal`, as for `read`.
    """
    tntp = _tntp.read_flows if network.node_ids.dtype.kind == "i" else None
    table = Reading(ReadOptions.of(options)).table(source, "flow", tntp)
    table.name(column)
    flow = table.amounts(column)
    table.refuse(np.isnan(flow), column, "is not a number. Use 0 for no flow.")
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
        link = _among(table.ids("id"), network.link_ids)
        if not by_nodes:
            table.refuse(link < 0, "id", "is not a link of the network. Correct or delete the row.")
        if (link >= 0).all():
            theirs.append(link)
            ours.append(positions(network.link_ids, network.link_ids))
    if by_nodes:
        ends = {end: _among(table.ids(end), network.node_ids) for end in ("from", "to")}
        for end, node in ends.items():
            table.refuse(node < 0, end, "is not a node of the network. Correct or delete the row.")
        theirs.append(pair_codes(ends["from"], ends["to"]))
        ours.append(pair_codes(network.tail, network.head))
    return theirs or [np.arange(table.size)], ours or [np.arange(network.n_links)]


def _among(ids: Ids, known: Any) -> Indices:
    """Ids match as they are, and as links.csv guards them from spreadsheets."""
    found = ids.among(known)
    if known.dtype.kind == "i" or (found >= 0).all():
        return found
    return np.where(found < 0, ids.among(np.array(list(map(as_text, known.tolist())))), found)


def _check_match(
    table: Table, network: Network, theirs: Indices, ours: Indices, rows: Indices, links: Indices
) -> None:
    common = min(theirs.size, ours.size)
    at = int(np.append(theirs[:common] != ours[:common], True).argmax())
    if at < theirs.size and (at == ours.size or theirs[at] < ours[at]):
        problem = "the network has no such link, or an earlier row has it. Delete the row."
        raise InputError(f"{table.place(rows[at])}: {problem}")
    if at < ours.size:
        link = links[at]
        tail, head = network.node_ids[[network.tail[link], network.head[link]]]
        raise InputError(
            f"{table.source}: no row for link {network.link_ids[link]}, from {tail} to {head}. "
            "Give a flow for every link."
        )
