"""Section 5.4 of Gemp and Mahadevan."""

from pathlib import Path

import numpy as np

from nashflow import games
from nashflow.dynamics import play
from nashflow.learners import OMoD, Optimistic
from nashflow.report.papers._curves import Panel, draw_curves

from ._findings import Findings

_DATA_MEAN, _NOISE_MEAN = np.array([1, -2.0]), np.array([1, 0.5])
_UPDATES = 300
_CASES = {
    "OMoD": (OMoD, 0.0),
    "optimistic": (Optimistic, 0.0),
    "OMoD, regularised by 0.5": (OMoD, 0.5),
}


def affine_gan(picture: Path) -> Findings:
    """On the affine GAN, OMoD spirals out, optimism converges, and regularising biases the mean."""
    updates, spirals, distances = np.arange(_UPDATES + 1), {}, {}
    for name, (learner, regularization) in _CASES.items():
        game = games.affine_gan([_DATA_MEAN], [_NOISE_MEAN], regularization=regularization)
        plays = play(game, learner(0.1), len(updates), record="x").history["x"]
        generators, critics = map(np.asarray, game.split(plays))
        errors = generators @ _NOISE_MEAN - _DATA_MEAN
        spirals[name] = errors[:, 0], critics[:, 0]
        away = np.hstack([errors / np.linalg.norm(_NOISE_MEAN), critics])
        distances[name] = np.linalg.norm(away, axis=1)
    over_time = {name: (updates, values) for name, values in distances.items()}
    panels = [
        Panel("First coordinate", "generated mean less the data's", "critic", spirals, log=False),
        Panel("Distance to the unbiased solutions", "updates", "", over_time),
    ]
    draw_curves(picture, panels)
    shown = [0, 100, _UPDATES]
    figures = {f"distance, {name}": values[shown] for name, values in distances.items()}
    return Findings({"updates": shown} | figures, {"updates": updates} | distances)
