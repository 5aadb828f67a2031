"""A grid of learning runs, shared out among workers and resumable."""
