"""What is known about one property of a game."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nashflow.analysis._results import Result

Status = Literal["proved", "refuted", "unrefuted"]

_FIGURES = {
    "modulus": "modulus",
    "lipschitz": "Lipschitz",
    "weights": "weights",
    "smoothness": "(lambda, mu)",
    "price_of_anarchy": "price of anarchy at most",
}
_MOST_SHOWN = 6


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """One property's status, and the figures that go with it.

    Figures beside "proved" are exact. Beside "unrefuted" they fit every point that was tried.

    Attributes:
        status: "proved" by an exact argument, "refuted" by `witness`, or else "unrefuted".
        reason: The argument, or what to check of the witness.
        witness: The points that refute the property, by the names used in `reason`.
        modulus: The least `<F(x) - F(y), x - y>` / |x - y|^2.
        lipschitz: The greatest |F(x) - F(y)| / |x - y|, along the set's own directions.
        weights: Positive weights of the players, which sum to 1.
        smoothness: (lambda, mu).
        price_of_anarchy: lambda / (1 - mu), if no total cost was negative and mu < 1.
    """

    status: Status
    reason: str
    witness: dict[str, Any] | None = None
    modulus: float | None = None
    lipschitz: float | None = None
    weights: np.ndarray | None = None
    smoothness: tuple[float, float] | None = None
    price_of_anarchy: float | None = None

    @property
    def summary(self) -> str:
        """The figures, or the reason if there are none or the property is refuted."""
        known = {label: getattr(self, name) for name, label in _FIGURES.items()}
        shown = [f"{label} {_text(value)}" for label, value in known.items() if value is not None]
        return ", ".join(shown) if shown and self.status != "refuted" else self.reason

    def __repr__(self) -> str:
        return f"{self.status}: {self.summary}"


NO_COUNTEREXAMPLE = "the search found no counterexample"
NO_COSTS = Verdict("unrefuted", "not tested, as the game has a map but no costs")


def _text(value: Any) -> str:
    if np.ndim(value) == 0:
        return f"{value:.6g}"
    more = ["..."] * (len(value) > _MOST_SHOWN)
    return f"({', '.join([*map(_text, value[:_MOST_SHOWN]), *more])})"
