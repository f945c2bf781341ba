"""exp, log, sine and cosine to double precision.

The system's versions do not vectorise, and their last bits differ between machines.
"""

from math import factorial

import numpy as np

from evocore.kernels.jit import inline
from evocore.kernels.state import Bits

_LN2 = 0.6931471805599453
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
"""The first has so few bits that its multiples are exact."""
ROUNDER = 1.5 * 2.0**52
"""Adding this leaves the nearest whole number in the lowest bits."""
_MANTISSA = np.uint64(52)
_ROOT_HALF = np.uint64(0x3FE6A09E667F3BCD)
ONE_BITS = np.uint64(0x3FF0000000000000)
_EXP = tuple(1 / factorial(n) for n in range(2, 14))
_ATANH = tuple(2 / (2 * n + 1) for n in range(1, 13))
_SINE = tuple((-1) ** n / factorial(2 * n + 1) for n in range(1, 9))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in range(1, 9))


@inline
def bits_of(x: float) -> Bits:
    return np.float64(x).view(np.uint64)


@inline
def from_bits(bits: Bits) -> float:
    return np.uint64(bits).view(np.float64)


@inline
def _polynomial(x: float, c: tuple[float, ...]) -> float:
    """c[0] + c[1]·x + c[2]·x² + … Four terms at a time, so that few have to wait for another."""
    square, total = x * x, 0.0
    for n in range(len(c) - 4, -1, -4):
        four = (c[n] + c[n + 1] * x) + (c[n + 2] + c[n + 3] * x) * square
        total = four if n == len(c) - 4 else total * (square * square) + four
    return total


@inline
def exp(x: float) -> float:
    """e^x for x below 709; 0 where that would be below 1e-307."""
    shifted = x * (1 / _LN2) + ROUNDER
    power = shifted - ROUNDER
    rest = (x - power * _LN2_HIGH) - power * _LN2_LOW
    near_one = 1 + (rest + rest * rest * _polynomial(rest, _EXP))
    result = near_one * from_bits((bits_of(shifted) << _MANTISSA) + ONE_BITS)
    return result if x > -707.0 else 0.0


@inline
def log(x: float) -> float:
    """The logarithm of a positive, normal number."""
    exponent = (bits_of(x) + (ONE_BITS - _ROOT_HALF)) >> _MANTISSA
    near_one = from_bits(bits_of(x) - (exponent << _MANTISSA) + ONE_BITS)
    power = from_bits(bits_of(ROUNDER) + exponent) - (ROUNDER + 1023)
    ratio = (near_one - 1) / (near_one + 1)
    square = ratio * ratio
    return power * _LN2 + ratio * (2 + square * _polynomial(square, _ATANH))


@inline
def hazard(chance: float) -> float:
    """-log(1 - chance), also for tiny chances. A certainty is 50, which no draw can exceed."""
    rest = 1 - chance
    usual = log(rest) * chance / (rest - 1)
    return chance if rest == 1 else 50.0 if rest == 0 else usual


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + exp(min(-x, 700.0)))


@inline
def sine_cosine(angle: float) -> tuple[float, float]:
    """For an angle between -π/4 and π/4."""
    square = angle * angle
    sine = angle + angle * square * _polynomial(square, _SINE)
    return sine, 1 + square * _polynomial(square, _COSINE)
