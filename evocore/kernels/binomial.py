"""Exact binomial draws."""

from math import floor, lgamma, pi, sqrt
from math import log as system_log

from evocore.kernels.elementary import exp, hazard, log
from evocore.kernels.jit import inline, njit
from evocore.kernels.rng import uniform
from evocore.kernels.state import Stream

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


@inline
def _binomial_by_inversion(stream: Stream, n: int, p: float) -> int:
    none, odds = exp(-n * hazard(p)), p / (1 - p)
    left, chance, k = uniform(stream), none, 0
    while left >= chance and k < n and chance > 0:
        left -= chance
        k += 1
        chance *= odds * (n - k + 1) / k
    return k


@inline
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


@njit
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
