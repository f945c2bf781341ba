"""Plug-ins: from a user's functions to a checked, self-contained source."""
