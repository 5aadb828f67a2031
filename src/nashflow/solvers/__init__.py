"""Equilibria and their certificates."""
