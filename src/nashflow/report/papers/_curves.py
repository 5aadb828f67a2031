"""Panels of labelled curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from nashflow.report._style import figure


class Panel(NamedTuple):
    """Curves as (x, y) by label. `log` applies to the vertical axis."""

    title: str
    x_label: str
    y_label: str
    curves: Mapping[str, tuple[Any, Any]]
    log: bool = True


def draw_curves(path: Path, panels: Sequence[Panel]) -> None:
    """The panels side by side. They share their labels, and so one legend."""
    with figure(path, 1, len(panels), panel=(4.8, 3.8), squeeze=False) as (drawing, row):
        for axes, panel in zip(row.flat, panels, strict=True):
            lines = [axes.plot(*curve, label=label)[0] for label, curve in panel.curves.items()]
            axes.set(title=panel.title, xlabel=panel.x_label, ylabel=panel.y_label)
            axes.set_yscale("log" if panel.log else "linear")
        drawing.legend(handles=lines, loc="outside lower center", ncols=len(lines))
