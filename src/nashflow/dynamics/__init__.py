"""The play loop, its environments and feedback, and continuous time."""
