"""Networks that need no download. `read` takes them by name, and these functions return them."""

from collections.abc import Callable
from inspect import signature

from nashflow import roads
from nashflow._errors import InputError
from nashflow._wording import did_you_mean, settings
from nashflow.roads._network import Network
from nashflow.roads.examples import _city, _textbook
from nashflow.roads.examples._tables import Example

EXAMPLES: dict[str, Callable[..., Example]] = {
    "pigou": _textbook.pigou,
    "braess": _textbook.braess,
    "seven-node": _textbook.seven_node,
    "city": _city.city,
}

__all__ = ["braess", "city", "pigou", "seven_node"]


def example_named(spec: str) -> Example:
    """The tables of the example that text such as "city:links=20000,seed=3" names."""
    name, _, tail = spec.partition(":")
    if (make := EXAMPLES.get(name.lower())) is None:
        remedy = did_you_mean(name.lower(), EXAMPLES) or " Check the path."
        examples = ", ".join(EXAMPLES)
        raise InputError(f"{spec}: no such file, folder or example ({examples}).{remedy}")
    kinds = {key: p.annotation for key, p in signature(make).parameters.items()}
    if tail and not kinds:
        raise InputError(f"{spec}: this example has no settings. Write just {name!r}.")
    return make(**settings(tail, kinds))


def pigou() -> Network:
    """One trip and two roads, of time 1 and of time `flow`. The price of anarchy is 4/3."""
    return roads.read("pigou")


def braess() -> Network:
    """Six trips that each take 92, and would take 83 without the link from a to b."""
    return roads.read("braess")


def seven_node() -> Network:
    """Two populations of unit mass, each with three routes, on Krichene's polynomial network."""
    return roads.read("seven-node")


def city(links: int = 2000, seed: int = 0, zones: int = 0) -> Network:
    """A city of about this many links, in minutes, kilometres and vehicles per hour.

    Args:
        links: From 100 up.
        seed: The same seed gives the same city.
        zones: How many; 0 suits the size.
    """
    return roads.read(f"city:links={links},seed={seed},zones={zones}")
