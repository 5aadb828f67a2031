"""Solving and analysing games."""
