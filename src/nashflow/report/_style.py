"""One look for every Matplotlib figure, and one way to save it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from nashflow._files import atomic
from nashflow.report._palette import COLOURS

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a929c",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "font.size": 9.5,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "savefig.dpi": 150,
}


@contextmanager
def figure(
    path: str | Path | None = None,
    rows: int = 1,
    columns: int = 1,
    *,
    panel: tuple[float, float] = (4.8, 3.5),
    **subplots: Any,
) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its axes in the library's style, then save it to `path`, if given.

    No window opens and no global setting changes.

    Args:
        panel: Width and height of one panel, in inches.
        subplots: Passed to `Figure.subplots`.
    """
    with mpl.rc_context(_STYLE):
        drawing = Figure((panel[0] * columns, panel[1] * rows), layout="constrained")
        yield drawing, drawing.subplots(rows, columns, **subplots)
        if path is not None:
            with atomic(path) as scratch:
                drawing.savefig(scratch, format=Path(path).suffix[1:] or "png")


def literal(text: str) -> str:
    """A user's text as a label, so that dollar signs are not read as mathematics."""
    return text.replace("$", r"\$")
