"""Measures against the round, with their spread over runs and their bounds."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np

from nashflow.report._palette import COLOURS
from nashflow.report._style import literal

_LOOKS = [{"linestyle": dash, "color": hue} for dash, hue in product(("-", "-.", ":"), COLOURS)]
_LARGEST = 1e100  # Matplotlib's log ticks overflow not far above


class Line(NamedTuple):
    """`y` against `x`, in a `band` (lower and upper edge) and under a `bound`."""

    label: str
    x: Any
    y: Any
    band: Any = None
    bound: Any = None


def looks() -> Any:
    """Colours, and then dashes, that tell lines apart."""
    return cycle(_LOOKS)


def draw_lines(axes: Any, lines: Sequence[Line], y_label: str, floor: float | None = None) -> None:
    """Draw against a logarithmic x. With a `floor`, y is logarithmic too and stops there.

    Where a line is truly negative, y is logarithmic on both sides of a linear strip around zero.
    """
    for line, look in zip(lines, looks(), strict=False):
        axes.plot(line.x, _shown(line.y, floor), label=literal(line.label), **look)
        if line.band is not None:
            edges = _shown(line.band, floor)
            axes.fill_between(line.x, *edges, color=look["color"], alpha=0.15, linewidth=0)
        if line.bound is not None:
            axes.plot(line.x, line.bound, color=look["color"], linestyle="--", linewidth=1)
    if any(line.bound is not None for line in lines):
        axes.plot([], [], color=COLOURS[-1], linestyle="--", linewidth=1, label="bound")
    axes.set(xlabel="round", ylabel=literal(y_label), xscale="log")
    if floor is not None:
        _scale(axes, np.concatenate([_shown(line.y, floor) for line in lines]), floor)


def _shown(values: Any, floor: float | None) -> np.ndarray:
    values = np.where(np.abs(values) < _LARGEST, values, np.nan)
    return values if floor is None else np.where(np.abs(values) <= floor, floor, values)


def _scale(axes: Any, values: np.ndarray, floor: float) -> None:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if (values < 0).any():
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.05))))
    elif sizes.size:
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], sizes.min() / 100))


def legend_below(drawing: Any, axes: Any, columns: int) -> None:
    """Put the legend of `axes` under the whole figure, which grows to hold it."""
    legend_of(drawing, *axes.get_legend_handles_labels(), columns=columns)


def legend_of(drawing: Any, handles: Sequence[Any], labels: Sequence[str], *, columns: int) -> None:
    """The same, for any lines."""
    if handles:
        drawing.set_figheight(drawing.get_figheight() + 0.22 * np.ceil(len(handles) / columns))
        drawing.legend(handles, labels, loc="outside lower center", ncols=columns)
