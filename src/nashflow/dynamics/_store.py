"""Saved state: plain arrays in a versioned NumPy archive, tied to what produced them."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from nashflow._errors import InputError
from nashflow._files import atomic
from nashflow.core import Game, Simplices
from nashflow.dynamics._driver import Driver

VERSION = 1

Sections = dict[str, dict[str, Any]]


def write(path: str | Path, sections: Sections) -> None:
    """Store named groups of named arrays, atomically."""
    arrays = {f"{s}/{name}": a for s, section in sections.items() for name, a in section.items()}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, version=VERSION, **arrays)


def read(path: str | Path) -> Sections:
    """What `write` stored."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            arrays = dict(archive)
        version = int(arrays.pop("version"))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a saved nashflow state ({error}). Name another file, or delete it."
        ) from None
    if version != VERSION:
        raise InputError(f"{path} has format {version}, and this nashflow reads format {VERSION}.")
    sections: Sections = {}
    for key, array in arrays.items():
        section, _, name = key.partition("/")
        sections.setdefault(section, {})[name] = array
    return sections


def leaves(tree: Any) -> dict[str, np.ndarray]:
    """The arrays of a pytree, named by position."""
    return {str(i): np.asarray(leaf) for i, leaf in enumerate(jax.tree.leaves(tree))}


def like(tree: Any, saved: dict[str, np.ndarray]) -> Any:
    """The pytree that `leaves` gave `saved` for, given one of the same structure."""
    structure: Any = jax.tree.structure(tree)
    return structure.unflatten([jnp.asarray(saved[str(i)]) for i in range(structure.num_leaves)])


def snapshot(game: Game) -> dict[str, np.ndarray]:
    """A game's numbers.

    A game that keeps data outside its pytree, or changes static fields when it refines, defines
    `snapshot() -> dict of arrays` and `restore(that dict) -> Game` itself.
    """
    return game.snapshot() if hasattr(game, "snapshot") else leaves(game)


def restore(game: Game, saved: dict[str, np.ndarray]) -> Game:
    """The refinement of `game` whose `snapshot` is `saved`."""
    if hasattr(game, "restore"):
        return game.restore(saved)
    game = like(game, saved)
    if not isinstance(space := game.space, Simplices):
        return game
    # Whether groups have one width is static, so it is worked out again.
    rebuilt = Simplices(space.group, space.mass, space.active.reshape(-1, space.size)[0])
    return eqx.tree_at(
        lambda g: g.space, game, eqx.tree_at(lambda s: s.active, rebuilt, space.active)
    )


def state_of(driver: Driver) -> Sections:
    """All that `driver` has reached."""
    game = driver.setup.game
    return {
        "run": {"done": driver.done},
        "state": leaves(driver.reached),
        "game": {} if game.refine_every is None else snapshot(game),
        "history": driver.history.table(),
        "measures": driver.measures.table(),
    }


def bring_back(driver: Driver, saved: Sections) -> None:
    """Put `driver` where the one that was saved stood."""
    if "game" in saved:
        driver.move_to(restore(driver.setup.game, saved["game"]))
    driver.done, driver.reached = int(saved["run"]["done"]), like(driver.reached, saved["state"])
    driver.restart_records(saved.get("history", {}), saved.get("measures", {}))


def outline(node: Any) -> str:
    """The classes, flags and function names in a module, in words that no library chooses."""
    if dataclasses.is_dataclass(node):
        parts = [getattr(node, field.name) for field in dataclasses.fields(node)]
        return type(node).__name__ + outline(parts)
    if isinstance(node, list | tuple):
        return f"({','.join(map(outline, node))})"
    return repr(node) if isinstance(node, bool | str) else getattr(node, "__name__", "")
