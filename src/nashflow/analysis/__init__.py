"""Regret, bounds, rates and game classes."""

from ._welfare import auto_welfare, welfare, welfare_split
from .classes import classify
from .regrets import (
    best_fixed,
    circulation,
    curl_bounds,
    dynamic_regret,
    player_regret,
    regret,
    regret_bound,
)

__all__ = [
    "auto_welfare",
    "best_fixed",
    "circulation",
    "classify",
    "curl_bounds",
    "dynamic_regret",
    "player_regret",
    "regret",
    "regret_bound",
    "welfare",
    "welfare_split",
]
