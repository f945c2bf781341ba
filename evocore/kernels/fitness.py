"""Per-question fitness, and F, its mean over the questions that a model activates.

Everything about a genotype is a sum over its beliefs, so it is scored from a relative by their
differences alone. The relative is its parent if every genotype's sums are kept. Otherwise it is
the genotype scored just before, which is close kin since the population is in order of descent.
"""

from numba import get_thread_id, prange

from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.changes import list_changes
from evocore.kernels.constants import TRAIT
from evocore.kernels.float_sums import sum_floats
from evocore.kernels.jit import njit
from evocore.kernels.labels import label_pool, sum_labels
from evocore.kernels.network import list_linked_changes
from evocore.kernels.state import Run, Scratch
from evocore.kernels.whole_sums import encode_pool, sum_whole


@njit
def prepare_scoring(run: Run) -> None:
    """Work out what each belief in play contributes."""
    loads = run.loads
    label_pool(run)
    loads.channels = run.cell.signal_rows + run.measuring
    if run.cell.whole_sums:
        encode_pool(run)
    else:
        loads.paired, loads.passes = True, blocks_for(loads.channels, 2)
    run.labelled = True


@njit
def score_brood(run: Run, scratch: Scratch) -> None:
    """Give each genotype of `scratch.brood` its traits."""
    cell, brood, traits = run.cell, scratch.brood, run.genotypes.traits
    if cell.linked:
        list_linked_changes(run, scratch)
    else:
        list_changes(run, scratch)
    sum_labels(run, scratch)
    if cell.whole_sums:
        sum_whole(run, scratch)
    else:
        sum_floats(run, scratch)
    lowest, activated = brood.answers[0, : brood.size], brood.activated
    for row in range(1, cell.signal_rows):
        for i in range(len(lowest)):
            lowest[i] = min(lowest[i], brood.answers[row, i])
    for trait, answers, step, centre in (
        (TRAIT.fitness, lowest, cell.step_a, cell.centre_a),
        (TRAIT.tested, brood.answers[cell.signal_rows], cell.step_v, cell.centre_v),
    ):
        if trait == TRAIT.fitness or run.measuring:
            for i, slot in enumerate(brood.slots[: brood.size]):
                # A model that activates nothing scores 0.
                traits[slot, trait] = answers[i] * step / activated[i] if activated[i] else -centre


@njit
def _score_block(run: Run, scratch: Scratch, block: int) -> None:
    if run.halted:
        return
    population, brood, size, previous = run.population, scratch.brood, 0, -1
    slots, counts = population.slot[population.side], population.count[population.side]
    related = run.cell.incremental and run.cell.varies and run.generation > 0
    start, stop = bounds(block, run.cell.brood, population.size)
    for i in range(start, stop):
        if counts[i]:
            brood.slots[size], brood.relatives[size] = slots[i], previous
            size, previous = size + 1, slots[i] if related else -1
    brood.size = size
    score_brood(run, scratch)


@njit(parallel=True)
def score_population(run: Run) -> None:
    """Score every living genotype afresh, as when the test or the signals have changed."""
    blocks, finished = blocks_for(run.population.size, run.cell.brood), 0
    if is_serial(run, blocks):
        for block in range(blocks):
            _score_block(run, run.scratch[0], block)
        return
    for block in prange(blocks):
        _score_block(run, run.scratch[get_thread_id()], block)
        finished += 1
    check_finished(finished, blocks)
