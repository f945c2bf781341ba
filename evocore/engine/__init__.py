"""Turns a batch of runs into kernel calls."""

NUMBERS = 1
"""Raised whenever the same experiment would give other rows."""
