"""Figures 1 to 3 of Gemp and Mahadevan. The paper sketches them; here each integral is computed."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nashflow.analysis import circulation
from nashflow.core import Box, Game, path_integral
from nashflow.games import nonconvex_loss
from nashflow.report.papers._fields import Field, Walk, draw_fields

from ._findings import Findings


def path_dependence(picture: Path) -> Findings:
    """Both maps are monotone, but only a gradient's integral is the same along every path."""
    a, b, square = (-0.7, -0.4), (0.8, 0.6), Box(-1, 1, 2)
    paths = {"upper": [a, (-0.7, 0.6), b], "lower": [a, (0.8, -0.4), b]}
    maps = {"Gradient of x² + y²": [[2, 0], [0, 2]], "Rotation": [[0, -1], [1, 0]]}
    games = {title: Game.affine(matrix, 0, square) for title, matrix in maps.items()}
    fields = [_field(title, game, paths, a=a, b=b) for title, game in games.items()]
    figures = {f"{f.title}: {walk.label}": walk.value for f in fields for walk in f.walks}
    return _drawn(picture, fields, figures)


def diagonal(picture: Path) -> Findings:
    """Players who move one at a time follow the edges; auto-welfare follows the diagonal."""
    o, x = (0.2, 0.2), (0.8, 0.8)
    paths = {
        "player 0 first": [o, (0.8, 0.2), x],
        "player 1 first": [o, (0.2, 0.8), x],
        "both at once": [o, x],
    }
    field = _field("Loss from o to x (the map of A.4)", nonconvex_loss(), paths, o=o, x=x)
    return _drawn(picture, [field], {walk.label: walk.value for walk in field.walks})


def two_regrets(picture: Path) -> Findings:
    """The two regrets of one round differ by the circulation around a triangle."""
    game, o, x, u = nonconvex_loss(), (0.8, 0.15), (0.85, 0.85), (0.15, 0.4)
    paths = {"one-step regret": [u, x], "two-step regret": [u, o, x]}
    field = _field("From comparator u to play x (the map of A.4)", game, paths, o=o, x=x, u=u)
    around, bounds = circulation(game, o, x, u)
    figures: dict[str, Any] = {walk.label: walk.value for walk in field.walks}
    figures |= {"circulation": float(around), "tight bound": bounds.tight}
    return _drawn(picture, [field], figures | {"Stokes bound": bounds.stokes})


def _field(title: str, game: Game, paths: dict[str, list[Any]], **marks: Any) -> Field:
    lowest = np.asarray(game.space.minimize_linear(jnp.ones(2)))[0]
    ticks = np.linspace(lowest, 1, 15)
    points = np.stack(np.meshgrid(ticks, ticks), -1).reshape(-1, 2)
    walks = [
        Walk(label, np.array(path), float(sum(path_integral(game, *leg) for leg in pairwise(path))))
        for label, path in paths.items()
    ]
    return Field(title, points, np.asarray(jax.vmap(game)(jnp.asarray(points))), walks, marks)


def _drawn(picture: Path, fields: list[Field], figures: dict[str, Any]) -> Findings:
    draw_fields(picture, fields)
    rows = [
        (field.title, walk.label, *corner, walk.value)
        for field in fields
        for walk in field.walks
        for corner in walk.corners
    ]
    columns = zip(("map", "path", "x", "y", "integral"), zip(*rows, strict=True), strict=True)
    return Findings(figures, dict(columns))
