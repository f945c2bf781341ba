"""The slopes, main effects and interactions of a sweep."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.figures.look import Look, styled
from evocore.figures.words import scope, when
from evocore.parameters import off_value
from evocore.results.analysis import (
    Analysis,
    runs_in_words,
    tests_in_words,
    zeros_in_words,
)
from evocore.results.result import Metrics, Result
from evocore.stats.intervals import ALPHA, Floats
from evocore.stats.multiplicity import adjust
from evocore.stats.points import MOST_TERMS, POINTS_PER_TERM, PointRegression
from evocore.stats.regression import Regression
lazy from evocore.figures.answers import forest_plot


@dataclass(eq=False, repr=False)
class Effects(Analysis):
    """`table` has metric, term, estimate, ci_low, ci_high, p and p_adjusted."""

    name = "effects"
    changes: pd.DataFrame
    """As `table`, with the `change` over the swept range for the estimate, and without Pearson's r.
    Unlike slopes, changes share a unit, so each metric's terms are ranked by their size.
    Interactions that are not significant come last."""
    _tests: str
    _interactions: bool

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Estimate every term of a sweep, with the errors that its design calls for.

        The table has every metric's terms in the same order. `ranked` puts the largest first.
        """
        experiment, factors = result.experiment, result.experiment.varying
        if not factors:
            raise InputError("effects needs a sweep, and this result has only one setting.")
        question = cls.checked(experiment, metrics=metrics)
        chosen = question["metrics"]
        regression: Regression | PointRegression
        if experiment.design.is_grid:
            regression = Regression(factors, paired=not experiment.sampling.independent)
            shape, interactions = (*map(len, factors.values()), -1), True
        else:
            regression = PointRegression(experiment)
            shape, interactions = (experiment.cell_count, -1), regression.interactions
        values = [np.asarray(result.tables["runs"][name], float).reshape(shape) for name in chosen]
        widths = np.ptp([experiment.limits(name) for name in chosen], axis=1)
        changes = np.stack(list(map(regression.changes, values, widths, strict=True)))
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
        tests = tests_in_words(table[counted.ravel()])
        return cls(result, table, question, ranked, tests, interactions)

    @classmethod
    def as_asked(cls, result: Result) -> Self:
        return super().as_asked(result).ranked()

    def ranked(self) -> Self:
        """With each metric's rows in the order of `changes`, and then those of Pearson's r."""
        keys, table = ["metric", "term"], self.table
        places = self.changes.set_index(keys).index.get_indexer(table.set_index(keys).index)
        is_r = places < 0
        within = np.where(is_r, -table["estimate"].abs(), places)
        order = np.lexsort((within, is_r, pd.factorize(table["metric"])[0]))
        return replace(self, table=table.iloc[order].reset_index(drop=True))

    @property
    def method(self) -> str:
        independent = self.experiment.sampling.independent
        errors = "each cell's own variance" if independent else "the replicate as a block"
        unit, notes = "cell", [*self._switches(), zeros_in_words(self.table)]
        if not self.experiment.design.is_grid:
            unit, errors = "point", "the points' scatter about the fit (HC3)"
            errors += "" if independent else " and the replicate as a block"
            notes += self._limits_of_points()
        return (
            f"Least squares over {runs_in_words(self.experiment)} per {unit}, with 95% intervals "
            f"and t-tests that use {errors}; Benjamini–Hochberg over {self._tests}. "
            "A term is a slope per unit; for two levels, high minus low; for named levels, that "
            "level minus the first. Each is averaged over the other axes, and a:b is how b changes "
            "the effect of a. Terms are ranked by their change over the swept range, with "
            "interactions that are not significant last."
        ) + "".join([*notes, scope(self.experiment)])

    def _limits_of_points(self) -> Iterator[str]:
        sampling = self.experiment.sampling
        if not self._interactions and len(self.experiment.varying) > 1:
            yield (
                f" Interactions are left out: they need {POINTS_PER_TERM} points for each term, "
                f"at most {MOST_TERMS} terms, and points that tell them apart."
            )
        if sampling.runs == 1 and not sampling.independent:
            yield " All points share one replicate: intervals need more runs, or independent ones."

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
        figure = forest_plot(
            self.experiment, self.changes, "term", "change", self._plotted(metrics), ax, note
        )
        return styled(figure, ax, **look)


def _ranked(changes: pd.DataFrame) -> pd.DataFrame:
    terms = changes[~changes["term"].str.startswith("pearson_r(")]
    # A difference of differences is the noisiest estimate, and so is often the largest by chance.
    joint = terms["term"].str.replace(r"\[.*?\]", "", regex=True).str.contains(":")
    unclear = joint & (terms["p_adjusted"] >= ALPHA)
    order = np.lexsort((-terms["change"].abs(), unclear, pd.factorize(terms["metric"])[0]))
    return terms.iloc[order].reset_index(drop=True)
