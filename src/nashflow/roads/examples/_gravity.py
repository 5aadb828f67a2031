"""Peak-hour demand between zones, by a gravity model."""

import numpy as np
from numpy.random import Generator

from nashflow.roads._arrays import Floats
from nashflow.roads.examples._tables import Columns

_DECAY = 5.0  # km over which a destination's pull falls by a factor of e
_DRAWS = 400  # destinations drawn for each origin, so that pairs grow as zones do


def gravity(places: Floats, vehicle_km: float, rng: Generator) -> Columns:
    """Trips from homes everywhere to jobs that gather in the centre and in outer centres.

    They are scaled to travel `vehicle_km` in all, as the crow flies.
    """
    x, y = places.T
    count, radius = len(places), np.hypot(x, y).max()
    homes = rng.lognormal(0, 0.4, count)
    jobs = rng.lognormal(0, 0.5, count) * (1 + 3 * np.exp(-np.hypot(x, y) / min(radius / 3, 4)))
    for centre in rng.choice(count, count // 80, replace=False):
        jobs *= 1 + np.exp(-np.hypot(x - x[centre], y - y[centre]) / 1.5)
    destinations, volumes, travelled = [], [], 0.0
    for origin in range(count):
        distance = np.hypot(x - x[origin], y - y[origin])
        pull = jobs * np.exp(-distance / _DECAY) * (distance > 0)
        trips = homes[origin] * rng.multinomial(_DRAWS, pull / pull.sum())
        destinations.append(np.flatnonzero(trips))
        volumes.append(trips[destinations[-1]])
        travelled += trips @ distance
    return {
        "origin": np.arange(1, count + 1).repeat([len(ends) for ends in destinations]),
        "destination": np.concatenate(destinations) + 1,
        "volume": np.concatenate(volumes) * (vehicle_km / travelled),
    }
