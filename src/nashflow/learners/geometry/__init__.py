"""Mirror maps."""

from nashflow._errors import InputError
from nashflow.core import AbstractSet, Simplices
from nashflow.learners.geometry._base import AbstractGeometry, Point
from nashflow.learners.geometry._bregman import Bregman
from nashflow.learners.geometry._entropy import Entropy
from nashflow.learners.geometry._euclidean import Euclidean
from nashflow.learners.geometry._smoothed import SmoothedEntropy

__all__ = [
    "AbstractGeometry",
    "Bregman",
    "Entropy",
    "Euclidean",
    "Point",
    "SmoothedEntropy",
    "chosen",
    "suited",
]

GEOMETRIES = {"euclidean": Euclidean, "entropy": Entropy, "smoothed": SmoothedEntropy}


def chosen(geometry: AbstractGeometry | str | None) -> AbstractGeometry | None:
    """The geometry that a caller's argument stands for. None leaves the choice to `suited`."""
    if geometry is None or isinstance(geometry, AbstractGeometry):
        return geometry
    if isinstance(geometry, str) and geometry in GEOMETRIES:
        return GEOMETRIES[geometry]()
    raise InputError(
        f"`geometry` is {geometry!r}. Use one of {', '.join(GEOMETRIES)}, or a Bregman geometry."
    )


def suited(geometry: AbstractGeometry | None, space: AbstractSet) -> AbstractGeometry:
    """`geometry`, checked against `space`. The default is entropy on simplices, else Euclidean."""
    if geometry is None:
        return Entropy() if isinstance(space, Simplices) else Euclidean()
    geometry.check(space)
    return geometry
