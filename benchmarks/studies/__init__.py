"""Plots, reports, sweeps and the papers' experiments."""
