"""How much each question adds to the test: its overlap with the others, and its spread."""

from math import sqrt

from evocore.kernels.arrays import clear
from evocore.kernels.blocks import blocks_for, bounds, each_block, scratch_of
from evocore.kernels.constants import EPSILON
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.network import shift_signals
from evocore.kernels.questions import read_row
from evocore.kernels.state import Floats, Run, Scratch


@stage
def mean_correlations(run: Run) -> None:
    """Each question's mean Pearson correlation with the others, into `per_column[0]`.

    With z_q the standardised question, its correlations sum to the mean of z_q·Σ z, so no pair is
    ever formed. A constant question correlates with nothing.
    """
    scratch, beliefs, columns = scratch_of(run, 0), run.setting.beliefs, run.test.columns
    column, strength = scratch.column, scratch.strength
    result, mean, scale = scratch.per_column[0], scratch.per_column[1], scratch.per_column[2]
    for row in range(3):
        clear(scratch.per_column[row])
    for belief in range(beliefs):
        for entry in range(read_row(run, scratch, belief)):
            mean[column[entry]] += strength[entry]
            scale[column[entry]] += strength[entry] * strength[entry]
    offset = 0.0
    for q in range(columns):
        mean[q], square = mean[q] / beliefs, scale[q] / beliefs
        variance = square - mean[q] * mean[q]
        scale[q] = 1 / sqrt(variance) if variance > 1e-10 * square else 0
        offset += mean[q] * scale[q]
    for belief in range(beliefs):
        count, standardised = read_row(run, scratch, belief), -offset
        for entry in range(count):
            standardised += strength[entry] * scale[column[entry]]
        for entry in range(count):
            result[column[entry]] += strength[entry] * standardised
    for q in range(columns):
        others = result[q] * scale[q] / beliefs - 1 if scale[q] else 0.0
        result[q] = others / max(run.test.size - 1, 1)


@inline
def _merge(moments: Floats, count: float, mean: float, squares: float) -> None:
    """Add a group to a count, mean and sum of squared deviations."""
    moments[0] += count
    gap = mean - moments[1]
    step = gap * count / moments[0]
    moments[1] += step
    moments[2] += squares + (moments[0] - count) * gap * step


@kernel
def _sum_questions(run: Run, scratch: Scratch, slot: int) -> None:
    activation, weighted = scratch.per_column[0], scratch.per_column[1]
    clear(activation)
    clear(weighted)
    held = unpack(form_of(run.cell), run.genotypes.genomes[slot], scratch.held)
    if run.cell.link_rows:
        shift_signals(run, scratch, held[:0], held, scratch.fields[0], scratch.fields[0])
    for i in range(len(held)):
        signal = run.pool.signal[held[i]] + (scratch.shift[i] if run.cell.link_rows else 0.0)
        for entry in range(read_row(run, scratch, held[i])):
            activation[scratch.column[entry]] += scratch.strength[entry]
            weighted[scratch.column[entry]] += scratch.strength[entry] * signal


@inline
def _part_size(run: Run) -> int:
    return max(blocks_for(run.population.size, run.cell.spread_parts), 512)


@stage
def spread_part(run: Run, scratch: Scratch, part: int) -> None:
    population, moments = run.population, run.survey.spread[part]
    activation, weighted = scratch.per_column[0], scratch.per_column[1]
    for q in range(run.test.columns):
        clear(moments[q])
    start, stop = bounds(part, _part_size(run), population.size)
    for i in range(start, stop):
        count = population.count[population.side, i]
        if count:
            _sum_questions(run, scratch, population.slot[population.side, i])
            for q in range(run.test.columns):
                if activation[q] > EPSILON:
                    _merge(moments[q], count, weighted[q] / activation[q], 0)


@stage
def answer_variances(run: Run) -> None:
    """The variance of F_q over the models that each question activates, into `per_column[0]`."""
    parts, spread = blocks_for(run.population.size, _part_size(run)), run.survey.spread
    each_block(run, spread_part, parts)
    for q in range(run.test.columns):
        for part in range(1, parts):
            if spread[part, q, 0]:
                _merge(spread[0, q], spread[part, q, 0], spread[part, q, 1], spread[part, q, 2])
        scratch_of(run, 0).per_column[0, q] = spread[0, q, 2] / max(spread[0, q, 0], 1.0)
