"""Scenarios compared with the first."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evocore.errors import InputError
from evocore.results.analysis import (
    Analysis,
    grid_values,
    runs_in_words,
    tests_in_words,
    zeros_in_words,
)
from evocore.results.result import Metrics, Result
from evocore.stats.differences import FEWEST_PAIRS, FEWEST_RUNS, Differences, differences
from evocore.stats.multiplicity import adjust
from evocore.stats.resampling import RESAMPLES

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
        question = cls.checked(experiment, metrics=metrics)
        chosen = question["metrics"]
        names, sampling = experiment.factors["scenario"], experiment.sampling
        values = np.stack([grid_values(result, name).reshape(len(names), -1) for name in chosen], 1)
        found = differences(values, not sampling.independent, sampling.seed)
        widest = np.ptp([experiment.limits(name) for name in chosen], axis=1)
        low, high = np.clip([found.low, found.high], -widest, widest)
        adjusted, counted = adjust(found.p.T, values.swapaxes(0, 1))
        table = {
            "scenario": [name for name in names[1:] for _ in chosen],
            "metric": chosen * (len(names) - 1),
            "difference": found.value.ravel(),
            "ci_low": low.ravel(),
            "ci_high": high.ravel(),
            "p": found.p.ravel(),
            "p_adjusted": adjusted.T.ravel(),
        }
        frame = pd.DataFrame(table)
        tests = _procedure(found, not sampling.independent)
        correction = f"Benjamini–Hochberg over {tests_in_words(frame[counted.T.ravel()])}."
        return cls(result, frame, question, f"{tests} {correction}")

    @property
    def baseline(self) -> str:
        """The scenario that the others are compared with."""
        return self.experiment.scenarios[0].name

    @property
    def method(self) -> str:
        return (
            f"Each scenario minus {self.baseline}, over {runs_in_words(self.experiment)}. "
            f"{self._tests}{zeros_in_words(self.table)}"
        )

    def plot(self, metrics: Metrics = None, *, ax: Any = None) -> "Figure":
        """The differences with their intervals, in a panel for each metric."""
        from evocore.figures.answers import forest_plot

        note = f"Each scenario minus {self.baseline}, in the final generation."
        return forest_plot(self.experiment, self.table, "scenario", "difference", metrics, ax, note)


def _procedure(found: Differences, paired: bool) -> str:
    test, t, few = (
        ("sign-flip", "paired t", f"fewer than {FEWEST_PAIRS} pairs")
        if paired
        else ("permutation", "Welch's t", f"unequal counts or fewer than {FEWEST_RUNS} values")
    )
    start = "95% intervals and two-sided p from"
    if found.by_t.any() and (found.by_t | np.isnan(found.low)).all():
        return f"{start} {t}-tests, since a {test} test is no use with {few}."
    others = f", or from {t}-tests in rows with {few}" * bool(found.by_t.any())
    return f"{start} {test} tests with up to {RESAMPLES:,} resamples{others}."
