"""Learners and their dynamics, in games and on roads."""
