"""Road assignment and modelling."""
