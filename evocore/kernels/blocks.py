"""Spreading work over threads: whole runs of a job, or the blocks of one run."""

from collections.abc import Callable
from typing import Any

from numba import prange

from evocore.kernels.constants import BLOCK
from evocore.kernels.jit import inline, parallel_stage, stage
from evocore.kernels.native.pointer import Pointer, address_of, at, claim
from evocore.kernels.native.scalar import call
from evocore.kernels.state import Run, Scratch

_SCRATCH = Pointer(Scratch)


@parallel_stage
def launch(work: int, subject: int, threads: int) -> None:
    """Call the stage `work(subject, thread)` on each thread. Both are given as addresses."""
    for thread in prange(threads):
        call(work, (subject, int(thread)))


@inline
def scratch_of(run: Run, thread: int) -> Scratch:
    scratch: Scratch = at(_SCRATCH, run.crew[thread])
    return scratch


@stage
def take_blocks(run: Run, thread: int) -> None:
    block = claim(run, "next_block", 1)
    while block < run.block_count:
        call(run.stage, (run, scratch_of(run, thread), block))
        block = claim(run, "next_block", 1)


@stage
def share_blocks(run: Run, step: int, count: int) -> None:
    threads = min(len(run.crew), count)
    if threads > 1:
        run.stage, run.block_count, run.next_block = step, count, 0
        launch(address_of(take_blocks), address_of(run), threads)
    else:
        for block in range(count):
            call(step, (run, scratch_of(run, 0), block))


@inline
def each_block(run: Run, step: Callable[[Run, Scratch, int], Any], count: int) -> None:
    """Do a step for each block, in parallel if the run has several threads."""
    share_blocks(run, address_of(step), count)


@inline
def blocks_for(items: int, size: int) -> int:
    return (items + size - 1) // size


@inline
def genotype_blocks(run: Run) -> int:
    return blocks_for(run.population.size, BLOCK)


@inline
def bounds(block: int, size: int, items: int) -> tuple[int, int]:
    return block * size, min((block + 1) * size, items)
