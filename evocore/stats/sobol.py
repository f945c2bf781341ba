"""Sobol indices of a metric's expected value, estimated from noisy runs.

A sum of curves, one for each parameter, is fitted to all the points. A curve's variance is its
parameter's main effect. The estimators of Saltelli and Jansen, which noise upsets far more, are
applied only to the residuals, to find the interactions and whatever the curves missed.

Every estimate is a quadratic form, so noise adds to it on average just what the same form finds
in noise alone. The contrast between a point's runs is such noise, and its estimate is subtracted.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.special import fdtri

from evocore.stats.intervals import Floats, critical, rounding

Integers = NDArray[np.integer]

MAX_DEGREE = 16
BACKFITTING_PASSES = 3
GROUPS = 16
"""The jackknife leaves out each of this many groups of samples in turn."""
NOISE_DRAWS = 32
"""How many times the noise that groups share is drawn again."""
DETECTION = 0.001
"""The p below which the points differ by more than their noise."""
STEPS = 2000
"""An interval's ends are found to one part in this many."""


class SobolIndices(NamedTuple):
    """Indices and their 95% intervals, each as [first or total, parameter]."""

    value: Floats
    low: Floats
    high: Floats
    noise: float
    """The share of a single run's variance that no parameter explains."""


def sobol(
    values: Floats, cells: Integers, ranks: Integers, streams: Integers, seed: int
) -> SobolIndices:
    """Estimate first-order and total indices from a sample drawn by Saltelli's scheme.

    Parameters
    ----------
    values
        The metric as [cell, replicate], with at least two replicates.
    cells
        The cell of each draw as [block, sample]. The blocks are A, B, and for each parameter A
        with B's values of that parameter.
    ranks
        As [parameter, cell], the place of the cell's value among the parameter's distinct values.
    streams
        A number from 0 for each cell. Cells with different numbers have independent noise.
    seed
        Seeds the resampling behind the intervals.

    Returns
    -------
    SobolIndices
        All missing if any value is. If nothing but noise is seen, 0 with intervals from 0 to 1.
    """
    zeros = np.zeros((2, len(ranks)))
    if not np.isfinite(values).all():
        return SobolIndices(zeros + np.nan, zeros + np.nan, zeros + np.nan, np.nan)
    runs, means = values.shape[1], values.mean(axis=1)
    noise, spread = values.var(axis=1, ddof=1)[cells].mean(), means[cells].var()
    noise_share = float(noise / (noise + max(spread - noise / runs, 0))) if noise else 0.0
    undecided = SobolIndices(zeros, zeros, zeros + 1, noise_share)
    if spread <= rounding(abs(means).max()) ** 2:
        return undecided

    values = (values - means[cells].mean()) / np.sqrt(spread)
    degree = min(isqrt(cells.shape[1] // 2), MAX_DEGREE)
    parts, errors = _parts_and_errors(values, cells, ranks, streams, degree, seed)
    if not (_curves_are_clear(parts, errors) or _means_differ(values, streams)):
        return undecided
    # By the rule of three, 3 samples' worth of events may have gone unseen. One event's square is
    # about the fourth moment, which is large for a rare event, and Jansen's estimator halves it.
    unseen = 3 / cells.shape[1] * np.mean(values.mean(axis=1)[cells] ** 4) / 2
    # Where few runs are independent, they limit how well the errors are known.
    df = min(GROUPS - 1, 1 / (1 / NOISE_DRAWS + 1 / ((streams.max() + 1) * (runs - 1))))
    value, low, high = _indices(parts, errors, df, degree, float(unseen))
    return SobolIndices(value, low, high, noise_share)


def _parts_and_errors(
    values: Floats, cells: Integers, ranks: Integers, streams: Integers, degree: int, seed: int
) -> tuple[Floats, Floats]:
    """Return the `_variance_parts`, and errors whose products sum to the parts' covariances."""
    runs, samples = values.shape[1], cells.shape[1]
    half = runs // 2
    contrast = values[:, :half].sum(axis=1) - values[:, half : 2 * half].sum(axis=1)
    series = np.stack([values.mean(axis=1), contrast / np.sqrt(2 * half * runs)])
    bases = [_polynomials(np.bincount(rank[cells].ravel()), degree) for rank in ranks]

    def estimate(series: Floats, cells: Integers) -> Floats:
        observed, in_noise = _variance_parts(series[:, cells], ranks[:, cells], bases)
        return np.asarray(observed - in_noise)

    parts = estimate(series, cells)
    # Neighbours in a Sobol sequence can share an error, so the groups are made at random.
    generator = np.random.default_rng(seed)
    groups = generator.permutation(samples).reshape(GROUPS, -1)
    jackknife = np.array([estimate(series, np.delete(cells, group, axis=1)) for group in groups])
    errors = list((jackknife - jackknife.mean(axis=0)) * np.sqrt(1 - 1 / GROUPS))

    # The jackknife misses noise that recurs in many groups, as it does when lists have few levels.
    # That noise is drawn again, by weighting the runs' deviations at random.
    occurs = np.zeros((streams.max() + 1, GROUPS), bool)
    occurs[streams[cells[:, groups]], np.arange(GROUPS)[:, None]] = True
    missed = 1 - 1 / occurs.sum(axis=1)[streams]
    if missed.any():
        deviations = (values - series[0, :, None]) * np.sqrt(missed / runs / (runs - 1))[:, None]
        for _ in range(NOISE_DRAWS):
            weights = generator.standard_normal((2, len(occurs), runs))[:, streams]
            shaken = series + np.vecdot(weights, deviations)
            errors.append((estimate(shaken, cells) - parts) / np.sqrt(NOISE_DRAWS))
    return parts, np.array(errors)


def _polynomials(counts: Integers, degree: int) -> Floats:
    """Return polynomials of a parameter's quantile as [rank, degree], given each rank's draws."""
    quantiles = (counts.cumsum() - counts / 2) / counts.sum()
    return np.asarray(legvander(2 * quantiles - 1, min(degree, len(counts) - 1)), float)


def _variance_parts(series: Floats, ranks: Integers, bases: list[Floats]) -> Floats:
    """Split the variance of each of series[series, block, sample], as [series, part, parameter].

    The parts are the variance of the parameter's curve, its first-order and its total variance in
    the residuals, and the whole variance of the residuals, which is the same for all parameters.
    """
    residuals = series - series.mean(axis=(1, 2), keepdims=True)
    curves = np.zeros((len(bases), *series.shape))
    inverses = [
        np.linalg.pinv(basis.T * np.bincount(rank.ravel(), minlength=len(basis)) @ basis)
        for rank, basis in zip(ranks, bases, strict=True)
    ]
    for _ in range(BACKFITTING_PASSES):
        for curve, rank, basis, inverse in zip(curves, ranks, bases, inverses, strict=True):
            sums = [np.bincount(rank.ravel(), row.ravel(), len(basis)) for row in residuals]
            step = (sums @ basis @ inverse @ basis.T).take(rank, axis=1)
            curve += step
            residuals -= step
    a, b, mixed = residuals[:, :1], residuals[:, 1:2], residuals[:, 2:]
    parts = np.broadcast_arrays(
        curves.var(axis=(2, 3)).T,
        np.mean(b * (mixed - a), axis=2),
        np.mean((mixed - a) ** 2, axis=2) / 2,
        residuals.var(axis=(1, 2))[:, None],
    )
    return np.stack(parts, axis=1)


def _curves_are_clear(parts: Floats, errors: Floats) -> bool:
    """Test the curves' summed variance against 0, where the jackknife doubles its squared error."""
    error = np.linalg.norm(errors[:, 0].sum(axis=1)) / np.sqrt(2)
    return bool(parts[0].sum() > critical(GROUPS - 1, 2 * DETECTION) * error)


def _means_differ(values: Floats, streams: Integers) -> bool:
    """Run a one-way analysis of variance, in which cells that share their noise count once."""
    count, runs = int(streams.max()) + 1, values.shape[1]
    limit = fdtri(max(count - 1, 1), count * (runs - 1), 1 - DETECTION)
    return bool(runs * values.mean(axis=1).var(ddof=1) > limit * values.var(axis=1, ddof=1).mean())


def _indices(parts: Floats, errors: Floats, df: float, degree: int, unseen: float) -> Floats:
    """Return the indices and their ends as [value, low or high, first or total, parameter]."""
    (curve, missed, rest, residual), squared_errors = parts, np.sum(errors**2, axis=0)
    # The jackknife doubles the squared error that noise alone causes.
    residual = _shrunk(residual, squared_errors[3] / 2)
    rest = np.clip(rest, 0, residual)
    # A curve misses about 1 / degree of a sharp step. An estimate of what it missed counts only as
    # far as it is more precise than that.
    plausible = ((abs(curve) + residual) / degree) ** 2
    weight = plausible / np.maximum(plausible + squared_errors[1], np.finfo(float).tiny)

    curve = np.maximum(curve, 0)
    variance = curve.sum() + residual[0]
    if not variance:
        return np.multiply.outer([0.0, 0.0, 1.0], np.ones((2, len(curve))))
    value = np.stack([curve + np.clip(weight * missed, 0, rest), curve + rest]) / variance

    # Fieller's interval has each index for which numerator - index × variance could be 0.
    def gaps(parts: Floats) -> Floats:
        curve, missed, rest, residual = parts
        numerators = np.stack([curve + weight * missed, curve + rest])
        return np.asarray(numerators[..., None] - candidates * (curve.sum() + residual[0]))

    candidates = np.linspace(0, 1, STEPS + 1)
    squared = np.sum([gaps(error) ** 2 for error in errors], axis=0)
    squared[0] += (weight * (1 - weight) * squared_errors[1])[:, None]
    possible = gaps(parts) ** 2 <= critical(df) ** 2 * squared + unseen**2
    least = max(unseen / variance, 1 / STEPS)
    low = np.minimum(np.where(possible, candidates, 1).min(axis=-1), value - least)
    high = np.maximum(np.where(possible, candidates, 0).max(axis=-1), value + least)
    low[1] = low.max(axis=0)
    return np.array([value, low, high]).clip(0, 1)


def _shrunk(variance: Floats, squared_error: Floats) -> Floats:
    """Shrink an estimated variance to 0 within its error, by the non-negative garrote.

    Merely cutting it off at 0 would turn noise into interactions.
    """
    clear = variance > np.sqrt(squared_error)
    return np.where(clear, variance - squared_error / np.where(clear, variance, 1), 0)
