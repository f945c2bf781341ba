"""The held-out test. It takes the place of the run's own while it is drawn or scored."""

from evocore.kernels.activation import score_activations
from evocore.kernels.blocks import blocks_for
from evocore.kernels.constants import METRIC, PURPOSE
from evocore.kernels.fitness import prepare_pool, score_population
from evocore.kernels.jit import INTERPRETED, inline, njit
from evocore.kernels.rng import derive
from evocore.kernels.state import Run


@inline
def _swap_tests(run: Run) -> None:
    ours, other = run.test.raw, run.holdout[0].raw
    for word in range(len(ours)):
        ours[word], other[word] = other[word], ours[word]
    if INTERPRETED:
        run.test.swap_views(run.holdout[0])
    run.holding_out = not run.holding_out


@njit
def read_holdout(run: Run) -> None:
    # Founders that are used again come with their scores, so nothing may have needed this yet.
    prepare_pool(run)
    _swap_tests(run)
    if not run.holdout_intact:
        key, run.key = run.key, derive(run.key, PURPOSE.holdout)
        score_activations(run)
        run.key, run.holdout_intact = key, not run.halted
    score_population(run)
    _swap_tests(run)
    total = 0.0
    for part in run.survey.holdout[: blocks_for(run.population.size, run.cell.brood)]:
        total += part
    run.readings[METRIC.holdout_fitness] = total / run.setting.population + run.cell.centre_a
