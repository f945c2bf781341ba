"""The kernels' own elementary functions and random numbers, against NumPy and SciPy."""

import numpy as np
import pytest
from evocore.kernels.native.pointer import Pointer, at
from numba import njit
from scipy import special, stats

import evocore.engine.threads  # noqa: F401  (loads the kernels under the cache's lock)
from evocore.kernels import elementary, rng
from evocore.kernels.layout import Memory
from evocore.kernels.state import Stream

STREAM = Pointer(Stream)
FALSE_ALARM = 1e-5


def applied(function, numbers):
    @njit
    def each(numbers):
        return [function(number) for number in numbers]

    return np.array(each(numbers))


@pytest.mark.parametrize(
    ("function", "reference", "numbers"),
    [
        (elementary.exp, np.exp, np.linspace(-706, 708, 20_001)),
        (elementary.log, np.log, np.r_[np.logspace(-300, 300, 9001), np.linspace(0.5, 2, 9001)]),
        (elementary.hazard, lambda p: -np.log1p(-p), np.r_[0, np.logspace(-300, -1e-9, 20_001)]),
        (elementary.sigmoid, special.expit, np.linspace(-600, 900, 20_001)),
        (
            elementary.sine_cosine,
            lambda x: np.c_[np.sin(x), np.cos(x)],
            np.linspace(-np.pi / 4, np.pi / 4, 20_001),
        ),
    ],
    ids=["exp", "log", "hazard", "sigmoid", "sine_cosine"],
)
def test_elementary_functions_have_double_precision(function, reference, numbers):
    np.testing.assert_allclose(applied(function, numbers), reference(numbers), rtol=1e-15)


def test_exp_underflows_to_zero():
    assert not applied(elementary.exp, np.array([-708.0, -1e4, -1e300, -np.inf])).any()


@njit
def _draw(address, kind, first, second, out):
    stream = at(STREAM, address)
    if kind == "normal":
        rng.fill_normal(stream, out)
    elif kind == "student":
        rng.fill_student(stream, first, out)
    elif kind == "exponential":
        rng.fill_exponential(stream, first, out)
    else:
        for i in range(len(out)):
            out[i] = rng.binomial(stream, int(first), second)


def draw(kind, first=0.0, second=0.0, count=400_001):
    stream, out = Memory(Stream, {}), np.empty(count)
    _draw(stream.address, kind, float(first), float(second), out)
    return out


@pytest.mark.parametrize(
    ("kind", "parameter", "law"),
    [
        ("normal", 0, stats.norm()),
        ("student", 2.5, stats.t(2.5, scale=0.2**0.5)),
        ("student", 1e15, stats.norm()),
        ("exponential", 1, stats.expon()),
        ("exponential", 0.4, stats.truncexpon(-np.log(0.6))),
    ],
)
def test_continuous_draws_follow_their_laws(kind, parameter, law):
    assert stats.kstest(draw(kind, parameter), law.cdf).pvalue > FALSE_ALARM


def test_the_two_halves_of_box_muller_are_independent():
    first, second = special.ndtr(draw("normal", count=400_000).reshape(2, -1))
    counts, *_ = np.histogram2d(first, second, bins=20, range=[[0, 1], [0, 1]])
    assert stats.chisquare(counts.ravel()).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("n", "p"),
    [
        *[(1, 0.3), (7, 0.5), (20, 0.5), (300, 0.01), (300, 0.0333), (300, 0.0334), (300, 0.4)],
        *[(300, 0.99), (10**7, 0.395), (10**9, 3e-9), (10**9, 2e-8), (10**12, 0.5)],
    ],
)
def test_binomial_draws_follow_their_law(n, p):
    law, drawn = stats.binom(n, p), draw("binomial", n, p)
    edges = np.unique(law.ppf(np.r_[1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 0.999, 0.9999]))
    edges = edges[edges < n]
    counts = np.bincount(np.searchsorted(edges, drawn), minlength=len(edges) + 1)
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(drawn)
    assert stats.chisquare(counts, expected).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("p", "only"), [(0, 0), (1, 300)])
def test_certain_binomials(p, only):
    assert set(draw("binomial", 300, p, count=100)) == {only}


@njit
def _first_of_each_stream(address, shape):
    stream, out = at(STREAM, address), np.empty(shape)
    for key, purpose, generation, block in np.ndindex(shape):
        rng.open_stream(stream, key, purpose, generation, block)
        out[key, purpose, generation, block] = rng.uniform(stream)
    return out


@pytest.mark.parametrize("axis", range(4))
def test_neighbouring_streams_are_independent(axis):
    stream = Memory(Stream, {})
    firsts = np.moveaxis(_first_of_each_stream(stream.address, (20, 12, 30, 30)), axis, 0)
    assert len(np.unique(firsts)) == firsts.size
    pairs = firsts[::2].ravel(), firsts[1::2].ravel()
    counts, *_ = np.histogram2d(*pairs, bins=16, range=[[0, 1], [0, 1]])
    assert stats.chisquare(counts.ravel()).pvalue > FALSE_ALARM
