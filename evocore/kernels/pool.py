"""The belief pool: drawing values and signals, and moving signals towards values."""

from math import inf, sqrt

from evocore.kernels.arrays import clear, copy
from evocore.kernels.blocks import scratch_of
from evocore.kernels.constants import CLUSTER, PURPOSE
from evocore.kernels.jit import inline, kernel, stage
from evocore.kernels.rng import fill_normal, fill_student, open_stream
from evocore.kernels.state import Floats, Job, Run


@kernel
def _draw_errors(run: Run, source: int, out: Floats) -> None:
    stream = scratch_of(run, 0).stream
    open_stream(stream, run.key, PURPOSE.errors, 0, source)
    if run.setting.noise_df == inf:
        fill_normal(stream, out)
    else:
        fill_student(stream, run.setting.noise_df, out)


@kernel
def _draw_panel(run: Run) -> None:
    """Put each evaluator's Z2 in its row of signals, or their mean if there is one row."""
    setting, signals, rows = run.setting, run.pool.signals, run.cell.signal_rows
    shared = scratch_of(run, 0).per_belief[0][: setting.beliefs]
    own = scratch_of(run, 0).per_belief[1][: setting.beliefs]
    _draw_errors(run, 0, shared)
    if setting.evaluators == 1:
        copy(shared, signals[0])
        return
    common, apart = sqrt(setting.evaluator_agreement), sqrt(1 - setting.evaluator_agreement)
    weight = rows / setting.evaluators
    for row in range(rows):
        clear(signals[row])
    for evaluator in range(setting.evaluators):
        _draw_errors(run, 1 + evaluator, own)
        errors = signals[evaluator % rows]
        for belief in range(len(own)):
            errors[belief] += weight * (common * shared[belief] + apart * own[belief])


@kernel
def _shape_clusters(run: Run, mixture: Floats) -> None:
    """Turn Z1 and Z2 into v = μv + σv·Z1 and a = μa + σa·(ρ·Z1 + √(1 - ρ²)·Z2)."""
    pool, stop = run.pool, 0
    for number in range(len(mixture)):
        cluster = mixture[number]
        start, stop = stop, stop + int(cluster[CLUSTER.size])
        mu_v, mu_a = cluster[CLUSTER.mu_v], cluster[CLUSTER.mu_a]
        sigma_v, sigma_a = cluster[CLUSTER.sigma_v], cluster[CLUSTER.sigma_a]
        rho, value = cluster[CLUSTER.rho], pool.value[start:stop]
        rest = sqrt(1 - rho * rho)
        for row in range(run.cell.signal_rows):
            signal = pool.signals[row][start:stop]
            for i in range(len(value)):
                signal[i] = mu_a + sigma_a * (rho * value[i] + rest * signal[i])
        for i in range(len(value)):
            value[i] = mu_v + sigma_v * value[i]
            pool.cluster[start + i] = number


@kernel
def settle_signals(run: Run) -> None:
    """After a change of signals: average them, and note that every score is out of date."""
    run.labelled = run.scored = False
    rows, mean = run.cell.signal_rows, run.pool.signal[: run.setting.beliefs]
    clear(mean)
    for row in range(rows):
        signal = run.pool.signals[row]
        for belief in range(len(mean)):
            mean[belief] += signal[belief] * (1 / rows)


@stage
def draw_pool(job: Job, run: Run) -> None:
    pool, given, beliefs = run.pool, job.given, run.setting.beliefs
    if len(given.value):
        copy(given.value, pool.value)
        copy(given.signal, pool.signals[0])
        copy(given.cluster, pool.cluster)
    else:
        stream = scratch_of(run, 0).stream
        open_stream(stream, run.key, PURPOSE.values, 0, 0)
        fill_normal(stream, pool.value[:beliefs])
        _draw_panel(run)
        _shape_clusters(run, job.mixtures[run.number])
    settle_signals(run)
    copy(pool.signal[:beliefs], pool.original)


@inline
def is_deceptive(value: float, signal: float) -> bool:
    return (value < 0) & (signal > 0)


@inline
def correct_signal(run: Run, row: int, belief: int, weight: float) -> None:
    """a ← (1 - w)·a + w·v"""
    signals = run.pool.signals[row]
    value = run.pool.value[belief] + (run.cell.centre_v - run.cell.centre_a)
    signals[belief] = (1 - weight) * signals[belief] + weight * value


@stage
def improve_evaluator(run: Run) -> None:
    setting, level = run.setting, run.pool.level
    if level >= setting.improve_target:
        return
    run.pool.level = level + setting.improve_rate * (setting.improve_target - level)
    weight = (run.pool.level - level) / (1 - level)
    for row in range(run.cell.signal_rows):
        for belief in range(setting.beliefs):
            correct_signal(run, row, belief, weight)
    settle_signals(run)
    run.intact = False
