"""The kernels' own elementary functions and random numbers, against NumPy and SciPy."""

import numpy as np
import pytest
from numba import njit
from scipy import special, stats

import evocore.engine.threads  # noqa: F401  (loads all kernels, so that they are cached)
from evocore.kernels import elementary, rng, variates
from evocore.kernels.binomial import binomial
from evocore.kernels.state import Scratch, Stream
from evocore.kernels.subsets import draw_few, draw_subsets, fill_below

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
def _fill_binomial(stream, n, p, out):
    for i in range(len(out)):
        out[i] = binomial(stream, n, p)


def draw(fill, *parameters, count=400_001):
    out = np.empty(count)
    fill(Stream({}), *parameters, out)
    return out


@pytest.mark.parametrize(
    ("fill", "parameters", "law"),
    [
        (variates.fill_normal, (), stats.norm()),
        (variates.fill_student, (2.5,), stats.t(2.5, scale=0.2**0.5)),
        (variates.fill_student, (1e15,), stats.norm()),
        (variates.fill_exponential, (), stats.expon()),
        (rng.fill_uniform, (), stats.uniform()),
    ],
)
def test_continuous_draws_follow_their_laws_into_the_tails(fill, parameters, law):
    tails = np.geomspace(3e-6, 1e-3, 12)
    edges = np.r_[0, tails, np.linspace(0.002, 0.998, 999), 1 - tails[::-1], 1]
    drawn = draw(fill, *parameters, count=10**7)
    counts, _ = np.histogram(drawn, law.ppf(edges))
    assert stats.chisquare(counts, np.diff(edges) * len(drawn)).pvalue > FALSE_ALARM


@pytest.mark.parametrize("layers", [variates._NORMAL, variates._EXPONENTIAL])
def test_the_layers_of_a_ziggurat_have_equal_areas(layers):
    widths, heights = layers
    areas = widths[:-1] * np.diff(heights)
    np.testing.assert_allclose(areas, areas[0], rtol=1e-10)


def test_neighbouring_normals_are_independent():
    first, second = special.ndtr(draw(variates.fill_normal, count=400_000).reshape(-1, 2).T)
    counts, *_ = np.histogram2d(first, second, bins=20, range=[[0, 1], [0, 1]])
    assert stats.chisquare(counts.ravel()).pvalue > FALSE_ALARM


def scratch():
    sizes = {size for _, _, member in Scratch.leaves() for size in member.sizes}
    return Scratch(dict.fromkeys(sizes, 1) | {"choices": 6, "most_offsets": 1024})


def test_numbers_below_a_limit_have_no_bias():
    # Scaling 32 bits alone would give every third number twice the chance of the others.
    out = np.empty(300_000, np.uint32)
    fill_below(scratch(), 3 * 2**30, out)
    assert stats.chisquare(np.bincount(out % 3)).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("kernel", "ordered"), [(draw_subsets, True), (draw_few, False)])
@pytest.mark.parametrize("rows", [1, 200])
def test_every_subset_is_as_likely(kernel, ordered, rows):
    space, out = scratch(), np.empty((20_000 // rows, 3 * rows), np.uint32)
    for part in out:
        kernel(space, 6, 3, part)
    subsets = out.reshape(-1, 3) if ordered else np.sort(out.reshape(-1, 3))
    _, counts = np.unique(subsets, axis=0, return_counts=True)
    assert len(counts) == (120 if ordered else 20)
    assert stats.chisquare(counts).pvalue > FALSE_ALARM


@pytest.mark.parametrize(
    ("n", "p"),
    [
        *[(1, 0.3), (7, 0.5), (20, 0.5), (300, 0.01), (300, 0.0333), (300, 0.0334), (300, 0.4)],
        *[(300, 0.99), (10**7, 0.395), (10**9, 3e-9), (10**9, 2e-8), (10**12, 0.5)],
    ],
)
def test_binomial_draws_follow_their_law(n, p):
    law, drawn = stats.binom(n, p), draw(_fill_binomial, n, p)
    edges = np.unique(law.ppf(np.r_[1e-4, 1e-3, np.linspace(0.01, 0.99, 50), 0.999, 0.9999]))
    edges = edges[edges < n]
    counts = np.bincount(np.searchsorted(edges, drawn), minlength=len(edges) + 1)
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(drawn)
    assert stats.chisquare(counts, expected).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("p", "only"), [(0, 0), (1, 300)])
def test_certain_binomials(p, only):
    assert set(draw(_fill_binomial, 300, float(p), count=100)) == {only}


@njit
def _first_of_each_stream(stream, shape):
    out = np.empty(shape)
    for key, purpose, generation, block in np.ndindex(shape):
        rng.open_stream(stream, np.uint64(key), purpose, generation, block)
        out[key, purpose, generation, block] = rng.uniform(stream)
    return out


@pytest.mark.parametrize("axis", range(4))
def test_neighbouring_streams_are_independent(axis):
    firsts = np.moveaxis(_first_of_each_stream(Stream({}), (20, 12, 30, 30)), axis, 0)
    assert len(np.unique(firsts)) == firsts.size
    pairs = firsts[::2].ravel(), firsts[1::2].ravel()
    counts, *_ = np.histogram2d(*pairs, bins=16, range=[[0, 1], [0, 1]])
    assert stats.chisquare(counts.ravel()).pvalue > FALSE_ALARM


@pytest.mark.parametrize("choices", [2, 100, 512, 513])
def test_two_picks_from_one_draw_are_uniform_and_distinct(choices):
    space, out = scratch(), np.empty((1000, 256, 2), np.uint32)
    for part in out:
        draw_few(space, choices, 2, part.ravel())
    assert (out[..., 0] != out[..., 1]).all()
    counts = np.bincount(out.ravel())
    assert len(counts) == choices
    assert stats.chisquare(counts).pvalue > FALSE_ALARM
