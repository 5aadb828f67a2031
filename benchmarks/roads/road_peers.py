"""One Python peer's assignment, as a process of its own: PEER CASE.npz GAP FLOWS.npz.

It needs only the peer, so that it can run in the peer's own environment.
"""

import sys
import time

import numpy as np


def pytraf(case, gap):
    import pytraf

    network = pytraf.Network.from_tntp(str(case["net_file"]))
    demand = pytraf.Demand.from_tntp(network, str(case["trips_file"]))
    cars = pytraf.TrafficClass(demand, extra_link_cost=case["fixed"])
    return lambda: network.assign([cars], gap=gap, max_iter=10_000).links.flow


def aequilibrae(case, gap):
    import pandas as pd
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.routing import Network
    from aequilibrae.traffic import TrafficAssignment, TrafficClass
    from aequilibrae.traffic.vdf import bpr

    links = pd.DataFrame({name: case[name] for name in ("a_node", "b_node", "capacity", "b")})
    links = links.assign(link_id=links.index + 1, direction=1, modes="c", fixed=case["fixed"])
    # It refuses zero times and powers below 1. Those powers all have b = 0 here.
    links = links.assign(time=case["time"].clip(min=1e-9), power=case["power"].clip(min=1))
    zones = np.arange(len(case["trips"])) + 1
    demand = AequilibraeMatrix(zones)
    demand["cars"] = case["trips"]

    def solve():
        cars = TrafficClass(
            name="cars", mode="c", cost="time", demand=demand, fixed_cost_field="fixed",
            graph_options={"block_centroid_flows": bool(case["blocked"])},
        )  # fmt: skip
        assignment = TrafficAssignment(
            network=Network(links, centroids=zones), classes=[cars], time_field="time",
            capacity_field="capacity", vdf=bpr, name_mapping={"alpha": "b", "beta": "power"},
            algorithm="bfw",
        )  # fmt: skip
        table = assignment.execute(max_iterations=10_000, rgap=gap)
        return table.PCE_tot.reindex(links.link_id).fillna(0).to_numpy()

    return solve


if __name__ == "__main__":
    peer, case_file, gap, flows_file = sys.argv[1:]
    solve = {"pytraf": pytraf, "AequilibraE": aequilibrae}[peer](np.load(case_file), float(gap))
    start = time.perf_counter()
    flow = solve()
    np.savez(flows_file, flow=flow, seconds=time.perf_counter() - start)
