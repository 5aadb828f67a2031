"""The play loop, its environments and feedback, and continuous time."""

from nashflow.dynamics._online import Online
from nashflow.dynamics._play import play
from nashflow.dynamics._run import Run
from nashflow.dynamics.feedback import AbstractFeedback, Bandit, Drivers

__all__ = ["AbstractFeedback", "Bandit", "Drivers", "Online", "Run", "play"]
