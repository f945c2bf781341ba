"""Cutting a step into blocks of fixed size, which any thread can take.

A step's `prange` counts the blocks that finish, because Numba loses exceptions on its threads.
"""

from collections.abc import Callable

from numba import get_thread_id, prange

from evocore.kernels._native.instructions import prefetch
from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import inline, pasted
from evocore.kernels.state import Indices, Run, Scratch


@inline
def blocks_for(items: int, size: int) -> int:
    return (items + size - 1) // size


@inline
def genotype_blocks(run: Run) -> int:
    return blocks_for(run.population.size, BLOCK)


@inline
def bounds(block: int, size: int, items: int) -> tuple[int, int]:
    return block * size, min((block + 1) * size, items)


@inline
def fetch_traits(run: Run, slots: Indices) -> None:
    """Asking for all at once is quicker than waiting for each, if they are in no cache."""
    if run.population.size > 16 * BLOCK:
        for slot in slots:
            prefetch(run.genotypes.traits[slot], 0)


@inline
def is_serial(run: Run, blocks: int) -> bool:
    """Waking threads costs more than a small run's whole generation does."""
    return run.threads == 1 or blocks <= 1


@inline
def check_finished(finished: int, blocks: int) -> None:
    if finished != blocks:
        raise RuntimeError("A kernel failed on one of its threads. With threads=1 it says why.")


@pasted
def in_blocks(run: Run, step: Callable[[Run, Scratch, int], None], blocks: int) -> None:
    """Take a step for each block, on the run's threads if the calling kernel is `parallel`."""
    if is_serial(run, blocks):
        for block in range(blocks):
            step(run, run.scratch[0], block)
    else:
        finished = 0
        for block in prange(blocks):
            step(run, run.scratch[get_thread_id()], block)
            finished += 1
        check_finished(finished, blocks)
