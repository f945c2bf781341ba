"""A test update: choose beliefs to target, add a question for them, and retire an older one."""

from math import inf

from evocore.kernels.constants import METRIC, RETIRE, TARGET
from evocore.kernels.informativeness import answer_variances, mean_correlations
from evocore.kernels.jit import inline, njit
from evocore.kernels.largest import keep_largest
from evocore.kernels.pool import correct_signal, is_deceptive, settle_signals
from evocore.kernels.questions import add_question, exposure, remove_question
from evocore.kernels.state import Indices, Run
from evocore.kernels.survey import count_holders

_TIE = 1e-12
"""Scores this close, relative to the largest, differ only by rounding."""


@inline
def _priority(run: Run, belief: int) -> float:
    """How much the update wants a held belief; -inf if it cannot have it."""
    target, cell, pool = run.setting.test_target, run.cell, run.pool
    holders, value = float(run.holders[belief]), pool.value[belief] + cell.centre_v
    if target == TARGET.deceptive:
        return 0.0 if is_deceptive(value, pool.signal[belief] + cell.centre_a) else -inf
    if target == TARGET.common:
        return holders
    if target == TARGET.harmful:
        return -value * holders if value < 0 else -inf
    return -exposure(run, belief)


@njit
def _choose_targets(run: Run, held: Indices) -> int:
    """Move the targets to the front, and return how many there are. Ties go to the first."""
    work, least, ties = run.scratch[0].per_belief, -inf, 0
    priority, heap = work[0, : len(held)], work[1, : run.setting.beliefs_per_model]
    for i, belief in enumerate(held):
        priority[i] = _priority(run, belief)
    if run.setting.test_target != TARGET.deceptive:
        keep_largest(priority, heap)
        least = heap[0]
        for kept in heap:
            ties += kept == least and least > -inf
    count = 0
    for i in range(len(held)):
        ties -= priority[i] == least
        held[count] = held[i]
        count += (priority[i] > least) | ((priority[i] == least) & (ties >= 0))
    return count


@inline
def _retire(run: Run) -> None:
    test, scores, sign = run.test, run.scratch[0].per_column[0], 1
    if run.setting.test_retire == RETIRE.redundant:
        mean_correlations(run)
    else:
        answer_variances(run)
        sign = -1
    newest, best, reach = run.setting.questions + test.added - 1, -inf, 1e-12
    for column in range(test.columns):
        reach = max(reach, abs(scores[column]))
        if 0 <= test.born[column] < newest:
            best = max(best, sign * scores[column])
    chosen, born = 0, newest
    for column in range(test.columns):
        if 0 <= test.born[column] < born and sign * scores[column] >= best - _TIE * reach:
            chosen, born = column, test.born[column]
    remove_question(run, chosen)


@njit
def update_test(run: Run) -> None:
    """A full test gets no new question, but the signals of the targets are still corrected."""
    setting, targets = run.setting, run.scratch[0].targets
    is_full = run.test.size >= 2 * setting.questions
    if is_full and not setting.test_correction:
        return
    held = targets[: count_holders(run, targets)]
    targets = targets[: _choose_targets(run, held)]
    if not len(targets):
        return
    if not is_full:
        add_question(run, targets)
        if setting.test_retire != RETIRE.none:
            _retire(run)
        if run.test.size == 2 * setting.questions:
            run.readings[METRIC.test_full_generation] = run.generation
    if setting.test_correction:
        for row in range(run.cell.signal_rows):
            signal, value = run.pool.signals[row], run.pool.value
            for belief in targets:
                signal[belief] = correct_signal(
                    run, signal[belief], value[belief], setting.test_correction
                )
        settle_signals(run)
    run.scored = run.test_intact = False
    if run.cell.measures_appeal or run.measuring:
        run.labelled = False
