"""Drawing without replacement."""

import numpy as np
from numba import uint32, uint64

from evocore.kernels.jit import njit
from evocore.kernels.rng import derive, fill_bits, reserve
from evocore.kernels.state import Indices, Scratch

_32, _LOW = np.uint64(32), np.uint64(2**32 - 1)


@njit
def fill_below(scratch: Scratch, limit: int, out: Indices) -> None:
    """Uniform numbers from 32 random bits each, without bias (Lemire, 2019)."""
    stream, halves, span = scratch.stream, scratch.bits.view(np.uint32), uint64(uint32(limit))
    for start in range(0, len(out), len(halves)):
        part, least = out[start : start + len(halves)], uint32(_LOW)
        fill_bits(stream, scratch.bits[: (len(part) + 1) // 2])
        for i in range(len(part)):
            part[i] = uint64(halves[i]) * span >> _32
            least = min(least, uint32(halves[i] * span))
        for i in range(len(part) if least < limit else 0):
            product = uint64(halves[i]) * span
            while product & _LOW < (_LOW + uint64(1)) % span:
                product = (derive(reserve(stream, 1), 0) >> _32) * span
            part[i] = product >> _32


@njit
def draw_few(scratch: Scratch, choices: int, size: int, out: Indices) -> None:
    """As `draw_subsets` but in no fair order, by Floyd's method. Quicker for short rows."""
    picks, rows = scratch.offsets, len(out) // size
    for place in range(size):
        new, last = picks[place * rows :][:rows], uint32(choices - size + place)
        fill_below(scratch, last + 1, new)
        for before in range(place):
            old = picks[before * rows :]
            for row in range(rows):
                new[row] = max(new[row], uint32(last * (new[row] == old[row])))
        for row in range(rows):
            out[uint64(row * size + place)] = new[row]


@njit
def draw_subsets(scratch: Scratch, choices: int, size: int, out: Indices) -> None:
    """Fill `out` with up to 256 rows of `size` different numbers below `choices`, in random order.

    Each row is the start of a Fisher-Yates shuffle, which is uniform whatever order the row
    before has left.
    """
    shuffled, picks, rows = scratch.shuffled, scratch.offsets, len(out) // size
    for number in range(scratch.shuffled_count, choices):
        shuffled[number] = number
    scratch.shuffled_count = max(scratch.shuffled_count, choices)
    for place in range(size):
        fill_below(scratch, choices - place, picks[place * rows :][:rows])
    for row in range(rows):
        chosen, at = out[row * size :], uint64(row)
        for place in range(size):
            pick = uint64(place) + picks[at]
            number = shuffled[pick]
            shuffled[pick] = shuffled[place]
            shuffled[place] = chosen[place] = number
            at += uint64(rows)
    # Only the first places, and those of numbers that were chosen, can have changed.
    for number in range(size if len(out) < choices else choices):
        shuffled[number] = number
    if len(out) < choices:
        for number in out:
            shuffled[number] = number
