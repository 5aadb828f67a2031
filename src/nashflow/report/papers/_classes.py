"""A table of which games belong to which classes."""

from collections.abc import Mapping
from pathlib import Path

from nashflow.report._palette import COLOURS
from nashflow.report._style import figure

_MARKS = {
    "proved": {"marker": "o", "s": 130, "color": COLOURS[2]},
    "unrefuted": {"marker": "o", "s": 110, "color": "white", "edgecolor": COLOURS[2], "lw": 2},
    "refuted": {"marker": "x", "s": 35, "color": COLOURS[1]},
}


def draw_classes(path: Path, statuses: Mapping[str, Mapping[str, str]]) -> None:
    """`statuses[class][game]` is "proved", "unrefuted" or "refuted"."""
    games = list(next(iter(statuses.values())))
    cells = [(x, y, row[k]) for y, row in enumerate(statuses.values()) for x, k in enumerate(games)]
    with figure(path, panel=(6.4, 2.7)) as (drawing, axes):
        for status, mark in _MARKS.items():
            here = [cell for cell in cells if cell[2] == status]
            axes.scatter([c[0] for c in here], [c[1] for c in here], label=status, **mark)
        axes.set_xticks(range(len(games)), games)
        axes.set_yticks(range(len(statuses)), list(statuses))
        axes.set(xlim=(-0.5, len(games) - 0.5), ylim=(len(statuses) - 0.5, -0.5))
        axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=11)
        axes.spines[:].set_visible(False)
        drawing.legend(loc="outside lower center", ncols=3)
