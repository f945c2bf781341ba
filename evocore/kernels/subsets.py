"""Drawing without replacement."""

import numpy as np
from numba import float32, int32, uint32, uint64

from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import derive, fill_bits, reserve
from evocore.kernels.state import Indices, Scratch

_32, _LOW = np.uint64(32), np.uint64(2**32 - 1)
_SPLIT = 512
"""Up to here single precision tells the two digits of a draw apart exactly."""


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


@inline
def _fill_two_below(scratch: Scratch, limit: int, first: Indices, second: Indices) -> None:
    """Numbers below the limit and below the next, as the two digits of one draw."""
    fill_below(scratch, limit * (limit + 1), first)
    base, inverse = int32(limit), float32(1 / limit)
    for i in range(len(first)):
        both = int32(first[i])
        second[i] = digit = int32((float32(both) + float32(0.5)) * inverse)
        first[i] = int32(both - digit * base)


@njit
def draw_few(scratch: Scratch, choices: int, size: int, out: Indices) -> None:
    """As `draw_subsets` but in no fair order, by Floyd's method. Quicker for short rows."""
    picks, rows = scratch.offsets, len(out) // size
    for place in range(size):
        new, last = picks[place * rows :][:rows], uint32(choices - size + place)
        if choices > _SPLIT or (place == size - 1 and size % 2):
            fill_below(scratch, last + 1, new)
        elif place % 2 == 0:
            _fill_two_below(scratch, last + 1, new, picks[(place + 1) * rows :])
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
