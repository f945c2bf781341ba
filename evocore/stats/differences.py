"""Differences between scenarios. Each has its interval and its p from one test.

That is a sign-flip or permutation test wherever one can serve, and otherwise a t-test. A resample
is a row of zeros and ones, so one matrix product applies a block of resamples to many metrics.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations
from math import ceil, comb
from threading import Lock
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from evocore.stats.intervals import ALPHA, Floats, critical, ratio_interval
from evocore.stats.summary import CellMeans

MIN_PAIRS, MIN_PERMUTED = 6, 4
"""With fewer, a resampling test has too few arrangements to reject anything."""
RESAMPLES = 10_000
"""A test with no more arrangements than this tries each once, and is exact."""
TIE = 1e-9
"""Sums in another order round differently, and an equal statistic must count as equal."""
MAX_COLUMNS = 32
"""Differences that are resampled at once."""
CACHED_FLOATS = 2**17
"""A matrix product takes so many floats at a time, which stay in the processor's cache."""
MAX_BLOCK_BYTES = 2**26

_libraries, _limiting = cache(ThreadpoolController), Lock()

Marks = NDArray[np.uint8]
"""A block of resamples as [resample, run], with 1 for the runs that are chosen."""
Pairs = list[tuple[int, int]]
"""The positions of a baseline and of the scenario that is compared with it."""


class Differences(NamedTuple):
    """Differences with their 95% intervals and two-sided p, each as [pair, metric]."""

    value: Floats
    low: Floats
    high: Floats
    p: Floats
    by_t: NDArray[np.bool_]
    """Where a t-test stands in for the resampling test."""
    runs: NDArray[np.integer]
    """The runs that each difference uses, on the side that has fewer."""


@np.errstate(divide="ignore", invalid="ignore")
def effect_sizes(values: Floats, paired: bool, pairs: Pairs, found: Differences) -> Floats:
    """Hedges' g and the ends of its interval, which holds 0 exactly when the difference's does.

    g is a difference over the root mean square of its two scenarios' SDs. It is the same under both
    designs, so it can be set beside that of any other study.
    """
    cells, sides = CellMeans(values, paired), np.transpose(pairs)
    sd = np.sqrt((cells.variances * cells.counts)[sides].mean(axis=0))
    df = cells.counts[sides].sum(axis=0) - 2
    # Each run's influence on the difference and on the SD gives their errors and correlation.
    centred = (values - cells.means[..., None])[sides]
    on_gap = np.stack([-centred[0], centred[1]])
    on_sd = centred**2 / (4 * np.where(sd > 0, sd, 1)[..., None])
    of_gap, of_sd, of_both = (
        CellMeans(influence, paired).contrast(np.ones((1, 2))).error[0]
        for influence in (on_gap, on_sd, on_gap + on_sd)
    )
    # A few runs often miss the tails, so never claim less error than normal data have.
    sd_error = np.maximum(of_sd, sd / np.sqrt(2 * df))
    correlation = np.where(
        of_gap > 0, (of_both**2 - of_gap**2 - of_sd**2) / (2 * of_gap * sd_error), 0
    )
    # A correlation that would narrow the interval comes from skew, where it is too narrow already.
    correlation[correlation * found.value > 0] = 0
    limits = sd * np.exp(np.multiply.outer([-1, 1], critical(df / 2) * sd_error / sd))
    margins = np.stack([found.value - found.low, found.high - found.value], axis=-1)
    value, scale, limits, correlation = (
        part[..., None] for part in (found.value, sd, limits, correlation)
    )
    low, high = np.moveaxis(ratio_interval(value, margins, scale, limits, correlation), -1, 0)
    g = found.value / sd * (1 - 3 / (4 * df - 1))
    sizes = np.array([g, np.minimum(low, g), np.maximum(high, g)])
    sizes[0, found.value == 0] = 0
    sizes[:, (found.low == 0) & (found.high == 0)] = 0
    return np.where(np.isfinite(sizes) & (cells.counts[sides].min(axis=0) > 1), sizes, np.nan)


