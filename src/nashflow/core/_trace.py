"""Knowing a function by what it computes.

JAX reuses compiled code for the same function object, though that function may read a number that
has since changed. Here a function is traced afresh, and two are the same only if their traces are.
"""

import hashlib
import re
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, JaxprEqn, Literal, Var, no_effects

_CUSTOM_DERIVATIVES = ("custom_jvp_call", "custom_vjp_call")
_ADDRESS = re.compile(r"0x[0-9a-f]+")


class Fingerprint(NamedTuple):
    """Equal only for programs that compute the same.

    Attributes:
        digest: Covers every operation and constant, and is the same in every process.
        opaque: What JAX cannot see into, such as a callback. It is compared as JAX compares it.
    """

    digest: str
    opaque: tuple[Hashable, ...]


def trace(function: Callable[..., Any], *arguments: Any) -> tuple[ClosedJaxpr, Any]:
    """The program that `function` runs now, and the shapes that it returns."""
    return jax.make_jaxpr(lambda *given: function(*given), return_shape=True)(*arguments)


def without_numbers(program: ClosedJaxpr) -> tuple[Jaxpr, np.ndarray, list[Any]]:
    """`program` with its scalars, then its arrays, as first arguments; and those numbers."""
    scalars: list[float] = []
    variables: list[Var] = []

    def lift(atom: Any) -> Any:
        if not (isinstance(atom, Literal) and _is_plain_scalar(atom)):
            return atom
        scalars.append(float(atom.val))
        variables.append(Var(atom.aval))
        return variables[-1]

    body = program.jaxpr
    equations = [e.replace(invars=[lift(atom) for atom in e.invars]) for e in body.eqns]
    outputs = [lift(atom) for atom in body.outvars]
    inputs = [*variables, *body.constvars, *body.invars]
    effects = {e for e in body.effects if not hasattr(e, "input_index")} or no_effects
    names = body.debug_info._replace(arg_names=None, result_paths=None)
    lifted = Jaxpr([], inputs, outputs, equations, effects, names)
    return lifted, np.array(scalars, jnp.result_type(float)), list(program.consts)


def _is_plain_scalar(literal: Literal) -> bool:
    """Whether it is one number that a default float holds exactly."""
    aval: Any = literal.aval
    if aval.shape or aval.dtype not in (jnp.result_type(float), jnp.result_type(int)):
        return False
    return aval.dtype.kind == "f" or abs(int(literal.val)) <= 2**24


def fingerprint(program: Jaxpr | ClosedJaxpr, rules: bool = True) -> Fingerprint:
    """The fingerprint of a program and, with `rules`, of the custom derivatives that it calls."""
    known = _FINGERPRINTS.setdefault(program, {})
    if rules not in known:
        known[rules] = _Describer(rules).describe(program)
    return known[rules]


# `jax.numpy` hands out the same inner programs again and again.
_FINGERPRINTS: weakref.WeakKeyDictionary[Any, dict[bool, Fingerprint]] = weakref.WeakKeyDictionary()


class _Describer:
    def __init__(self, rules: bool) -> None:
        self._rules = rules
        self._hash = hashlib.sha256()
        self._opaque: dict[Hashable, int] = {}
        self._places: dict[Var, int] = {}

    def describe(self, program: Jaxpr | ClosedJaxpr) -> Fingerprint:
        body: Any = getattr(program, "jaxpr", program)
        self._value(tuple(getattr(program, "consts", ())))
        self._atoms([*body.constvars, *body.invars])
        for equation in body.eqns:
            self._write(equation.primitive.name)
            self._atoms(equation.invars)
            self._value(self._settings(equation))
            self._atoms(equation.outvars)
        self._atoms(body.outvars)
        return Fingerprint(self._hash.hexdigest(), tuple(self._opaque))

    def _settings(self, equation: JaxprEqn) -> tuple[Any, ...]:
        if equation.primitive.name not in _CUSTOM_DERIVATIVES:
            return tuple(item for item in sorted(equation.params.items()) if item[0] != "name")
        # The rule is a new Python object in every trace, so it too is known by its own trace.
        rule = _derivative(equation) if self._rules else None
        return equation.params["call_jaxpr"], rule

    def _atoms(self, atoms: Sequence[Any]) -> None:
        self._write(len(atoms))
        for atom in atoms:
            if isinstance(atom, Literal):
                self._value(np.asarray(atom.val, atom.aval.dtype))  # type: ignore[attr-defined]
            elif atom in self._places:
                self._write(self._places[atom])
            else:
                self._places[atom] = len(self._places)
                self._write(atom.aval.str_short())

    def _value(self, value: Any) -> None:
        if isinstance(value, Jaxpr | ClosedJaxpr):
            value = fingerprint(value, self._rules)
        if isinstance(value, Fingerprint):
            self._write((value.digest, [self._place(part) for part in value.opaque]))
        elif isinstance(value, tuple | list):
            self._write(len(value))
            for item in value:
                self._value(item)
        elif isinstance(value, str | int | float | np.dtype | None):
            self._write(value)
        elif isinstance(value, jax.core.Tracer):
            self._write(self._place(object()))
        elif hasattr(value, "__array__") and hasattr(value, "shape"):
            self._array(value)
        else:
            self._write((_ADDRESS.sub("", repr(value)), self._place(value)))

    def _array(self, value: Any) -> None:
        is_key = jnp.issubdtype(value.dtype, jax.dtypes.prng_key)
        with jax.core.eval_context():
            array = np.asarray(jax.random.key_data(value) if is_key else value)
        self._write((value.dtype, array.shape))
        self._hash.update(array.tobytes())

    def _place(self, opaque: Any) -> int:
        key = opaque if isinstance(opaque, Hashable) else object()
        return self._opaque.setdefault(key, len(self._opaque))

    def _write(self, value: object) -> None:
        self._hash.update(f"{value!r};".encode())


def _derivative(equation: JaxprEqn) -> Fingerprint | None:
    """The fingerprint of one operation's pullback; None if its rule refuses to give one."""
    inputs: list[Any] = [Var(atom.aval) for atom in equation.invars]
    names = equation.params["call_jaxpr"].jaxpr.debug_info
    alone = Jaxpr(
        [], inputs, equation.outvars, [equation.replace(invars=inputs)], equation.effects, names
    )

    def pull_back(constants: list[Any], operands: list[Any]) -> Any:
        outputs, pull = eqx.filter_vjp(
            lambda varied: jax.core.eval_jaxpr(alone, (), *constants, *varied), operands
        )
        return pull(eqx.filter(outputs, eqx.is_inexact_array))

    blanks = [jax.ShapeDtypeStruct(v.aval.shape, v.aval.dtype) for v in inputs]
    held = equation.params.get("num_consts", 0)
    try:
        return fingerprint(trace(pull_back, blanks[:held], blanks[held:])[0], rules=False)
    except Exception:  # The same error meets whoever does ask for this derivative
        return None
