"""Sharing children among the segments of a wheel, which holds cumulative weights."""

from numba import uint32, uint64

from evocore.kernels.binomial import binomial
from evocore.kernels.constants import DRAWS
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import fill_uniform
from evocore.kernels.state import Floats, Indices, Scratch, Stream

_SPINS_PER_BINOMIAL = 12
"""About how many spins of the wheel cost as much as one binomial draw."""


@inline
def accumulate(weights: Floats, wheel: Floats) -> float:
    mass = 0.0
    for i in range(len(weights)):
        wheel[i] = mass = mass + weights[i]
    return mass


@njit
def deal(stream: Stream, wheel: Floats, children: int, out: Indices) -> None:
    """By conditional binomials."""
    for i in range(len(wheel) - 1, 0, -1):
        share = binomial(stream, children, (wheel[i] - wheel[i - 1]) / wheel[i]) if children else 0
        out[i], children = share, children - share
    out[0] = children


@njit
def guide_wheel(wheel: Floats, guide: Indices) -> float:
    """Scale the wheel to two units a segment, and note in which segment each unit starts.

    Returns the scale.
    """
    units = 2 * len(wheel)
    scale, later = units / max(wheel[-1], 1e-290), guide[1:]
    guide[: units + 2] = 0
    for i in range(len(wheel)):
        wheel[i] *= scale
    for edge in wheel:
        later[uint32(edge)] += 1
    start = uint32(0)
    for unit in range(units + 1):
        guide[unit] = start = uint32(start + guide[unit])
    return scale


@inline
def segment_at(wheel: Floats, guide: Indices, spot: float) -> int:
    """For a spot before the end of a guided wheel."""
    i = uint64(guide[uint32(spot)])
    # Two steps without asking are cheaper than a loop whose length cannot be foreseen.
    i += uint64(wheel[i] <= spot)
    i += uint64(wheel[i] <= spot)
    while wheel[i] <= spot:
        i += uint64(1)
    segment: int = i
    return segment


@inline
def _spin(scratch: Scratch, wheel: Floats, children: int, out: Indices) -> None:
    guide, picks, mass = scratch.guide, scratch.picks, wheel[-1]
    for done in range(0, children, DRAWS):
        spots = scratch.draws[: children - done]
        fill_uniform(scratch.stream, spots)
        for child in range(len(spots)):
            picks[child] = segment_at(wheel, guide, spots[child] * mass)
        for pick in picks[: len(spots)]:
            out[pick] += 1


@njit
def share_out(scratch: Scratch, wheel: Floats, children: int, out: Indices, guided: bool) -> bool:
    """A multinomial draw. Returns `guided`, which is for the next draw from the same wheel."""
    if children > _SPINS_PER_BINOMIAL * len(wheel):
        deal(scratch.stream, wheel, children, out)
        return guided
    out.fill(0)
    if not children:
        return guided
    if not guided:
        guide_wheel(wheel, scratch.guide)
    _spin(scratch, wheel, children, out)
    return True
