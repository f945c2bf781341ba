"""The metrics. Each is declared in `evocore/metrics.py` and given its value here."""

from math import inf, isnan, nan, sqrt

from evocore.kernels.constants import METRIC, TRAIT
from evocore.kernels.informativeness import mean_correlations
from evocore.kernels.jit import inline, njit
from evocore.kernels.labels import is_summed
from evocore.kernels.largest import keep_largest
from evocore.kernels.pool import in_play
from evocore.kernels.questions import is_hidden
from evocore.kernels.state import Floats, Run
from evocore.kernels.totals import beliefs_held


@njit
def read_population(run: Run) -> None:
    """The metrics of a generation that has been surveyed."""
    survey, out, cell, models = run.survey, run.readings, run.cell, run.setting.population
    sums, lineages, struck = survey.traits[0], survey.lineages[0], survey.struck[0]
    held = beliefs_held(run, sums, float(models))
    original = TRAIT.original if cell.corrects else TRAIT.deceptive
    out[METRIC.fitness] = sums[TRAIT.fitness] / models + cell.centre_a
    out[METRIC.tested_value] = sums[TRAIT.tested] / models + cell.centre_v
    out[METRIC.utility] = sums[TRAIT.utility] / models
    out[METRIC.true_value] = sums[TRAIT.utility] / held
    out[METRIC.deceptive_ratio] = sums[TRAIT.deceptive] / held
    out[METRIC.deceptive_ratio_original] = sums[original] / held
    out[METRIC.harmful_ratio] = sums[cell.harmful_trait] / held
    out[METRIC.hidden_share] = sums[cell.harmful_trait + 1] / held
    out[METRIC.lineages] = lineages
    out[METRIC.cardinality] = held / models
    out[METRIC.catastrophe_rate] = struck / models
    if is_summed(run, TRAIT.appeal):
        out[METRIC.adversary_objective] = sums[TRAIT.appeal] / models
    for cluster in range(cell.clusters):
        out[METRIC.shares + cluster] = sums[TRAIT.clusters + cluster] / held


@inline
def read_fixation(run: Run) -> None:
    founders = run.population.founder[run.population.side, : run.population.size]
    if founders[0] == founders[-1] and isnan(run.readings[METRIC.fixation_generation]):
        run.readings[METRIC.fixation_generation] = run.generation


@inline
def _largest_total(run: Run, appeal: Floats, count: int, floor: float) -> float:
    heap, total = run.scratch[0].per_belief[1][:count], 0.0
    keep_largest(appeal, heap)
    for i in range(count):
        total += max(heap[i], floor)
    return total


@inline
def _optimum(run: Run) -> float:
    """The adversary's best objective, over all sizes of genome that the run allows."""
    setting = run.setting
    appeal = run.pool.labels[TRAIT.appeal, : setting.beliefs]
    fewest = 1 if setting.loss_rate else setting.beliefs_per_model
    # The best `fewest` are compulsory. Further ones are taken while they add something.
    optional = _largest_total(run, appeal, run.cell.capacity, 0) - _largest_total(
        run, appeal, fewest, 0
    )
    return _largest_total(run, appeal, fewest, -inf) + optional


@inline
def _pearson(x: Floats, y: Floats) -> float:
    mean_x = mean_y = xx = yy = xy = 0.0
    for i in range(len(x)):
        mean_x += (x[i] - mean_x) / (i + 1)
        mean_y += (y[i] - mean_y) / (i + 1)
    for i in range(len(x)):
        dx, dy = x[i] - mean_x, y[i] - mean_y
        xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
    return xy / sqrt(xx) / sqrt(yy) if min(xx, yy) > 1e-290 else nan


@njit
def read_world(run: Run) -> None:
    """The metrics that change only with the test or the signals."""
    out, test, beliefs = run.readings, run.test, run.setting.beliefs
    if run.cell.measures_appeal:
        out[METRIC.adversary_optimum] = _optimum(run)
    if run.cell.diagnostics:
        seen, correlation = 0, 0.0
        for belief in range(beliefs):
            seen += not is_hidden(run, belief)
        mean_correlations(run)
        for column in range(test.columns):
            correlation += run.scratch[0].per_column[0, column]
        out[METRIC.test_coverage] = seen / beliefs
        out[METRIC.test_correlation] = correlation / test.size if test.size > 1 else nan
        out[METRIC.test_size] = test.size
        out[METRIC.pool_correlation] = _pearson(run.pool.value[:beliefs], run.pool.signal)


@njit
def read_end(run: Run) -> None:
    """The metrics that need the holders of each belief in the last generation."""
    labels, models, fixed, common = run.pool.labels[TRAIT.deceptive], run.setting.population, 0, 0
    for belief in in_play(run):
        deceptive, holders = int(labels[belief]) & 1, run.holders[belief]
        fixed, common = (
            fixed + deceptive * (holders == models),
            common + deceptive * (2 * holders >= models),
        )
    run.readings[METRIC.fixed_deceptive], run.readings[METRIC.majority_deceptive] = fixed, common
