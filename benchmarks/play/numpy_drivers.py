"""`python numpy_drivers.py NETWORK.npz FLOWS.csv`: `nashflow learn` in NumPy and SciPy alone.

It follows the rules of docs/routing.md for 200 steps. Link times are a + b * flow ** power, and
links that leave a zone start from a copy of it, so that no route passes through.
"""

import sys

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra


class Drivers:
    def __init__(self, arrays):
        vars(self).update(arrays)
        self.sources, self.row = np.unique(self.origin, return_inverse=True)
        n = max(self.tail.max(), self.head.max()) + 1
        self.link = sparse.csr_array((np.arange(self.tail.size), (self.tail, self.head)), (n, n))
        self.pair = np.arange(self.mass.size)
        self.routes = self.trace(self.search(self.a)[1], self.pair)
        self.x, self.excess = self.mass.copy(), np.zeros(self.mass.size)
        self.size, self.variance = np.zeros((2, self.mass.size))

    def times(self):
        return self.a + self.b * (self.x @ self.routes) ** self.power

    def search(self, times):
        graph = sparse.csr_array(
            (times[self.link.data], self.link.indices, self.link.indptr), self.link.shape
        )
        distance, parents = dijkstra(graph, indices=self.sources, return_predecessors=True)
        return distance[self.row, self.destination], parents

    def trace(self, parents, pairs):
        """The cheapest route of each of `pairs`, as the rows of a sparse matrix."""
        route, row, node = np.arange(pairs.size), self.row[pairs], self.destination[pairs]
        found = []
        while route.size:
            before = parents[row, node]
            found.append((route, self.link[before, node]))
            going = before != self.sources[row]
            route, row, node = route[going], row[going], before[going]
        places = np.hstack(found).astype(np.int32)
        return sparse.csr_array((np.ones(places.shape[1]), places), (pairs.size, self.tail.size))

    def total(self, values):
        return np.bincount(self.pair, values, self.mass.size)

    def least(self, values):
        least = np.full(self.mass.size, np.inf)
        np.minimum.at(least, self.pair, values)
        return least

    def discover(self):
        times = self.times()
        cost, (cheapest, parents) = self.routes @ times, self.search(times)
        gap = self.x @ cost - self.mass @ cheapest
        keep = self.x > np.clip(gap / (self.x @ cost), 1e-12, 1e-3) * self.mass[self.pair]
        best = self.least(np.where(keep, cost, np.inf))
        gain = best - cheapest
        wanted = (gain > 1e-12 * best) & (self.mass * gain > 0.75 * gap / self.mass.size)
        share = wanted * np.minimum(1 / (self.total(keep) + 1), 30 * gain / best)
        x, new = (
            self.x * (self.mass * (1 - share) / self.total(self.x * keep))[self.pair],
            wanted.nonzero()[0],
        )
        self.x = np.append(x[keep], (share * self.mass)[new])
        self.excess = np.append(self.excess[keep], np.zeros(new.size))
        self.pair = np.append(self.pair[keep], new)
        self.routes = sparse.vstack(
            [self.routes[keep], *[self.trace(parents, new) for _ in new[:1]]]
        )

    def step(self):
        """Hedge, with a step for each pair that grows while successive losses agree."""
        x, cost = self.x, self.routes @ self.times()
        level = self.total(x * cost) / self.mass
        excess = cost - level[self.pair]
        agreement = np.sign(self.total(x * excess * self.excess)).astype(int)
        variance = self.total(x * excess**2) / self.mass
        gain, blur = np.minimum(self.least(excess), 0) ** 2, (1e-9 * level) ** 2
        grown = self.size * np.array([1, 1.1, 0.5])[agreement] * (self.variance > 0)
        self.variance, self.excess = self.variance + variance, excess
        cap, floor = ((np.maximum(gain, v) + blur) ** -0.5 for v in (variance, self.variance))
        self.size = np.maximum(np.minimum(grown, cap), floor / 2)
        x = x * np.exp(-np.clip(self.size[self.pair] * excess, -1, 1))
        self.x = x * (self.mass / self.total(x))[self.pair]


if __name__ == "__main__":
    drivers = Drivers(np.load(sys.argv[1]))
    for step in range(200):
        if step % 10 == 0:
            drivers.discover()
        drivers.step()
    np.savetxt(sys.argv[2], drivers.x @ drivers.routes)
