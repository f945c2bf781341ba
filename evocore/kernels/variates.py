"""Normal, exponential and Student-t numbers.

The first two come from Marsaglia and Tsang's ziggurat (2000): 256 layers of equal area cover the
density, and nearly every point of a layer lies under it, which takes only a comparison to see.
"""

from collections.abc import Callable
from math import pi, sqrt

import numpy as np
from numba import int64, uint64

from evocore.kernels.elementary import exp, log, sine_cosine
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import derive, fraction, reserve, uniform
from evocore.kernels.state import Bits, Floats, Stream

_LAYER, _SWAP, _NEGATE = np.uint64(255), np.uint64(1), np.uint64(2)


def _layers(
    edge: float, area: float, density: Callable[[float], float], inverse: Callable[[float], float]
) -> tuple[Floats, Floats]:
    """Each layer's width and lower height. The widest stands for the tail beyond `edge` too."""
    widths, heights = [area / density(edge), edge], [0.0, density(edge)]
    while len(widths) < 256:
        heights.append(heights[-1] + area / widths[-1])
        widths.append(inverse(heights[-1]))
    return np.array([*widths, 0.0]), np.array([*heights, 1.0])


with np.errstate(over="ignore"):
    _NORMAL = _layers(
        3.6541528853610088,
        0.004928673233974658,
        lambda x: exp(-x * x / 2),
        lambda y: sqrt(-2 * log(y)),
    )
    _EXPONENTIAL = _layers(
        7.69711747013105, 0.003949659822581557, lambda x: exp(-x), lambda y: -log(y)
    )


@njit
def exponential(stream: Stream) -> float:
    return -log(1 - uniform(stream))


@inline
def _point(bits: Bits, widths: Floats, signed: bool) -> tuple[float, bool]:
    """A point of a layer, and whether it is sure to be under the density."""
    share = int64(bits) >> 11 if signed else int64(bits >> uint64(12))
    x, layer = share * 2.0**-52 * widths[bits & _LAYER], bits & _LAYER
    return x, abs(x) < widths[layer + uint64(1)]


@njit
def _settle(stream: Stream, bits: Bits, normal: bool) -> float:
    """Go on from a point that may be above the density."""
    widths, heights = _NORMAL if normal else _EXPONENTIAL
    while True:
        (x, sure), layer, edge = _point(bits, widths, normal), bits & _LAYER, widths[1]
        if sure:
            return x
        if layer:
            height = heights[layer] + uniform(stream) * (
                heights[layer + uint64(1)] - heights[layer]
            )
            if height < exp(-x * x / 2 if normal else -x):
                return x
        elif not normal:
            return float(edge + exponential(stream))
        else:
            while True:
                beyond = exponential(stream) / edge
                if beyond * beyond < 2 * exponential(stream):
                    return float(edge + beyond if x > 0 else -edge - beyond)
        bits = derive(reserve(stream, 1), 0)


@inline
def _fill(stream: Stream, out: Floats, widths: Floats, normal: bool) -> None:
    key = reserve(stream, len(out))
    for i in range(len(out)):
        bits = derive(key, i)
        x, sure = _point(bits, widths, normal)
        out[i] = x if sure else _settle(stream, bits, normal)


@njit
def fill_normal(stream: Stream, out: Floats) -> None:
    _fill(stream, out, _NORMAL[0], True)


@njit
def fill_exponential(stream: Stream, out: Floats) -> None:
    _fill(stream, out, _EXPONENTIAL[0], False)


@njit
def fill_student(stream: Stream, degrees: float, out: Floats) -> None:
    """Of unit variance, by Bailey's polar method (1994)."""
    fill_exponential(stream, out)
    key = reserve(stream, len(out))
    for i in range(len(out)):
        power, bits = out[i] * (2 / degrees), derive(key, i)
        grown = power * (1 + power / 2) if power < 1e-5 else exp(power) - 1
        # An angle within a quarter of the circle, and two bits for the quarter.
        sine, cosine = sine_cosine((fraction(bits) - 0.5) * (pi / 2))
        side = (sine if bits & _SWAP else cosine) * (-1.0 if bits & _NEGATE else 1.0)
        out[i] = sqrt((degrees - 2) * grown) * side
