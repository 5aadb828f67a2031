"""Results that can be laid out as a table."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from nashflow.roads._frozen import Frozen

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, NDArray[Any]]


class Tabular(Frozen, ABC):
    """Every road result that has a `table` has `to_frame` too. Its arrays are read-only."""

    @abstractmethod
    def table(self) -> Table:
        """Named columns of equal length, with the user's own ids."""

    def to_frame(self) -> pd.DataFrame:
        """`table` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.table())
