"""What each belief contributes, in the forms that scoring reads."""

from numpy import rint

from evocore.kernels.constants import TRAIT
from evocore.kernels.genome import form_of, unpack
from evocore.kernels.jit import inline, kernel, stage, word
from evocore.kernels.native.scalar import bits_of, from_bits
from evocore.kernels.native.vector import F64x8, splat, store
from evocore.kernels.network import shift_signals
from evocore.kernels.pool import is_deceptive
from evocore.kernels.questions import exposure
from evocore.kernels.state import Floats, Loads, Run, Scratch

_TINY = word(2**60)


@kernel
def _unit(run: Run, numbers: Floats, margin: float) -> float:
    """The smallest step in which a full genome's sum of these numbers fits 32 bits."""
    reach = _TINY
    for belief in range(run.setting.beliefs):
        # Positive floats sort as their bits do, and a maximum of integers vectorises.
        reach = max(reach, bits_of(abs(numbers[belief])))
    return float(from_bits(reach) + margin) * run.cell.capacity / (2**31 - 2 * run.cell.capacity)


@inline
def _channel(run: Run, number: int) -> tuple[Floats, float, float]:
    """The value or a signal: its numbers, their steps per unit, and whether links shift them."""
    pool = run.pool
    if number == 0:
        return pool.value, 1 / pool.unit_v, 0.0
    return pool.signals[min(number, run.cell.signal_rows) - 1], 1 / pool.unit_a, 1.0


@inline
def _encode(run: Run, loads: Loads, pair: int, belief: int, shift: float) -> None:
    first, first_steps, first_shifts = _channel(run, 2 * pair)
    second, second_steps, _ = _channel(run, 2 * pair + 1)
    x, y = first[belief] + first_shifts * shift, second[belief] + shift
    if run.cell.masked:
        level = loads.levels[pair, belief]
        level[0], level[1] = rint(x * first_steps), rint(y * second_steps)
    else:
        amount = loads.amounts[pair, belief]
        amount[0], amount[1], amount[2] = 1, x, y


@stage
def encode_pool(run: Run) -> None:
    pool, margin = run.pool, abs(run.setting.interaction_strength)
    pool.unit_v = pool.unit_a = 1.0
    if run.cell.masked:
        pool.unit_v, pool.unit_a = _unit(run, pool.value, 0), 0.0
        for row in range(run.cell.signal_rows):
            pool.unit_a = max(pool.unit_a, _unit(run, pool.signals[row], margin))
    for pair in range(run.cell.pairs):
        for belief in range(run.setting.beliefs):
            _encode(run, pool.loads, pair, belief, 0)


@stage
def encode_shifted(run: Run, scratch: Scratch, slot: int, relative: int, pair: int) -> None:
    """Put a genotype's beliefs in `scratch.held`, and their shifted loads in `scratch.loads`."""
    form, genotypes = form_of(run.cell), run.genotypes
    held, former = unpack(form, genotypes.genomes[slot], scratch.held), scratch.former[:0]
    field = before = genotypes.fields[slot] if run.cell.kept_bytes else scratch.fields[pair]
    if relative >= 0:
        former = unpack(form, genotypes.genomes[relative], scratch.former)
        before = genotypes.fields[relative] if run.cell.kept_bytes else field
    shift_signals(run, scratch, former, held, before, field)
    for i in range(len(held)):
        _encode(run, scratch.loads, pair, held[i], scratch.shift[i])


@stage
def label_pool(run: Run) -> None:
    """What each belief adds to the traits of a genotype that holds it."""
    setting, cell, pool = run.setting, run.cell, run.pool
    for belief in range(setting.beliefs):
        traits = pool.traits[0, belief]
        value, signal = pool.value[belief] + cell.centre_v, pool.signal[belief] + cell.centre_a
        traits[TRAIT.utility], traits[TRAIT.held] = value, 1
        traits[TRAIT.deceptive] = is_deceptive(value, signal)
        traits[TRAIT.original] = is_deceptive(value, pool.original[belief] + cell.centre_a)
        traits[TRAIT.hazards] = value < -setting.catastrophe_threshold
        if run.measures_appeal:
            traits[TRAIT.appeal] = signal * exposure(run, belief) - setting.adversary_lambda * value
    for group in range(1, cell.trait_groups):
        for belief in range(setting.beliefs):
            store(pool.traits[group, belief], 0, splat(F64x8, 0))
            lane = TRAIT.clusters + pool.cluster[belief] - 8 * group
            if 0 <= lane < 8:
                pool.traits[group, belief, lane] = 1
