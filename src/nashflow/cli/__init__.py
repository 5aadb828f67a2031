"""Arguments, progress bars and exit codes."""
