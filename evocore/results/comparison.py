"""Scenarios compared with the first, or with each other."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.experiment.design import Experiment
from evocore.figures.look import Look, styled
from evocore.figures.words import missing_values, when
from evocore.results.analysis import (
    Derivable,
    runs_in_words,
    tests_in_words,
)
from evocore.results.result import Metrics, Result
from evocore.stats.differences import (
    MIN_PAIRS,
    MIN_PERMUTED,
    RESAMPLES,
    Differences,
    differences,
    effect_sizes,
)
from evocore.stats.intervals import adjust
lazy from evocore.figures.answers import forest_plot


@dataclass(eq=False, repr=False)
class Comparison(Derivable):
    """`table` has scenario, metric, difference, ci_low, ci_high, p and p_adjusted.

    For all pairs it also has each row's baseline, and effect_size with its _low and _high.
    """

    name = "comparison"
    _tests: str

    @classmethod
    def checked(cls, experiment: Experiment, **question: Any) -> dict[str, Any]:
        pairs = check_choice("pairs", question.get("pairs", "first"), ("first", "all"))
        return super().checked(experiment, **question) | (
            {"pairs": pairs} if pairs == "all" else {}
        )

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None, pairs: str = "first") -> Self:
        """Compare the scenarios of a result, by the test that its design calls for."""
        experiment = result.experiment
        if len(experiment.scenarios) < 2 or experiment.cells_per_scenario > 1:
            raise InputError(
                "compare needs at least two scenarios with one setting each. "
                "For a sweep, use effects."
            )
        question = cls.checked(experiment, metrics=metrics, pairs=pairs)
        chosen = question["metrics"]
        names, paired = experiment.varying["scenario"], experiment.paired
        outcomes = [result.outcome(name, common_length=True) for name in chosen]
        values = np.stack([runs.values for runs in outcomes], 1)
        steps = np.stack([runs.step for runs in outcomes], 1)
        compared = [it for it in combinations(range(len(names)), 2) if pairs == "all" or not it[0]]
        found = differences(values, paired, experiment.sampling.seed, compared, steps)
        widest = np.array([runs.width for runs in outcomes])
        low, high = np.clip([found.low, found.high], -widest, widest)
        adjusted, counted = adjust(found.p.T, values.swapaxes(0, 1))
        table = {
            "scenario": [names[at] for _, at in compared for _ in chosen],
            "metric": chosen * len(compared),
            "difference": found.value.ravel(),
            "ci_low": low.ravel(),
            "ci_high": high.ravel(),
            "p": found.p.ravel(),
            "p_adjusted": adjusted.T.ravel(),
        }
        frame = pd.DataFrame(table)
        if pairs == "all":
            frame.insert(1, "baseline", [names[at] for at, _ in compared for _ in chosen])
            sizes = effect_sizes(values, paired, compared, found)
            for end, column in zip(("", "_low", "_high"), sizes, strict=True):
                frame[f"effect_size{end}"] = column.ravel()
        tests = _procedure(found, paired)
        correction = f"Benjamini–Hochberg over {tests_in_words(frame[counted.T.ravel()])}."
        short = frame[(found.runs.ravel() < experiment.sampling.runs) & (found.runs.ravel() > 0)]
        used = "".join(
            f" {row.metric} of {row.scenario} rests on {count:,} {'pairs' if paired else 'runs'}."
            for row, count in zip(short.itertuples(), found.runs.ravel()[short.index], strict=True)
        )
        return cls(result, frame, question, f"{tests} {correction}{used}")

    @property
    def baseline(self) -> str:
        """The scenario that the others are compared with."""
        return self.experiment.scenarios[0].name

    @property
    def method(self) -> str:
        sizes = " The effect size is Hedges' g, from the mean of the two scenarios' variances."
        return (
            f"{self._subject}, over {runs_in_words(self.experiment)}. {self._tests}"
            f"{sizes * ('pairs' in self.question)}{self._unmeasured}"
        ) + self._notes(self.question["metrics"])

    @property
    def _unmeasured(self) -> str:
        """Why a plug-in's metric has empty rows, and how to fill them."""
        experiment = self.experiment
        own = {hook.name for each in experiment.plugins for hook in each.of_kind("metric")}
        empty = self.table.loc[self.table["difference"].isna(), "metric"].unique()
        if not (names := ", ".join(name for name in empty if name in own)):
            return ""
        return (
            f" Only scenarios with the plug-in measure {names}, so rows are empty. Give it to "
            "every scenario, and switch its mechanism off by a parameter."
        )

    @property
    def _subject(self) -> str:
        others = "each earlier one" if "pairs" in self.question else self.baseline
        return f"Each scenario minus {others}"

    def only(self, /, **levels: Any) -> Self | Result:
        """The comparison of `Result.only`, or just that result if one scenario is left."""
        part = self.result.only(**levels)
        return self._again(part) if len(part.experiment.scenarios) > 1 else part

    def plot(
        self, metrics: Metrics = None, *, x: str | None = None, ax: Any = None, **look: Unpack[Look]
    ) -> Figure:
        """The differences with their intervals, in a panel for each metric.

        With a metric as `x`, the scenarios themselves, as `Result.plot` draws them.
        """
        if x is not None:
            return self.result.plot(metrics, x=x, ax=ax, **look)
        table = self.table
        if "baseline" in table:
            table = table.assign(scenario=table["scenario"] + " − " + table["baseline"])
        generation = when(self.experiment).lower().replace("final", "the final")
        note = f"{self._subject}, in {generation}."
        runs = self.result.tables["runs"]
        note += missing_values(self.experiment, runs, self._plotted(metrics), common_length=True)
        figure = forest_plot(
            self.experiment, table, "scenario", "difference", self._plotted(metrics), ax, note
        )
        return styled(figure, ax, **look)


def _procedure(found: Differences, paired: bool) -> str:
    test, t, few = (
        ("sign-flip", "paired t", f"rare differences or fewer than {MIN_PAIRS} pairs")
        if paired
        else (
            "permutation",
            "Welch's t",
            f"rare events, unequal counts or fewer than {MIN_PERMUTED} values",
        )
    )
    start = "95% intervals and two-sided p from"
    if found.by_t.any() and (found.by_t | np.isnan(found.low)).all():
        return f"{start} {t}-tests, since a {test} test is no use with {few}."
    others = f", or from {t}-tests in rows with {few}" * bool(found.by_t.any())
    return f"{start} {test} tests with up to {RESAMPLES:,} resamples{others}."
