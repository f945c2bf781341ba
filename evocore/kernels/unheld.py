"""Drawing beliefs that a child does not hold, at a cost that grows no faster than its size.

A few draws each search the genome. For many, it pays to mark the held beliefs in `scratch.place`
first. If most of the pool is held, the others are listed, and `scratch.place` says where.
"""

from numba import int64, uint64

from evocore.kernels.genome import Form, belief_at, find
from evocore.kernels.jit import inline
from evocore.kernels.rng import below
from evocore.kernels.state import Genome, Scratch

SEARCH, _MARK, _LIST = range(3)


@inline
def choose_method(form: Form, size: int, draws: float) -> int:
    """By rough costs in cycles."""
    searches = draws * form.vacant / max(form.vacant - size, 1) - 1
    if searches * (20 + size / 8) < 2.5 * size:
        return SEARCH
    return _LIST if 2 * size > form.vacant else _MARK


@inline
def release(scratch: Scratch, method: int, belief: int) -> None:
    """The child no longer holds this belief."""
    if method == _MARK:
        scratch.place[belief] = 0
    elif method == _LIST:
        scratch.listed[scratch.listed_count], scratch.place[belief] = belief, scratch.listed_count
        scratch.listed_count += 1


@inline
def hold(scratch: Scratch, method: int, belief: int) -> None:
    if method == _MARK:
        scratch.place[belief] = 1
    elif method == _LIST:
        scratch.listed_count -= 1
        last, position = scratch.listed[scratch.listed_count], scratch.place[belief]
        scratch.listed[position], scratch.place[last] = last, position


@inline
def start_drawing(scratch: Scratch, method: int, form: Form, genome: Genome, size: int) -> None:
    if method != SEARCH:
        for place in range(size):
            scratch.place[belief_at(form, genome, place)] = 1
    if method == _LIST:
        scratch.listed_count = 0
        for belief in range(form.vacant):
            if not scratch.place[belief]:
                release(scratch, method, belief)


@inline
def stop_drawing(scratch: Scratch, method: int, form: Form, genome: Genome, size: int) -> None:
    if method == _MARK:
        for place in range(size):
            scratch.place[belief_at(form, genome, place)] = 0
    elif method == _LIST:
        scratch.place[: form.vacant] = 0


@inline
def draw_unheld(scratch: Scratch, method: int, form: Form, genome: Genome, guess: int) -> int:
    """`guess` is uniform over the whole pool. It is drawn ahead, so that nothing waits for it."""
    if method == _LIST:
        return int(int64(scratch.listed[below(scratch.stream, scratch.listed_count)]))
    while (
        scratch.place[uint64(guess)] > 0
        if method == _MARK
        else find(form, genome, guess) < form.capacity
    ):
        guess = below(scratch.stream, form.vacant)
    return guess
