"""Sharing children among the segments of a wheel, which holds cumulative weights."""

from math import inf

from numba import uint32, uint64

from evocore.kernels.binomial import binomial
from evocore.kernels.constants import DRAWS, LOOKAHEAD
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import derive, fraction, reserve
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
def guide_wheel(wheel: Floats, segments: int, guide: Indices) -> float:
    """Scale the wheel to two units a segment, and note in which segment each unit starts.

    The wheel needs `LOOKAHEAD` spare entries. Returns the scale.
    """
    units, edges = 2 * segments, wheel[:segments]
    scale, later = units / max(edges[-1], 1e-290), guide[1:]
    guide[: units + 2], wheel[segments : segments + LOOKAHEAD] = 0, inf
    for i in range(len(edges)):
        edges[i] *= scale
    for edge in edges:
        later[uint32(edge)] += 1
    start = uint32(0)
    for unit in range(units + 1):
        guide[unit] = start = uint32(start + guide[unit])
    return scale


@inline
def segment_at(wheel: Floats, guide: Indices, spot: float) -> int:
    """For a spot before the end of a guided wheel."""
    first = segment = uint64(guide[uint32(spot)])
    # Looking at a few edges without asking is cheaper than a loop of unforeseeable length.
    for ahead in range(LOOKAHEAD - 1):
        segment += uint64(wheel[first + uint64(ahead)] <= spot)
    if wheel[first + uint64(LOOKAHEAD - 1)] <= spot:
        while wheel[segment] <= spot:
            segment += uint64(1)
    found: int = segment
    return found


@njit
def share_out(scratch: Scratch, wheel: Floats, children: int, out: Indices, guided: bool) -> bool:
    """A multinomial draw. Returns `guided`, which is for the next draw from the same wheel."""
    if children > _SPINS_PER_BINOMIAL * len(out):
        deal(scratch.stream, wheel[: len(out)], children, out)
        return guided
    out.fill(0)
    if not children:
        return guided
    guide, picks = scratch.guide, scratch.picks
    if not guided:
        guide_wheel(wheel, len(out), guide)
    mass = wheel[len(out) - 1]
    for done in range(0, children, DRAWS):
        spins = picks[: min(children - done, DRAWS)]
        key = reserve(scratch.stream, len(spins))
        for child in range(len(spins)):
            spins[child] = segment_at(wheel, guide, fraction(derive(key, child)) * mass)
        for pick in spins:
            out[pick] += 1
    return True
