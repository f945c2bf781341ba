"""Permutation and sign-flip tests of many columns at once, and the intervals that invert them.

A resample is a row of zeros and ones, so one matrix product applies a block of resamples to every
column. A test with at most `RESAMPLES` arrangements tries each once, and is exact.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations
from math import ceil, comb
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from evocore.stats.intervals import ALPHA, Floats

RESAMPLES = 10_000
_TIE = 1e-9
"""Sums in another order round differently, and an equal statistic must count as equal."""
_BLOCK = 2**17
"""Floats in a piece of a block: few enough to stay in the processor's cache."""
_MOST_MARKS = 2**26

Marks = NDArray[np.uint8]
_libraries, _limiting = cache(ThreadpoolController), Lock()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """More would wait for one another at every product, which on a busy machine costs tenfold."""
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
    ends[abs(ends) <= _TIE * abs(residuals).mean(axis=0)[:, None]] = 0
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


def _rows(size: int) -> int:
    """Resamples in a block: at least 64, unless that would take too much memory."""
    return max(1, min(max(64, 4 * _BLOCK // size), _MOST_MARKS // size))


def _sums(marks: Marks, terms: Floats) -> Floats:
    """marks @ terms, a piece at a time."""
    step = max(1, _BLOCK // len(marks))
    pieces = (slice(start, start + step) for start in range(0, len(terms), step))
    return np.asarray(sum(marks[:, each].astype(float) @ terms[each] for each in pieces))


def _random_bytes(rows: int, columns: int, generator: np.random.Generator) -> Marks:
    words = generator.bit_generator.random_raw(-(-rows * columns // 8))
    return words.view(np.uint8)[: rows * columns].reshape(rows, columns)


def _all_flips(pairs: int) -> Iterator[Marks]:
    yield (np.arange(2**pairs)[:, None] >> np.arange(pairs) & 1).astype(np.uint8)


def _random_flips(pairs: int, generator: np.random.Generator) -> Iterator[Marks]:
    rows = _rows(pairs)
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
    rows, wanted = _rows(size), RESAMPLES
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
    flat, size = marks.reshape(-1), marks.shape[1]
    starts = np.repeat(np.arange(0, flat.size, size), short)
    while len(starts):
        # Sorting keeps each draw in its own row, and puts repeated draws side by side.
        places = np.sort(starts + generator.integers(size, size=len(starts)))
        taken = flat[places].view(np.bool_)
        taken[1:] |= places[1:] == places[:-1]
        flat[places] = 1
        starts = starts[np.flatnonzero(taken)]
