"""The slopes, main effects and interactions of a sweep."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evocore.analysis.intervals import benjamini_hochberg
from evocore.analysis.regression import Regression
from evocore.errors import InputError
from evocore.results.analysis import Analysis, check_metrics, design, grid_values, tests
from evocore.results.result import Metrics, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Effects(Analysis):
    """`table` has metric, term, estimate, ci_low, ci_high, p and p_adjusted."""

    name = "effects"

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Estimate every term of a sweep, with the errors that its design calls for."""
        experiment = result.experiment
        factors = {key: levels for key, levels in experiment.factors.items() if len(levels) > 1}
        if not factors:
            raise InputError("effects needs a sweep, and this result has only one setting.")
        metrics = check_metrics(experiment, metrics)
        regression = Regression(factors, paired=not experiment.sampling.independent)
        shape = (*map(len, factors.values()), -1)
        rows = np.vstack(
            [regression.fit(grid_values(result, name).reshape(shape)) for name in metrics]
        )
        table = {
            "metric": [name for name in metrics for _ in regression.terms],
            "term": regression.terms * len(metrics),
            **dict(zip(("estimate", "ci_low", "ci_high", "p"), rows.T, strict=True)),
            "p_adjusted": benjamini_hochberg(rows[:, -1]),
        }
        return cls(result, pd.DataFrame(table))

    @property
    def method(self) -> str:
        independent = self.experiment.sampling.independent
        errors = "each cell's own variance" if independent else "the replicate as a block"
        return (
            f"Least squares over {design(self.experiment)} per cell, with 95% intervals and "
            f"t-tests that use {errors}; Benjamini–Hochberg over {tests(self.table)}. "
            "A term is a slope per unit; for two levels, high minus low; for named levels, that "
            "level minus the first. Each is averaged over the other axes, and a:b is how b changes "
            "the effect of a."
        )

    def plot(self, metrics: Metrics = None, *, ax: Any = None) -> "Figure":
        """The terms with their intervals, in a panel for each metric."""
        from evocore.figures.inference import effects_plot

        return effects_plot(self.table, metrics, ax)
