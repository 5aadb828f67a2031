"""Vector fields in the plane, with paths across them."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nashflow.report._numbers import number
from nashflow.report._palette import COLOURS
from nashflow.report._style import figure


class Walk(NamedTuple):
    """A path through `corners`, and the field's integral along it."""

    label: str
    corners: np.ndarray
    value: float


class Field(NamedTuple):
    """`vectors` at `points`, one a row, with paths and named points."""

    title: str
    points: np.ndarray
    vectors: np.ndarray
    walks: Sequence[Walk]
    marks: dict[str, Any]


def draw_fields(path: Path, fields: Sequence[Field]) -> None:
    """One panel for each field."""
    with figure(path, 1, len(fields), panel=(4.8, 5.1), squeeze=False) as (_, panels):
        for axes, field in zip(panels.flat, fields, strict=True):
            axes.quiver(*field.points.T, *field.vectors.T, color="silver", pivot="mid", angles="xy")
            for walk, colour in zip(field.walks, COLOURS, strict=False):
                _draw_walk(axes, walk, colour)
            for name, point in field.marks.items():
                axes.plot(*point, "o", color="black", markersize=5)
                axes.annotate(name, point, (7, -12), textcoords="offset points", fontsize=13)
            axes.set_title(field.title)
            axes.grid(False)
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=2)


def _draw_walk(axes: Any, walk: Walk, colour: str) -> None:
    axes.plot(*walk.corners.T, color=colour, label=f"{walk.label}: {number(walk.value)}")
    for start, end in pairwise(walk.corners):
        head = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 16}
        axes.annotate(
            "", start + 0.55 * (end - start), start + 0.5 * (end - start), arrowprops=head
        )
