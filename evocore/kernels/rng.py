"""Random numbers from SplitMix64 (Steele, Lea and Flood, 2014).

Its nth number is a function of the key and n alone, so arrays fill in vector registers, and any
stream can be opened without replaying another.
"""

from math import floor, lgamma, pi, sqrt
from math import log as system_log

from evocore.kernels.elementary import exp, hazard, log, sine_cosine
from evocore.kernels.jit import inline, kernel, stage, word
from evocore.kernels.native.scalar import either, from_bits, scale_below
from evocore.kernels.state import Bits, Floats, Stream, Words

_GAMMA = word(0x9E3779B97F4A7C15)
_FIRST, _SECOND = word(0xBF58476D1CE4E5B9), word(0x94D049BB133111EB)
_ONE = word(0x3FF0000000000000)
_12, _27, _30, _31 = word(12), word(27), word(30), word(31)
_SWAP, _NEGATE = word(1), word(2)


@inline
def derive(key: Bits, number: Bits) -> Bits:
    """The stream's number at a position. It also serves as the key of a new stream."""
    bits = key + _GAMMA + number * _GAMMA
    bits = (bits ^ (bits >> _30)) * _FIRST
    bits = (bits ^ (bits >> _27)) * _SECOND
    return bits ^ (bits >> _31)


@inline
def open_stream(stream: Stream, key: Bits, purpose: int, generation: int, block: int) -> None:
    stream.state = derive(derive(derive(key, purpose), generation), block)


@inline
def reserve(stream: Stream, count: Bits) -> Bits:
    """A key for the stream's next `count` numbers."""
    key = stream.state
    stream.state = key + count * _GAMMA
    return key


@inline
def fraction(bits: Bits) -> float:
    """Random bits as a number in [0, 1)."""
    result: float = from_bits((bits >> _12) | _ONE) - 1
    return result


@inline
def uniform(stream: Stream) -> float:
    return fraction(derive(reserve(stream, 1), 0))


@inline
def below(stream: Stream, limit: int) -> int:
    result: int = scale_below(derive(reserve(stream, 1), 0), limit)
    return result


@kernel
def fill_bits(stream: Stream, out: Words) -> None:
    key = reserve(stream, len(out))
    for i in range(len(out)):
        out[i] = derive(key, i)


@kernel
def fill_exponential(stream: Stream, share: float, out: Floats) -> None:
    """Standard exponential numbers from the lowest `share` of their distribution."""
    key = reserve(stream, len(out))
    for i in range(len(out)):
        out[i] = hazard(share * fraction(derive(key, i)))


@inline
def _direction(bits: Bits) -> tuple[float, float]:
    """A uniform point on the unit circle: a quarter of it, and two bits for the quarter."""
    sine, cosine = sine_cosine((fraction(bits) - 0.5) * (pi / 2))
    sign, swap = either(bits & _NEGATE != 0, -1.0, 1.0), bits & _SWAP != 0
    return sign * either(swap, sine, cosine), sign * either(swap, cosine, sine)


@kernel
def fill_normal(stream: Stream, out: Floats) -> None:
    """Standard normal numbers, by Box and Muller's method."""
    half = (len(out) + 1) // 2
    radii, angles = reserve(stream, half), reserve(stream, half)
    first, second = out[:half], out[half:]
    # Short loops let the processor overlap more turns than one long one would.
    for i in range(half):
        first[i] = log(1 - fraction(derive(radii, i)))
    for i in range(len(second)):
        radius, (x, y) = sqrt(-2 * first[i]), _direction(derive(angles, i))
        first[i], second[i] = radius * x, radius * y
    if len(second) < half:
        first[half - 1] = sqrt(-2 * first[half - 1]) * _direction(derive(angles, half - 1))[0]


@kernel
def fill_student(stream: Stream, degrees: float, out: Floats) -> None:
    """Student-t numbers of unit variance, by Bailey's polar method (1994)."""
    radii, angles = reserve(stream, len(out)), reserve(stream, len(out))
    for i in range(len(out)):
        power = -2 * log(1 - fraction(derive(radii, i))) / degrees
        grown = either(power < 1e-5, power * (1 + power / 2), exp(power) - 1)
        out[i] = sqrt((degrees - 2) * grown) * _direction(derive(angles, i))[0]


_STIRLING = tuple(
    lgamma(k + 1) - (k + 0.5) * system_log(k + 1) + (k + 1) - system_log(2 * pi) / 2
    for k in range(16)
)


@inline
def _stirling_error(k: float) -> float:
    if k < len(_STIRLING):
        return _STIRLING[int(k)]
    inverse = 1 / (k + 1)
    return (1 / 12 - (1 / 360 - inverse * inverse / 1260) * inverse * inverse) * inverse


@kernel
def _binomial_by_inversion(stream: Stream, n: int, p: float) -> int:
    none, odds = exp(-n * hazard(p)), p / (1 - p)
    left, chance, k = uniform(stream), none, 0
    while left >= chance and k < n and chance > 0:
        left -= chance
        k += 1
        chance *= odds * (n - k + 1) / k
    return k


@kernel
def _binomial_by_rejection(stream: Stream, n: int, p: float) -> int:
    """Hörmann's BTRS (1993), exact for a mean of at least 10."""
    deviation = sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * deviation
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = uniform(stream) - 0.5, 1 - uniform(stream)
        edge = max(0.5 - abs(u), 1e-17)
        spot = (2 * a / edge + b) * u + n * p + 0.5
        if not 0 <= spot < n + 1:
            continue
        k = int(spot)
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        odds, mode = p / (1 - p), floor((n + 1) * p)
        bound = (
            (mode + 0.5) * log((mode + 1) / (odds * (n - mode + 1)))
            + (n + 1) * log((n - mode + 1) / (n - k + 1))
            + (k + 0.5) * log(odds * (n - k + 1) / (k + 1))
            + (_stirling_error(mode) + _stirling_error(n - mode))
            - (_stirling_error(k) + _stirling_error(n - k))
        )
        if log(v * (2.83 + 5.1 / b) * deviation / (a / (edge * edge) + b)) <= bound:
            return k


@stage
def binomial(stream: Stream, n: int, p: float) -> int:
    rarer = min(p, 1 - p)
    if rarer <= 0 or n == 0:
        count = 0
    elif n == 1:
        count = int(uniform(stream) < rarer)
    elif n * rarer < 10:
        count = _binomial_by_inversion(stream, n, rarer)
    else:
        count = _binomial_by_rejection(stream, n, rarer)
    return count if p <= 0.5 else n - count
