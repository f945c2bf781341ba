"""The correction for many tests, in which each hypothesis counts once."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evocore.stats.intervals import Floats

_SAME = 1 - 1e-12
"""Metrics that correlate more closely than this differ only by rounding."""


def benjamini_hochberg(p: ArrayLike) -> Floats:
    """Adjusted p-values. Missing ones stay missing, and do not count as tests."""
    # Importing scipy.stats for this would take longer than the rest of `compare`.
    adjusted = np.array(p, float)
    tests = np.count_nonzero(~np.isnan(adjusted))
    descending = np.argsort(adjusted, axis=None)[:tests][::-1]
    scaled = adjusted.flat[descending] * tests / np.arange(tests, 0, -1)
    adjusted.flat[descending] = np.minimum.accumulate(scaled)
    return adjusted


def adjust(p: Floats, metrics: Iterable[Floats]) -> tuple[Floats, NDArray[np.bool_]]:
    """Adjust p[metric, term], and say which count as tests. `metrics` has the runs of each."""
    firsts = _first_alike(metrics, p)
    counted = np.zeros(p.shape, bool)
    counted[firsts] = True
    return np.maximum(benjamini_hochberg(np.where(counted, p, np.nan))[firsts], p), counted


def _first_alike(metrics: Iterable[Floats], p: Floats) -> NDArray[np.intp]:
    """For each metric, the first of which it is a linear function in every run.

    Such metrics pose the same hypotheses: `utility` is K times `true_value` while K is fixed.
    Their p must agree too, since one wide axis can swamp all else in the correlation.
    """
    distinct: dict[int, tuple[NDArray[np.bool_], Floats]] = {}
    firsts = []
    for number, values in enumerate(metrics):
        known = ~np.isnan(values)
        centred = values[known] - values[known][:1]
        centred -= centred.sum() / max(len(centred), 1)
        unit = centred / (np.linalg.norm(centred) or 1)
        alike = (
            first
            for first, (its_known, its_unit) in distinct.items()
            if np.array_equal(known, its_known)
            and abs(unit @ its_unit) > _SAME
            and np.allclose(p[number], p[first], rtol=1e-6, atol=0, equal_nan=True)
        )
        firsts.append(next(alike, number))
        if firsts[-1] == number:
            distinct[number] = known, unit
    return np.array(firsts)
