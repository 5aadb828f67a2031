"""Paths of play on simplices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.dynamics import Run
from nashflow.report._lines import legend_below
from nashflow.report._phase import draw_simplex
from nashflow.report._style import figure, literal

from ._inputs import choices, labelled, strategies


def simplex(
    runs: Any,
    path: str | Path | None = None,
    *,
    game: Game | None = None,
    players: Sequence[int] | None = None,
) -> Figure:
    """Plot each player's path in the triangle of its three actions, from a ring to a dot.

    More actions make a polygon, where different strategies can share a point. Of a batch, the
    first ten runs are drawn.

    Args:
        runs: A run that recorded "x", what `nf.replicator` returned, or a dict of them by label.
        game: Needed only if none of `runs` came from `play`.
        players: One panel for each; by default the four heaviest with three actions or more.
    """
    paths = labelled(runs)
    game = game or next((run.game for run in paths.values() if isinstance(run, Run)), None)
    if game is None:
        raise InputError("Give a run from `nf.play`, or with a continuous trajectory its `game`.")
    if game.refine_every is not None:
        raise InputError("A path on a simplex needs fixed routes. Try `nf.plot.routes`.")
    shown = choices(game, players, 3)
    x = {label: strategies(run, game) for label, run in paths.items()}
    with figure(path, 1, len(shown), panel=(3.8, 3.4), squeeze=False) as (drawing, axes):
        for panel, choice in zip(axes[0], shown, strict=True):
            shares = {
                label: rows[..., choice.coordinates] / choice.mass for label, rows in x.items()
            }
            draw_simplex(panel, shares, choice.names)
            panel.set_title(literal(choice.title))
        legend_below(drawing, axes[0, 0], 2 * len(shown))
    return drawing
