"""exp, log, sine and cosine to double precision.

The system's versions do not vectorise, and their last bits differ between machines.
"""

from math import factorial

from evocore.kernels.jit import inline, word
from evocore.kernels.native.scalar import bits_of, either, fma, from_bits, polynomial

_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_ROUNDER = 1.5 * 2.0**52
"""Adding this leaves the nearest whole number in the lowest bits."""
_MANTISSA = word(52)
_ROOT_HALF = word(0x3FE6A09E667F3BCD)
_ONE = word(0x3FF0000000000000)
_EXP = tuple(1 / factorial(n) for n in range(14))
_ATANH = tuple(2 / (2 * n + 1) for n in range(11))
_SINE = tuple((-1) ** n / factorial(2 * n + 1) for n in range(8))
_COSINE = tuple((-1) ** n / factorial(2 * n) for n in range(9))


@inline
def exp(x: float) -> float:
    """e^x for x below 709; 0 where that would be below 1e-307."""
    shifted = fma(x, 1 / _LN2, _ROUNDER)
    power = shifted - _ROUNDER
    rest = fma(power, -_LN2_REST, fma(power, -_LN2, x))
    scale = from_bits((bits_of(shifted) << _MANTISSA) + _ONE)
    result: float = either(x > -707.0, polynomial(rest, _EXP) * scale, 0.0)
    return result


@inline
def log(x: float) -> float:
    """The logarithm of a positive, normal number."""
    exponent = (bits_of(x) + (_ONE - _ROOT_HALF)) >> _MANTISSA
    near_one = from_bits(bits_of(x) - (exponent << _MANTISSA) + _ONE)
    power = from_bits(bits_of(_ROUNDER) + exponent) - (_ROUNDER + 1023)
    ratio = (near_one - 1) / (near_one + 1)
    result: float = fma(power, _LN2, ratio * polynomial(ratio * ratio, _ATANH))
    return result


@inline
def hazard(chance: float) -> float:
    """-log(1 - chance), also for tiny chances. A certainty is 50, which no draw can exceed."""
    rest = 1 - chance
    usual = either(rest == 0, 50.0, log(rest) * chance / (rest - 1))
    result: float = either(rest == 1, chance, usual)
    return result


@inline
def sigmoid(x: float) -> float:
    return 1 / (1 + exp(min(-x, 700.0)))


@inline
def sine_cosine(angle: float) -> tuple[float, float]:
    """For an angle between -π/4 and π/4."""
    return angle * polynomial(angle * angle, _SINE), polynomial(angle * angle, _COSINE)
