"""AequilibraE's answers to some modelling jobs, in one process: CASE.npz ...

It needs only the peer, so that it can run in the peer's own environment. The answer to each case
goes in the folder of the same name.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from aequilibrae.matrix import AequilibraeMatrix
from aequilibrae.routing import Network, NetworkSkimming
from aequilibrae.traffic import TrafficAssignment, TrafficClass
from aequilibrae.traffic.vdf import VDF, bpr, conical

X = "(link_flows / capacity)"
ROOT = f"sqrt(({X} - 1) ** 2 + 6.4 * {X} / capacity)"
FORMULAS = {
    "Polynomial": (
        f"fftime * (1 + 0.05 * {X} + 0.1 * {X} ** 2 + 0.1 * {X} ** 3)",
        f"fftime * (0.05 + 0.2 * {X} + 0.3 * {X} ** 2) / capacity",
    ),
    "CustomCost": (
        f"fftime + 15 * ({X} - 1 + {ROOT})",
        f"15 * (1 + ({X} - 1 + 3.2 / capacity) / {ROOT}) / capacity",
    ),
}


def two_way(case):
    def time_and_slope(flow, free, capacity):
        x = (flow + 0.2 * flow[case["opposite"]]) / capacity
        delay = 0.15 * free * x * x * x
        return free + delay * x, 4 * delay / capacity

    return time_and_slope


def priority(case):
    def time_and_slope(flow, free, capacity):
        x, minor, junction = flow / capacity, case["minor"], case["b_node"]
        overload = 0.8 * (x + np.bincount(junction, x * ~minor)[junction] - 1)
        wait, delay = np.logaddexp(0, overload), 0.15 * free * x * x * x
        slope = 4 * np.where(minor, np.exp(overload - wait), delay) / capacity
        return free + np.where(minor, wait / 0.2, delay * x), slope

    return time_and_slope


def delay_function(case):
    family = str(case["family"])
    if family in ("BPR", "Conical"):
        return {"vdf": bpr if family == "BPR" else conical} | {
            "name_mapping": {"alpha": "alpha", "beta": "beta"}
        }
    if family in FORMULAS:
        return {"vdf": VDF(family, FORMULAS[family][0], {}, FORMULAS[family][1])}
    both = {"TwoWay": two_way, "PriorityJunctions": priority}[family](case)
    value, slope = (
        lambda out, flow, free, capacity, cores, k=k: np.copyto(out, both(flow, free, capacity)[k])
        for k in (0, 1)
    )
    return {"vdf": VDF(family, value, {}, slope)}


def network_of(case):
    names = ("a_node", "b_node", "capacity", "time", "distance", "toll", "alpha", "beta")
    links = pd.DataFrame({name: case[name] for name in names})
    links = links.assign(link_id=links.index + 1, direction=1, modes="c")[case["open"]]
    turns = None
    if "penalty" in case:
        turns = pd.DataFrame({k: case[k] for k in ("from_node", "via_node", "to_node", "penalty")})
    rules = {"turn_restrictions": turns, "allow_uturns": turns is not None}
    return Network(links, centroids=case["zones"], **rules)


def skim(case, folder):
    measures = ["time", "distance", "toll"]
    graph = network_of(case).build_graph("c", "time", skimming=measures, compact=True)
    start = time.perf_counter()
    skimming = NetworkSkimming(graph)
    skimming.execute()
    return {"seconds": time.perf_counter() - start, "time": skimming.results.skims["time"]}


def assign(case, folder):
    demand = AequilibraeMatrix(case["zones"])
    demand["cars"] = case["trips"]
    selected = {"chosen": (int(case["select"]) + 1,)} if "select" in case else {}
    start = time.perf_counter()
    cars = TrafficClass(
        name="cars", mode="c", cost="time", demand=demand, select_link_sets=selected
    )
    assignment = TrafficAssignment(
        network=network_of(case), classes=[cars], time_field="time", capacity_field="capacity",
        algorithm="bfw", **delay_function(case),
    )  # fmt: skip
    table = assignment.execute(max_iterations=int(case["iterations"]), rgap=float(case["gap"]))
    found = {"seconds": time.perf_counter() - start, "gap": assignment.assignment.rgap}
    if "files" in case:
        table.to_csv(folder / "links.csv")
    if "skims" in case:
        congested = assignment.skim_congested(["distance", "toll"], return_matrices=True)
        skims = AequilibraeMatrix(case["zones"])
        skims.update(congested["cars"].matrices)
        skims.save_as_omx(folder / "skims.omx")
    if selected:
        assignment.select_link_flows().to_csv(folder / "selected-links.csv")
    return found | {"flow": table.PCE_tot.reindex(np.arange(case["open"].size) + 1).fillna(0)}


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        case, folder = dict(np.load(path)), path.with_suffix("")
        folder.mkdir()
        np.savez(folder / "answer.npz", **(assign if "gap" in case else skim)(case, folder))
