"""`read`: from whatever the user has to a checked network, with an account of what was used."""

import os
import re
from dataclasses import replace
from typing import Any

import numpy as np

from nashflow import roads
from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Mask
from nashflow.roads._ids import Ids, joined
from nashflow.roads._network import Network, VehicleClass
from nashflow.roads.io import _checks, _gis, _gmns, _links
from nashflow.roads.io._containers import frame_table, read_text
from nashflow.roads.io._costs import LinkValues, link_cost
from nashflow.roads.io._demand import demands_of, trip_table, trips_of
from nashflow.roads.io._dialects import DIRECTIONS, NUMERIC
from nashflow.roads.io._folder import Folder, Source, layer_for, network_name
from nashflow.roads.io._nodes import Nodes, read_nodes, through_nodes, with_centroids
from nashflow.roads.io._options import FACTORS, Demand, ReadOptions, as_list, with_saved
from nashflow.roads.io._reading import Reading, layers_of, opening
from nashflow.roads.io._table import Table, among
from nashflow.roads.io._turns import read_turns

# The network holds these in its own way. The links' other columns are kept as they are.
_HELD = {*NUMERIC, *DIRECTIONS, "id", "from", "to", "geometry"} - {"speed", "lanes"}
_RATES = ("volume", "capacity", "total_capacity")


def read(
    source: Any,
    demand: Any = None,
    toll_factor: float | None = None,
    distance_factor: float | None = None,
    **options: Any,
) -> Network:
    """Read and check a road network and its demand. Arguments may be saved in a network.toml.

    Args:
        source: A folder or a file of links, a DataFrame of links, a NetworkX graph, or a built-in
            example such as "braess" or "city:links=20000,seed=3".
        demand: A `Demand` or its source, or a list of them with one for each vehicle class. By
            default it is found beside the links; False reads none.
        toll_factor: Time units per unit of toll. By default the files' own, or else 0.
        distance_factor: Time units per unit of length, likewise.
        **options: The fields of `ReadOptions`.

    Returns:
        The network. Its `notes` state each assumption that bears on the result, and its `account`
        what each column and file was used as.

    Raises:
        InputError: With the file, the line, the cause and the remedy. A column or a file that is
            not used, but could change the result, is such a cause.
    """
    options |= {"demand": demand, "toll_factor": toll_factor, "distance_factor": distance_factor}
    given = {name: value for name, value in options.items() if value is not None}
    # Unlike Path.exists, this takes a name that is too long for one that is absent.
    if (place := Source.of(source)) and os.path.exists(place.path):  # noqa: PTH110
        return _from_files(place, given)
    reading = Reading(ReadOptions.of(given))
    if place:  # Examples are tables too, so that every option applies to them.
        example = roads.examples.example_named(name := str(source))
        for kind in ("nodes", "demand"):
            reading.supplied[kind] = frame_table(getattr(example, kind), name)
        links = reading.table(frame_table(example.links, name), "links")
        links.metadata["FIRST THRU NODE"] = str(example.first_thru_node)
    elif hasattr(source, "is_directed"):
        edges, reading.supplied["nodes"] = _links.graph_tables(source)
        name, links = source.name or "graph", reading.table(edges, "links")
        links.adopt("directed", "directed")
    else:
        if isinstance(source, tuple) and len(source) == 2 and hasattr(source[0], "columns"):
            reading.supplied["nodes"], source = source  # as OSMnx's graph_to_gdfs gives them
        name, links = "network", reading.table(source, "links")
    return _assembled(name, links, given, reading)


def _from_files(place: Source, given: dict[str, Any]) -> Network:
    """Saved answers apply, unless they are for other links than those given."""
    folder = place.path if place.path.is_dir() else place.path.parent
    answers, links = Source(folder / "network.toml"), None if place.path == folder else place
    opened = []
    if answers.path.is_file() and answers.name not in as_list(given.get("ignore")):
        with opening(answers):
            merged = with_saved(answers.path, read_text(answers.path), given)
        named = Source.of(merged.pop("links", None))
        if not (named and links) or named.path.resolve() == links.path.resolve():
            given, links = merged, links if links and links.layer else named or links
            opened.append((answers, Table(answers.name, {}, 0, str, kind="answers")))
    options = ReadOptions.of(given)
    reading = Reading(options, Folder.of(folder, options.ignore), opened=[*opened])
    links = links or reading.folder.network()
    links = layer_for(links, layers := layers_of(links), "links")
    reading.folder.keep_to(links, layers)
    return _assembled(network_name(links), reading.table(links, "links"), given, reading)


