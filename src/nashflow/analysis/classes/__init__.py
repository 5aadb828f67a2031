"""Which classes a game belongs to."""

from ._classify import Classification, classify
from ._verdict import Verdict

__all__ = ["Classification", "Verdict", "classify"]
