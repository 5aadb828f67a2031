"""Line charts, laid out for the page's inline SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nashflow.report._palette import COLOURS
from nashflow.roads._arrays import Floats

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 500, 10, 240
_MOST_POINTS = 1000
_MOST_TICKS = 7
_LARGEST = 1e300


@dataclass(frozen=True)
class Series:
    """One line of a chart, with a band from `low` to `high` if both are given."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


@dataclass(frozen=True)
class Chart:
    """Lines on shared axes. Points that an axis cannot show, as 0 on a log axis, are left out."""

    title: str
    x_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = True


def layout(chart: Chart) -> dict[str, Any] | None:
    """The ticks and lines of a chart in SVG coordinates, or None if it has no point to show."""
    lines = [_points(series, chart) for series in chart.series]
    points = np.hstack([np.empty((4, 0)), *lines])
    if not points.size:
        return None
    x = _Axis.around(points[0], chart.log_x, _LEFT, _RIGHT)
    y = _Axis.around(points[1:], chart.log_y, _BOTTOM, _TOP)
    return {
        "title": chart.title,
        "x_label": chart.x_label,
        "frame": {"left": _LEFT, "right": _RIGHT, "top": _TOP, "bottom": _BOTTOM},
        "x_ticks": x.ticks(),
        "y_ticks": y.ticks(),
        "lines": [
            {"label": series.label, "colour": colour} | _paths(x.place(line[0]), y.place(line[1:]))
            for series, line, colour in zip(chart.series, lines, cycle(COLOURS))
        ],
    }


def _points(series: Series, chart: Chart) -> Floats:
    """Rows x, y, low and high, as logarithms where the axis is, thinned to what can be seen."""
    band = [series.y if edge is None else edge for edge in (series.low, series.high)]
    points = np.array([series.x, series.y, *band], np.float64)
    logarithmic = [chart.log_x, *[chart.log_y] * 3]
    with np.errstate(divide="ignore", invalid="ignore"):
        points[logarithmic] = np.log10(points[logarithmic])
    points = points[:, (np.abs(points[:2]) < _LARGEST).all(axis=0)]
    points[2:] = np.where(np.abs(points[2:]) < _LARGEST, points[2:], points[1])
    if points.shape[1] <= _MOST_POINTS:
        return points
    even = np.linspace(points[0, 0], points[0, -1], _MOST_POINTS)
    return points[:, np.unique(np.searchsorted(points[0], even))]


def _paths(x: Floats, rows: Floats) -> dict[str, str]:
    def path(values: Floats) -> list[str]:
        return [f"{a:.1f},{b:.1f}" for a, b in zip(x.tolist(), values.tolist(), strict=True)]

    line, low, high = map(path, rows)
    # The first point comes twice, so that a series of one point shows as a dot.
    return {"line": " ".join(line[:1] + line), "band": " ".join(low + high[::-1]) * (low != high)}


@dataclass(frozen=True)
class _Axis:
    """Round values that span the data, and the pixels of the first and the last."""

    marks: Floats
    log: bool
    start: float
    end: float

    @classmethod
    def around(cls, values: Floats, log: bool, start: float, end: float) -> _Axis:
        low, high = float(values.min()), float(values.max())
        span = max(high - low, 1e-4 * abs(high), 1 / _LARGEST) if high > low else abs(high) + 1
        whole = log or bool((values == np.round(values)).all())
        step = _round_step(max(span / (_MOST_TICKS - 1), float(whole)))
        first = float(math.floor(low / step))
        return cls(
            step * np.arange(first, max(math.ceil(high / step), first + 1) + 1), log, start, end
        )

    def place(self, values: Floats) -> Floats:
        return np.interp(values, self.marks[[0, -1]], [self.start, self.end])

    def ticks(self) -> list[tuple[float, str]]:
        labels = [_power(round(mark)) if self.log else f"{mark:.6g}" for mark in self.marks]
        return list(zip(self.place(self.marks).round(1).tolist(), labels, strict=True))


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(decade * k for k in (1, 2, 5, 10) if decade * k >= least)


def _power(exponent: int) -> str:
    return f"{10.0**exponent:g}" if -2 <= exponent <= 4 else f"1e{exponent}"
