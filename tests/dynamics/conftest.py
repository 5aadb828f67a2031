import jax.numpy as jnp
import numpy as np
import pytest

import nashflow as nf
from nashflow.core import Remap


@pytest.fixture(scope="session")
def rps():
    """Weighted rock, paper, scissors. Each player's equilibrium is (3, 2, 1) / 6."""
    return nf.games.zero_sum([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])


@pytest.fixture(scope="session")
def slides():
    """The seven-node network, with its six routes fixed."""
    routes = [[0, 1], [0, 4, 5, 1], [0, 4, 6, 1], [2, 3], [2, 4, 5, 3], [2, 4, 6, 3]]
    return nf.games.routing(nf.roads.read("seven-node"), routes)


class Parallel(nf.Game):
    """Unit demand on eight parallel links of cost `offset + flow`, of which a few are known.

    Refining adds the cheapest unknown link in front, so that every coordinate moves.
    """

    space: nf.Simplices
    links: jnp.ndarray
    offset: jnp.ndarray

    def __call__(self, x):
        return self.offset[self.links] + x

    def potential(self, x):
        return (self.offset[self.links] + x / 2) @ x

    @property
    def refine_every(self):
        return 10

    def refine(self, x):
        x, size = np.asarray(x), self.size
        offset, links = np.asarray(self.offset), np.asarray(self.links)
        unknown = np.setdiff1d(np.argsort(offset), links, assume_unique=True)[0]
        mean = (x * (offset[links] + x)).sum(-1)
        wanted = offset[unknown] < mean - 1e-9
        fresh = np.arange(size + 1) == 0
        share = np.where(wanted, 1 / (size + 1), 0.0)[..., None]
        moved = np.concatenate([share, (1 - share) * x], axis=-1)
        maps = np.maximum(np.arange(size + 1) - 1, 0), fresh, np.zeros(1, int), np.zeros(1, bool)
        remap = Remap(*maps, moved, {"mean_cost": mean})
        if not wanted.all():
            return self, remap
        return Parallel(
            nf.Simplices.of_sizes([size + 1]), jnp.append(unknown, self.links), self.offset
        ), remap


@pytest.fixture
def parallel():
    """At equilibrium links 2, 1 and 0 carry 7/30, 10/30 and 13/30, at cost 13/30."""
    offset = jnp.array([0, 0.1, 0.2, 2, 3, 4, 5, 6])
    return Parallel(nf.Simplices.of_sizes([1]), jnp.array([0]), offset)
