"""Study files: a sweep over a road network, written in TOML."""

import dataclasses
import reprlib
import tomllib
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

import nashflow as nf
from nashflow._errors import InputError
from nashflow._wording import check_choice
from nashflow.roads._network import Network
from nashflow.roads.io._containers import read_text
from nashflow.studies.sweeps._grid import cases_of, cells_of

_LARGEST_FILE = 1_000_000
_KEYS = ("network", "input", "scenarios", "learners", "rates", "noise", "seeds", "steps")
_TEXT_INPUTS = ("use", "matrix", "lookup", "cost")


def read_study(path: str | Path) -> dict[str, Any]:
    """The arguments of `sweep` that a study file describes, all checked.

    Paths in the file are relative to its folder.
    """
    path = Path(path)
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path} is over 1 MB, which no study needs. Is it the right file?")
    text = read_text(path)
    try:
        return _arguments(tomllib.loads(text), path.parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _arguments(study: dict[str, Any], folder: Path) -> dict[str, Any]:
    for key in study:
        check_choice("key", key, _KEYS)
    source, options = study.pop("network", None), _table(study.pop("input", {}), "input")
    if not isinstance(source, str):
        raise InputError('Name the network, as in network = "SiouxFalls/" or network = "braess".')
    _check_input(options)
    if "scenarios" in study:
        tables = _table(study["scenarios"], "scenarios")
        study["scenarios"] = {name: _scenario(name, table) for name, table in tables.items()}
    if isinstance(study.get("rates"), list):
        study["rates"] = [None if rate == "default" else rate for rate in study["rates"]]
    network = _network(source, options, folder)
    grid = {key: value for key, value in study.items() if key != "scenarios"}
    cells_of(cases_of(network, study.get("scenarios")), **grid)
    return {"games": network, **study}


def _table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"`{name}` is {reprlib.repr(value)}. Write it as a table, under [{name}].")
    return value


def _scenario(name: str, table: Any) -> Any:
    changes = _table(table, f"scenarios.{name}")
    try:
        return nf.roads.Scenario.of({"name": name} | changes) if changes else None
    except InputError as error:
        raise InputError(f"[scenarios.{name}]: {error}") from None


def _check_input(options: Mapping[str, Any]) -> None:
    """`read` checks values. Left to check is that files and names are text, not data."""
    known = [field.name for field in dataclasses.fields(nf.roads.ReadOptions)]
    for key, value in options.items():
        check_choice("key in [input]", key, ["demand", "toll_factor", "distance_factor", *known])
        if key == "demand":
            texts = value if isinstance(value, list) else [value]
        elif key == "columns":
            texts = list(_table(value, "input.columns").values())
        else:
            named = key in _TEXT_INPUTS or (key in ("nodes", "turns") and value is not False)
            texts = [value] * named
        if not all(isinstance(text, str) for text in texts):
            raise InputError(f"`{key}` in [input] is {reprlib.repr(value)}. Give text, in quotes.")


def _network(source: str, options: Mapping[str, Any], folder: Path) -> Network:
    with chdir(folder):
        network = nf.roads.read(source, **options)
        return dataclasses.replace(network, sources=tuple(p.resolve() for p in network.sources))
