from . import plot as plot
from .reproductions._reproduce import reproduce as reproduce
from .sweeps._study import read_study as read_study
from .sweeps._sweep import sweep as sweep
