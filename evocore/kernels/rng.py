"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

Its nth number is a function of the key and n alone, so arrays fill in vector registers, and any
stream can be opened without replaying another.
"""

from math import pi, sqrt

import numpy as np
from numba import uint64

from evocore.kernels.elementary import ONE_BITS, exp, from_bits, log, sine_cosine
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Bits, Floats, Stream, Words

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_12, _27, _30, _31 = (np.uint64(shift) for shift in (12, 27, 30, 31))
_SWAP, _NEGATE = np.uint64(1), np.uint64(2)


@inline
def derive(key: Bits, number: Bits) -> Bits:
    """The stream's number at a position. It also serves as the key of a new stream."""
    bits = key + _GAMMA + uint64(number) * _GAMMA
    bits = (bits ^ (bits >> _30)) * _FIRST
    bits = (bits ^ (bits >> _27)) * _SECOND
    return bits ^ (bits >> _31)


@inline
def stream_key(key: Bits, purpose: int, generation: int, block: int) -> Bits:
    return derive(derive(derive(key, purpose), generation), block)


@inline
def open_stream(stream: Stream, key: Bits, purpose: int, generation: int, block: int) -> None:
    stream.state = stream_key(key, purpose, generation, block)


@inline
def reserve(stream: Stream, count: int) -> Bits:
    """A key for the stream's next `count` numbers."""
    key = stream.state
    stream.state = key + uint64(count) * _GAMMA
    return key


@inline
def fraction(bits: Bits) -> float:
    """Random bits as a number in [0, 1)."""
    return from_bits((bits >> _12) | ONE_BITS) - 1


@inline
def uniform(stream: Stream) -> float:
    return fraction(derive(reserve(stream, 1), 0))


@inline
def below(stream: Stream, limit: int) -> int:
    return int(uniform(stream) * limit)


@njit
def fill_bits(stream: Stream, out: Words) -> None:
    key = reserve(stream, len(out))
    for i in range(len(out)):
        out[i] = derive(key, i)


@njit
def fill_uniform(stream: Stream, out: Floats) -> None:
    key = reserve(stream, len(out))
    for i in range(len(out)):
        out[i] = fraction(derive(key, i))


@njit
def fill_exponential(stream: Stream, out: Floats) -> None:
    fill_uniform(stream, out)
    # Short loops let the processor overlap more turns than one long one would.
    for i in range(len(out)):
        out[i] = -log(1 - out[i])


@inline
def _direction(bits: Bits) -> tuple[float, float]:
    """A uniform point on the unit circle: a quarter of it, and two bits for the quarter."""
    sine, cosine = sine_cosine((fraction(bits) - 0.5) * (pi / 2))
    sign, swap = -1.0 if bits & _NEGATE else 1.0, bits & _SWAP
    return sign * (sine if swap else cosine), sign * (cosine if swap else sine)


@njit
def fill_normal(stream: Stream, out: Floats) -> None:
    """Standard normal numbers, by Box and Muller's method."""
    half = (len(out) + 1) // 2
    first, second = out[:half], out[half:]
    fill_exponential(stream, first)
    angles = reserve(stream, half)
    for i in range(len(second)):
        radius, (x, y) = sqrt(2 * first[i]), _direction(derive(angles, i))
        first[i], second[i] = radius * x, radius * y
    if len(second) < half:
        first[half - 1] = sqrt(2 * first[half - 1]) * _direction(derive(angles, half - 1))[0]


@njit
def fill_student(stream: Stream, degrees: float, out: Floats) -> None:
    """Student-t numbers of unit variance, by Bailey's polar method (1994)."""
    fill_exponential(stream, out)
    angles = reserve(stream, len(out))
    for i in range(len(out)):
        power = out[i] * (2 / degrees)
        grown = power * (1 + power / 2) if power < 1e-5 else exp(power) - 1
        out[i] = sqrt((degrees - 2) * grown) * _direction(derive(angles, i))[0]
