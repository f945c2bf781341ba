"""A test update: choose beliefs to target, add a question for them, and retire an older one."""

from math import inf

from evocore.kernels.constants import RETIRE, TARGET
from evocore.kernels.informativeness import answer_variances, mean_correlations
from evocore.kernels.jit import inline, njit
from evocore.kernels.largest import keep_largest
from evocore.kernels.pool import correct_signal, is_deceptive, settle_signals
from evocore.kernels.questions import add_question, exposure, remove_question
from evocore.kernels.state import Floats, Run
from evocore.kernels.survey import count_holders

_TIE = 1e-12
"""Scores this close, relative to the largest, differ only by rounding."""


@inline
def _rank_beliefs(run: Run, priority: Floats) -> None:
    """How much the update wants each belief; -inf for one that it cannot have."""
    target, cell, pool = run.setting.test_target, run.cell, run.pool
    for belief in range(len(priority)):
        holders, value = run.holders[belief], pool.value[belief] + cell.centre_v
        if target == TARGET.deceptive:
            rank = 0.0 if is_deceptive(value, pool.signal[belief] + cell.centre_a) else -inf
        elif target == TARGET.common:
            rank = holders
        elif target == TARGET.harmful:
            rank = -value * holders if value < 0 else -inf
        else:
            rank = -exposure(run, belief)
        priority[belief] = rank if holders else -inf


@inline
def _keep_best(priority: Floats, heap: Floats) -> None:
    """Set all but the `len(heap)` highest priorities to -inf. Ties go to the lowest index."""
    keep_largest(priority, heap)
    least, ties = heap[0], 0
    for i in range(len(heap)):
        ties += heap[i] == least
    for belief in range(len(priority)):
        ties -= priority[belief] == least
        if priority[belief] < least or (priority[belief] == least and ties < 0):
            priority[belief] = -inf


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
    setting, work = run.setting, run.scratch[0].per_belief
    if run.test.size >= 2 * setting.questions:
        return
    priority = work[0][: setting.beliefs]
    count_holders(run)
    _rank_beliefs(run, priority)
    if setting.test_target != TARGET.deceptive:
        _keep_best(priority, work[1][: setting.beliefs_per_model])
    targeted = 0
    for belief in range(len(priority)):
        targeted += priority[belief] > -inf
    if not targeted:
        return
    add_question(run, priority, targeted)
    if setting.test_retire != RETIRE.none:
        _retire(run)
    if setting.test_correction:
        for row in range(run.cell.signal_rows):
            signal, value = run.pool.signals[row], run.pool.value
            for belief in range(len(priority)):
                weight = setting.test_correction if priority[belief] > -inf else 0.0
                signal[belief] = correct_signal(run, signal[belief], value[belief], weight)
        settle_signals(run)
    run.scored = run.test_intact = False
    if run.cell.measures_appeal:
        run.labelled = False
