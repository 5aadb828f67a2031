"""What every family of link costs provides."""

from abc import ABC, abstractmethod

from nashflow.roads._arrays import Floats


class LinkCost(ABC):
    """Travel time on each link, nondecreasing in the link's own flow."""

    @abstractmethod
    def time(self, flow: Floats) -> Floats:
        """Travel time on each link."""

    @abstractmethod
    def integral(self, flow: Floats) -> Floats:
        """Each link's time, integrated from zero flow: its term of the Rosenthal potential."""
