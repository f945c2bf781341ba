"""Permutation and sign-flip tests of many columns at once.

A resample is a row of zeros and ones, so one matrix product applies a block of resamples to every
column. A test with at most `RESAMPLES` arrangements tries each once, and is exact.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import combinations
from math import comb
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from evocore.stats.intervals import Floats

RESAMPLES = 10_000
_TIE = 1 - 1e-9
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


@_one_blas_thread()
def sign_flip_p(differences: Floats, seed: int) -> Floats:
    """Two-sided p for each column of paired differences, against symmetry about 0."""
    pairs, differences = len(differences), np.ascontiguousarray(differences)
    exact = pairs < RESAMPLES.bit_length()
    total = differences.sum(axis=0)
    observed = np.abs(total) - (1 - _TIE) * np.abs(differences).sum(axis=0)
    hits = np.zeros(len(total))
    for flips in _all_flips(pairs) if exact else _random_flips(pairs, _generator(seed)):
        hits += (np.abs(total - 2 * _sums(flips, differences)) >= observed).sum(axis=0)
    return hits / 2**pairs if exact else (hits + 1) / (RESAMPLES + 1)


@_one_blas_thread()
def permutation_p(first: Floats, second: Floats, seed: int) -> Floats:
    """Two-sided p for each column of two samples, by Welch's t.

    Unlike the plain difference, that statistic stays calibrated when both the variances and the
    sizes differ. At equal sizes the two order all arrangements alike.
    """
    small, large = sorted((first, second), key=len)
    chosen, size = len(small), len(small) + len(large)
    pooled = np.concatenate([small, large])
    pooled -= pooled.mean(axis=0)
    studentised = 1 < chosen < len(large)
    terms = np.hstack([pooled, pooled**2]) if studentised else pooled
    totals = terms.sum(axis=0)

    def statistic(sums: Floats) -> Floats:
        return _welch(sums, totals, chosen, size - chosen) if studentised else np.abs(sums)

    slack = (1 - _TIE) * (1 if studentised else np.abs(pooled).sum(axis=0))
    observed = statistic(terms[:chosen].sum(axis=0)) * _TIE - slack
    exact = chosen < RESAMPLES.bit_length() and comb(size, chosen) <= RESAMPLES
    blocks = _all_subsets(size, chosen) if exact else random_subsets(size, chosen, _generator(seed))
    hits = np.zeros(pooled.shape[1])
    for subsets in blocks:
        hits += (statistic(_sums(subsets, terms)) >= observed).sum(axis=0)
    return hits / comb(size, chosen) if exact else (hits + 1) / (RESAMPLES + 1)


def _welch(sums: Floats, totals: Floats, chosen: int, others: int) -> Floats:
    """|t|, from the chosen sample's sums of values and of squares, side by side."""
    means, variances = [], []
    for part, count in ((sums, chosen), (totals - sums, others)):
        values, squares = np.split(part, 2, axis=-1)
        means.append(values / count)
        variances.append((squares - values**2 / count) / (count * (count - 1)))
    # A floor, so that two constant samples have one large statistic however their sums round.
    floor = np.split(totals, 2)[1] * (1 - _TIE) / (chosen + others) ** 2 + np.finfo(float).tiny
    error = np.sqrt(np.maximum(variances[0] + variances[1], floor))
    return np.asarray(np.abs(means[0] - means[1]) / error)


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
