"""The functions that users call. Each command is one of them."""
