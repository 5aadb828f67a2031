"""What a page shows of each link: a ranked table, and a map if there are coordinates."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nashflow.report._numbers import number
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads._network import Network, shut
from nashflow.roads._shapes import Shapes

_TABLE_ROWS = 15
_LOAD_COLOURS = ("#9ec9d9", "#4fa3a5", "#e9c046", "#ee8434", "#d1382f", "#74123c")
_LOAD_STEPS = (0.3, 0.6, 0.8, 1.0, 1.5)
_CHANGE_COLOURS = ("#1a5aa6", "#74aede", "#c3c9d1", "#f0a070", "#c2281f")
_UNKNOWN, _CLOSED = "#c3c9d1", "#16191d"


@dataclass(frozen=True)
class LinkView:
    """Figures for each link of a network. Build one with `loads` or `changes`.

    Attributes:
        heading: The title of the table, which lists the links of greatest `rank`.
        measure: What the colours stand for.
        legend: The label and colour of each shade; `shade` gives each link's.
        weight: How wide to draw each link, in any unit.
    """

    network: Network
    columns: Mapping[str, Floats]
    heading: str
    rank: Floats
    measure: str
    legend: Sequence[tuple[str, str]]
    shade: Indices
    weight: Floats

    @classmethod
    def loads(cls, network: Network, flow: ArrayLike, time: ArrayLike) -> Self:
        """Links by volume, preload included, over capacity; by flow if no capacity is known.

        Links that are banned to every class are marked as closed.
        """
        flow = np.asarray(flow, np.float64)
        volume = flow + network.background
        capacity = np.where(network.capacity > 0, network.capacity, np.nan)
        columns = {"Flow": flow, "Time": np.asarray(time, np.float64)}
        if np.isnan(capacity).all():
            measure, steps = "Flow", [_two_digits(flow.max() * k / 6) for k in range(1, 6)]
        else:
            measure, steps = "Volume / capacity", list(_LOAD_STEPS)
            columns |= {"Capacity": capacity, measure: volume / capacity}
        load = columns[measure]
        legend = [("unknown", _UNKNOWN), *zip(_ranges(steps), _LOAD_COLOURS, strict=True)]
        shade = np.where(np.isnan(load), 0, 1 + np.digitize(load, steps))
        closed = shut(network)
        shade[closed], weight = len(legend), np.where(closed, flow.max(), flow)
        legend.append(("closed", _CLOSED))
        return cls(network, columns, "Most loaded links", load, measure, legend, shade, weight)

    @classmethod
    def changes(
        cls, network: Network, before: ArrayLike, after: ArrayLike, closed: ArrayLike = False
    ) -> Self:
        """Links by their change of flow. `closed` marks the links that were closed."""
        before, after = np.asarray(before, np.float64), np.asarray(after, np.float64)
        change = after - before
        # The floor keeps a solver's last digits from being painted as a change.
        most = max(np.abs(change).max(), 1e-3 * before.max()) or 1.0
        steps = [_two_digits(most * share) for share in (-0.25, -0.02, 0.02, 0.25)]
        legend = [*zip(_ranges(steps), _CHANGE_COLOURS, strict=True), ("closed", _CLOSED)]
        shade = np.where(closed, len(legend) - 1, np.digitize(change, steps))
        columns = {"Flow before": before, "Flow after": after, "Change": change}
        size = np.abs(change)
        return cls(network, columns, "Largest changes", size, "Change of flow", legend, shade, size)

    def table(self) -> list[dict[str, Any]]:
        """The rows of the ranked table."""
        network = self.network
        return [
            {
                "link": link,
                "link_id": network.link_ids[link],
                "tail": network.node_ids[network.tail[link]],
                "head": network.node_ids[network.head[link]],
                "street": "" if self._streets is None else self._streets[link],
                "figures": [number(column[link]) for column in self.columns.values()],
                "colour": self.legend[self.shade[link]][1],
            }
            for link in np.argsort(-self.rank, kind="stable")[:_TABLE_ROWS].tolist()
        ]

    def shades_used(self) -> list[tuple[str, str]]:
        """The legend, less "unknown" and "closed" where no link is."""
        special = ("unknown", "closed")
        shades = enumerate(self.legend)
        return [entry for k, entry in shades if entry[0] not in special or k in self.shade]

    def unplaced(self) -> int:
        """How many links have no line, and an end without coordinates."""
        return int(np.count_nonzero(self._lines.sizes == 0))

    def map_data(self) -> dict[str, Any] | None:
        """What the map's script draws from, or None if no link can be placed."""
        network, lines = self.network, self._lines
        if not lines.points.size:
            return None
        return {
            "points": _packed(_unit_square(lines.points), "<f4"),
            "first": _packed(lines.first, "<i4"),
            "tail": _packed(network.tail, "<i4"),
            "head": _packed(network.head, "<i4"),
            "shade": _packed(self.shade, "u1"),
            "weight": _packed(self.weight / (np.nanmax(self.weight) or 1), "<f4"),
            "columns": [[name, _packed(column, "<f4")] for name, column in self.columns.items()],
            "colours": [colour for _, colour in self.legend],
            # As text, since JavaScript would round a long integer.
            "links": list(map(str, network.link_ids.tolist())),
            "nodes": list(map(str, network.node_ids.tolist())),
            "streets": self._streets,
        }

    @cached_property
    def _lines(self) -> Shapes:
        return self.network.lines()

    @cached_property
    def _streets(self) -> list[str] | None:
        names = self.network.link_columns.get("name")
        return None if names is None else [n if isinstance(n, str) else "" for n in names.tolist()]


def _ranges(steps: Sequence[float]) -> list[str]:
    texts = [number(step) for step in steps]
    return [
        f"under {texts[0]}",
        *map("{} to {}".format, texts, texts[1:], strict=False),
        f"over {texts[-1]}",
    ]


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _unit_square(coordinates: Floats) -> Floats:
    """Scale points into the unit square, where 32 bits hold them well, keeping their shape."""
    low, high = coordinates.min(axis=0), coordinates.max(axis=0)
    centre, span = (low + high) / 2, (high - low).max() or 1.0
    # Few files name a coordinate system. A small patch far from the origin, within the ranges of
    # longitude and latitude, is taken for degrees, in which east-west distances are shorter.
    degrees = (np.abs(centre) < [180, 80]).all() and span < min(5, abs(centre[1]) / 5)
    squeeze = math.cos(math.radians(centre[1])) if degrees else 1.0
    return (coordinates - low) / span * np.array([[squeeze, 1.0]])


def _packed(values: ArrayLike, dtype: str) -> str:
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()
