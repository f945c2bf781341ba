"""The evocore command."""
