"""`nashflow assign`."""


def assign() -> None:
    """Find the equilibrium flows on a road network."""
