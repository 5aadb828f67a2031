"""Regret, bounds, rates and game classes."""
