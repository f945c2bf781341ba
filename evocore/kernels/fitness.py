"""Per-question fitness, and F, its mean over the questions that a model activates.

Everything about a genotype is a sum over its beliefs, so it is scored from a relative by their
differences alone. The relative is its parent if every genotype's sums are kept. Otherwise it is
the genotype scored just before, which is close kin since the population is in order of descent.
"""

from numba import get_thread_id, prange

from evocore.kernels.blocks import blocks_for, bounds, check_finished, is_serial
from evocore.kernels.changes import is_related, list_changes
from evocore.kernels.channels import keeps_sums, tests_values
from evocore.kernels.constants import TRAIT
from evocore.kernels.float_sums import sum_floats
from evocore.kernels.genome import fetch
from evocore.kernels.jit import inline, njit
from evocore.kernels.labels import label_pool, sum_labels
from evocore.kernels.network import list_linked_changes
from evocore.kernels.pool import put_all_in_play
from evocore.kernels.state import Brood, Floats, Indices, Run, Scratch
from evocore.kernels.whole_sums import encode_pool, sum_whole


@njit
def prepare_scoring(run: Run) -> None:
    """Work out what each belief in play contributes."""
    loads = run.loads
    label_pool(run)
    loads.channels = run.cell.signal_rows + tests_values(run)
    if run.cell.whole_sums:
        encode_pool(run)
    else:
        loads.paired, loads.passes = True, blocks_for(loads.channels, 2)
        loads.step_a = loads.step_v = 1
    run.labelled = True


@inline
def prepare_pool(run: Run) -> None:
    """The same for every belief, unless that is up to date."""
    if not run.labelled:
        put_all_in_play(run)
        prepare_scoring(run)


@njit
def _list_changes(run: Run, scratch: Scratch) -> None:
    if run.cell.linked:
        list_linked_changes(run, scratch)
    else:
        list_changes(run, scratch)


@inline
def _follow_kin(run: Run, brood: Brood) -> None:
    """Make each genotype's relative the one before it."""
    brood.relatives[0] = -1
    for i in range(brood.size - 1):
        brood.relatives[i + 1] = brood.slots[i] if is_related(run) else -1


@inline
def _average(answers: Floats, activated: Floats, step: float, centre: float) -> None:
    """F from Σ F_q, in place. A model that activates nothing scores 0."""
    for i in range(len(answers)):
        answers[i] = answers[i] * step / activated[i] if activated[i] else -centre


@njit
def _answer(run: Run, scratch: Scratch) -> None:
    """Leave each genotype's F in the first row of `answers`, once its changes are listed."""
    cell, brood = run.cell, scratch.brood
    if cell.whole_sums:
        sum_whole(run, scratch)
    else:
        sum_floats(run, scratch)
    lowest, activated = brood.answers[0, : brood.size], brood.activated
    for row in range(1, cell.signal_rows):
        for i in range(len(lowest)):
            lowest[i] = min(lowest[i], brood.answers[row, i])
    _average(lowest, activated, run.loads.step_a, cell.centre_a)


@njit
def _score_brood(run: Run, scratch: Scratch) -> None:
    """Give each genotype its fitness and tested value."""
    cell, brood, traits = run.cell, scratch.brood, run.genotypes.traits
    slots, fitness, values = (
        brood.slots[: brood.size],
        brood.answers[0],
        brood.answers[cell.signal_rows],
    )
    _answer(run, scratch)
    for i in range(len(slots)):
        traits[slots[i], TRAIT.fitness] = fitness[i]
    if tests_values(run):
        _average(values[: brood.size], brood.activated, run.loads.step_v, cell.centre_v)
        for i in range(len(slots)):
            traits[slots[i], TRAIT.tested] = values[i]


@njit
def score_mutants(run: Run, scratch: Scratch) -> None:
    """Score a brood whose relatives are its parents, and whose changes so far are its swaps."""
    cell = run.cell
    only_swaps = is_related(run) and not (cell.resizes or cell.merges)
    only_swaps &= run.setting.mutation_rate < 0.5
    if only_swaps:
        sum_labels(run, scratch)
    if not keeps_sums(run):
        _follow_kin(run, scratch.brood)
    if cell.linked or not (only_swaps and keeps_sums(run)):
        _list_changes(run, scratch)
    if not only_swaps:
        sum_labels(run, scratch)
    _score_brood(run, scratch)


@njit
def score_afresh(run: Run, scratch: Scratch) -> None:
    """Score a brood without the help of any earlier score."""
    _follow_kin(run, scratch.brood)
    _list_changes(run, scratch)
    sum_labels(run, scratch)
    _score_brood(run, scratch)


@inline
def _total_fitness(run: Run, scratch: Scratch, counts: Indices) -> float:
    """Of a brood, which has the genotypes whose counts are not 0. Their traits stay as they are."""
    _follow_kin(run, scratch.brood)
    _list_changes(run, scratch)
    _answer(run, scratch)
    total, i = 0.0, 0
    for count in counts:
        if count:
            total, i = total + count * scratch.brood.answers[0, i], i + 1
    return total


@njit
def _score_block(run: Run, scratch: Scratch, block: int) -> None:
    if run.halted:
        return
    population, brood, size = run.population, scratch.brood, 0
    start, stop = bounds(block, run.cell.brood, population.size)
    counts = population.count[population.side, start:stop]
    for i, slot in enumerate(population.slot[population.side, start:stop]):
        fetch(run, slot)
        brood.slots[size], size = slot, size + (counts[i] > 0)
    brood.size = size
    if run.holding_out:
        run.survey.holdout[block] = _total_fitness(run, scratch, counts)
    else:
        score_afresh(run, scratch)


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
