"""What the plots take from their arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nashflow._errors import InputError
from nashflow.core import Game, Simplices
from nashflow.core._checks import whole
from nashflow.dynamics import Run
from nashflow.dynamics._flow import Trajectory

_MOST_SIMPLICES = 4
_MOST_PATHS = 10
_LONGEST_NAME = 6


class Choice(NamedTuple):
    """One simplex: its title, its mass, and the coordinate and the name of each action."""

    title: str
    mass: float
    coordinates: np.ndarray
    names: list[str]


def labelled(given: Any) -> dict[str, Any]:
    """One run, a list of them or a dict of them, by label."""
    if isinstance(given, Mapping):
        return {str(label): run for label, run in given.items()}
    if isinstance(given, list | tuple) and not isinstance(given, Trajectory):
        return {f"run {k}": run for k, run in enumerate(given)}
    return {"": given}


def strategies(path: Any, game: Game) -> np.ndarray:
    """The first few runs by rounds by coordinates, from a `Run` or a continuous trajectory."""
    if not isinstance(path, Run | Trajectory):
        raise InputError(f"A {type(path).__name__} is not a run. Give what `nf.play` returned.")
    x = recorded(path, "x") if isinstance(path, Run) else np.asarray(path.x)[None]
    if x.shape[-1] != game.size:
        raise InputError(f"A run has {x.shape[-1]} coordinates, but the game has {game.size}.")
    return x[:_MOST_PATHS]


def recorded(run: Run, name: str) -> np.ndarray:
    """A record with the runs first, even if there is only one."""
    if name not in run.history:
        raise InputError(f'This plot needs {name!r} in each round. Play with record="{name}".')
    rows = np.asarray(run.history[name])
    return rows[None] if run.runs is None else rows


def choices(game: Game, players: Sequence[int] | None, fewest: int) -> list[Choice]:
    """The simplices of `players`; by default the heaviest few that have `fewest` actions."""
    space = game.space
    if not isinstance(space, Simplices):
        raise InputError("This plot is for games on simplices. Try `convergence` or `field`.")
    group, mass = np.asarray(space.group), np.asarray(space.mass)
    active = np.asarray(space.active).reshape(-1, game.size).any(axis=0)
    owner = np.asarray(game.owner)
    if players is not None:
        active = active & np.isin(owner, [_player(game, p) for p in np.ravel(players).tolist()])
    fit = np.flatnonzero((np.bincount(group, active, mass.size) >= fewest) & (mass > 0))
    if not fit.size:
        whom = "No player" if players is None else "None of `players`"
        raise InputError(f"{whom} has {fewest} actions or more, which this plot needs.")
    if players is None:
        fit = np.sort(fit[np.argsort(-mass[fit], kind="stable")[:_MOST_SIMPLICES]])
    places = [np.flatnonzero((group == k) & active) for k in fit]
    nodes = game.route_nodes() if hasattr(game, "route_nodes") else None
    return [_choice(owner[at[0]], mass[k], at, nodes) for k, at in zip(fit, places, strict=True)]


def _player(game: Game, player: Any) -> int:
    if whole("players", player, 0) >= game.n_players:
        raise InputError(f"`players` has {player}. Give numbers from 0 to {game.n_players - 1}.")
    return int(player)


def _choice(player: int, mass: float, at: np.ndarray, nodes: list[Any] | None) -> Choice:
    if nodes is None:
        return Choice(f"player {player}", mass, at, [f"action {k}" for k in range(at.size)])
    routes = [nodes[i] for i in at]
    names = ["-".join(map(str, route)) for route in routes]
    if len(set(names)) < len(names) or max(map(len, routes)) > _LONGEST_NAME:
        names = [f"route {i}" for i in at]
    return Choice(f"player {player}: {routes[0][0]} to {routes[0][-1]}", mass, at, names)
