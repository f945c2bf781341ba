"""Drawing without replacement."""

import numpy as np
from numba import uint64

from evocore.kernels.constants import DRAWS
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import derive, fill_bits, reserve
from evocore.kernels.state import Bits, Indices, Scratch, Stream

_32, _LOW = np.uint64(32), np.uint64(2**32 - 1)


@inline
def _scale(stream: Stream, bits: Bits, limit: Bits) -> Bits:
    """32 random bits as a number below the limit, without bias (Lemire, 2019)."""
    product = bits * limit
    if product & _LOW < limit:
        while product & _LOW < (_LOW + uint64(1)) % limit:
            product = (derive(reserve(stream, 1), 0) >> _32) * limit
    return product >> _32


@njit
def draw_subsets(scratch: Scratch, choices: int, size: int, out: Indices) -> None:
    """Fill `out` with rows of `size` different numbers below `choices`, in random order.

    Each row is the start of a Fisher-Yates shuffle, which is uniform whatever order the row
    before has left.
    """
    stream, shuffled, halves = scratch.stream, scratch.shuffled, scratch.bits.view(np.uint32)
    for number in range(scratch.shuffled_count, choices):
        shuffled[number] = number
    scratch.shuffled_count = max(scratch.shuffled_count, choices)
    place = uint64(0)
    for start in range(0, len(out), 2 * DRAWS):
        chosen = out[start : start + 2 * DRAWS]
        fill_bits(stream, scratch.bits[: (len(chosen) + 1) // 2])
        for i in range(len(chosen)):
            pick = place + _scale(stream, uint64(halves[i]), uint64(choices) - place)
            number = shuffled[pick]
            shuffled[pick] = shuffled[place]
            shuffled[place] = chosen[i] = number
            place = place + uint64(1) if place + uint64(1) < uint64(size) else uint64(0)
    # Only the first places, and those of numbers that were chosen, can have changed.
    for number in range(size if len(out) < choices else choices):
        shuffled[number] = number
    if len(out) < choices:
        for number in out:
            shuffled[number] = number
