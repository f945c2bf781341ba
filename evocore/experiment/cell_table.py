"""The swept parameters of a scenario's cells: every combination of them, or a list of points."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = Mapping[str, tuple[Any, ...]]


class CellTable(ABC):
    """A row for each cell and a column for each swept parameter.

    The cells fill an array of some `shape`, to which each column broadcasts. So a grid of millions
    is checked and sized without listing its rows.
    """

    axes: Values
    """Each parameter's distinct values, its levels."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def level_numbers(self) -> dict[str, NDArray[np.intp]]:
        """For each parameter, which of its levels each cell has."""


@dataclass(frozen=True)
class Grid(CellTable):
    """Every combination of the levels, with the last axis changing fastest."""

    axes: Values

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @cached_property
    def level_numbers(self) -> dict[str, NDArray[np.intp]]:
        return dict(zip(self.axes, np.indices(self.shape, sparse=True), strict=True))


@dataclass(frozen=True)
class Points(CellTable):
    """The cells one by one, as columns of equal length."""

    columns: Values

    def __post_init__(self) -> None:
        axes = {key: tuple(dict.fromkeys(column)) for key, column in self.columns.items()}
        object.__setattr__(self, "axes", axes)

    @property
    def shape(self) -> tuple[int, ...]:
        (length,) = set(map(len, self.columns.values()))
        return (length,)

    @cached_property
    def level_numbers(self) -> dict[str, NDArray[np.intp]]:
        numbers = {}
        for key, column in self.columns.items():
            places = {level: place for place, level in enumerate(self.axes[key])}
            numbers[key] = np.array([places[level] for level in column], np.intp)
        return numbers