def _assembled(name: str, table: Table, given: dict[str, Any], reading: Reading) -> Network:
    if reading.dialect.osm_tags:
        _links.read_osm_tags(table)
    _gmns.read_settings(table, reading)
    ids, uses = _links.row_ids(table, reading), _gmns.Uses(reading)
    listed = given["demand"] if "demand" in given else _gmns.read_modes(table, given, reading)
    demands = uses.of_classes(demands_of(listed, given, reading), table)
    _gmns.choose_toll(table, demands, reading)
    admitted, nodes = uses.admit(table), read_nodes(table, reading)
    links = _links.directed_links(table, ids, np.logical_or.reduce(admitted), nodes, reading)
    values = LinkValues(links.table, links.head, reading)
    network = _roads(name, nodes, links, values)
    for source in reading.companions("turns", reading.options.turns):
        turns = read_turns(reading.table(source, "turns"), links, (ids, nodes.ids), values, uses)
        network = replace(network, turns=turns)
    if reading.options.zones == "centroids" and nodes.zones.members:
        network = with_centroids(network, nodes.zones, reading)
    closed = (~row | _banned(d, table, ids) for d, row in zip(demands, admitted, strict=False))
    bans = [np.pad(row[links.rows], (0, network.n_links - links.rows.size)) for row in closed]
    classes = [_vehicles(d, ban, nodes, values) for d, ban in zip(demands, bans, strict=True)]
    if classes and not any(len(vehicles.trips) for vehicles in classes):
        source = Source.of(demands[0].source) or "demand"
        raise InputError(f"{source}: there are no trips between different zones. Add some.")
    network = _with_zones(replace(network, classes=tuple(classes)), nodes, links.table, reading)
    chosen = given.keys() & {"demand", "turns", "nodes", "link_types"}
    _checks.check_unused(reading, _idle(network, links, reading) | chosen)
    _checks.check_costs(network, links.table)
    if not reading.options.allow_overload:
        _checks.check_load(network, links.table)
    files = tuple(dict.fromkeys(source.path for source, _ in reading.opened if source))
    account = _checks.account(reading)
    return replace(network, notes=tuple(reading.notes), sources=files, account=account)


def _roads(name: str, nodes: Nodes, links: _links.Links, values: LinkValues) -> Network:
    table, reading = links.table, values.reading
    for role in ("length", "b", "power", "toll") if table.positional else ():
        if role in table and role not in reading.options.defaults:
            table.refuse(np.isnan(table.numbers(role)), role, "is NaN. Use a finite value.")
    cost, preload = link_cost(values), table.amounts("preload", blank=0)
    if preload.any():
        reading.note(f"{np.count_nonzero(preload):,} links carry a fixed preload.")
    network = Network(
        name=name,
        node_ids=nodes.ids,
        link_ids=links.ids,
        tail=links.tail,
        head=links.head,
        cost=cost,
        capacity=values.capacity,
        length=np.nan_to_num(values.length),
        toll=table.amounts("toll", blank=0, signed=True),
        through=np.ones(nodes.ids.size, bool),
        zones=np.empty(0, np.int32),
        preload=preload if preload.any() else None,
        coordinates=nodes.coordinates,
        link_columns=_own_columns(table),
        metadata=table.metadata,
        crs=nodes.crs,
    )
    drawn = reading.beside("geometry", "shapes", "geometry_id") if "geometry_id" in table else None
    return _gis.with_geometry(network, table, drawn, reading.options.crs)


def _own_columns(table: Table) -> dict[str, np.ndarray]:
    held = (role for role in [*table.asked, "geometry"] if role.partition(":")[0] in _HELD)
    taken = {name for role in held if role in table for name in table.fields[role][:2]}
    columns = {name: table.values(name) for name in table.columns if name not in taken}
    return columns | ({"name": table.text("name")} if "name" in table else {})


