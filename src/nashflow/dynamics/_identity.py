"""What stored work was computed from, in terms that outlive versions of nashflow and of JAX."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nashflow._digest import digest
from nashflow.core._function import Function

_LONGEST_LIST = 16
_TRACED_LAYERS = "core", "learners", "dynamics", "games"


@cache
def _software() -> str:
    """All that decides what a function's trace looks like."""
    package = Path(__file__).parents[1]
    paths = (path for layer in _TRACED_LAYERS for path in sorted((package / layer).rglob("*.py")))
    source = digest(path.read_text(encoding="utf-8") for path in paths)[:12]
    return f"nashflow source {source}, JAX {jax.__version__} on {jax.default_backend()}"


@dataclass(frozen=True)
class Identity:
    """Data and settings, and what any code computes at fixed points.

    Attributes:
        settings: Plain values by name, which must be equal.
        values: By name, the `sketch` of a function at each point. They must agree to rounding.
        traces: By name, the digest of a function's trace. It also tells apart functions that agree
            at those points, but means nothing under other `software`.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    values: dict[str, list[list[float]]] = field(default_factory=dict)
    traces: dict[str, str] = field(default_factory=dict)
    software: str = field(default_factory=_software)

    def __or__(self, other: Identity) -> Identity:
        return Identity(
            self.settings | other.settings, self.values | other.values, self.traces | other.traces
        )

    @cached_property
    def family(self) -> str:
        """The start of a file's name, which all that this one could match share."""
        return digest([_text(self.settings), _text(sorted(self.values))])[:16]

    @cached_property
    def name(self) -> str:
        """The name for a new file. It seldom depends on rounding, and finding one never does."""
        sketches = (pair for name in sorted(self.values) for pair in self.values[name])
        rough = (f"{round(mixed / (size or 1), 6) + 0.0} {size:.6g};" for mixed, size in sketches)
        return f"{self.family}-{digest(rough)[:8]}"

    def difference(self, other: Identity) -> str | None:
        """The name of something in which the two differ, or None if they are the same work."""
        for name in sorted(self.settings.keys() | other.settings.keys()):
            if _text(self.settings.get(name)) != _text(other.settings.get(name)):
                return name
        for name in sorted(self.values.keys() | other.values.keys()):
            if not _agree(self.values.get(name, []), other.values.get(name, [])):
                return name
        if self.software != other.software:
            return None
        return next(
            (name for name in self.traces if self.traces[name] != other.traces.get(name)), None
        )

    def stored(self) -> dict[str, Any]:
        """Plain values, from which `Identity(**stored)` makes it again."""
        return {part.name: getattr(self, part.name) for part in dataclasses.fields(self)}


def settings_of(**settings: Any) -> Identity:
    """The identity that has these settings alone, and the precision. None stands for absent."""
    settings["precision"] = jnp.result_type(float).name
    return Identity({name: described(v) for name, v in settings.items() if v is not None})


def described(value: Any) -> Any:
    """A learner, an array or any other setting as plain values. What is long becomes a digest.

    Fields that are None are left out, so a class can gain an optional one.
    """
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        return _described_array(value)
    if isinstance(value, Mapping):
        return {str(name): described(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        items = [described(item) for item in value]
        return items if len(items) <= _LONGEST_LIST else digest([_text(items)])
    if dataclasses.is_dataclass(value) and not isinstance(value, Function | type):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
        return {type(value).__name__: described({k: v for k, v in fields.items() if v is not None})}
    return "function" if callable(value) else type(value).__name__


def _described_array(value: Any) -> Any:
    if jnp.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    array = np.asarray(value)
    if array.size <= _LONGEST_LIST:
        return array.tolist()
    return digest([array.astype(np.float64 if array.dtype.kind == "f" else np.int64)])


def sketch(values: Any, salt: Any, xp: Any = jnp) -> Any:
    """Two numbers that stand for an array: its sum under scattered weights, and its size."""
    values = xp.nan_to_num(xp.ravel(xp.asarray(values, float)), nan=2.0, posinf=1.0, neginf=-1.0)
    weights = 1.5 + scattered(values.size, salt + 2**20, xp)
    return xp.stack([(weights * values).sum(), xp.abs(values).sum()])


def scattered(size: int, salt: Any, xp: Any = jnp) -> Any:
    """Numbers from -1 to 1 that look random, and are the same under any library or hardware."""
    bits = xp.arange(1, size + 1, dtype=xp.uint32) + xp.asarray([salt], xp.uint32) * np.uint32(
        40503
    )
    for multiplier in (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D):
        bits = (bits ^ (bits >> 15)) * np.uint32(multiplier)
    return (bits >> 8).astype(float) / 2**23 - 1


def _agree(ours: list[list[float]], theirs: list[list[float]]) -> bool:
    """Whether sketches share two thirds of their digits."""
    if len(ours) != len(theirs):
        return False
    tolerance = float(jnp.finfo(float).eps) ** (2 / 3) * np.array(ours)[:, 1:]
    return bool((np.abs(np.subtract(ours, theirs)) <= tolerance).all())


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
