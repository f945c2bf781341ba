"""Reading and editing the test, in whichever of its two forms the cell keeps it."""

from math import inf

from evocore.kernels.arrays import copy
from evocore.kernels.blocks import blocks_for
from evocore.kernels.jit import inline, kernel, word
from evocore.kernels.native.scalar import count_bits, lowest_bit, rolled
from evocore.kernels.state import Bits, Floats, Indices, Run, Scratch, Words

_ONE, _63 = word(1), word(63)


@inline
def bit(position: Bits) -> Bits:
    """The bit for a column within its word."""
    return _ONE << (position & _63)


@inline
def list_bits(mask: Words, out: Indices) -> int:
    """Write the positions of a mask's set bits, and return how many there are."""
    count = 0
    for at in range(len(mask)):
        bits, place = mask[at], count
        count += count_bits(bits)
        # Eight at a time, whatever is left: writing a few too many is cheaper than asking.
        while True:
            rolled()
            for i in range(8):
                out[place + i] = 64 * at + lowest_bit(bits)
                bits &= bits - _ONE
            place += 8
            if not bits:
                break
    return count


@kernel
def read_row(run: Run, scratch: Scratch, belief: int) -> int:
    """Put a belief's activations in `scratch.column` and `scratch.strength`; return how many."""
    test = run.test
    if run.cell.masked:
        count = list_bits(test.masks[belief][: blocks_for(test.columns, 64)], scratch.column)
        for entry in range(count):
            scratch.strength[entry] = 1
        return count
    start, stop = test.starts[belief], test.starts[belief + 1]
    copy(test.column[start:stop], scratch.column)
    copy(test.strength[start:stop], scratch.strength)
    return int(stop - start)


@kernel
def exposure(run: Run, belief: int) -> float:
    """Σ_q A(b, q)"""
    test, total = run.test, 0.0
    if run.cell.masked:
        for at in range(run.cell.most_words):
            total += count_bits(test.masks[belief, at])
    else:
        for entry in range(test.starts[belief], test.starts[belief + 1]):
            total += test.strength[entry]
    return total


@kernel
def add_question(run: Run, targeted: Floats, count: int) -> None:
    """Add a question that activates the `count` beliefs whose entry is not -inf."""
    test, column = run.test, 0
    while column < test.columns and test.born[column] >= 0:
        column += 1
    test.born[column] = run.setting.questions + test.added
    test.columns, test.size, test.added = (
        max(test.columns, column + 1),
        test.size + 1,
        test.added + 1,
    )
    if run.cell.masked:
        for belief in range(len(targeted)):
            test.masks[belief, column // 64] |= bit(column) * (targeted[belief] > -inf)
        return
    # From the back, each row moves up by the new entries before it.
    for belief in range(len(targeted) - 1, -1, -1):
        stop = test.starts[belief + 1]
        test.starts[belief + 1] = stop + count
        if targeted[belief] > -inf:
            count -= 1
            test.column[stop + count], test.strength[stop + count] = column, 1
        for entry in range(stop - 1, test.starts[belief] - 1, -1):
            test.column[entry + count] = test.column[entry]
            test.strength[entry + count] = test.strength[entry]


@kernel
def remove_question(run: Run, column: int) -> None:
    test = run.test
    test.born[column], test.size = -1, test.size - 1
    if run.cell.masked:
        for belief in range(run.setting.beliefs):
            test.masks[belief, column // 64] &= ~bit(column)
        return
    kept = stop = 0
    for belief in range(run.setting.beliefs):
        start, stop = stop, test.starts[belief + 1]
        for entry in range(start, stop):
            test.column[kept], test.strength[kept] = test.column[entry], test.strength[entry]
            kept += test.column[kept] != column
        test.starts[belief + 1] = kept
