"""Mirror descent under the names that the papers give it."""

from nashflow.core._checks import number
from nashflow.learners import geometry as geometries
from nashflow.learners import steps
from nashflow.learners._mirror import AbstractMirrorDescent
from nashflow.learners.geometry import AbstractGeometry, Entropy, Euclidean
from nashflow.learners.steps import StepSize


class Hedge(AbstractMirrorDescent):
    """Multiplicative weights on simplices: x <- x * exp(-step * loss), rescaled to its mass.

    The default step needs no tuning, whatever the units. It is no-regret against any losses, except
    in a potential game with exact feedback, where a faster rule takes its place.

    Args:
        step_size: A number, a step rule, or a JAX function of the round t = 1, 2, ...
        decay: Makes the step `step_size * t ** -decay`.
    """

    def __init__(self, step_size: StepSize = None, *, decay: float | None = None) -> None:
        self.geometry = Entropy()
        self.step = steps.chosen(step_size, decay)


class OMoD(AbstractMirrorDescent):
    """Online monotone descent (Gemp and Mahadevan), on any set: x <- project(x - step * loss).

    The default step needs no tuning. It is no-regret against any losses on a bounded set, except in
    a potential game on simplices with exact feedback, where a faster rule takes its place. In a
    merely monotone game the average strategy converges, and the last one may not.

    Args:
        step_size: A number, a step rule, or a JAX function of the round t = 1, 2, ...
        decay: Makes the step `step_size * t ** -decay`.
    """

    def __init__(self, step_size: StepSize = None, *, decay: float | None = None) -> None:
        self.geometry = Euclidean()
        self.step = steps.chosen(step_size, decay)


class DSMD(AbstractMirrorDescent):
    """One population's part in distributed stochastic mirror descent (Krichene and others).

    x <- argmin over u of `<loss, u>` + divergence(u, x) / step, with step = rate * t^-decay.
    Give `play` one for each population. In a convex potential game with unbiased noise, the
    expected potential then tends to its minimum, if every geometry has bounded divergences.

    Args:
        geometry: "euclidean", "entropy", "smoothed" or a geometry. The default is entropy on
            simplices and Euclidean elsewhere.
        rate: The first step. Without it, the step needs no tuning, as in `Hedge` and `OMoD`.
        decay: Strictly between 0 and 1; 0.5 unless given.
    """

    def __init__(
        self,
        geometry: AbstractGeometry | str | None = None,
        rate: float | None = None,
        decay: float | None = None,
    ) -> None:
        self.geometry = geometries.chosen(geometry)
        if rate is not None:
            rate, decay = (
                number("rate", rate),
                number("decay", 0.5 if decay is None else decay, 0, 1),
            )
        self.step = steps.chosen(rate, decay)
