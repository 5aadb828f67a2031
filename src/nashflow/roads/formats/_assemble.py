"""From any format's draft to a checked network."""

from dataclasses import replace
from functools import reduce

import numpy as np

from nashflow._errors import InputError
from nashflow.roads._arrays import Mask
from nashflow.roads._network import Network, VehicleClass
from nashflow.roads.formats import _tntp
from nashflow.roads.formats._centroids import with_centroids
from nashflow.roads.formats._columns import joined
from nashflow.roads.formats._costs import link_cost
from nashflow.roads.formats._demand import banned_links, factors, trip_table, trips_of
from nashflow.roads.formats._gmns import open_to
from nashflow.roads.formats._link_values import LinkValues
from nashflow.roads.formats._links import Links, directed_links, row_ids
from nashflow.roads.formats._nodes import Nodes, read_nodes, through_nodes
from nashflow.roads.formats._options import Demand
from nashflow.roads.formats._reading import Draft, Reading, as_path
from nashflow.roads.formats._table import Table
from nashflow.roads.formats._turns import read_turns
from nashflow.roads.formats._zones import Zones


def assemble(draft: Draft, demands: list[Demand], reading: Reading) -> Network:
    uses = [demand.use or reading.options.use for demand in demands] or [reading.options.use]
    ids = row_ids(draft.links)
    allowed = [open_to(use, draft.links, draft.use_groups) for use in uses]
    nodes = read_nodes(draft, reading)
    links = directed_links(draft.links, ids, np.logical_or.reduce(allowed), nodes, reading)
    network = _roads(draft, nodes, links, reading)
    if (turns := draft.source_of("turns", reading.options.turns)) is not None:
        table = reading.table(turns, "turn")
        admitted = [open_to(use, table, draft.use_groups) for use in uses]
        network = replace(
            network, turns=read_turns(table, admitted, links, ids, nodes.ids, reading)
        )
    if reading.options.zones == "centroids" and nodes.zones.members:
        network = with_centroids(network, nodes.zones)
        reading.note(f"{len(nodes.zones.members):,} zones get a centroid with free connectors.")
    classes = []
    for demand, usable in zip(demands, allowed, strict=False):
        closed = (
            ~usable if demand.banned is None else ~usable | banned_links(demand, draft.links, ids)
        )
        classes.append(_vehicle_class(demand, closed[links.rows], network, nodes.zones, reading))
    _note_idle_factors(classes, links.table, network, reading)
    network = _completed(network, classes, nodes.zones, reading)
    if classes and not any(len(vehicles.trips) for vehicles in classes):
        source = as_path(demands[0].source) or "demand"
        raise InputError(f"{source}: there are no trips between different zones. Add some.")
    _check_costs(network, links.table)
    return network


def _vehicle_class(
    demand: Demand, closed: Mask, network: Network, zones: Zones, reading: Reading
) -> VehicleClass:
    """One class, which may not use the `closed` ones among the first links."""
    table = trip_table(demand, reading)
    counts = [_tntp.number(h, "NUMBER OF ZONES", 0) for h in (network.metadata, table.metadata)]
    if all(counts) and counts[0] != counts[1]:
        reading.note("The network declares {:.0f} zones, and the trips {:.0f}.".format(*counts))
    trips = trips_of(table, zones, demand.scale * reading.options.demand_scale, reading)
    toll, distance = factors(demand, [table.metadata, network.metadata], reading)
    banned = np.pad(closed, (0, network.n_links - closed.size)) if closed.any() else None
    return VehicleClass(trips, str(demand.name), float(demand.pce), toll, distance, banned)


def _completed(
    network: Network, classes: list[VehicleClass], zones: Zones, reading: Reading
) -> Network:
    """Settle the zones, now that demand has named its own, and whether routes may cross them."""
    order = np.flatnonzero(zones.listed)[np.argsort(zones.nodes[zones.listed])]
    ids, nodes = zones.ids[order], zones.nodes[order]
    renamed = not np.array_equal(*joined(ids, network.node_ids[nodes]).reshape(2, ids.size))
    through = through_nodes(network, nodes, reading)
    return replace(
        network,
        classes=tuple(classes),
        zones=nodes,
        zone_ids=ids if renamed else None,
        through=through,
        notes=tuple(reading.notes),
        sources=tuple(reading.sources),
    )


def _note_idle_factors(
    classes: list[VehicleClass], links: Table, network: Network, reading: Reading
) -> None:
    weighs_tolls = any(vehicles.toll_factor for vehicles in classes)
    if network.toll.any() and not weighs_tolls:
        reading.note("Links have tolls, which count for nothing unless toll_factor is set.")
    if weighs_tolls and "toll" not in links:
        reading.note("The links have no toll column: toll_factor weighs only a scenario's tolls.")
    if any(vehicles.distance_factor for vehicles in classes) and not network.length.any():
        reading.note("The links have no lengths for distance_factor to weigh.")


def _roads(draft: Draft, nodes: Nodes, links: Links, reading: Reading) -> Network:
    table = links.table
    values = LinkValues(table, links.head, draft, reading)
    cost, preload = link_cost(values), table.amounts("preload", blank=0)
    if preload.any():
        reading.note(f"{np.count_nonzero(preload):,} links carry a fixed preload.")
    if "vdf_plf" in table and (np.nan_to_num(table.numbers("vdf_plf"), nan=1) != 1).any():
        reading.note("vdf_plf is not 1 on every link, and is not applied to capacity.")
    return Network(
        name=draft.name,
        node_ids=nodes.ids,
        link_ids=links.ids,
        tail=links.tail,
        head=links.head,
        cost=cost,
        capacity=values.capacity,
        length=np.where(np.isnan(values.length), 0, values.length),
        toll=table.amounts("toll", blank=0, signed=True),
        through=np.ones(nodes.ids.size, bool),
        zones=np.empty(0, np.int32),
        preload=preload if preload.any() else None,
        coordinates=nodes.coordinates,
        link_columns=_other_columns(table),
        metadata=draft.links.metadata,
    )


def _other_columns(table: Table) -> dict[str, np.ndarray]:
    roles = ["id", "from", "to", "free_time", "capacity", "length", "b", "power", "toll", "preload"]
    taken = {table.find(role) for role in roles}
    others = {name: cells.values() for name, cells in table.columns.items() if name not in taken}
    return others | ({"name": others[street]} if (street := table.find("name")) in others else {})


def _check_costs(network: Network, table: Table) -> None:
    """No link may cost less than nothing, nor overflow when it carries every trip."""
    most = sum(vehicles.pce * vehicles.trips.volume.sum() for vehicles in network.classes)
    with np.errstate(all="ignore"):
        loaded = most + network.background
        overflows = ~np.isfinite(network.cost.time(loaded) * loaded)[: table.size]
    if overflows.any():
        raise InputError(
            f"{table.place(int(overflows.argmax()))}: the link's time overflows under "
            f"{most:,.6g} trips. Check its capacity and power, and the demand."
        )
    fixed = [network.fixed_cost(vehicles) for vehicles in network.classes]
    dips = any(column.min() < 0 for column in network.cost.columns().values())  # a polynomial may
    if not (dips or any(cost.min() < 0 for cost in fixed)):
        return
    shares = [0, *np.geomspace(1e-9, 1, 200 * dips)]
    least = reduce(np.minimum, (network.cost.time(share * loaded) for share in shares))
    table.refuse(least[: table.size] < 0, "a0", "and the other terms sum to a negative time.")
    for cost in fixed:
        negative = (least + cost < 0)[: table.size]
        table.refuse(negative, "toll", "makes the link's cost negative. Lower the toll factor.")
