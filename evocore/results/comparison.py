"""Scenarios compared with the first."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evocore.analysis.differences import agreeing_interval, differences
from evocore.analysis.intervals import ALPHA
from evocore.analysis.multiplicity import adjust
from evocore.analysis.resampling import RESAMPLES
from evocore.errors import InputError
from evocore.metrics import bounds
from evocore.results.analysis import Analysis, check_metrics, design, grid_values, tests
from evocore.results.result import Metrics, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison(Analysis):
    """`table` has scenario, metric, difference, ci_low, ci_high, p and p_adjusted."""

    name = "comparison"
    _tests: str

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Compare the scenarios of a result, by the test that its design calls for."""
        experiment = result.experiment
        if len(experiment.scenarios) < 2 or experiment.cells_per_scenario > 1:
            raise InputError(
                "compare needs at least two scenarios with one setting each. "
                "For a sweep, use effects."
            )
        metrics = check_metrics(experiment, metrics)
        names, sampling = experiment.factors["scenario"], experiment.sampling
        values = np.stack(
            [grid_values(result, name).reshape(len(names), -1) for name in metrics], 1
        )
        estimate, p = differences(values, not sampling.independent, sampling.seed)
        widest = np.ptp([bounds(name) for name in metrics], axis=1)
        low, high = np.clip(agreeing_interval(estimate, p), -widest, widest)
        adjusted, counted = adjust(p.T, values.swapaxes(0, 1))
        table = {
            "scenario": [name for name in names[1:] for _ in metrics],
            "metric": metrics * (len(names) - 1),
            "difference": estimate.value.ravel(),
            "ci_low": low.ravel(),
            "ci_high": high.ravel(),
            "p": p.ravel(),
            "p_adjusted": adjusted.T.ravel(),
        }
        frame = pd.DataFrame(table)
        return cls(result, frame, tests(frame[counted.T.ravel()]))

    @classmethod
    def stored(cls, result: Result) -> Self:
        """The comparison of a loaded result, on the metrics that it was saved with."""
        if result.folder:
            # The runs must open even if that table has been removed or saved in another form.
            with suppress(OSError, ValueError):
                saved = pd.read_csv(result.folder / f"{cls.name}.csv", usecols=["metric"])
                return cls.of(result, saved["metric"])
        return cls.of(result)

    @property
    def baseline(self) -> str:
        """The scenario that the others are compared with."""
        return self.experiment.scenarios[0].name

    @property
    def method(self) -> str:
        independent = self.experiment.sampling.independent
        interval, test = ("Welch", "permutation") if independent else ("paired t", "sign-flip")
        return (
            f"Each scenario minus {self.baseline}, over {design(self.experiment)}, with 95% "
            f"{interval} intervals that exclude 0 only if p < {ALPHA}. "
            f"Two-sided {test} tests with up to {RESAMPLES:,} resamples; "
            f"Benjamini–Hochberg over {self._tests}."
        )

    def plot(self, metrics: Metrics = None, *, ax: Any = None) -> "Figure":
        """The differences with their intervals, in a panel for each metric."""
        from evocore.figures.inference import comparison_plot

        return comparison_plot(self.table, self.baseline, metrics, ax)
