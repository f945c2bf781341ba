"""The swept parameters of a scenario's cells: every combination of them, or a list of points."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = Mapping[str, tuple[Any, ...]]
Indices = NDArray[np.integer]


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

    @abstractmethod
    def level_numbers(self, places: Sequence[Indices]) -> dict[str, Indices]:
        """For each parameter, which of its levels the cells at these indices of `shape` have."""


@dataclass(frozen=True)
class Grid(CellTable):
    """Every combination of the levels, with the last axis changing fastest."""

    axes: Values

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    def level_numbers(self, places: Sequence[Indices]) -> dict[str, Indices]:
        return dict(zip(self.axes, places, strict=True))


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

    def level_numbers(self, places: Sequence[Indices]) -> dict[str, Indices]:
        return {key: column[places[0]] for key, column in self._numbers.items()}

    @cached_property
    def _numbers(self) -> dict[str, Indices]:
        numbers: dict[str, Indices] = {}
        for key, column in self.columns.items():
            places = {level: place for place, level in enumerate(self.axes[key])}
            numbers[key] = np.array([places[level] for level in column], np.intp)
        return numbers
