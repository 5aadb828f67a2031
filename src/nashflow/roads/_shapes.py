"""The lines that links follow on a map."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads._frozen import Frozen

if TYPE_CHECKING:
    from pyproj import CRS


@dataclass(frozen=True, eq=False)
class Shapes(Frozen):
    """Line `i` runs through `points[first[i] : first[i + 1]]`, each an x and a y, if any."""

    points: Floats
    first: Indices

    @classmethod
    def of(cls, points: Floats, sizes: ArrayLike) -> Self:
        """Lines that take so many of the points each, in turn."""
        return cls(points, np.append(0, np.cumsum(sizes)))

    @property
    def sizes(self) -> Indices:
        """How many points each line has."""
        return np.diff(self.first)

    def take(self, lines: Indices, backwards: Mask | bool = False) -> Self:
        """These lines, some of them reversed."""
        sizes = self.sizes[lines]
        step = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        start = np.where(backwards, self.first[lines + 1] - 1, self.first[lines])
        sign = np.broadcast_to(np.where(backwards, -1, 1), lines.shape)
        return self.of(self.points[start.repeat(sizes) + sign.repeat(sizes) * step], sizes)

    def padded(self, count: int) -> Self:
        """With so many more lines, which have no points."""
        return type(self)(self.points, np.pad(self.first, (0, count), mode="edge"))

    def otherwise(self, others: Self) -> Self:
        """These lines, or where one has no points the other's."""
        both = self.of(np.vstack([self.points, others.points]), np.append(self.sizes, others.sizes))
        return both.take(np.arange(self.sizes.size) + self.sizes.size * (self.sizes == 0))

    def in_degrees(self, crs: str | None) -> Self:
        """In longitude and latitude, which coordinates of no known system must be already."""
        points = self.points
        if crs not in (None, "EPSG:4326") and points.size:
            from pyproj import Transformer

            to_degrees = Transformer.from_crs(coordinate_system(crs), 4326, always_xy=True)
            points = np.column_stack(to_degrees.transform(points[:, 0], points[:, 1]))
        if not (abs(points) <= np.array([[180, 90]])).all():
            raise InputError(
                "GeoJSON holds longitude and latitude, and these coordinates give none. Set crs to "
                "their system, such as EPSG:3735, or write a GeoPackage, which keeps them as is."
            )
        return type(self)(points, self.first)


def coordinate_system(crs: str | None) -> CRS:
    """The system of this name, which must be tied to the Earth."""
    import pyproj

    with suppress(pyproj.exceptions.CRSError):
        if (system := pyproj.CRS.from_user_input(crs)).geodetic_crs:
            return system
    problem = f"The coordinate system {shown(crs)} is unknown."
    raise InputError(f"{problem} Set crs to one such as EPSG:3735.")
