"""What the players get to see of each round."""

from nashflow.dynamics.feedback._bandit import Bandit
from nashflow.dynamics.feedback._base import AbstractFeedback, Full, Turn
from nashflow.dynamics.feedback._drivers import Drivers

__all__ = ["AbstractFeedback", "Bandit", "Drivers", "Full", "Turn"]
