"""The ways in which a call fails on purpose."""

from typing import Any


class InputError(ValueError):
    """Bad input. The message names the file, line or argument, the cause and the remedy."""


class NotConverged(RuntimeError):
    """A tolerance was not reached. `result` holds what was, marked as not converged."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a run. `result` holds what was reached, marked as not converged."""

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.result = result


class UnusedWork(UserWarning):
    """A folder holds stored work that a call could not tell to be its own."""
