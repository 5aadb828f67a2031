"""Saved state: plain arrays under names, in a versioned NumPy archive, with what produced them.

Format 1 held no identity and named the state's arrays by position. `_format1.py` reads that.
"""

import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from nashflow._errors import InputError
from nashflow._files import atomic
from nashflow.core import Game, Simplices
from nashflow.dynamics._driver import Driver
from nashflow.dynamics._identity import Identity
from nashflow.dynamics._loop import Chunk

VERSION = 2
_DAMAGE = OSError, ValueError, KeyError, TypeError, EOFError, RuntimeError
_DAMAGE_TO_ARCHIVE = zipfile.BadZipFile, zlib.error

Arrays = dict[str, np.ndarray]


class Saved(NamedTuple):
    """What a file holds. `sections` has "state", and may have "game", "history" and "measures"."""

    path: Path
    version: int
    done: int
    identity: Identity | None
    sections: dict[str, Arrays]


class Misfit(Exception):
    """A file does not belong to this run. The message says how that shows."""


def write(path: str | Path, driver: Driver, identity: Identity) -> None:
    """Store all that `driver` has reached, atomically."""
    game = driver.setup.game
    sections: dict[str, dict[str, Any]] = {
        "run": {"done": driver.done, "identity": np.bytes_(json.dumps(identity.stored()))},
        "state": _arrays(_by_part(driver.reached)),
        "game": {} if game.refine_every is None else snapshot(game),
        "history": driver.history.table(),
        "measures": driver.measures.table(),
    }
    arrays = {f"{s}/{name}": a for s, section in sections.items() for name, a in section.items()}
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, version=VERSION, **arrays)


def read(path: str | Path, *, whole: bool = True) -> Saved:
    """What `write` stored, in any format so far. Unless `whole`, only enough to choose a file."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if (version := int(archive["version"])) in range(1, VERSION + 1):
                return _saved(Path(path), version, archive, whole)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Name a saved file.") from None
    except (*_DAMAGE, *_DAMAGE_TO_ARCHIVE) as error:
        raise InputError(
            f"{path} is not a saved nashflow state ({error}). Name another file, or delete it."
        ) from None
    raise InputError(
        f"{path} has format {version}, and this nashflow reads formats up to {VERSION}. "
        "Upgrade nashflow."
    )


def _saved(path: Path, version: int, archive: Mapping[str, np.ndarray], whole: bool) -> Saved:
    sections: dict[str, Arrays] = {}
    for key in archive:
        section, _, name = key.partition("/")
        if name and (whole or section == "run" or key == "history/step"):
            sections.setdefault(section, {})[name] = archive[key]
    run = sections.pop("run")
    identity = None if version == 1 else Identity(**json.loads(run["identity"].item()))
    return Saved(path, version, int(run["done"]), identity, sections)


def bring_back(driver: Driver, saved: Saved) -> None:
    """Put `driver` where the one that was saved stood."""
    if "game" in saved.sections:
        driver.move_to(restore(driver.setup.game, saved.sections["game"]))
    shapes = driver.shapes()
    parts = _like(_by_part(shapes), saved.sections.get("state", {}))
    carry = shapes.carry._replace(state=parts["learner"], memory=parts["feedback"])
    carry = carry._replace(total=parts["total"], sums=parts["sums"])
    arrive(driver, saved, Chunk(carry, parts["x"], parts["average"], {}, parts["finite"]))


def arrive(driver: Driver, saved: Saved, reached: Chunk) -> None:
    """Give `driver`, which has the saved game, the state and the records."""
    driver.done = saved.done
    driver.reached = reached
    driver.restart_records(saved.sections.get("history", {}), saved.sections.get("measures", {}))


def _by_part(reached: Chunk) -> dict[str, Any]:
    """The state under the names that files give its parts."""
    carry = reached.carry
    remembered = {"learner": carry.state, "feedback": carry.memory, "sums": carry.sums}
    strategies = {"x": reached.x, "average": reached.average, "total": carry.total}
    return remembered | strategies | {"finite": reached.finite}


def named(tree: Any) -> dict[str, Any]:
    """The leaves of a pytree, each under the fields that lead to it, as in "step/size"."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def _arrays(tree: Any) -> Arrays:
    return {name: np.asarray(leaf) for name, leaf in named(tree).items()}


def _like(shapes: Any, saved: Arrays) -> Any:
    """The pytree of these `shapes` that has the `saved` arrays."""
    wanted = named(shapes)
    for name in sorted(wanted.keys() | saved.keys()):
        if name not in wanted or name not in saved or saved[name].shape != wanted[name].shape:
            raise Misfit(f"its state differs in {name!r}")
    return jax.tree.unflatten(jax.tree.structure(shapes), [jnp.asarray(saved[n]) for n in wanted])


def snapshot(game: Game) -> Arrays:
    """A game's numbers.

    A game that keeps data outside its pytree, or changes static fields when it refines, defines
    `snapshot() -> dict of arrays` and `restore(that dict) -> Game` itself.
    """
    return game.snapshot() if hasattr(game, "snapshot") else _arrays(game)


def restore(game: Game, saved: Arrays) -> Game:
    """The refinement of `game` whose `snapshot` is `saved`."""
    if hasattr(game, "restore"):
        return game.restore(saved)
    game = jax.tree.unflatten(
        jax.tree.structure(game), [jnp.asarray(saved[n]) for n in named(game)]
    )
    if not isinstance(space := game.space, Simplices):
        return game
    # Whether groups have one width is static, so it is worked out again.
    rebuilt = Simplices(space.group, space.mass, space.active.reshape(-1, space.size)[0])
    return eqx.tree_at(
        lambda g: g.space, game, eqx.tree_at(lambda s: s.active, rebuilt, space.active)
    )
