"""The play loop, its environments and feedback, and continuous time."""

from nashflow.dynamics._flow import Trajectory, projected_dynamics, replicator
from nashflow.dynamics._live import Live
from nashflow.dynamics._online import Online
from nashflow.dynamics._perturbation import perturbation
from nashflow.dynamics._play import play
from nashflow.dynamics._run import Run
from nashflow.dynamics.feedback import AbstractFeedback, Bandit, Drivers

__all__ = [
    "AbstractFeedback",
    "Bandit",
    "Drivers",
    "Live",
    "Online",
    "Run",
    "Trajectory",
    "perturbation",
    "play",
    "projected_dynamics",
    "replicator",
]
