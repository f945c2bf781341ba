"""Result folders on disk. docs/results.md describes the format."""
