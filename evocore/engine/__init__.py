"""Turns a batch of runs into kernel calls."""

NUMBERS = 2
"""Raised whenever the same experiment would give other rows."""
