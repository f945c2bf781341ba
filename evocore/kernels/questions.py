"""Reading and editing the test."""

from math import inf

from numba import int64

from evocore.kernels._native.instructions import copy
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Floats, Run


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


@njit
def move_entries(run: Run, start: int, stop: int, to: int) -> int:
    """Returns where they end now."""
    if start != to:
        copy(run.test.column[start:stop], run.test.column[to:])
        if not run.cell.binary:
            copy(run.test.strength[start:stop], run.test.strength[to:])
    return to + stop - start


@njit
def add_question(run: Run, targeted: Floats, count: int) -> None:
    """Add a question that activates the `count` beliefs whose entry is not -inf."""
    test, starts, column = run.test, run.test.starts, 0
    while column < test.columns and test.born[column] >= 0:
        column += 1
    test.born[column] = run.setting.questions + test.added
    test.columns = max(test.columns, column + 1)
    test.size, test.added = test.size + 1, test.added + 1
    # From the back, each stretch of rows moves up by the new entries before it.
    stop = int64(starts[len(targeted)])
    starts[len(targeted) + 1] = stop + count
    for belief in range(len(targeted) - 1, -1, -1):
        end = int64(starts[belief + 1])
        starts[belief + 1] = end + count
        if targeted[belief] > -inf:
            move_entries(run, end, stop, end + count)
            stop, count = end, count - 1
            test.column[end + count] = column
            if not run.cell.binary:
                test.strength[end + count] = 1


@njit
def remove_question(run: Run, column: int) -> None:
    test, starts, columns = run.test, run.test.starts, run.test.column
    test.born[column], test.size = -1, test.size - 1
    belief = start = kept = 0
    entries = int64(starts[run.setting.beliefs])
    for entry in range(entries + 1):
        if entry == entries or columns[entry] == column:
            while belief <= run.setting.beliefs and (
                int64(starts[belief + 1]) <= entry or entry == entries
            ):
                starts[belief + 1] = int64(starts[belief + 1]) - (start - kept)
                belief += 1
            kept, start = move_entries(run, start, entry, kept), entry + 1
