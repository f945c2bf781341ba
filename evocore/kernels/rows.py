"""The test's rows as scoring reads them: all of one width, so that no loop's end is a surprise.

A short row is filled up with spare columns. What is left of a long one is read from the test.
In a dense test a row has an entry for every column instead: 1 if it is active, else 0.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint32, uint64
from numpy.typing import NDArray

from evocore.kernels._native.instructions import copy
from evocore.kernels.blocks import blocks_for
from evocore.kernels.constants import SPARE
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Floats, Run, Test, Words


class Rows(NamedTuple):
    column: NDArray[np.uint16]
    strength: Floats
    width: int
    overflows: bool
    binary: bool
    starts: Words
    test: Test


@inline
def rows_of(run: Run, masks: bool) -> Rows:
    """A reader who cannot use the `masks` of a dense test gets rows of no width."""
    test, cell = run.test, run.cell
    width = uint64(cell.row_width if masks or not cell.dense else 0)
    overflows = test.overflows or (cell.dense and not masks)
    return Rows(
        test.row_column, test.row_strength, width, overflows, cell.binary, test.starts, test
    )


@inline
def overflow_of(rows: Rows, belief: int) -> tuple[int, int]:
    """The test's entries that the belief's row has no room for."""
    stop = rows.starts[belief + uint32(1)]
    return min(rows.starts[belief] + rows.width, stop), stop


@inline
def columns_in_use(run: Run, lanes: int) -> int:
    return lanes * blocks_for(run.test.columns, lanes)


@njit
def even_rows(run: Run, first: int, stop: int) -> None:
    """Bring these beliefs' rows up to date with the test."""
    test, width, spare = run.test, uint64(run.cell.row_width), uint32(run.cell.spare_column)
    starts, longest = test.starts[first : stop + 1], uint64(0)
    for i in range(stop - first):
        longest = max(longest, starts[i + 1] - starts[i])
    test.overflows |= longest > width
    out, strengths = (
        test.row_column[first * int64(width) :],
        test.row_strength[first * int64(width) :],
    )
    if run.cell.dense:
        out[: (stop - first) * int64(width)] = 0
        for i in range(stop - first):
            row = out[i * int64(width) :]
            for column in test.column[starts[i] : starts[i + 1]]:
                row[column] = 1
        return
    if (
        run.cell.binary
        and longest == width
        and starts[-1] - starts[0] == width * uint64(stop - first)
    ):
        for entry, column in enumerate(test.column[starts[0] : starts[-1]]):
            out[entry] = column
        return
    for entry in range((stop - first) * int64(width)):
        out[entry] = spare + uint32(entry % SPARE)
    columns = test.column
    for i in range(stop - first):
        start, row = starts[i], uint64(i) * width
        length = min(starts[i + 1] - start, width)
        for place in range(length):
            out[row + place] = columns[start + place]
        if not run.cell.binary:
            copy(test.strength[start : start + length], strengths[row:])
