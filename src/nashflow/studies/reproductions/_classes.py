"""Table 1 of Gemp and Mahadevan."""

from pathlib import Path

from nashflow.analysis import classify
from nashflow.games import venn_game
from nashflow.report.papers._classes import draw_classes

from ._findings import Findings

_LETTERS = "abcdefghi"
_CLASSES = ("smooth", "convex", "monotone", "socially_convex")


def nine_games(picture: Path) -> Findings:
    """Which of nine games are smooth, convex, monotone or socially convex, found by `classify`."""
    games = {letter: classify(venn_game(letter)) for letter in _LETTERS}
    verdicts = {
        name.replace("_", " "): {letter: getattr(game, name) for letter, game in games.items()}
        for name in _CLASSES
    }
    statuses = {name: {k: v.status for k, v in row.items()} for name, row in verdicts.items()}
    draw_classes(picture, statuses)
    figures = {name: [k for k in row if row[k] != "refuted"] for name, row in statuses.items()}
    rows = [
        (k, name, v.status, v.summary) for name, row in verdicts.items() for k, v in row.items()
    ]
    columns = zip(("game", "class", "status", "detail"), zip(*rows, strict=True), strict=True)
    return Findings(figures, dict(columns))
