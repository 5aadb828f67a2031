"""`jax.jit`, with options that compile small programs soonest and a cache that is never stale."""

import contextvars
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, cast

import equinox as eqx
import jax
import numpy as np
from jax.extend.core import get_opaque_trace_state

from ._trace import fingerprint, trace

# XLA hands sums and products to YNNPACK, whose sums over simplices take up to four times as long as
# its own. The option is experimental, and XLA refuses one that it does not know.
_ONLY_PRODUCTS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"}
FAST_SUMS: dict[str, Any] = _ONLY_PRODUCTS if jax.__version_info__[:2] == (0, 12) else {}
_OPTIONS = FAST_SUMS | {"xla_llvm_disable_expensive_passes": True}  # Sooner, for code as fast

with jax.core.eval_context():
    _UNTRACED = get_opaque_trace_state()

_USERS_CLASSES: set[type] = set()
_stamping = contextvars.ContextVar("stamping", default=False)


def is_eager() -> bool:
    """Whether no transformation of JAX, such as `jit` or `grad`, is under way."""
    return bool(get_opaque_trace_state() == _UNTRACED)


def is_numpy(tree: Any) -> bool:
    """Whether `tree` has leaves, and all are NumPy's."""
    leaves = jax.tree.leaves(tree)
    return bool(leaves) and all(isinstance(leaf, np.ndarray | np.generic) for leaf in leaves)


class Extensible(eqx.Module):
    """A class that users may subclass, with methods that may read numbers outside its fields."""

    # Equinox would wrap a method in a new module at each use: a third of a small solve's time.
    __getattribute__ = object.__getattribute__

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if not cls.__module__.startswith("nashflow."):
            _USERS_CLASSES.add(cls)

    def _exercise(self) -> Any:
        """Call every method that compiled code may call, on any arguments, for `stamp` to trace."""
        return None


def attempts(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    """The results of the calls that succeed. A method that fails cannot be in compiled code."""
    results = []
    for call in calls:
        with suppress(Exception):
            results.append(call())
    return results


def users_objects(tree: Any) -> list[Extensible]:
    """The outermost instances of users' own subclasses in `tree`."""
    if not _USERS_CLASSES:
        return []
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: type(node) in _USERS_CLASSES)
    return [node for node in nodes if type(node) in _USERS_CLASSES]


def stamp(function: Callable[..., Any], *arguments: Any) -> str | None:
    """A name for what `function` computes now, to add to the key of code compiled from it.

    It is None where the function reads a value that is being traced: no such code can be reused.
    """
    token = _stamping.set(True)
    try:
        program = trace(function, *arguments)[0]
    finally:
        _stamping.reset(token)
    if any(isinstance(constant, jax.core.Tracer) for constant in program.consts):
        return None
    return fingerprint(program).digest


def stamp_of_objects(tree: Any) -> str | None:
    """The `stamp` of the methods of users' own games and sets in `tree`."""
    if not (objects := users_objects(tree)):
        return ""
    numbers, rest = eqx.partition(objects, eqx.is_array_like)

    def exercise(numbers: Any) -> list[Any]:
        return [_exercise_all(one) for one in eqx.combine(numbers, rest)]

    return stamp(exercise, numbers)


def _exercise_all(one: Extensible) -> list[Any]:
    inside = users_objects(eqx.tree_flatten_one_level(one)[0])
    return [one._exercise(), *map(_exercise_all, inside)]


@jax.tree_util.register_static
class _Stamp(str):
    """A stamp as an argument of `jit`."""


def compiled(
    function: Callable[..., Any], *, optimize: bool = True, static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """`jax.jit(function)`. Without `optimize` it compiles sooner and runs slower."""

    @wraps(function, updated=())
    def stamped(*arguments: Any, _stamp: _Stamp, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    del stamped.__wrapped__
    options = _OPTIONS | ({} if optimize else {"xla_backend_optimization_level": 0})
    outermost = jax.jit(stamped, static_argnums=static_argnums, compiler_options=options)
    nested = jax.jit(stamped, static_argnums=static_argnums)  # JAX refuses options inside a trace

    @wraps(function, updated=())
    def call(*arguments: Any, **keywords: Any) -> Any:
        if _stamping.get() or (name := stamp_of_objects((arguments, keywords))) is None:
            return function(*arguments, **keywords)
        return (outermost if is_eager() else nested)(*arguments, _stamp=_Stamp(name), **keywords)

    return call


def compiled_alone[AnyFunction: Callable[..., Any]](function: AnyFunction) -> AnyFunction:
    """A method that is compiled when Python calls it, unless its object is all NumPy.

    It is inlined into any program that is being traced.
    """
    alone = compiled(function)

    @wraps(function)
    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        chosen = alone if is_eager() and not is_numpy(self) else function
        return chosen(self, *arguments, **keywords)

    return cast(AnyFunction, call)