def differences(
    values: Floats, paired: bool, seed: int, pairs: Pairs | None = None, step: ArrayLike = 0
) -> Differences:
    """Differences from values[scenario, metric, replicate]: by default, each minus the first."""
    sides = np.transpose(pairs or [(0, at) for at in range(1, len(values))])
    samples, steps = values[sides], np.broadcast_to(step, values.shape[:-1])[sides]
    if paired:
        samples[:, np.isnan(samples).any(axis=0)] = np.nan
    cells = CellMeans(samples, paired, steps)
    counts, weights = cells.counts, np.array([[-1.0, 1.0]])
    rare = (cells.rare_in_replicates(weights) if paired else cells.rare).any(axis=0)
    if paired:
        gaps = samples[1] - samples[0]
        gaps[abs(gaps) <= cells.rounding.sum(axis=0)[..., None]] = 0
        samples = gaps[None]
    estimate = cells.contrast(weights).at(0)
    found = np.stack([*estimate.interval(), estimate.p()])
    found[2, counts.min(axis=0) == 1] = 1
    # Permuting samples of unequal sizes mistakes a difference in spread for one in the mean, and
    # no resample has an event that the runs did not.
    by_t = rare | (counts[0] != counts[1]) | (counts[0] < (MIN_PAIRS if paired else MIN_PERMUTED))
    by_size = defaultdict(list)
    for at in np.argwhere(~by_t & ((estimate.value != 0) | (estimate.error != 0))):
        by_size[counts[0][*at]].append(at)
    for size, places in by_size.items():
        for start in range(0, len(places), MAX_COLUMNS):
            scenario, metric = np.transpose(places[start : start + MAX_COLUMNS])
            sides = samples[:, scenario, metric]
            runs = [side[~np.isnan(side)].reshape(-1, size).T for side in sides]
            found[:, scenario, metric] = (
                sign_flip(runs[0], seed) if paired else permutation(runs[0], runs[1], seed)
            )
    low, high, p = found
    return Differences(estimate.value, low, high, p, by_t & ~np.isnan(low), counts.min(axis=0))


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread.

    More would wait for one another at every product, which on a busy machine costs tenfold.
    """
    with _limiting, _libraries().limit(limits=1, user_api="blas"):
        yield


def sign_flip(differences: Floats, seed: int) -> Floats:
    """Rows of the interval's ends and two-sided p, for each column of paired differences."""
    pairs = len(differences)
    exact = pairs < RESAMPLES.bit_length()
    blocks = _all_flips(pairs) if exact else _random_flips(pairs, _generator(seed))
    mean, residuals = _centred(differences)
    return _inverted(mean, residuals, blocks, pairs, exact)


def permutation(first: Floats, second: Floats, seed: int) -> Floats:
    """As `sign_flip`, for the second sample minus the first, which has the same size."""
    size = len(first)
    exact = size < RESAMPLES.bit_length() and comb(2 * size, size) <= RESAMPLES
    blocks = (
        _all_subsets(2 * size, size) if exact else random_subsets(2 * size, size, _generator(seed))
    )
    means, residuals = zip(_centred(first - first[0]), _centred(second - first[0]), strict=True)
    return _inverted(means[1] - means[0], np.concatenate(residuals), blocks, size, exact)


def _centred(values: Floats) -> tuple[Floats, Floats]:
    mean = (values - values[0]).mean(axis=0) + values[0]
    return mean, np.ascontiguousarray(values - mean)


