"""What an experiment returns."""

from typing import Any, NamedTuple


class Findings(NamedTuple):
    """The numbers beside a picture.

    Attributes:
        figures: The results in brief, by label: numbers, texts, or lists of them.
        table: What the picture shows, as columns of equal length.
    """

    figures: dict[str, Any]
    table: dict[str, Any]
