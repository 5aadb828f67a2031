"""Recording what a function does to its arguments, to differentiate it and write it out again.

The user's function runs once, on `Term`s. What is compiled is the record, which is straight-line
arithmetic however the function was written.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from nashflow._errors import InputError
from nashflow.roads.costs import _portable

ALLOWED = (
    "Use + - * / **, comparisons, abs, and NumPy's exp, log, log1p, sqrt, tanh, minimum, maximum "
    "and where."
)

# Each operation's code, and its partial derivatives given its result and its arguments.
_RULES: dict[str, tuple[str, Callable[..., Sequence[Any]]]] = {
    "add": ("{} + {}", lambda y, a, b: (1, 1)),
    "subtract": ("{} - {}", lambda y, a, b: (1, -1)),
    "multiply": ("{} * {}", lambda y, a, b: (b, a)),
    "divide": ("{} / {}", lambda y, a, b: (1 / b, -y / b)),
    "power": ("{} ** {}", lambda y, a, b: (b * a ** (b - 1), y * np.log(a))),
    "exp": ("exp({})", lambda y, a: (y,)),
    "log": ("log({})", lambda y, a: (1 / a,)),
    "log1p": ("log1p({})", lambda y, a: (1 / (1 + a),)),
    "tanh": ("tanh({})", lambda y, a: (1 - y * y,)),
    "less": ("1.0 * ({} < {})", lambda y, a, b: (0, 0)),
    "less_equal": ("1.0 * ({} <= {})", lambda y, a, b: (0, 0)),
    "equal": ("1.0 * ({} == {})", lambda y, a, b: (0, 0)),
}
_SPELLED_OUT: dict[str, Callable[..., Any]] = {
    "negative": lambda a: -1 * a,
    "positive": lambda a: a,
    "square": lambda a: a * a,
    "sqrt": lambda a: a**0.5,
    "absolute": lambda a: np.maximum(a, -a),
    "maximum": lambda a, b: np.where(a < b, b, a),
    "minimum": lambda a, b: np.where(a < b, a, b),
    "greater": lambda a, b: b < a,
    "greater_equal": lambda a, b: b <= a,
    "not_equal": lambda a, b: 1 - (a == b),
    "invert": lambda a: 1 - a,
    "bitwise_and": lambda a, b: a * b,
    "bitwise_or": lambda a, b: np.maximum(a, b),
}
_WHERE = "where({} != 0, {}, {})"
_QUICK_POWERS = (2, 0.5)  # which the compiler turns into a product and a root


class Term(np.lib.mixins.NDArrayOperatorsMixin):
    """A value in a formula: `code` with its `{}` filled by the `arguments`."""

    number: float | None = None  # of a constant

    def __init__(self, code: str, *arguments: Term, partials: Any = None) -> None:
        self.code, self.arguments, self._partials = code, arguments, partials
        self.varies: bool = code == "flow" or any(a.varies for a in arguments)

    @classmethod
    def of(cls, value: Any) -> Term:
        if isinstance(value, Term):
            return value
        number = np.asarray(value)[()]
        if not isinstance(number, Real | np.bool_):
            kind = "an array" if np.ndim(number) else repr(value)
            raise InputError(
                f"The cost function gives or uses {kind} where one number belongs. Return the "
                "time on one link, and pass values that differ by link as keyword arguments."
            )
        constant = cls(f"({float(number)!r})")
        constant.number = float(number)
        return constant

    @cached_property
    def derivative(self) -> Term:
        """With respect to the flow."""
        if not (self.varies and self.arguments):
            return Term.of(self.varies)
        if self.code == _WHERE:
            test, yes, no = self.arguments
            return Term(_WHERE, test, yes.derivative, no.derivative)
        pairs = zip(self._partials(self, *self.arguments), self.arguments, strict=True)
        return Term.of(sum(partial * a.derivative for partial, a in pairs if a.varies))

    @property
    def slope(self) -> Term:
        """The derivative, or 0 at a point that has none, such as a root at zero flow."""
        return Term(_WHERE, abs(self.derivative) < math.inf, self.derivative, Term.of(0))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Term:
        name, terms = ufunc.__name__, [Term.of(value) for value in inputs]
        if name in _SPELLED_OUT:
            return _SPELLED_OUT[name](*terms)
        if name not in _RULES or method != "__call__":
            raise InputError(f"The cost function calls `{name}`. {ALLOWED}")
        return Term(_RULES[name][0], *terms, partials=_RULES[name][1])

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Term:
        if function is not np.where or len(inputs) != 3:
            raise InputError(f"The cost function calls `{function.__name__}`. {ALLOWED}")
        return Term(_WHERE, *map(Term.of, inputs))

    def __bool__(self) -> NoReturn:
        raise InputError(
            "The cost function branches on the flow or a parameter, with `if`, `min` or `max`. "
            "Use np.where, np.minimum or np.maximum."
        )

    def __float__(self) -> NoReturn:
        raise InputError(f"The cost function calls `float` or the `math` module. {ALLOWED}")


def lift_constants(results: Sequence[Term], first: int) -> list[float]:
    """Turn the terms' constants into parameters from `p[first]` on, and return their values.

    Formulas that differ only in their numbers then have one text, and compile once.
    """
    constants: list[float] = []
    seen: set[int] = set()
    waiting = list(results)
    while waiting:
        term = waiting.pop()
        if term.number is not None:
            term.code = f"p[{first + len(constants)}]"
            constants.append(term.number)
            term.number = None
        elif id(term) not in seen:
            seen.add(id(term))
            quick = term.code == _RULES["power"][0] and term.arguments[1].number in _QUICK_POWERS
            waiting += term.arguments[:1] if quick else term.arguments
    return constants


def source(results: Sequence[Term]) -> str:
    """A function `formula(flow, p)` that returns these terms, each in the shape of the flow."""
    names: dict[int, str] = {}
    lines = ["def formula(flow, p):"]

    def name(term: Term) -> str:
        if term.arguments and id(term) not in names:
            value = term.code.format(*map(name, term.arguments))
            names[id(term)] = f"t{len(names)}"
            lines.append(f"{names[id(term)]} = {value}")
        return names.get(id(term), term.code)

    returned = "".join(f"{name(term)} + 0.0 * flow, " for term in results)
    return "\n    ".join([*lines, f"return {returned}"])


@cache
def defined(text: str) -> Callable[..., Any]:
    """The function that `source` wrote. Equal formulas share one, and so compile once."""
    scope = {**vars(_portable), "__name__": _portable.TRACED, "inf": math.inf, "nan": math.nan}
    exec(text, scope)  # the text holds only the codes above and floats
    return scope["formula"]
