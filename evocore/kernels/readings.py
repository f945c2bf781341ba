"""The metrics. Each is declared in `evocore/metrics.py` and given its value here."""

from math import inf, isnan, nan, sqrt

from evocore.kernels.arrays import keep_largest
from evocore.kernels.blocks import genotype_blocks, scratch_of
from evocore.kernels.constants import EPSILON, METRIC, TRAIT
from evocore.kernels.informativeness import mean_correlations
from evocore.kernels.jit import kernel, stage
from evocore.kernels.questions import exposure
from evocore.kernels.state import Floats, Job, Run
from evocore.kernels.survey import count_holders


@kernel
def read_population(run: Run) -> None:
    """The metrics of a generation that has been surveyed."""
    survey, out, cell, models = run.survey, run.readings, run.cell, run.setting.population
    sums, lineages, struck = survey.traits[0], survey.lineages[0], survey.struck[0]
    for block in range(1, genotype_blocks(run)):
        lineages, struck = lineages + survey.lineages[block], struck + survey.struck[block]
        for trait in range(8 * cell.trait_groups):
            sums[trait] += survey.traits[block, trait]
    held = sums[TRAIT.held]
    out[METRIC.fitness] = sums[TRAIT.fitness] / models + cell.centre_a
    out[METRIC.tested_value] = sums[TRAIT.tested] / models + cell.centre_v
    out[METRIC.utility] = sums[TRAIT.utility] / models
    out[METRIC.true_value] = sums[TRAIT.utility] / held
    out[METRIC.deceptive_ratio] = sums[TRAIT.deceptive] / held
    out[METRIC.deceptive_ratio_original] = sums[TRAIT.original] / held
    out[METRIC.lineages] = lineages
    out[METRIC.cardinality] = held / models
    out[METRIC.catastrophe_rate] = struck / models
    out[METRIC.adversary_objective] = sums[TRAIT.appeal] / models
    for cluster in range(8 * cell.trait_groups - TRAIT.clusters):
        out[METRIC.shares + cluster] = sums[TRAIT.clusters + cluster] / held
    if lineages == 1 and isnan(out[METRIC.fixation_generation]):
        out[METRIC.fixation_generation] = run.generation


@kernel
def _largest_total(run: Run, appeal: Floats, count: int, floor: float) -> float:
    heap, total = scratch_of(run, 0).per_belief[1][:count], 0.0
    keep_largest(appeal, heap)
    for i in range(count):
        total += max(heap[i], floor)
    return total


@kernel
def _optimum(run: Run) -> float:
    """The adversary's best objective, over all sizes of genome that the run allows."""
    setting = run.setting
    appeal = scratch_of(run, 0).per_belief[0][: setting.beliefs]
    for belief in range(len(appeal)):
        appeal[belief] = run.pool.traits[0, belief, TRAIT.appeal]
    fewest = 1 if setting.loss_rate else setting.beliefs_per_model
    # The best `fewest` are compulsory. Further ones are taken while they add something.
    optional = _largest_total(run, appeal, run.cell.capacity, 0) - _largest_total(
        run, appeal, fewest, 0
    )
    return _largest_total(run, appeal, fewest, -inf) + optional


@kernel
def _pearson(x: Floats, y: Floats) -> float:
    mean_x = mean_y = xx = yy = xy = 0.0
    for i in range(len(x)):
        mean_x += (x[i] - mean_x) / (i + 1)
        mean_y += (y[i] - mean_y) / (i + 1)
    for i in range(len(x)):
        dx, dy = x[i] - mean_x, y[i] - mean_y
        xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
    return xy / sqrt(xx) / sqrt(yy) if min(xx, yy) > 1e-290 else nan


@stage
def read_world(job: Job, run: Run) -> None:
    """The metrics that change only with the test or the signals."""
    out, test, beliefs = run.readings, run.test, run.setting.beliefs
    if job.measures_appeal:
        out[METRIC.adversary_optimum] = _optimum(run)
    if job.diagnostics:
        seen, correlation = 0, 0.0
        for belief in range(beliefs):
            seen += exposure(run, belief) > EPSILON
        mean_correlations(run)
        for column in range(test.columns):
            correlation += scratch_of(run, 0).per_column[0, column]
        out[METRIC.test_coverage] = seen / beliefs
        out[METRIC.test_correlation] = correlation / test.size if test.size > 1 else nan
        out[METRIC.test_size] = test.size
        out[METRIC.pool_correlation] = _pearson(run.pool.value[:beliefs], run.pool.signal)


@kernel
def read_end(run: Run, count: bool) -> None:
    """The metrics of a whole run. `count` asks for `run.holders` even if they need none."""
    population, fixed = run.population, 0.0
    if population.size == 1 and not count:
        fixed = run.genotypes.traits[0, population.slot[population.side, 0], TRAIT.deceptive]
    else:
        count_holders(run)
        for belief in range(run.setting.beliefs):
            if run.holders[belief] == run.setting.population:
                fixed += run.pool.traits[0, belief, TRAIT.deceptive]
    run.readings[METRIC.fixed_deceptive] = fixed
