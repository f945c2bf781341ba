"""The slopes, main effects and interactions of a sweep."""

from typing import Any, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError
from evocore.metrics import Metrics
from evocore.studies.analysis import Analysis, count_tests
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
from evocore.studies.sweep import plan_sweep
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.planning import Source
lazy from evocore.figures.answers import forest
lazy from evocore.figures.canvas import Look, facets
lazy from evocore.figures.words import when
lazy from evocore.result import Result
lazy from evocore.stats.intervals import ALPHA, adjust
lazy from evocore.stats.regression import Regression

_ESTIMATE = ("change", "ci_low", "ci_high")


class Effects(Analysis):
    """`table` has metric, term, estimate, ci_low, ci_high, p, p_adjusted and, for a slope, r.

    Each metric's terms are ranked by their change over the swept range. Interactions that are not
    significant come last.
    """

    name = "effects"
    changes: pd.DataFrame
    """As `table`, with that `change` for the estimate. Unlike slopes, changes share a unit."""

    @classmethod
    def check(cls, experiment: Experiment, metrics: Metrics = None) -> dict[str, Any]:
        if not experiment.varying:
            raise InputError("effects needs a sweep or its folder, and this is only one setting.")
        Regression(experiment, interactions=False)  # It refuses terms that it cannot estimate.
        return super().check(experiment, metrics)

    def analyse(self, metrics: list[str]) -> None:
        regression = Regression(self.experiment)
        terms = pd.DataFrame(
            [(term.name, term.span, term.order) for term in regression.terms],
            columns=["term", "span", "order"],
        )
        frames, values = [], []
        for name in metrics:
            runs = self.result.outcome(name, common_length=True)
            cells = runs.means(self.experiment.paired)
            frame = pd.DataFrame(regression.changes(cells, runs.width), columns=[*_ESTIMATE, "p"])
            # r is 0 or missing whenever its slope is.
            r = regression.correlations(cells) * np.sign(frame["change"].abs())
            frames.append(frame.assign(metric=name, r=r).join(terms))
            values.append(runs.values)
        adjusted, counted = adjust(np.array([frame["p"] for frame in frames]), values)
        rows = pd.concat(frames, ignore_index=True).assign(p_adjusted=adjusted.ravel())
        self.method = self._describe(
            regression, count_tests(rows["p"][counted.ravel()])
        ) + self.notes(metrics)
        # A difference of differences is the noisiest estimate, and often the largest by chance.
        unclear = (rows["order"] > 1) & (rows["p_adjusted"] >= ALPHA)
        order = np.lexsort((-rows["change"].abs(), unclear, pd.factorize(rows["metric"])[0]))
        rows = rows.iloc[order].reset_index(drop=True)
        self.changes = rows[["metric", "term", *_ESTIMATE, "p", "p_adjusted"]]
        per_unit = {key: rows[key] / rows["span"] for key in _ESTIMATE}
        self.table = self.changes.assign(**per_unit, r=rows["r"]).rename(
            columns={"change": "estimate"}
        )

    def _describe(self, regression: Regression, tests: str) -> str:
        experiment = self.experiment
        errors = ["the cells' scatter about the fit (HC3)"] if regression.uses_scatter else []
        errors += ["the replicate as a block"] if experiment.paired else []
        text = (
            f"Least squares over {self.runs_in_words()} per cell, with 95% intervals and t-tests "
            f"that use {' and '.join(errors) or "each cell's own variance"}; "
            f"Benjamini–Hochberg over {tests}. "
            "A term is a slope per unit; for two levels, high minus low; for named levels, that "
            "level minus the first. Each is averaged over the other axes, and a:b is how b changes "
            "the effect of a. Terms are ranked by their change over the swept range, with "
            f"interactions that are not significant last.{self._switches()}"
        )
        if len(experiment.varying) > 1 and regression.terms[-1].order == 1:
            text += " Interactions are left out: these cells are too few, or too many."
        if experiment.sampling.runs == 1 and experiment.paired:
            text += " All cells share one replicate, so intervals need more runs."
        return text

    def _switches(self) -> str:
        """Explain the term of each factor that has a level which means off."""
        text = ""
        for key, factor in self.experiment.factors.items():
            if len(factor.levels) > 1 and not factor.on.all():
                term = f"{key}[on]" if len(factor.levels) > 2 else f"the term {key}"
                text += (
                    f" {key} = {factor.off} means off and is in no slope; {term} is on minus off."
                )
        return text

    def plot(self, metrics: Metrics = None, *, ax: Any = None, **look: Unpack[Look]) -> Figure:
        """Draw the `changes` with their intervals, in a panel for each metric."""
        shown = self.plotted(metrics)
        note = (
            f"{when(self.experiment)}. A slope times its axis's range, or a difference between "
            "levels, with the largest first; a:b is an interaction, and comes last if not "
            f"significant.{self._switches()}{self.missing_values(shown)}"
        )
        xlabel = "Change over the swept range"
        drawing = forest(self.experiment, self.changes, "term", "change", shown, xlabel, note)
        return facets(drawing, ax, **look)


@study(plan_sweep, Effects)
def effects(
    *sources: Source | Result | Analysis, metrics: Metrics = None, **keywords: Unpack[Keywords]
) -> Effects:
    """Estimate what each swept parameter does.

    Gives slopes with Pearson's r, main effects and interactions, with intervals.

    Parameters
    ----------
    *sources
        A finished sweep or its folder, or else presets or TOML files to sweep.
    metrics
        Those to analyse. By default, all that say something in this setting.

    Returns
    -------
    Effects
        The table of terms, with the result behind it.

    Examples
    --------
    $ evocore effects results/sweep-1a2b3c4d --metrics true_value

    >>> evocore.effects(evocore.sweep(rho="0:1"), metrics="true_value").table.term.tolist()
    ['rho']
    """
    answer: Effects = conduct(effects, sources, keywords, metrics=metrics)
    return answer
