"""Which questions each belief activates, for a tile of beliefs.

Each kind writes the rows' questions, one row after another, to `out`, and the number written so
far after each row to `ends`. Those that draw pair by pair first set bits in `scratch.masks`.
"""

import numpy as np
from numba import int32, int64, uint64

from evocore.kernels._native.instructions import count_bits, lowest_bit
from evocore.kernels.binomial import binomial
from evocore.kernels.blocks import blocks_for
from evocore.kernels.constants import DRAWS, TILE
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import below, derive, fill_bits, fraction, reserve, uniform
from evocore.kernels.state import Bits, Indices, Run, Scratch, Stream, Words
from evocore.kernels.subsets import draw_few, draw_subsets

_FEW, _ROUNDS = 20, 9
_NONE, _ALL, _ONE, _63 = (np.uint64(number) for number in (0, 2**64 - 1, 1, 63))


@inline
def _bit(question: int) -> Bits:
    return _ONE << (uint64(question) & _63)


@inline
def _cleared_masks(run: Run, scratch: Scratch, beliefs: int) -> tuple[Words, int]:
    """A row of words for each belief, and how many there are in a row."""
    words = blocks_for(run.setting.questions, 64)
    masks = scratch.masks[0, : beliefs * words]
    masks.fill(0)
    return masks, words


@njit
def _list_bits(masks: Words, out: Indices, ends: Words) -> None:
    count, words = 0, len(masks) // len(ends)
    for belief in range(len(ends)):
        for word in range(words):
            bits = masks[belief * words + word]
            place, count = count, count + count_bits(bits)
            # Eight at a time, whatever is left: writing a few too many is cheaper than asking.
            while place < count:
                for i in range(8):
                    out[uint64(place + i)] = 64 * word + lowest_bit(bits)
                    bits &= bits - _ONE
                place += 8
        ends[belief] = count


@njit
def sparse(run: Run, scratch: Scratch, out: Indices, ends: Words) -> None:
    active, questions = run.cell.active, run.setting.questions
    if active == questions:
        for belief in range(len(ends)):
            row = out[belief * active : (belief + 1) * active]
            for question in range(len(row)):
                row[question] = question
    elif active <= _FEW:
        draw_few(scratch, questions, active, out[: len(ends) * active])
    else:
        draw_subsets(scratch, questions, active, out[: len(ends) * active])
    for belief in range(len(ends)):
        ends[belief] = (belief + 1) * active


@njit
def bernoulli(run: Run, scratch: Scratch, out: Indices, ends: Words, copying: float) -> None:
    """A pair is active with chance `density`, or with chance `copying` as its belief's bit says.

    All 64 bits of a word compare a uniform number with their chance, one binary digit a round.
    The few that are still undecided then get a number each.
    """
    masks, words = _cleared_masks(run, scratch, len(ends))
    chances, undecided = scratch.masks[1], scratch.masks[2]
    density, questions = run.setting.density, run.setting.questions
    for row in range(0, len(masks), words):
        chance = (1 - copying) * density + copying * (uniform(scratch.stream) < density)
        for word in range(words):
            chances[row + word] = _ALL if chance >= 1 else uint64(chance * 2.0**64)
            undecided[row + word] = _ALL if 64 * (word + 1) <= questions else _bit(questions) - _ONE
    for _ in range(_ROUNDS):
        key = reserve(scratch.stream, len(masks))
        for i in range(len(masks)):
            digit, drawn = _NONE - (chances[i] >> _63), derive(key, i)
            masks[i] |= undecided[i] & digit & ~drawn
            undecided[i] &= ~(digit ^ drawn)
            chances[i] <<= _ONE
    for i in range(len(masks)):
        left = undecided[i]
        while left:
            if derive(reserve(scratch.stream, 1), 0) < chances[i]:
                masks[i] |= left & (_NONE - left)
            left &= left - _ONE
    _list_bits(masks, out, ends)


@inline
def share_throws(run: Run, stream: Stream) -> None:
    """How many of the scattered ones fall in each tile."""
    left, beliefs = run.cell.scattered, run.setting.beliefs
    for tile in range(blocks_for(beliefs, TILE)):
        run.test.throws[tile] = binomial(stream, left, min(TILE / (beliefs - tile * TILE), 1.0))
        left -= run.test.throws[tile]


@njit
def scattered(run: Run, scratch: Scratch, out: Indices, ends: Words, tile: int) -> None:
    masks, words = _cleared_masks(run, scratch, len(ends))
    stream, questions, throws = scratch.stream, run.setting.questions, run.test.throws[tile]
    for belief in range(min(len(ends), run.cell.guaranteed - tile * TILE)):
        question = below(stream, questions)
        masks[belief * words + (question >> 6)] |= _bit(question)
    for done in range(0, throws, DRAWS):
        draws = scratch.bits[: throws - done]
        fill_bits(stream, draws)
        for i in range(len(draws)):
            spot = fraction(draws[i]) * len(ends)
            belief = int32(spot)
            draws[i] = int64(belief) * 64 * words + int32((spot - belief) * questions)
        for position in draws:
            masks[position >> uint64(6)] |= _bit(position)
    _list_bits(masks, out, ends)
