"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

Its nth number is a function of the key and n alone, so arrays fill in vector registers, and any
stream can be opened without replaying another.
"""

import numpy as np
from numba import uint64

from evocore.kernels.elementary import ONE_BITS, from_bits
from evocore.kernels.jit import inline, njit
from evocore.kernels.state import Bits, Floats, Stream, Words

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_12, _27, _30, _31 = (np.uint64(shift) for shift in (12, 27, 30, 31))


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
