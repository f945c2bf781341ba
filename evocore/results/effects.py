"""The slopes, main effects and interactions of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.figures.look import Look, styled
from evocore.figures.words import missing_values, when
from evocore.parameters import off_value
from evocore.results.analysis import (
    Analysis,
    runs_in_words,
    tests_in_words,
)
from evocore.results.result import Metrics, Result
from evocore.stats.intervals import ALPHA, adjust
from evocore.stats.regression import Regression
lazy from evocore.figures.answers import forest_plot

_ESTIMATE = ("change", "ci_low", "ci_high")


@dataclass(eq=False, repr=False)
class Effects(Analysis):
    """`table` has metric, term, estimate, ci_low, ci_high, p, p_adjusted and, for a slope, r.

    Each metric's terms are ranked by their change over the swept range. Interactions that are not
    significant come last.
    """

    name = "effects"
    changes: pd.DataFrame
    """As `table`, with that `change` for the estimate. Unlike slopes, changes share a unit."""
    _tests: str
    _regression: Regression

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Estimate every term of a sweep, with the errors that its design calls for."""
        experiment = result.experiment
        if not experiment.varying:
            raise InputError("effects needs a sweep, and this result has only one setting.")
        question, regression = cls.checked(experiment, metrics=metrics), Regression(experiment)
        terms = pd.DataFrame(regression.terms).rename(columns={"name": "term"})
        frames, values = [], []
        for name in question["metrics"]:
            runs = result.outcome(name, common_length=True)
            cells = runs.means(experiment.paired)
            frame = pd.DataFrame(regression.changes(cells, runs.width), columns=[*_ESTIMATE, "p"])
            r = np.where(frame["change"].isna(), np.nan, regression.correlations(cells))
            frames.append(frame.assign(metric=name, r=r * (frame["change"] != 0)).join(terms))
            values.append(runs.values)
        adjusted, counted = adjust(np.array([frame["p"] for frame in frames]), values)
        rows = pd.concat(frames, ignore_index=True).assign(p_adjusted=adjusted.ravel())
        tests = tests_in_words(rows[counted.ravel()])
        # A difference of differences is the noisiest estimate, and often the largest by chance.
        unclear = (rows["order"] > 1) & (rows["p_adjusted"] >= ALPHA)
        order = np.lexsort((-rows["change"].abs(), unclear, pd.factorize(rows["metric"])[0]))
        rows = rows.iloc[order].reset_index(drop=True)
        changes = rows[["metric", "term", *_ESTIMATE, "p", "p_adjusted"]]
        table = changes.assign(**{key: rows[key] / rows["span"] for key in _ESTIMATE}, r=rows["r"])
        table = table.rename(columns={"change": "estimate"})
        return cls(result, table, question, changes, tests, regression)

    @property
    def method(self) -> str:
        experiment, regression = self.experiment, self._regression
        errors = ["the cells' scatter about the fit (HC3)"] if regression.uses_scatter else []
        errors += ["the replicate as a block"] if experiment.paired else []
        notes = list(self._switches())
        if len(experiment.varying) > 1 and regression.terms[-1].order == 1:
            notes.append(" Interactions are left out: these cells are too few, or too many.")
        if experiment.sampling.runs == 1 and experiment.paired:
            notes.append(" All cells share one replicate: intervals need more runs.")
        return (
            f"Least squares over {runs_in_words(experiment)} per cell, with 95% intervals and "
            f"t-tests that use {' and '.join(errors) or "each cell's own variance"}; "
            f"Benjamini–Hochberg over {self._tests}. "
            "A term is a slope per unit; for two levels, high minus low; for named levels, that "
            "level minus the first. Each is averaged over the other axes, and a:b is how b changes "
            "the effect of a. Terms are ranked by their change over the swept range, with "
            "interactions that are not significant last."
        ) + "".join([*notes, self._notes(self.question["metrics"])])

    def _switches(self) -> Iterator[str]:
        for key, levels in self.experiment.axes.items():
            if len(levels) > 1 and (off := off_value(key)) in levels:
                term = f"{key}[on]" if len(levels) > 2 else f"the term {key}"
                yield f" {key} = {off} means off and is in no slope; {term} is on minus off."

    def plot(self, metrics: Metrics = None, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """The `changes` with their intervals, in a panel for each metric."""
        note = (
            "A slope times its axis's range, or a difference between levels, with the largest "
            "first; a:b is an interaction, and comes last if not significant."
            + "".join(self._switches())
        )
        note = f"{when(self.experiment)}. {note}"
        runs = self.result.tables["runs"]
        note += missing_values(self.experiment, runs, self._plotted(metrics), common_length=True)
        figure = forest_plot(
            self.experiment, self.changes, "term", "change", self._plotted(metrics), ax, note
        )
        return styled(figure, ax, **look)
