"""From a run of a routing game to link flows and learning curves."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow.dynamics import Run
from nashflow.games._routing._game import RoutingGame
from nashflow.games._routing._solved import assigned
from nashflow.roads.routes._outcome import Outcome, Spread
from nashflow.roads.routes._plan import Plan
from nashflow.roads.routes._products import link_sums

_CURVES = {
    "relative_gap": "relative_gap",
    "objective": "potential",
    "total_travel_time": "total_travel_time",
}
_FINER = 1e-3
_REFERENCE_GAPS = 1e-12, 1e-6


def _curves_at(game: RoutingGame, x: Array) -> Array:
    measures = game.measures(x)
    return jnp.stack([measures.get(name, jnp.nan) for name in _CURVES.values()])


CURVES = {"curves": _curves_at}
"""For `play`'s `record`, to measure at other steps than those that discover routes."""


def outcome(run: Run) -> Outcome:
    """The mean flows at the end of `run`, measured afresh, and its curves."""
    game: RoutingGame = run.game  # type: ignore[assignment]
    travellers, network, routes = game.travellers, game.network, game.on_host
    x, first = np.atleast_2d(np.array(run.x)), network.classes[0]

    def load(flows: Any) -> Any:
        return link_sums(routes.condensed, flows, network.n_links, travellers.threads)

    mean, measured = x.mean(axis=0), run.measures.get("step", [-1])[-1] == run.steps
    last = {k: v[..., -1] for k, v in run.measures.items()} if measured else game.survey(run.x)
    measures = last if run.runs is None else game.of_run(0).survey(mean)  # type: ignore[arg-type]
    flow, kind = load(mean), travellers.vehicle_class[routes.forest.pair]
    time = travellers.link_time(flow)
    steps, curves = _curves(run, last)
    return Outcome(
        network=network,
        kind=game.plan.objective,
        flow=flow,
        class_flows=np.array(
            [load(mean * (kind == k)) / c.pce for k, c in enumerate(network.classes)]
        ),
        time=time,
        cost=time + first.toll_factor * network.toll + first.distance_factor * network.length,
        relative_gap=float(measures["relative_gap"]),
        objective=float(measures.get("potential", np.nan)),
        total_travel_time=float(measures["total_travel_time"]),
        iterations=run.steps,
        status=run.status,
        runs=len(x),
        flow_deviation=Spread.of(np.array([load(row) for row in x])).deviation,
        routes=game.n_routes,
        steps=steps,
        curves=curves,
        changes=tuple(step for step in game.plan.stages if 0 < step <= game.stage),
    )


def _curves(run: Run, last: dict[str, Any]) -> tuple[Any, dict[str, Spread]]:
    if "curves" in run.history:  # round t plays the strategy that t - 1 steps led to
        steps = run.history["step"] - 1
        rows = dict(zip(_CURVES.values(), np.moveaxis(run.history["curves"], -1, 0), strict=True))
    else:
        steps, rows = run.measures.get("step", np.zeros(0, int)), run.measures
    before = steps < run.steps

    def curve(name: str) -> Spread:
        earlier = np.reshape(rows.get(name, ()), (run.runs or 1, steps.size))[:, before]
        return Spread.of(np.column_stack((earlier, np.ravel(last[name]))))

    curves = {label: curve(name) for label, name in _CURVES.items() if name in last}
    return np.append(steps[before], run.steps), curves


def with_optimum(result: Outcome, plan: Plan) -> Outcome:
    """Add how far the objective was above its least value, which `assign` finds after the fact.

    That is solved a thousand times closer than any run came, and to a gap of 1e-6 at worst.
    """
    if "objective" not in result.curves:
        return result
    starts, objective = [0, *result.changes], result.curves["objective"]
    stage, least = np.searchsorted(starts, result.steps, "right") - 1, np.empty(len(starts))
    for k, start in enumerate(starts):
        closest = result.curves["relative_gap"].least[stage == k].min(initial=1.0)
        gap = float(np.clip(_FINER * closest, *_REFERENCE_GAPS))
        reference = assigned(plan.stages[start], plan.objective, gap, strict=False)
        if reference.relative_gap > _REFERENCE_GAPS[1]:
            return result
        least[k] = objective.least[stage == k].min(initial=reference.objective)
    mean, low, high = (np.maximum(a - least[stage], 0) for a in (objective.mean, *objective[2:]))
    curves = result.curves | {"above_optimum": Spread(mean, objective.deviation, low, high)}
    return replace(result, curves=curves, optimum=float(least[-1]))
