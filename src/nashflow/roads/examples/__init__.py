"""Networks that need no download. `read` takes them by name, and these functions return them."""

from collections.abc import Callable

from nashflow import roads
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
