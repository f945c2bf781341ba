"""The slopes, main effects and interactions of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evocore.errors import InputError
from evocore.parameters import off_value
from evocore.results.analysis import (
    Analysis,
    grid_values,
    runs_in_words,
    tests_in_words,
    zeros_in_words,
)
from evocore.results.result import Metrics, Result
from evocore.stats.intervals import Floats
from evocore.stats.multiplicity import adjust
from evocore.stats.regression import Regression

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Effects(Analysis):
    """`table` has metric, term, estimate, ci_low, ci_high, p and p_adjusted."""

    name = "effects"
    changes: pd.DataFrame
    """As `table`, with the `change` over the swept range for the estimate, and without Pearson's r.
    Unlike slopes, changes share a unit, so each metric's terms are ranked by their size."""
    _tests: str

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Estimate every term of a sweep, with the errors that its design calls for."""
        experiment, factors = result.experiment, result.experiment.varying
        if not factors:
            raise InputError("effects needs a sweep, and this result has only one setting.")
        question = cls.checked(experiment, metrics=metrics)
        chosen = question["metrics"]
        regression = Regression(factors, paired=not experiment.sampling.independent)
        shape = (*map(len, factors.values()), -1)
        values = [grid_values(result, name).reshape(shape) for name in chosen]
        widths = np.ptp([experiment.limits(name) for name in chosen], axis=1)
        changes = np.stack(list(map(regression.changes, values, widths)))
        adjusted, counted = adjust(changes[..., -1], values, regression.tests)

        def frame(first: str, rows: Floats) -> pd.DataFrame:
            table = {
                "metric": [name for name in chosen for _ in regression.terms],
                "term": regression.terms * len(chosen),
                **dict(zip((first, "ci_low", "ci_high", "p"), rows.T, strict=True)),
                "p_adjusted": adjusted.ravel(),
            }
            return pd.DataFrame(table)

        table = frame("estimate", np.vstack(list(map(regression.per_unit, changes))))
        ranked = _ranked(frame("change", np.vstack(list(changes))))
        return cls(result, table, question, ranked, tests_in_words(table[counted.ravel()]))

    @property
    def method(self) -> str:
        independent = self.experiment.sampling.independent
        errors = "each cell's own variance" if independent else "the replicate as a block"
        return (
            f"Least squares over {runs_in_words(self.experiment)} per cell, with 95% intervals and "
            f"t-tests that use {errors}; Benjamini–Hochberg over {self._tests}. "
            "A term is a slope per unit; for two levels, high minus low; for named levels, that "
            "level minus the first. Each is averaged over the other axes, and a:b is how b changes "
            "the effect of a." + "".join(self._switches()) + zeros_in_words(self.table)
        )

    def _switches(self) -> Iterator[str]:
        for key, levels in self.experiment.axes.items():
            if len(levels) > 1 and (off := off_value(key)) in levels:
                term = f"{key}[on]" if len(levels) > 2 else f"the term {key}"
                yield f" {key} = {off} means off and is in no slope; {term} is on minus off."

    def plot(self, metrics: Metrics = None, *, ax: Any = None) -> "Figure":
        """The `changes` with their intervals, in a panel for each metric."""
        from evocore.figures.answers import forest_plot

        note = (
            "A slope times its axis's range, or a difference between levels, with the largest "
            "first; a:b is an interaction." + "".join(self._switches())
        )
        return forest_plot(self.experiment, self.changes, "term", "change", metrics, ax, note)


def _ranked(changes: pd.DataFrame) -> pd.DataFrame:
    terms = changes[~changes["term"].str.startswith("pearson_r(")]
    order = np.lexsort((-terms["change"].abs(), pd.factorize(terms["metric"])[0]))
    return terms.iloc[order].reset_index(drop=True)
