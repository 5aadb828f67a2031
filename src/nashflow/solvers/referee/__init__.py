"""The one judge of every candidate, whichever method found it."""

from ._responses import BestResponses, respond
from ._rest import Rest, check_rest
from ._verdict import Verdict, judge, judge_own

__all__ = ["BestResponses", "Rest", "Verdict", "check_rest", "judge", "judge_own", "respond"]
