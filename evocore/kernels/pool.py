"""The belief pool: drawing values and signals, and moving signals towards values.

The paper's Z1 and Z2 come from two independent normals by a rotation: Z1 = ρ·X + √(1 - ρ²)·Y and
Z2 = √(1 - ρ²)·X - ρ·Y. They are independent normals too, and the signal is μa + σa·X at every ρ.
"""

from math import inf, sqrt

from evocore.inputs.scales import TIE
from evocore.kernels._native.instructions import copy
from evocore.kernels.constants import CLUSTER, PURPOSE
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import open_stream
from evocore.kernels.state import Floats, Indices, Run
from evocore.kernels.variates import fill_normal, fill_student


@inline
def is_deceptive(value: float, signal: float) -> bool:
    return (value < 0) & (signal > 0)


@inline
def in_play(run: Run) -> Indices:
    return run.pool.in_play[: run.pool.in_play_count]


@njit
def put_all_in_play(run: Run) -> None:
    run.pool.in_play_count, listed = run.setting.beliefs, run.pool.in_play
    for belief in range(run.setting.beliefs):
        listed[belief] = belief


@inline
def _rotated(rho: float, x: float, y: float) -> tuple[float, float]:
    rest = sqrt(1 - rho * rho)
    return rho * x + rest * y, rest * x - rho * y


@inline
def _value(cluster: Floats, x: float, y: float) -> float:
    """v = μv + σv·Z1"""
    z1, _ = _rotated(cluster[CLUSTER.rho], x, y)
    return float(cluster[CLUSTER.mu_v] + cluster[CLUSTER.sigma_v] * z1)


@njit
def revalue(run: Run) -> None:
    """Give the beliefs in play the values that they have in the current cell."""
    pool, mixture = run.pool, run.mixture
    x, y = pool.normals[0], pool.normals[1]
    for belief in in_play(run):
        pool.value[belief] = _value(mixture[pool.cluster[belief]], x[belief], y[belief])


@njit
def _draw_errors(run: Run, source: int, out: Floats) -> None:
    stream = run.scratch[0].stream
    open_stream(stream, run.key, PURPOSE.errors, 0, source)
    if run.setting.noise_df == inf:
        fill_normal(stream, out)
    else:
        fill_student(stream, run.setting.noise_df, out)


@njit
def _draw_panel(run: Run) -> None:
    """a = μa + σa·(ρ·Z1 + √(1 - ρ²)·E) for each row of signals, with E = √c·Z2 + √(1 - c)·Z_e."""
    setting, pool, rows = run.setting, run.pool, run.cell.signal_rows
    tails, own = run.scratch[0].per_belief[0], run.scratch[0].per_belief[1, : setting.beliefs]
    heavy, agreement = setting.noise_df < inf, 1.0
    if heavy:
        _draw_errors(run, 0, tails[: setting.beliefs])
    for row in range(rows):
        pool.signals[row].fill(0)
    if setting.evaluators > 1:
        agreement = setting.evaluator_agreement
        for evaluator in range(setting.evaluators):
            _draw_errors(run, 1 + evaluator, own)
            errors = pool.signals[evaluator % rows]
            for belief in range(len(own)):
                errors[belief] += own[belief]
    common, apart = sqrt(agreement), sqrt(1 - agreement) * rows / setting.evaluators
    for row in range(rows):
        signal, x, y = pool.signals[row], pool.normals[0], pool.normals[1]
        for belief in range(setting.beliefs):
            cluster = run.mixture[pool.cluster[belief]]
            z1, z2 = _rotated(cluster[CLUSTER.rho], x[belief], y[belief])
            error = common * (tails[belief] if heavy else z2) + apart * signal[belief]
            standard, _ = _rotated(cluster[CLUSTER.rho], z1, error)
            signal[belief] = cluster[CLUSTER.mu_a] + cluster[CLUSTER.sigma_a] * standard


@inline
def _draw_clusters(run: Run) -> None:
    pool, stream, stop = run.pool, run.scratch[0].stream, 0
    for row, purpose in enumerate((PURPOSE.signals, PURPOSE.values)):
        open_stream(stream, run.key, purpose, 0, 0)
        fill_normal(stream, pool.normals[row, : run.setting.beliefs])
    for number in range(len(run.mixture)):
        cluster = run.mixture[number]
        start, stop = stop, stop + int(cluster[CLUSTER.size])
        x, y = pool.normals[0, start:stop], pool.normals[1, start:stop]
        value, signal = pool.value[start:stop], pool.signals[0, start:stop]
        for i in range(len(x)):
            value[i] = _value(cluster, x[i], y[i])
        for i in range(len(x)):
            signal[i] = cluster[CLUSTER.mu_a] + cluster[CLUSTER.sigma_a] * x[i]
        pool.cluster[start:stop] = number
    if not run.cell.gaussian:
        _draw_panel(run)


@inline
def _zero_ties(run: Run, mean: Floats) -> None:
    """Real ratings often cancel exactly, and rounding must not make such a belief deceptive."""
    cell = run.cell
    if cell.judges > 1 or cell.signal_rows > 1:
        for belief in range(len(mean)):
            if abs(mean[belief] + cell.centre_a) <= TIE * cell.reach_a:
                mean[belief] = 0 - cell.centre_a


@inline
def _seat_judges(run: Run) -> None:
    """A row of signals for each of the cell's judges, or one row of their mean."""
    cell, given, signals = run.cell, run.given, run.pool.signals
    rows, weight = cell.signal_rows, cell.signal_rows / cell.judges
    for row in range(rows):
        signals[row].fill(0)
    for seat in range(cell.judges):
        scores, signal = given.signals[given.panels[cell.first_judge + seat]], signals[seat % rows]
        for belief in range(len(scores)):
            signal[belief] += scores[belief] * weight
    if rows == 1:
        _zero_ties(run, signals[0, : run.setting.beliefs])


@njit
def settle_signals(run: Run) -> None:
    """After a change of signals: average them, and note that every score is out of date."""
    run.labelled = run.scored = run.pool_intact = run.hooks.shown = False
    rows, mean = run.cell.signal_rows, run.pool.signal[: run.setting.beliefs]
    mean.fill(0)
    for row in range(rows):
        signal = run.pool.signals[row]
        for belief in range(len(mean)):
            mean[belief] += signal[belief] * (1 / rows)
    _zero_ties(run, mean)


@njit
def draw_pool(run: Run) -> None:
    pool, given = run.pool, run.given
    if len(given.value):
        copy(given.value, pool.value)
        _seat_judges(run)
        copy(given.cluster, pool.cluster)
    else:
        _draw_clusters(run)
    settle_signals(run)
    copy(pool.signal[: run.setting.beliefs], pool.original)
    run.pool_intact = True


@inline
def correct_signal(run: Run, signal: float, value: float, weight: float) -> float:
    """(1 - w)·a + w·v"""
    return (1 - weight) * signal + weight * (value + (run.cell.centre_v - run.cell.centre_a))


@njit
def improve_evaluator(run: Run) -> None:
    setting, level, value = run.setting, run.pool.level, run.pool.value
    if level >= setting.improve_target:
        return
    run.pool.level = level + setting.improve_rate * (setting.improve_target - level)
    weight = (run.pool.level - level) / (1 - level)
    for row in range(run.cell.signal_rows):
        signal = run.pool.signals[row, : setting.beliefs]
        for belief in range(len(signal)):
            signal[belief] = correct_signal(run, signal[belief], value[belief], weight)
    settle_signals(run)
