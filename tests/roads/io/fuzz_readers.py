"""Damage small valid inputs at random, and read them under caps on time and memory.

Usage: python fuzz_readers.py FOLDER SEED ROUNDS [CASE].
A reader must refuse the input with an
InputError, or return a network that is safe to hand to a kernel.
"""

import faulthandler
import random
import re
import resource
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import nashflow as nf
from nashflow.roads import formats, read

SECONDS, SPARE_BYTES = 60, 1_000_000_000
POINT = '{"type": "Point", "coordinates": [1, 2]}'
CASES = {
    "tntp": {
        "x_net.tntp": "<NUMBER OF ZONES> 2\n<NUMBER OF NODES> 3\n<FIRST THRU NODE> 3\n"
        "<NUMBER OF LINKS> 3\n<TOLL FACTOR> 1\n<END OF METADATA>\n~ a b\n"
        "1 3 10 1 2 0.15 4 0 1 1 ;\n3 2 10 1 2 0.15 4 0 0 0 ;\n1 2 5 1 9 0 0 0 0 1 ;\n",
        "x_trips.tntp": "<NUMBER OF ZONES> 2\n<DEMAND MULTIPLIER> 2\n<END OF METADATA>\n"
        "Origin 1\n1 : 1; 2 : 5.5;\nOrigin 2\n1 : 0;\n",
        "x_node.tntp": "node x y\n1 0 0 ;\n2 1 1 ;\n3 2 0.5 ;\n",
        "flows.tntp": "From To Volume Cost\n1 3 1 1\n3 2 1 1\n1 2 4.5 9\n",
    },
    "gmns": {
        "link.csv": "link_id,from_node_id,to_node_id,directed,length,lanes,capacity,free_speed,"
        'toll,preload,allowed_uses\na,1,2,0,1.5,2,900,50,1,0,"auto,bike"\nb,2,3,1,2,1,800,60,0,5,\n'
        "c,1,3,1,1,0,0,5,0,0,walk\nd,3,4,1,1,1,700,30,0,0,motor\n",
        "node.csv": "node_id,x_coord,y_coord,zone_id,node_type\n"
        "1,0,0,7,centroid\n2,1,1,7,\n3,2,0,8,\n4,3,1,8,\n",
        "config.csv": "long_length,speed,crs\nkm,kph,4326\n",
        "use_group.csv": 'use_group,uses\nmotor,"auto, bus"\n',
        "movement.csv": "node_id,ib_link_id,ob_link_id,penalty\n2,a,b,10\n3,b,d,0\n",
        "demand.csv": "o_zone_id,d_zone_id,volume\n7,8,10.5\n8,7,0\n",
    },
    "csv": {
        "links.csv": "Title\nA;B;a0;a1;a2\ns;t;1,5;0;1\ns;u;2;0,25;0\nu;t;1.000,5;1;0\n",
        "od.csv": "zone;s;t\ns;0;3,5\nt;0;0\n",
        "turns.csv": "from;via;to;penalty\ns;u;t;ban\n",
        "flows.csv": "from,to,flow\ns,t,3.5\ns,u,0\nu,t,0\n",
        "nodes.geojson": '{"features": ['
        + ",".join(f'{{"id": "{name}", "geometry": {POINT}}}' for name in "stu")
        + "]}",
    },
    "taplite": {
        "link.csv": "link_id,from_node_id,to_node_id,dir_flag,length,free_speed,AB_lanes,BA_lanes,"
        'link_type,toll_sov,vdf_plf,geometry\n1,1,3,0,900,50,2,1,7,1,0.5,"LINESTRING (0 0, 1 1)"\n'
        "2,2,3,-1,800,60,1,1,8,0,1,\n",
        "node.csv": "node_id,zone_id,x_coord,y_coord\n1,1,0,0\n2,2,2,0\n3,0,1,1\n",
        "link_types.csv": "link_type,capacity,alpha\n7,900,0.5\nother,800,0.15\n",
        "settings.csv": "demand_period_starting_hours,demand_period_ending_hours\n7,9\n",
        "mode_type.csv": "mode_type,vot,pce,demand_file\nsov,20,1,a.csv\n",
        "a.csv": "Sum of trips,Column Labels,\nRow Labels,2,Grand Total\n1,5,5\nGrand Total,5,5\n",
        "network.toml": 'ignore = ["note"]\ndemand_scale = 2\n[defaults]\npower = 4\n',
    },
    "omx": {"links.csv": "from,to,time,capacity,cost_family,alpha\n1,2,3,4,conical,4\n"},
}
NUMBERS = "0 -1 1 2 0.5 1e308 1e99 1e-320 nan inf -inf 2147483648 9223372036854775808 1e18"
TOKENS = "Origin é ٣ ² 1_0 1,5 1.000 - . e # ~ : ; , ' \" <END OF METADATA> [ {} null true"
BLANKS = ["", " ", "\t", "\n", "\r", "\0", "\x1c", "\u2028"]
WORDS = [
    *NUMBERS.split(),
    *TOKENS.split(),
    *BLANKS,
    "9" * 400,
    "," * 50,
    "x" * 140_000,
    "crit" * 10**5,
]