@_one_blas_thread()
def _inverted(
    estimate: Floats, residuals: Floats, blocks: Iterable[Marks], size: int, exact: bool
) -> Floats:
    """Test every shift at once. The interval holds those whose p is at least `ALPHA`.

    A resample swaps some of `size` runs between the sides. It is as extreme as the data for just
    the shifts between the mean difference of the runs that it swaps and that of the rest.
    """
    parts = [(_sums(marks, residuals), marks[:, -size:].sum(axis=1)) for marks in blocks]
    sums, swapped = map(np.concatenate, zip(*parts, strict=True))
    some = (swapped > 0) & (swapped < size)
    sums, swapped = sums[some].T, swapped[some].astype(float)
    ends = estimate[:, None] + np.stack([sums / swapped, -sums / (size - swapped)])
    ends[abs(ends) <= TIE * abs(residuals).mean(axis=0)[:, None]] = 0
    lows, highs = np.minimum(*ends), np.maximum(*ends)
    # The data themselves, and a swap of all runs, are as extreme as the data at every shift.
    total = len(some) + (not exact)
    always = total - len(swapped)
    rank = ceil(ALPHA * total) - always - 1
    p = (always + ((lows <= 0) & (highs >= 0)).sum(axis=1)) / total
    return np.stack(
        [np.partition(lows, rank)[:, rank], np.partition(highs, -1 - rank)[:, -1 - rank], p]
    )


def _generator(seed: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(seed))


def _block_rows(size: int) -> int:
    """Resamples in a block: at least 64, unless that would take too much memory."""
    return max(1, min(max(64, 4 * CACHED_FLOATS // size), MAX_BLOCK_BYTES // size))


def _sums(marks: Marks, terms: Floats) -> Floats:
    """Compute marks @ terms in slices, to bound the memory."""
    step = max(1, CACHED_FLOATS // len(marks))
    pieces = (slice(start, start + step) for start in range(0, len(terms), step))
    return np.asarray(sum(marks[:, piece].astype(float) @ terms[piece] for piece in pieces))


def _random_bytes(rows: int, columns: int, generator: np.random.Generator) -> Marks:
    words = generator.bit_generator.random_raw(-(-rows * columns // 8))
    return words.view(np.uint8)[: rows * columns].reshape(rows, columns)


def _all_flips(pairs: int) -> Iterator[Marks]:
    yield (np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1).astype(np.uint8)


def _random_flips(pairs: int, generator: np.random.Generator) -> Iterator[Marks]:
    rows = _block_rows(pairs)
    for done in range(0, RESAMPLES, rows):
        packed = _random_bytes(min(rows, RESAMPLES - done), -(-pairs // 8), generator)
        yield np.unpackbits(packed, axis=1, count=pairs)


def _all_subsets(size: int, chosen: int) -> Iterator[Marks]:
    members = np.array(list(combinations(range(size), chosen)))
    marks = np.zeros((len(members), size), np.uint8)
    np.put_along_axis(marks, members, 1, axis=1)
    yield marks


def random_subsets(size: int, chosen: int, generator: np.random.Generator) -> Iterator[Marks]:
    """Blocks of uniformly random subsets, `RESAMPLES` in all, without a shuffle for each.

    Each member joins by its own coin; subsets that came out too large are dropped, and the rest
    are topped up at random. No step tells one member from another, so no subset is favoured.
    """
    cut = int(256 * (chosen - 0.5 * np.sqrt(chosen * (1 - chosen / size))) / size)
    rows, wanted = _block_rows(size), RESAMPLES
    while wanted:
        marks = (_random_bytes(min(rows, 2 * wanted), size, generator) < cut).view(np.uint8)
        short = chosen - marks.sum(axis=1, dtype=np.int32)
        kept = np.flatnonzero(short >= 0)[:wanted]
        if len(kept):
            marks = marks[kept]
            _top_up(marks, short[kept], generator)
            wanted -= len(kept)
            yield marks


def _top_up(marks: Marks, short: NDArray[np.int32], generator: np.random.Generator) -> None:
    """Choose `short` more members in each row, at random among those not yet chosen."""
    flat, size = marks.reshape(-1), marks.shape[1]
    starts = np.repeat(np.arange(0, flat.size, size), short)
    while len(starts):
        # Sorting keeps each draw in its own row, and puts repeated draws side by side.
        places = np.sort(starts + generator.integers(size, size=len(starts)))
        taken = flat[places].view(np.bool_)
        taken[1:] |= places[1:] == places[:-1]
        flat[places] = 1
        starts = starts[np.flatnonzero(taken)]
