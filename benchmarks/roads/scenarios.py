"""Scenarios, warm starts, classes, the system optimum and its tolls."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import nashflow as nf
from benchmarks.harness import Row, best, once, versus
from benchmarks.roads.modelling_cases import (
    ask_peer,
    austin,
    cities,
    race,
    require_agreement,
    solve,
    target,
    timed,
)
from nashflow.roads import Assignment, Network

CLOSURES = 9


def rows() -> Iterator[Row]:
    random = np.random.default_rng()
    for city in cities(10_000):
        yield _edits(city, random)
        base = nf.roads.assign(city)
        yield from _solves(base)
        yield _busiest_closed(base)
    base = nf.roads.assign(austin())
    yield from (_two_classes(base.network, random), _closures(base, random), _busiest_closed(base))


def _edits(city: Network, random: np.random.Generator) -> Row:
    closed, widened, tolled = np.split(
        random.permutation(city.link_ids)[: city.n_links // 10], (5, 99)
    )
    tolls = dict(zip(tolled.tolist(), random.random(tolled.size).tolist(), strict=True))
    start, end = city.node_ids[[-1, -50]]
    new = {"from": start, "to": end, "free_time": 2.0, "capacity": 1800.0}
    change = {"links": widened, "capacity_factor": 1.5}
    scenario = nf.roads.Scenario("plan", closed, [change], [new], tolls, 1.0, 1.1)
    ends = {"from": city.node_ids[city.tail], "to": city.node_ids[city.head]}
    values = vars(city.cost) | {"length": city.length, "toll": city.toll, "closed": False}
    links = pd.DataFrame(ends | values, city.link_ids)
    trips = pd.DataFrame(vars(city.classes[0].trips))

    def by_scenario() -> np.ndarray:
        after = scenario.apply(city)
        cars = after.classes[0]
        return np.concatenate([after.capacity, after.toll, cars.banned, cars.trips.volume[:9]])

    def by_pandas() -> np.ndarray:
        usual = {"b": 0.15, "power": 4.0, "length": 0.0, "toll": 0.0, "closed": False}
        after = pd.concat([links, pd.DataFrame(new | usual, [city.link_ids.max() + 1])])
        after.loc[widened, "capacity"] *= 1.5
        after.loc[list(tolls), "toll"] = list(tolls.values())
        after.loc[closed, "closed"] = True
        volume = trips["volume"].to_numpy() * 1.1
        return np.concatenate([after["capacity"], after["toll"], after["closed"], volume[:9]])

    case = f"{city.name}: a scenario that adds, widens, tolls, closes and grows"
    return versus(case, by_scenario, "pandas, unchecked", by_pandas, target=target(city))


def _solves(base: Assignment) -> Iterator[Row]:
    """The peer has no warm start, and finds the optimum as an equilibrium of marginal costs."""
    city, scenario = base.network, _closing_busiest(base)
    marginal = city.cost.marginal()
    before, after, optimum = ask_peer(
        solve(city), solve(scenario.apply(city)), solve(city, alpha=marginal.b)
    )
    compare = partial(nf.roads.compare, city, scenario)
    row, found = race(city, "compare, with the busiest link closed", compare, [before, after])
    require_agreement(city.cost, found.flow_after, found.after.relative_gap, after)
    yield row
    tolls = partial(nf.roads.marginal_tolls, city)
    row, found = race(city, "system optimum and marginal tolls", tolls, [optimum])
    require_agreement(marginal, found.optimum.flow, found.optimum.relative_gap, optimum)
    yield row
    anarchy = partial(nf.roads.price_of_anarchy, city)
    row, found = race(city, "price of anarchy", anarchy, [before, optimum])
    require_agreement(city.cost, found.equilibrium.flow, found.equilibrium.relative_gap, before)
    yield row


def _closing_busiest(base: Assignment) -> nf.roads.Scenario:
    return nf.roads.Scenario(close=base.network.link_ids[base.flow.argmax()])


def _busiest_closed(base: Assignment) -> Row:
    assign = partial(nf.roads.assign, _closing_busiest(base).apply(base.network))
    job, cold = "warm solve to 1e-8 after closing the busiest link", []
    row, warm = timed(base.network, job, partial(assign, start=base), target=1)
    seconds = best(lambda: cold.append(assign()), budget=0.3)
    np.testing.assert_allclose(warm.objective, cold[0].objective, rtol=1e-6)
    return replace(row, peer_name="a cold solve", peer=seconds)


def _closures(base: Assignment, random: np.random.Generator) -> Row:
    """One used link from each ninth of the range of flows, less those that would strand trips."""
    used = np.flatnonzero(base.flow > 0)
    times = []
    for stratum in np.array_split(used[np.argsort(base.flow[used])], CLOSURES):
        for link in random.permutation(base.network.link_ids[stratum]):
            closed = nf.roads.Scenario(close=link).apply(base.network)
            try:
                warm = once(partial(nf.roads.assign, closed, start=base))
            except nf.InputError:
                continue
            times.append((warm, once(partial(nf.roads.assign, closed))))
            break
    ratios = [cold / warm for warm, cold in times]
    warm, cold = np.median(times, axis=0)
    return Row(
        f"{base.network.name}: warm solve to 1e-8 after closing one link",
        warm,
        peer_name="a cold solve",
        peer=cold,
        target=3,
        note=f"Medians over {len(times)} used links, drawn evenly by flow; "
        f"{min(ratios):.1f}x to {max(ratios):.1f}x.",
    )


def _two_classes(network: Network, random: np.random.Generator) -> Row:
    cars = replace(network.classes[0], toll_factor=1.0)
    one = replace(network, toll=1.0 * (random.random(network.n_links) < 0.05), classes=(cars,))
    half = replace(cars, trips=replace(cars.trips, volume=cars.trips.volume / 2))
    two = replace(one, classes=(replace(half, toll_factor=0.5), replace(half, toll_factor=1.5)))
    return Row(
        f"{network.name}: two classes to 1e-8",
        best(partial(nf.roads.assign, two), 2, 6),
        peer_name="one class",
        peer=best(partial(nf.roads.assign, one), 2, 6),
        target=1 / 2.5,
        note="The same trips, split between two toll factors; a twentieth of links are tolled.",
    )
