"""Paths of play, on a simplex or over a vector field."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nashflow.report._lines import looks
from nashflow.report._style import literal

_GREY = "#8a929c"

Paths = Mapping[str, np.ndarray]
"""For each label, an array of runs by rounds by coordinates."""


def draw_simplex(axes: Any, paths: Paths, corners: Sequence[str]) -> None:
    """Draw shares in a triangle. More than three actions make a polygon, which is a projection."""
    angles = np.pi / 2 + 2 * np.pi * np.arange(len(corners)) / len(corners)
    points = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    axes.fill(*points.T, facecolor="#f5f7f9", edgecolor=_GREY, linewidth=1)
    for label, (x, y) in zip(corners, points, strict=True):
        offset = 22 * x * (len(corners) > 3), 10 * np.sign(np.round(y, 6))
        place = {"textcoords": "offset points", "ha": "center", "va": "center"}
        axes.annotate(literal(label), (x, y), offset, **place)
    _draw_paths(axes, {label: shares @ points for label, shares in paths.items()})
    axes.margins(0.12)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def draw_field(
    axes: Any, x: Any, y: Any, velocity: np.ndarray, paths: Paths, labels: Sequence[str]
) -> None:
    """Draw the streamlines of `velocity[j, i]`, which holds at (x[i], y[j]) and may be NaN."""
    u, v = np.moveaxis(np.ma.masked_invalid(velocity), -1, 0)
    if u.any() or v.any():
        axes.streamplot(x, y, u, v, color="#aab1ba", linewidth=0.7, arrowsize=0.8, density=1.1)
    _draw_paths(axes, paths)
    margins = [(v[0] - 0.02 * np.ptp(v), v[-1] + 0.02 * np.ptp(v)) for v in (x, y)]
    axes.set(xlim=margins[0], ylim=margins[1], xlabel=literal(labels[0]), ylabel=literal(labels[1]))
    axes.grid(visible=False)


def _draw_paths(axes: Any, paths: Paths) -> None:
    """A path starts at a ring and ends at a dot."""
    for (label, runs), look in zip(paths.items(), looks(), strict=False):
        width, alpha = (1.4, 1.0) if len(runs) == 1 else (0.8, 0.5)
        lines = axes.plot(*runs.transpose(2, 1, 0), linewidth=width, alpha=alpha, **look)
        lines[0].set_label(literal(label))
        marks = {"color": look["color"], "markersize": 5, "zorder": 3}
        axes.plot(*runs[:, 0].T, "o", markerfacecolor="white", **marks)
        axes.plot(*runs[:, -1].T, "o", markeredgecolor="white", **marks)
