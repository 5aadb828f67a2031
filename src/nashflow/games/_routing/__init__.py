"""The routing game: the one bridge between road networks and JAX."""
