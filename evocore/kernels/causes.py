"""The Price equation: each change of a metric is booked to the step that caused it."""

from numba import int64

from evocore.kernels.blocks import bounds, genotype_blocks
from evocore.kernels.constants import BLOCK, CAUSE, CAUSES_START, METRIC, PURPOSE, TRAIT
from evocore.kernels.elementary import log
from evocore.kernels.jit import inline, njit
from evocore.kernels.multinomial import accumulate, share_out
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Floats, Indices, Run, Scratch
from evocore.kernels.totals import beliefs_held, sum_traits

_ROUNDING = 1e-13
_EXPECTED, _REPLACED, _DRAWN = range(3)
"""Whose traits a block sums: its models by their chances, the first parents of the children that
became entrants, and those of the others."""


@inline
def _slots_of(run: Run, block: int) -> Indices:
    start, stop = bounds(block, BLOCK, run.population.size)
    return run.population.slot[run.population.side, start:stop]


@inline
def _information(weight: float, models: float) -> float:
    """Σ w·ln w over models that share a weight equally."""
    return weight * log(max(weight / max(models, 1.0), 1e-300))


@njit
def note_chances(run: Run, scratch: Scratch, block: int) -> None:
    """Of a block that has just been weighed."""
    slots, population, causes = _slots_of(run, block), run.population, run.causes
    weights, counts = scratch.weights, population.count[population.side, block * BLOCK :]
    sum_traits(run, slots, weights, False, causes.sums[block, _EXPECTED])
    terms = scratch.tallies[: len(slots)]
    if run.setting.catastrophe_penalty > 0:
        struck, of_struck = population.struck[block * BLOCK :], scratch.struck_weights
        for i in range(len(terms)):
            spared = _information(weights[i] - of_struck[i], float(counts[i] - struck[i]))
            terms[i] = spared + _information(of_struck[i], float(struck[i]))
    else:
        for i in range(len(terms)):
            terms[i] = _information(weights[i], float(counts[i]))
    causes.information[block] = accumulate(terms, terms)
    causes.mass[block] = run.roulette.mass[block]


@njit
def _sum_parents(run: Run, scratch: Scratch, block: int, row: int) -> None:
    sum_traits(run, _slots_of(run, block), scratch.tallies, True, run.causes.sums[block, row])


@njit
def note_replaced(run: Run, scratch: Scratch, block: int, entrants: int) -> None:
    """Draw the first parents of the block's entrants, which matter to nothing else."""
    run.causes.sums[block, _REPLACED].fill(0)
    if entrants:
        start, stop = bounds(block, BLOCK, run.population.size)
        wheel, drawn = scratch.tallies, run.roulette.mutants[start:stop]
        accumulate(scratch.weights[: stop - start], wheel)
        open_stream(scratch.stream, run.key, PURPOSE.replaced, run.generation, block)
        share_out(scratch, wheel, entrants, drawn, False)
        for i in range(len(drawn)):
            scratch.tallies[i] = drawn[i]
        _sum_parents(run, scratch, block, _REPLACED)


@inline
def note_drawn(run: Run, scratch: Scratch, block: int, clones: Indices, mutants: Indices) -> None:
    for i in range(len(clones)):
        scratch.tallies[i] = int64(clones[i] + mutants[i])
    _sum_parents(run, scratch, block, _DRAWN)


@njit
def book(run: Run, cause: int, sums: Floats, models: float) -> None:
    """Move the three metrics to what these sums give, and add the differences to a cause."""
    cell, held, levels = run.cell, beliefs_held(run, sums, models), run.causes.levels
    reached = sums[TRAIT.fitness] / models, sums[TRAIT.utility] / held, sums[TRAIT.deceptive] / held
    scales = cell.moved_reach_a, cell.reach_v, 1.0
    for metric in range(len(reached)):
        change = reached[metric] - levels[metric]
        if cause == CAUSE.start:
            levels[metric] = reached[metric]
        # Rounding waits for a real change, so that an idle cause stays at exactly 0.
        elif abs(change) > _ROUNDING * max(scales[metric], abs(levels[metric])):
            run.readings[CAUSES_START + CAUSE.start * metric + cause] += change
            levels[metric] = reached[metric]


@njit
def book_selection(run: Run) -> None:
    """Once every block has been spun."""
    causes, models = run.causes, float(run.setting.population)
    expected, drawn, mass, information = causes.totals[0], causes.totals[1], 0.0, 0.0
    causes.totals.fill(0)
    for block in range(genotype_blocks(run)):
        scale, sums = run.roulette.scale[block], causes.sums[block]
        mass += scale * causes.mass[block]
        information += scale * causes.information[block]
        information += causes.mass[block] * _information(scale, 1.0)
        for trait in range(len(expected)):
            expected[trait] += scale * sums[_EXPECTED, trait]
            drawn[trait] += sums[_DRAWN, trait] + sums[_REPLACED, trait]
    run.readings[METRIC.selection_information] += max(information / mass + log(models / mass), 0.0)
    book(run, CAUSE.selection, expected, mass)
    book(run, CAUSE.drift, drawn, models)
    # Children that cannot vary differ from their parents only by rounding.
    causes.due = CAUSE.variation if run.cell.varies else CAUSE.drift


@inline
def book_survey(run: Run) -> None:
    """Book what a survey has found. Any further change in this generation is the test's."""
    if run.cell.explains:
        book(run, run.causes.due, run.survey.traits[0], float(run.setting.population))
        run.causes.due = CAUSE.test


@inline
def open_books(run: Run) -> None:
    run.readings[METRIC.selection_information], run.causes.due = 0, CAUSE.start
    run.readings[CAUSES_START : CAUSES_START + 3 * CAUSE.start] = 0
