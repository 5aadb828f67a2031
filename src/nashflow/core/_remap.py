"""How a game's coordinates carry over when it is refined."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


class Remap(eqx.Module):
    """Where each coordinate and each group of a refined game came from.

    Attributes:
        source: For each new coordinate, its old index. Any valid index where it is fresh.
        fresh: Whether a coordinate is new, so that it has no past.
        group_source: For each new group of simplices, its old index.
        group_fresh: Whether a group is new.
        strategy: The strategy to go on from, in the new coordinates.
        measures: What the game measured at the old strategy while refining, such as its true gap.
        changed: Whether the game's map has changed, and not only its coordinates.
    """

    source: Array
    fresh: Array
    group_source: Array
    group_fresh: Array
    strategy: Array
    measures: dict[str, Array] = eqx.field(default_factory=dict)
    changed: ArrayLike = False

    def coordinates(self, old: Array, fill: ArrayLike = 0.0) -> Array:
        """Carry one value per coordinate over, giving fresh coordinates `fill`."""
        return jnp.where(self.fresh, fill, old[self.source])

    def groups(self, old: Array, fill: ArrayLike = 0.0) -> Array:
        """Carry one value per group over, giving fresh groups `fill`."""
        return jnp.where(self.group_fresh, fill, old[self.group_source])