def _banned(demand: Demand, links: Table, ids: Ids) -> Mask | bool:
    """The rows of `links` that a class's `banned` names."""
    if demand.banned is None or isinstance(demand.banned, str):
        return links.chosen(demand.banned, "banned") if demand.banned else False
    given = np.asarray(list(demand.banned) if np.iterable(demand.banned) else [demand.banned])
    if given.dtype != bool:
        return among(ids.astype(str), given.astype(str).tolist(), "banned: no link has id")
    if given.shape != (links.size,):
        raise InputError(f"banned has {given.size} entries, for {links.size} links.")
    return given


def _vehicles(demand: Demand, banned: Mask, nodes: Nodes, values: LinkValues) -> VehicleClass:
    """One class. Its factors are the user's, or else those of the first header that has them."""
    reading, links = values.reading, values.table
    table = trip_table(demand, nodes.zones, reading)
    rates = (t.fields.get(r) for t in (table, links, values.types) if t for r in _RATES)
    periods = " ".join(f"{own.name} {own.unit}" for own in rates if own).lower()
    if "hour" in periods and re.search("per day|daily", periods) and not values.hours:
        problem = f"{shown(table.name('volume'))} and the links' capacity are for different periods"
        raise InputError(f"{table.source}: {problem}. Set period_hours to the factor for capacity.")
    counts = [float(own.metadata.get("NUMBER OF ZONES", 0)) for own in (links, table)]
    if all(counts) and counts[0] != counts[1]:
        reading.note("The network declares {:.0f} zones, and the trips {:.0f}.".format(*counts))
    trips = trips_of(table, nodes.zones, demand.scale * reading.options.demand_scale, reading)
    factors = []
    for key in FACTORS:
        factor, words = getattr(demand, key), key.replace("_", " ")
        if factor is None and (stated := (links.metadata | table.metadata).get(words.upper())):
            factor = float(stated)
            reading.note(f"{demand.name}: the files set the {words} to {factor:g}.")
        factors.append(float(factor or 0))
    name, pce = str(demand.name), float(demand.pce or 1)
    return VehicleClass(trips, name, pce, factors[0], factors[1], banned if banned.any() else None)


def _with_zones(network: Network, nodes: Nodes, links: Table, reading: Reading) -> Network:
    """Settle the zones, now that demand has named its own, and whether routes may cross them."""
    zones, connector = nodes.zones, np.zeros(links.size, bool)
    order = np.flatnonzero(zones.listed)[np.argsort(zones.nodes[zones.listed])]
    ids, placed = zones.ids[order], zones.nodes[order]
    renamed = not np.array_equal(*joined(ids, network.node_ids[placed]).reshape(2, ids.size))
    if "road" in links:
        kinds = links.columns[links.name("road")].coded()
        named = [bool(re.search("(?i)connector|centroid", word)) for word in kinds.words()]
        connector = kinds.per_row(np.array(named))
    through = through_nodes(network, placed, nodes, connector, reading)
    return replace(network, zones=placed, zone_ids=ids if renamed else None, through=through)


def _idle(network: Network, links: _links.Links, reading: Reading) -> set[str]:
    """The roles that cannot change this result. Any factor with nothing to weigh is noted."""
    table = links.table
    tolls, lengths = (any(getattr(v, key) for v in network.classes) for key in FACTORS)
    if network.toll.any() and not tolls:
        reading.note("Links have tolls, which count for nothing unless toll_factor is set.")
    if tolls and "toll" not in table:
        reading.note("The links have no toll column: toll_factor weighs only a scenario's tolls.")
    if lengths and not network.length.any():
        reading.note("The links have no lengths for distance_factor to weigh.")
    stated = table.positional or DIRECTIONS.keys() & table.fields.keys()
    directed = stated or _links.have_reverses(links.tail, links.head).all()
    zoned = any("zone" in own for _, own in reading.opened)
    idle = {
        "toll": not tolls,
        "tolls": not tolls or network.toll.any(),
        "length": not (lengths or "speed" in table.asked),
        "capacity": "capacity" not in network.cost.columns(),
        "cost_family": reading.options.cost,
        "road": "allowed_uses" in table,
        "nodes": zoned or reading.options.through_zones is not None or not network.through.all(),
    }
    return {role for role in idle if idle[role]} | set(DIRECTIONS if directed else ())
