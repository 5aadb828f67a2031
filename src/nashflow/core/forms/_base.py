"""What games given by costs have in common."""

from jax import Array

from nashflow.core._game import Game, deviation_gradient


class AbstractCostGame(Game):
    """A game that defines `deviation_costs`, from which its costs and its map follow."""

    def __call__(self, x: Array) -> Array:
        x = self._vector(x)
        return deviation_gradient(self, x, x)

    def costs(self, x: Array) -> Array:
        x = self._vector(x)
        return self.deviation_costs(x, x)
