"""The regrets of online monotone optimisation, their comparators and their bounds."""

from ._curl import circulation, curl_bounds
from ._dynamic import dynamic_regret
from ._hindsight import best_fixed
from ._mirror_bound import regret_bound
from ._players import player_regret
from ._regret import regret

__all__ = [
    "best_fixed",
    "circulation",
    "curl_bounds",
    "dynamic_regret",
    "player_regret",
    "regret",
    "regret_bound",
]
