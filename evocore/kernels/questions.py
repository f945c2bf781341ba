"""Reading and editing the test."""

from numba import int64, uint32, uint64

from evocore.kernels._native.instructions import copy
from evocore.kernels.constants import EPSILON
from evocore.kernels.jit import inline, njit
from evocore.kernels.rows import even_rows
from evocore.kernels.state import Indices, Run


@inline
def strength_of(run: Run, entry: int) -> float:
    return 1.0 if run.cell.binary else run.test.strength[entry]


@inline
def exposure(run: Run, belief: int) -> float:
    """Σ_q A(b, q)"""
    start, stop, total = run.test.starts[belief], run.test.starts[belief + 1], 0.0
    if run.cell.binary:
        return float(stop - start)
    for entry in range(start, stop):
        total += run.test.strength[entry]
    return total


@inline
def is_hidden(run: Run, belief: int) -> bool:
    """Whether no question activates the belief."""
    start, stop = run.test.starts[belief], run.test.starts[belief + uint32(1)]
    if run.cell.binary or start == stop:
        return bool(start == stop)
    return run.test.strength[start] <= EPSILON and exposure(run, belief) <= EPSILON


@njit
def move_entries(run: Run, start: int, stop: int, to: int) -> int:
    """Returns where they end now."""
    if start != to:
        copy(run.test.column[start:stop], run.test.column[to:])
        if not run.cell.binary:
            copy(run.test.strength[start:stop], run.test.strength[to:])
    return to + stop - start


@njit
def add_question(run: Run, targets: Indices) -> None:
    """Add a question that activates these beliefs, which are in ascending order."""
    test, starts, column = run.test, run.test.starts, 0
    while column < test.columns and test.born[column] >= 0:
        column += 1
    test.born[column] = run.setting.questions + test.added
    test.columns = max(test.columns, column + 1)
    test.size, test.added = test.size + 1, test.added + 1
    # From the back, each stretch of rows moves up by the new entries before it.
    later = starts[: run.setting.beliefs + 2]
    stop = int64(later[-1])
    for before in range(len(targets) - 1, -1, -1):
        stretch, later = later[targets[before] + 1 :], later[: targets[before] + 1]
        start = int64(stretch[0])
        move_entries(run, start, stop, start + before + 1)
        test.column[start + before], stop = column, start
        if not run.cell.binary:
            test.strength[start + before] = 1
        for row in range(len(stretch)):
            stretch[row] += uint64(before + 1)
    for belief in targets:
        even_rows(run, belief, belief + 1)


@njit
def remove_question(run: Run, column: int) -> None:
    test, starts, beliefs = run.test, run.test.starts, run.setting.beliefs
    test.born[column], test.size = -1, test.size - 1
    shortened = run.scratch[0].listed
    # Each stretch of entries moves down by those that were removed before it.
    columns, belief, start, removed = test.column[: int64(starts[beliefs])], 0, 0, 0
    for entry in range(len(columns)):
        if columns[entry] == column:
            while int64(starts[belief + 1]) <= entry:
                starts[belief + 1], belief = int64(starts[belief + 1]) - removed, belief + 1
            move_entries(run, start, entry, start - removed)
            shortened[removed], start, removed = belief, entry + 1, removed + 1
    move_entries(run, start, len(columns), start - removed)
    for later in range(belief + 1, beliefs + 2):
        starts[later] = int64(starts[later]) - removed
    for belief in shortened[:removed]:
        even_rows(run, belief, belief + 1)
