"""The test's rows as scoring reads them: all of one width, so that no loop's end is a surprise.

A short row is filled up with spare columns. What is left of a long one is read from the test.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from evocore.kernels.blocks import blocks_for
from evocore.kernels.constants import SPARE
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Floats, Run, Test


class Rows(NamedTuple):
    column: NDArray[np.uint16]
    strength: Floats
    width: int
    overflows: bool
    binary: bool
    test: Test


@inline
def rows_of(run: Run) -> Rows:
    test, width = run.test, uint64(run.cell.row_width)
    return Rows(test.row_column, test.row_strength, width, test.overflows, run.cell.binary, test)


@inline
def columns_in_use(run: Run) -> int:
    """In whole lanes. The spare columns come next."""
    return 8 * blocks_for(run.test.columns, 8)


@njit
def even_rows(run: Run) -> None:
    test, width, beliefs = run.test, run.cell.row_width, run.setting.beliefs
    starts, columns, out = test.starts, test.column, test.row_column
    spare, longest, entries = columns_in_use(run), 0, int64(starts[beliefs])
    for belief in range(beliefs):
        longest = max(longest, int64(starts[belief + 1] - starts[belief]))
    test.overflows = longest > width
    # Nothing needs filling up if all rows are full.
    full = beliefs if run.cell.binary and entries == beliefs * width and longest == width else 0
    for entry in range(full * width):
        out[entry] = columns[entry]
    last = uint64(max(entries - 1, 0))
    for belief in range(full, beliefs + 1):
        start, stop, row = starts[belief], starts[belief + 1], uint64(belief * width)
        for place in range(uint64(width)):
            column = columns[min(start + place, last)]
            filler = uint64(spare) + (place + uint64(belief)) % uint64(SPARE)
            out[row + place] = column if start + place < stop else filler
        if not run.cell.binary:
            for place in range(uint64(width)):
                test.row_strength[row + place] = test.strength[min(start + place, last)]
