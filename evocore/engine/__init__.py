"""Turns a batch of runs into kernel calls."""

ENGINE_VERSION = 3
"""Raised whenever the same experiment would give other rows."""
