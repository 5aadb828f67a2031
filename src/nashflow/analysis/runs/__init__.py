"""What a run of learners achieved, what was guaranteed, and at what rate."""
