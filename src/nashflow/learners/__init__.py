"""Update rules, mirror maps and step schedules."""

from nashflow.learners._accelerated import AcceleratedHedge
from nashflow.learners._arep import AREP, replicator_field
from nashflow.learners._base import AbstractLearner, Setting, functions_of, layout, runs_users_code
from nashflow.learners._descent import DSMD, Hedge, OMoD
from nashflow.learners._lazy import DualAveraging, OMoMD
from nashflow.learners._mixed import Learners, Mixed, checked, prepare
from nashflow.learners._optax import Optax
from nashflow.learners._optimistic import Extragradient, Optimistic
from nashflow.learners._regret_matching import RegretMatching
from nashflow.learners._spec import LEARNERS, parse_learner

__all__ = [
    "AREP",
    "DSMD",
    "LEARNERS",
    "AbstractLearner",
    "AcceleratedHedge",
    "DualAveraging",
    "Extragradient",
    "Hedge",
    "Learners",
    "Mixed",
    "OMoD",
    "OMoMD",
    "Optax",
    "Optimistic",
    "RegretMatching",
    "Setting",
    "checked",
    "functions_of",
    "layout",
    "parse_learner",
    "prepare",
    "replicator_field",
    "runs_users_code",
]
