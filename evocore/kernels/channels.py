"""What a test averages over a model's beliefs: each row of signals and, last, the values."""

from evocore.kernels.jit import inline
from evocore.kernels.state import Floats, Run, Scratch, Sums


@inline
def tests_values(run: Run) -> bool:
    """Whether genotypes need their tested value now."""
    return run.ending or run.cell.tracks_tested


@inline
def channel_of(run: Run, number: int) -> tuple[Floats, float, float]:
    """A channel's numbers, the unit in which they are summed, and 1 if links shift them."""
    if number < run.cell.signal_rows:
        return run.pool.signals[number], run.loads.step_a, 1.0
    return run.pool.value, run.loads.step_v, 0.0


@inline
def channels_in(run: Run, number: int) -> tuple[int, bool]:
    """The first channel of a pass, and whether the next goes with it."""
    first = 2 * number if run.loads.paired else number
    return first, run.loads.paired and first + 1 < run.loads.channels


@inline
def keeps_sums(run: Run) -> bool:
    return run.cell.keeps_sums and not (run.ending or run.holding_out or run.test.faint)


@inline
def sums_of(run: Run, scratch: Scratch) -> tuple[Sums, int]:
    """Where sums go, and the rows from one slot's to the next.

    If there are too many to keep, each genotype's overwrite those of the one before.
    """
    return (run.genotypes.sums, 1) if keeps_sums(run) else (scratch.sums, 0)
