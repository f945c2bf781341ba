"""From what a user typed to one validated, immutable experiment."""
