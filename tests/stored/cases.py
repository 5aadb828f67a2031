"""What the files beside this one were stored from.

`python cases.py FOLDER` stores them with the nashflow that is installed. Folder `1` comes from
version 0.1.0, and folder `2` from the first commit of format 2. Neither is ever made again.
"""

import json
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import optax

import nashflow as nf

BOXES = [nf.Box(0, 1), nf.Box(-2, 2, 2), nf.Box(0, 3), nf.Box(0, 1)]
UNLIKE = [nf.Simplex(2), nf.Ball(2), nf.Ball(2, 3.0), nf.Box(0, 1), nf.Orthant(2)]
SIMPLICES = [nf.Simplex(2), nf.Simplex(3, 2.0), nf.Simplex(2)]
ADAM = nf.Optax(optax.adam(0.05))
SHANNON = nf.Bregman(lambda x: x * jnp.log(x), lambda y: jnp.exp(y - 1))
TOLD = 12

# Their players shared nothing in format 1 either, so they go on as they would have.
UNCHANGED = {
    "horizon": (BOXES, nf.OMoD(nf.Horizon(2.0))),
    "functions": (SIMPLICES, nf.OMoMD(lambda t: 0.5 / t, geometry=SHANNON)),
    "link": (nf.Box(-1, 1, 2), nf.OMoMD(0.1, link=jnp.tanh)),
    "rates": (BOXES, [nf.OMoD(0.1), nf.OMoD(0.2, decay=0.5), nf.Optimistic(0.1), nf.OMoD(0.3)]),
    "schedules": (SIMPLICES, [nf.Hedge(lambda t: 1 / t), nf.Hedge(lambda t: 1 / t), nf.AREP()]),
    "adam": (BOXES, [ADAM, nf.OMoD(0.1), ADAM, nf.OMoD(0.2, decay=0.5)]),
    "adam-and-hedge": (SIMPLICES, [ADAM, nf.Hedge(), nf.Hedge()]),
}
SHARED_A_STEP = {
    "equal": (BOXES, [nf.OMoD()] * 4),
    "unlike": (UNLIKE, [nf.Hedge(), nf.Optimistic(), nf.Optimistic(), nf.OMoD(), nf.OMoD()]),
}
LIVE = UNCHANGED | SHARED_A_STEP


def live(name):
    return nf.Live(*LIVE[name], steps=100)


def tell(learner, rounds):
    for _ in range(rounds):
        x = learner.ask()
        learner.tell(x - 0.5 + np.sin(learner.steps + np.arange(x.size)) / 4)
    return learner


def market(steps, **options):
    costs = [lambda a, b: a * (jnp.exp(a / 9) + a + b - 9), lambda a, b: b * (2 + a + b - 10)]
    game = nf.Game.from_costs(costs, [nf.Box(0, 10)] * 2)
    record = "x", "loss", "regret", {"price": lambda game, x: 10 - x.sum()}
    options = {"runs": 2, "feedback": nf.Bandit(), "record": record, "at": 5} | options
    return nf.play(game, [ADAM, nf.OMoD(lambda t: 0.1 / t)], steps, **options)


def drivers(steps, network="braess", **options):
    changes = {10: nf.roads.Scenario(demand_scale=1.1)}
    game = nf.games.routing(
        nf.roads.read(network), populations=2, changes=changes, discover_every=5
    )
    learners = nf.Mixed([nf.Hedge(), nf.Optax(optax.sgd(0.01, momentum=0.5))], game.population)
    return nf.play(game, learners, steps, **{"noise": 0.1} | options)


RUNS = {"market": market, "drivers": drivers}
LEARNERS = ["omod", "dsmd:geometry=smoothed", "arep:rate=0.01,decay=0.5", "omomd:rate=adaptive"]


def study(out, **options):
    scenarios = {"grown": nf.roads.Scenario(demand_scale=1.5)}
    grid = {"noise": 0.5, "seeds": [3], "steps": 5, "out": out, "workers": 1} | options
    return nf.studies.sweep(nf.roads.read("braess"), LEARNERS, scenarios=scenarios, **grid)


def bowl(out, centre=0.25, **options):
    game = nf.Game.from_map(lambda x: jnp.sinh(x - centre), nf.Box(-1.0, 1.0, 2))
    grid = {"steps": 3, "measures": {"first": lambda game, x: x[0]}, "out": out, "workers": 1}
    return nf.studies.sweep(game, nf.OMoD(lambda t: 0.5 / t), **grid | options)


def main(folder):
    expected = {}
    for name in LIVE:
        (learner := tell(live(name), TOLD)).save(folder / f"{name}.npz")
        expected[name] = {"x": learner.ask().tolist(), "average": learner.average.tolist()}
        expected[name]["later"] = [tell(learner, 1).ask().tolist() for _ in range(3)]
    for name, play in RUNS.items():
        expected[name] = {"x": np.asarray(play(20, checkpoint=folder / name).x).tolist()}
        expected[name]["later"] = np.asarray(play(30).x).tolist()
    study(folder / "study")
    bowl(folder / "bowl")
    for table in (*folder.glob("*/results.*"), *folder.glob("*/*.png")):
        table.unlink()
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
