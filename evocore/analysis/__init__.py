"""Statistics on the engine's columns."""
