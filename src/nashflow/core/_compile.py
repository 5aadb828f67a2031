"""`jax.jit` with the options under which XLA compiles small programs soonest."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import jax
from jax.extend.core import get_opaque_trace_state

Function = TypeVar("Function", bound=Callable[..., Any])

# Together these halve the time to compile, for code as fast. Later versions lack the second.
_OPTIONS = {"xla_llvm_disable_expensive_passes": True}
if jax.__version_info__[:2] == (0, 10):
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False

with jax.ensure_compile_time_eval():
    _UNTRACED = get_opaque_trace_state()


def is_eager() -> bool:
    """Whether no transformation of JAX, such as `jit` or `grad`, is under way."""
    return bool(get_opaque_trace_state() == _UNTRACED)


def compiled(
    function: Callable[..., Any], *, optimize: bool = True, **options: Any
) -> Callable[..., Any]:
    """`jax.jit(function, **options)`. Without `optimize` it compiles sooner and runs slower."""
    level = {} if optimize else {"xla_backend_optimization_level": 0}
    outermost = jax.jit(function, compiler_options=_OPTIONS | level, **options)
    nested = jax.jit(function, **options)  # JAX refuses compiler options here
    return _either(outermost, nested)


def compiled_alone(function: Function) -> Function:
    """Compiled when Python calls it, and inlined into any program that is being traced."""
    return cast(Function, _either(jax.jit(function, compiler_options=_OPTIONS), function))


def described(lowered: Any) -> list[Any]:
    """A program's text, and any constants that JAX holds apart from it, as later versions do."""
    return [lowered.as_text(), *lowered._lowering.const_args]


def _either(eager: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(traced, updated=())
    def call(*arguments: Any, **keywords: Any) -> Any:
        return (eager if is_eager() else traced)(*arguments, **keywords)

    return call
