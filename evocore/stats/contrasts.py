"""Weighted sums of cell means, with standard errors that follow the design.

On a full grid, every difference, slope and interaction is such a sum. Each cell keeps a variance of
its own, and nothing assumes that the means lie on a line.
"""

from collections.abc import Sequence

import numpy as np

from evocore.stats.intervals import RESOLUTION, Floats, PointEstimate, rounding


class CellMeans:
    """The means of values[..., replicate], leaving out missing values."""

    def __init__(self, values: Floats, paired: bool) -> None:
        self.paired = paired
        missing = np.isnan(values)
        self.counts = values.shape[-1] - missing.sum(axis=-1)
        # Measuring from a member of the cell keeps a constant's mean exact and its variance 0.
        origin = np.nan_to_num(np.fmax.reduce(values, axis=-1))
        residuals = values - origin[..., None]
        residuals[missing] = 0
        shift = residuals.sum(axis=-1) / np.maximum(self.counts, 1)
        residuals -= shift[..., None]
        residuals[missing] = 0
        self.means: Floats = origin + shift
        self.spare = np.maximum(self.counts - 1, 1)
        self.noise: Floats = residuals / np.sqrt(np.maximum(self.counts, 1) * self.spare)[..., None]
        """Each run's part in its cell's standard error: the squares sum to the error's square."""
        self.variances = _squares(self.noise)
        """Of the means."""
        self.rounding = rounding(self.means) + RESOLUTION * np.sqrt(self.variances * self.counts)

    def contrast(self, weights: Sequence[Floats]) -> PointEstimate:
        """Weight the leading axes, each by a vector or by every row of a matrix.

        A sum is missing if it draws on an empty cell, and its error if on a cell with one value.
        """
        sizes = [abs(each) for each in weights]
        value = _weigh(self.means, weights)
        if self.paired:
            # Weighting within each replicate first is what respects the blocks.
            variance = _squares(_weigh(self.noise, weights))
            df = self._fewest(sizes) - 1.0
        else:
            variance = _weigh(self.variances, [each**2 for each in weights])
            doubt = _weigh(self.variances**2 / self.spare, [each**4 for each in weights])
            df = np.divide(variance**2, doubt, out=np.ones_like(doubt), where=doubt > 0)
        error = np.sqrt(variance)
        slack = _weigh(self.rounding, sizes)
        # Many runs can bring a real error below the slack, so judge it by that of a single run.
        steady = error * np.sqrt(self.counts.max()) <= slack
        value = np.where(abs(value) <= slack, 0, value)
        error = np.where(steady | ((value == 0) & (error <= slack)), 0, error)
        value[_weigh(self.counts < 1, sizes) > 0] = np.nan
        error[_weigh(self.counts < 2, sizes) > 0] = np.nan
        return PointEstimate(value, error, df)

    def _fewest(self, sizes: Sequence[Floats]) -> Floats:
        """The fewest values in any cell that each sum draws on."""
        fewest = self.counts
        for axis, size in reversed(list(enumerate(sizes))):
            rows = [fewest.compress(row > 0, axis).min(axis) for row in np.atleast_2d(size)]
            fewest = np.stack(rows, axis) if size.ndim == 2 else rows[0]
        return np.asarray(fewest, float)


def _weigh(array: np.ndarray, weights: Sequence[Floats]) -> Floats:
    for axis, each in reversed(list(enumerate(weights))):
        array = np.tensordot(each, array, (-1, axis))
        if each.ndim == 2:
            array = np.moveaxis(array, 0, axis)
    return np.asarray(array, float)


def _squares(array: Floats) -> Floats:
    return np.asarray(np.einsum("...r,...r->...", array, array))
