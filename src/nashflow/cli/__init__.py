"""Arguments, progress bars and exit codes."""

from nashflow.cli._app import main

__all__ = ["main"]
