"""Reading networks and writing results."""
