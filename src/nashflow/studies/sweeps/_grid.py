"""The axes of a sweep, checked, and the tasks that they multiply out to."""

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nashflow import learners as rules
from nashflow._errors import InputError
from nashflow.core import Game
from nashflow.core._checks import number, whole
from nashflow.roads._network import Network
from nashflow.studies.sweeps._task import Case, Settings

MOST_TASKS = 100_000
MOST_SEEDS = 100_000


@dataclass(frozen=True)
class Cell:
    """One task, and the labels of its rows in the table."""

    labels: dict[str, Any]
    case: Case
    settings: Settings


def cases_of(subject: Any, scenarios: Mapping[str, Any] | None) -> dict[str, Case]:
    """What is played, by the name that the table gives it."""
    if scenarios is not None and not isinstance(subject, Network):
        raise InputError("`scenarios` change one road network. Give several games as {name: game}.")
    if scenarios is not None:
        cases = {str(name): Case(subject, change) for name, change in scenarios.items()}
    else:
        named = subject if isinstance(subject, Mapping) else {"base": subject}
        cases = {str(name): Case(one) for name, one in named.items()}
    for name in _axis("scenarios", list(cases)):
        _check_case(name, cases[name])
    return cases


def _check_case(name: str, case: Case) -> None:
    if not isinstance(case.subject, Game | Network):
        raise InputError(f"{name!r} is a {type(case.subject).__name__}. Give a Game or a Network.")
    try:
        case.changed()
    except InputError as error:
        raise InputError(f"Scenario {name!r}: {error}") from None


def cells_of(
    cases: Mapping[str, Case],
    learners: Any = "hedge",
    rates: Any = None,
    noise: Any = 0.0,
    seeds: Any = 1,
    steps: Any = 200,
    measures: Mapping[str, Callable[..., Any]] | None = None,
) -> list[Cell]:
    """Every combination of case, learner, rate and noise."""
    named = _named(learners)
    rates = [
        None if rate is None else _plain("rates", rate, "()") for rate in _axis("rates", rates)
    ]
    noise = [_plain("noise", level, "[)") for level in _axis("noise", noise)]
    if (size := len(cases) * len(named) * len(rates) * len(noise)) > MOST_TASKS:
        raise InputError(
            f"The grid has {size:,} tasks, over the limit of {MOST_TASKS:,}. Split it."
        )
    shared = _seeds(seeds), whole("steps", steps), dict(measures or {})
    variants = [(name, *made) for name, one in named.items() for made in _variants(one, rates)]
    return [
        Cell(
            {"scenario": scenario, "learner": name, "rate": rate or math.nan, "noise": level},
            cases[scenario],
            Settings(learner, level, *shared),
        )
        for scenario, (name, rate, learner), level in itertools.product(cases, variants, noise)
    ]


def _axis(name: str, values: Any) -> list[Any]:
    """One value or many, as a list without repeats."""
    values = list(values) if _is_many(values) else [values]
    if not values:
        raise InputError(f"`{name}` is empty. Give at least one.")
    for value, count in Counter(map(str, values)).items():
        if count > 1:
            raise InputError(f"`{name}` holds {value} more than once. Keep one.")
    return values


def _is_many(values: Any) -> bool:
    return isinstance(values, list | tuple | range) or getattr(values, "ndim", 0) > 0


def _plain(name: str, value: Any, ends: str) -> float:
    return float(number(name, str(value) if _is_many(value) else value, ends=ends))


def _seeds(seeds: Any) -> tuple[int, ...]:
    count = len(seeds) if _is_many(seeds) else whole("seeds", seeds)
    if count > MOST_SEEDS:
        raise InputError(f"`seeds` asks for {count:,} runs, over the limit of {MOST_SEEDS:,}.")
    listed = _axis("seeds", seeds) if _is_many(seeds) else range(count)
    return tuple(whole("seeds", seed, 0) for seed in listed)


def _named(learners: Any) -> dict[str, Any]:
    if isinstance(learners, Mapping):
        return dict(
            zip(_axis("learners", list(map(str, learners))), learners.values(), strict=True)
        )
    listed = learners if isinstance(learners, list | tuple) else [learners]
    names = [
        one if isinstance(one, str) else getattr(one, "__name__", type(one).__name__)
        for one in listed
    ]
    return dict(zip(_axis("learners", names), listed, strict=True))


def _variants(learner: Any, rates: list[float | None]) -> list[tuple[float | None, Any]]:
    """A learner at each rate; or just once, if it has its own rate or takes none."""
    if isinstance(learner, str):
        name, _, settings = learner.partition(":")
        return [
            (rate, rules.parse_learner(f"{name}:{settings},rate={rate!r}" if rate else learner))
            for rate in (rates if _takes_rate(name, settings) else [None])
        ]
    if _is_learner(learner):
        return [(None, learner)]
    if callable(learner):
        return [(rate, _made(learner, rate)) for rate in rates]
    raise InputError(
        f"`learners` holds {learner!r}. Give a name such as 'hedge', a learner, or a function "
        "from a rate to a learner."
    )


def _is_learner(value: Any) -> bool:
    """Whether `value` is a learner, or a list with one for each player."""
    each = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(one, rules.AbstractLearner) for one in each)


def _made(make: Callable[..., Any], rate: float | None) -> Any:
    arguments = () if rate is None else (rate,)
    try:
        inspect.signature(make).bind(*arguments)
    except TypeError as error:
        raise InputError(f"A function in `learners` does not fit `rates`: {error}.") from None
    return make(*arguments)


def _takes_rate(name: str, settings: str) -> bool:
    make = rules.LEARNERS.get(name.strip().lower().replace("_", "-"))
    given = {setting.partition("=")[0].strip().lower() for setting in settings.split(",")}
    words = {"rate", "step_size"}
    return bool(make and words & set(inspect.signature(make).parameters) and not words & given)
