"""The column names that are understood, by the part that the column plays."""

import re
from functools import lru_cache

# Earlier names win. Case, spaces, punctuation and a unit in brackets are ignored.
_SPELLINGS = {
    # links
    "id": "link_id id link edge_id link_no",
    "from": "from_node_id from from_node from_id init_node tail a_node start_node source u a",
    "to": "to_node_id to to_node to_id term_node head b_node end_node target v b",
    "name": "name link_name street_name road_name",
    "directed": "directed",
    "free_time": "vdf_fftt1 vdf_fftt free_time free_flow_time fftt fft t0 travel_time time",
    "length": "length distance length_km length_m length_mi length_ft",
    "speed": "free_speed free_flow_speed speed speed_limit speed_kph speed_kmh speed_mph",
    "total_capacity": "vdf_cap1 vdf_cap total_capacity",
    "capacity": "capacity cap capacity_per_lane",
    "lanes": "lanes",
    "b": "vdf_alpha1 vdf_alpha bpr_alpha alpha b",
    "power": "vdf_beta1 vdf_beta bpr_beta beta power",
    "cost_family": "cost_family cost_function",
    "link_type": "link_type type",
    "toll": "toll vdf_toll1 vdf_toll",
    "preload": "preload vdf_preload1 vdf_preload",
    "allowed_uses": "allowed_uses",
    # groups of uses
    "use_group": "use_group",
    "group_uses": "uses",
    # nodes
    "node": "node_id node id osmid n",
    "x": "x_coord x longitude lon lng easting",
    "y": "y_coord y latitude lat northing",
    "zone": "zone_id",
    "node_type": "node_type",
    # demand
    "origin": "o_zone_id orig_taz origin origin_zone origin_id from_zone orig o from source",
    "destination": "d_zone_id dest_taz destination destination_zone destination_id to_zone dest "
    "d to target",
    "volume": "volume trips demand total flow ton",
    # turns
    "inbound": "ib_link_id from_link from_link_id in_link inbound",
    "outbound": "ob_link_id to_link to_link_id out_link outbound",
    "via": "via via_node via_node_id node_id node",
    "penalty": "penalty delay",
    # results
    "flow": "flow volume pce_tot pce_ab link_flow",
}


@lru_cache(4096)
def plain(name: str) -> str:
    """A column name as it is compared. One that a shapefile cut to `from_node_` stays unknown."""
    return re.sub(r"[(\[][^(\[]*$|\W|_(?!$)", "", name.casefold())


NAMES = {role: [plain(name) for name in names.split()] for role, names in _SPELLINGS.items()}
