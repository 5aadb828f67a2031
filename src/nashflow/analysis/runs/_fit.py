"""The power law that a measure follows."""

from dataclasses import dataclass

import numpy as np
import scipy

from nashflow._errors import InputError
from nashflow.core._checks import number

from ._curve import Curve

_FEWEST_ROUNDS = 3


@dataclass(frozen=True, repr=False)
class Rate:
    """The fit `constant * t ** slope` over rounds `first` to `last`.

    Attributes:
        interval: The slope's confidence interval over runs, or None with a single run. It covers
            the chance in the runs, and says nothing about whether a power law is the right shape.
        misfit: The root mean square distance of the mean from the fit, in powers of ten.
    """

    slope: float
    interval: tuple[float, float] | None
    confidence: float
    constant: float
    misfit: float
    first: int
    last: int

    def __repr__(self) -> str:
        doubt = "one run"
        if self.interval is not None:
            low, high = self.interval
            doubt = f"{100 * self.confidence:g}% interval {low:.3f} to {high:.3f}"
        return f"slope {self.slope:.3f} ({doubt}) over rounds {self.first:,} to {self.last:,}"


def fit_rate(
    curve: Curve, first: int | None = None, last: int | None = None, *, confidence: float = 0.95
) -> Rate:
    """Fit a line to the logarithm of the mean over runs, against that of the round.

    Every stretch of log t counts the same, however densely it was recorded. The interval comes
    from leaving out one run at a time (the jackknife), with Student's t.

    Args:
        curve: What `measure` returned.
        first: The first round to fit; by default a tenth of `last`.
        last: The last round to fit; by default the last before the curve meets its rounding floor.
    """
    if not isinstance(curve, Curve) or curve.mean.ndim != 1:
        raise InputError("`curve` must have one number a round, as nf.measure(run, 'gap') does.")
    level = float(number("confidence", confidence, 0, 1))
    window = _window(curve, first, last)
    step, runs = curve.step[window], curve.by_run[:, window]
    x, y = np.log(step), np.log(runs.mean(axis=0))
    weight = np.gradient(x) * np.r_[0.5, np.ones(x.size - 2), 0.5] / (x[-1] - x[0])
    centred = x - weight @ x
    lever = weight * centred / (weight @ centred**2)
    slope = float(lever @ y)
    offset = weight @ (y - slope * x)
    misfit = float(np.sqrt(weight @ (y - slope * x - offset) ** 2) / np.log(10))
    reach = _half_width(runs, lever, level)
    interval = None if reach is None else (slope - reach, slope + reach)
    return Rate(slope, interval, level, float(np.exp(offset)), misfit, int(step[0]), int(step[-1]))


def _window(curve: Curve, first: int | None, last: int | None) -> np.ndarray:
    step, usable = curve.step, np.isfinite(curve.mean) & (curve.mean > curve.floor)
    if last is None:
        begun = np.maximum.accumulate(usable) & (step >= number("first", first or 1))
        last = int(step[np.cumsum(begun & ~usable) == 0].max(initial=1))
    end = number("last", last)
    start = end / 10 if first is None else number("first", first)
    window = (step >= start) & (step <= end)
    if (spoilt := np.flatnonzero(window & ~usable)).size:
        raise InputError(
            f"{curve.name!r} is {curve.mean[spoilt[0]]:.3g} in round {step[spoilt[0]]}, and a rate "
            "needs finite values above rounding error. Choose `first` and `last` to leave it out."
        )
    if window.sum() < _FEWEST_ROUNDS:
        raise InputError(
            f"A rate needs {_FEWEST_ROUNDS} recorded rounds, but there are {window.sum()} from "
            f"{start:g} to {end:g}. Record more, or widen `first` and `last`."
        )
    return window


def _half_width(runs: np.ndarray, lever: np.ndarray, level: float) -> float | None:
    count = len(runs)
    if count == 1:
        return None
    others = (runs.sum(axis=0) - runs) / (count - 1)
    if (others <= 0).any():  # One run carries the whole mean.
        return np.inf
    error = np.sqrt((count - 1) * np.var(np.log(others) @ lever))
    return float(scipy.special.stdtrit(count - 1, 0.5 + level / 2) * error)