def damaged(data, rng):
    if not data:
        return data
    at, word = rng.randrange(len(data)), rng.choice(WORDS).encode()
    lines, cells = data.split(b"\n"), list(re.finditer(rb"[\w.]+", data))
    line = rng.randrange(len(lines))
    match rng.randrange(10):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + bytes([rng.randrange(256)]) + data[at + 1 :]
        case 2:
            return data[:at] + word + data[at:]
        case 3:
            return data[:at] + data[at + rng.randrange(1, 9) :]
        case 4:
            return b"\n".join(lines[:line] + [lines[line]] * rng.choice([0, 2]) + lines[line + 1 :])
        case _ if cells:
            cell = rng.choice(cells)
            word = rng.choice([word, word, rng.choice(cells)[0]])
            return data[: cell.start()] + word + data[cell.end() :]
    return word


def check(network):
    def within(indices, count):
        return indices.dtype.kind == "i" and np.all((indices >= 0) & (indices < count))

    assert all(within(a, network.n_nodes) for a in (network.tail, network.head, network.zones))
    assert len(set(network.node_ids.tolist())) == network.n_nodes == network.through.size
    assert np.all(np.diff(network.zones) > 0)
    time = network.cost.time(np.zeros(network.n_links))
    assert np.isfinite([time, network.length, network.toll]).all() and time.min() >= 0
    assert np.isfinite(network.cost.table(np.zeros(network.n_links))).all()
    assert network.preload is None or 0 <= network.preload.min() <= network.preload.max() < np.inf
    for vehicles in network.classes:
        trips = vehicles.trips
        assert np.isin([trips.origin, trips.destination], network.zones).all()
        assert np.all((trips.volume > 0) & (trips.volume < np.inf))
        assert np.all(time + network.fixed_cost(vehicles) >= 0)
    if turns := network.turns:
        assert within(turns.inbound, network.n_links) and within(turns.outbound, network.n_links)
        assert np.array_equal(network.head[turns.inbound], network.tail[turns.outbound])
        assert turns.penalty.min() > 0


def attempt(folder):
    try:
        network = read(folder, zones="centroids")
        check(network)
        for path in folder.glob("flows.*"):
            flow = formats.read_flows(path, network)
            assert flow.shape == (network.n_links,) and 0 <= flow.min() <= flow.max() < np.inf
    except nf.InputError as error:
        from_library = folder.name == "omx" or "TOML" in str(error)
        assert from_library or error.__cause__ is None, "a fault of ours passed for a bad file"
        return "refused"
    return "read"


def prepare(root):
    for case, files in CASES.items():
        (root / case).mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (root / case / name).write_bytes(text.encode())
    formats.write_omx(root / "omx/od.omx", [1, 2], {"m": [[0, 5], [0, 0]]})
    assert all(attempt(root / case) == "read" for case in CASES)


def cap_memory():
    if (status := Path("/proc/self/statm")).exists():
        used = int(status.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_BYTES, used + SPARE_BYTES))


def main(root, seed, rounds, case="*"):
    prepare(root)
    cap_memory()
    warnings.simplefilter("error")
    files, outcomes = sorted(root.glob(f"{case}/*")), Counter()
    for number in range(rounds):
        rng = random.Random(f"{seed} {number}")
        path = rng.choice(files)
        data = whole = path.read_bytes()
        for _ in range(rng.choice([1, 1, 2, 4])):
            data = damaged(data, rng)
        path.write_bytes(data)
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        try:
            outcomes[attempt(path.parent)] += 1
        except Exception as error:
            error.add_note(f"Round {number}, {path}: {data[:600]!r}")
            raise
        path.write_bytes(whole)
    print(outcomes["read"], outcomes["refused"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), *sys.argv[4:])
