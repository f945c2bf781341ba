"""How much each question adds to the test: its overlap with the others, and its spread."""

from math import sqrt

from evocore.kernels.blocks import blocks_for, bounds, in_blocks
from evocore.kernels.constants import EPSILON
from evocore.kernels.float_sums import add_belief
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.jit import inline, njit
from evocore.kernels.network import sum_links, to_shifts
from evocore.kernels.questions import strength_of
from evocore.kernels.rows import rows_of
from evocore.kernels.state import Floats, Run, Scratch


@njit
def mean_correlations(run: Run) -> None:
    """Each question's mean Pearson correlation with the others, into `per_column[0]`.

    With z_q the standardised question, its correlations sum to the mean of z_q·Σ z, so no pair is
    ever formed. A constant question correlates with nothing.
    """
    test, work, beliefs = run.test, run.scratch[0].per_column, run.setting.beliefs
    starts, column, result, mean, scale = test.starts, test.column, work[0], work[1], work[2]
    work.fill(0)
    for entry in range(starts[beliefs]):
        strength = strength_of(run, entry)
        mean[column[entry]] += strength
        scale[column[entry]] += strength * strength
    offset = 0.0
    for q in range(test.columns):
        mean[q], square = mean[q] / beliefs, scale[q] / beliefs
        variance = square - mean[q] * mean[q]
        scale[q] = 1 / sqrt(variance) if variance > 1e-10 * square else 0
        offset += mean[q] * scale[q]
    for belief in range(beliefs):
        standardised = -offset
        for entry in range(starts[belief], starts[belief + 1]):
            standardised += strength_of(run, entry) * scale[column[entry]]
        for entry in range(starts[belief], starts[belief + 1]):
            result[column[entry]] += strength_of(run, entry) * standardised
    for q in range(test.columns):
        others = result[q] * scale[q] / beliefs - 1 if scale[q] else 0.0
        result[q] = others / max(test.size - 1, 1)


@inline
def _merge(moments: Floats, q: int, count: float, mean: float, squares: float) -> None:
    """Add a group to a question's count, mean and sum of squared deviations."""
    before, gap = moments[0, q], mean - moments[1, q]
    step = gap * count / max(before + count, 1.0)
    moments[0, q] += count
    moments[1, q] += step
    moments[2, q] += squares + before * gap * step


@inline
def _sum_questions(run: Run, scratch: Scratch, slot: int) -> None:
    """A genotype's Σ A and Σ A·a, into the first two rows of `per_column`."""
    held, shifts = unpack(form_of(run), run.genotypes.genomes[slot], scratch.held), scratch.before
    scratch.per_column[:2].fill(0)
    if run.cell.linked:
        sum_links(run, scratch, held[:0], held, shifts)
        to_shifts(run, shifts[: len(held)])
    for place, belief in enumerate(held):
        signal = run.pool.signal[belief] + (shifts[place] if run.cell.linked else 0.0)
        add_belief(rows_of(run, False), scratch.per_column, belief, 1.0, signal, 0.0, False)


@inline
def _part_size(run: Run) -> int:
    return max(blocks_for(run.population.size, run.cell.spread_parts), 512)


@njit
def _spread_part(run: Run, scratch: Scratch, part: int) -> None:
    population, moments = run.population, run.survey.spread[part]
    activation, weighted = scratch.per_column[0], scratch.per_column[1]
    moments.fill(0)
    start, stop = bounds(part, _part_size(run), population.size)
    for i in range(start, stop):
        count = float(population.count[population.side, i])
        if count:
            _sum_questions(run, scratch, population.slot[population.side, i])
            for q in range(run.test.columns):
                answer = weighted[q] / max(activation[q], EPSILON)
                _merge(moments, q, count if activation[q] > EPSILON else 0.0, answer, 0.0)


@njit
def _pool_parts(run: Run, parts: int) -> None:
    spread = run.survey.spread
    for q in range(run.test.columns):
        for part in range(1, parts):
            _merge(spread[0], q, spread[part, 0, q], spread[part, 1, q], spread[part, 2, q])
        run.scratch[0].per_column[0, q] = spread[0, 2, q] / max(spread[0, 0, q], 1.0)


@njit(parallel=True)
def answer_variances(run: Run) -> None:
    """The variance of F_q over the models that each question activates, into `per_column[0]`."""
    parts = blocks_for(run.population.size, _part_size(run))
    in_blocks(run, _spread_part, parts)
    _pool_parts(run, parts)
