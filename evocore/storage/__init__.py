"""Result folders on disk. docs/results.md describes the format."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
"""A table's columns or a simulation's state, which may still be on the disk."""
