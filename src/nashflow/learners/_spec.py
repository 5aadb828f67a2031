"""Learners from text, for the command line and study files."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from nashflow._errors import InputError
from nashflow._wording import did_you_mean
from nashflow.core._checks import number
from nashflow.learners._accelerated import AcceleratedHedge
from nashflow.learners._arep import AREP
from nashflow.learners._base import AbstractLearner
from nashflow.learners._descent import DSMD, Hedge, OMoD
from nashflow.learners._lazy import DualAveraging, OMoMD
from nashflow.learners._optax import Optax
from nashflow.learners._optimistic import Extragradient, Optimistic
from nashflow.learners._regret_matching import RegretMatching
from nashflow.learners.geometry import SmoothedEntropy
from nashflow.learners.steps import Adaptive

_OPTIMISERS = (
    *("adabelief", "adagrad", "adam", "adamax", "amsgrad", "lion", "nadam"),
    *("optimistic_adam_v2", "optimistic_gradient_descent", "radam", "rmsprop", "sgd", "yogi"),
)


def _optax(name: str = "adam", rate: float = 0.01) -> Optax:
    if name not in _OPTIMISERS:
        raise InputError(_unknown("optimiser", str(name), _OPTIMISERS))
    try:
        import optax
    except ImportError:
        raise InputError("This learner needs Optax. Run `pip install optax`.") from None
    return Optax(getattr(optax, name)(float(number("rate", rate))), elementwise=True)


LEARNERS: dict[str, Callable[..., AbstractLearner]] = {
    "hedge": Hedge,
    "omod": OMoD,
    "omomd": OMoMD,
    "dsmd": DSMD,
    "arep": AREP,
    "optimistic": Optimistic,
    "extragradient": Extragradient,
    "dual-averaging": DualAveraging,
    "accelerated-hedge": AcceleratedHedge,
    "regret-matching": RegretMatching,
    "optax": _optax,
}
_FUNCTIONS = {"link", "perturbation"}
_WORDS = {"true": True, "false": False}


def parse_learner(spec: str) -> AbstractLearner:
    """The learner that `name` or `name:key=value,...` describes.

    Examples: `hedge`, `hedge:rate=0.5,decay=0.5`, `omod:rate=adaptive`,
    `dsmd:geometry=smoothed,epsilon=0.1,rate=1,decay=0.3`, `optax:name=adam,rate=0.01`.
    Keys are the learner's own arguments, with `rate` for `step_size`.
    """
    name, _, rest = (part.strip() for part in str(spec).lower().partition(":"))
    name = name.replace("_", "-")
    try:
        if name not in LEARNERS:
            raise InputError(_unknown("learner", name, LEARNERS))
        return _build(LEARNERS[name], _settings(rest))
    except InputError as error:
        message = str(error).replace("`step_size` (`rate`)", "`rate`")
        raise InputError(f"Learner {spec!r}: {message.replace('step_size', 'rate')}") from None


def _settings(text: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = "rate" if key == "step_size" else key
        if not equals or key in settings:
            raise InputError(f"give each setting once, as key=value (rate=0.5), not {item!r}.")
        settings[key] = _value(value)
    return settings


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text, text)


def _build(make: Callable[..., AbstractLearner], settings: dict[str, Any]) -> AbstractLearner:
    arguments = [name for name in inspect.signature(make).parameters if name not in _FUNCTIONS]
    keys = {"rate" if name == "step_size" else name: name for name in arguments}
    if settings.get("geometry") == "smoothed" and "epsilon" in settings:
        settings["geometry"] = SmoothedEntropy(settings.pop("epsilon"))
    for key in settings.keys() - keys.keys():
        hint = " `epsilon` goes with geometry=smoothed." if "geometry" in keys else ""
        raise InputError(_unknown("setting", key, keys) + hint)
    if settings.get("rate") == "adaptive" and "step_size" in arguments:
        settings["rate"] = Adaptive()
    return make(**{keys[key]: value for key, value in settings.items()})


def _unknown(kind: str, word: str, known: Iterable[str]) -> str:
    near = did_you_mean(word, known)
    return f"there is no {kind} {word!r}.{near} Choose from: {', '.join(known)}."
