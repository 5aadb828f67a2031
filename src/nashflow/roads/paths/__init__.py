"""Shortest paths from many origins at once, by a customisable contraction hierarchy."""
