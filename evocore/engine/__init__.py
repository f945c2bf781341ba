"""Turns a batch of runs into kernel calls."""

ENGINE_VERSION = 2
"""Raised whenever the same experiment would give other rows."""
