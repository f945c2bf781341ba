"""Scenarios compared with the first, or with each other."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.metrics import Metrics
from evocore.studies.analysis import Analysis, count_tests
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
lazy from evocore.experiment.experiment import Experiment
lazy from evocore.experiment.planning import Source, Sources, read_draft
lazy from evocore.figures.answers import forest
lazy from evocore.figures.canvas import Look, facets
lazy from evocore.figures.words import when
lazy from evocore.result import Result
lazy from evocore.stats.differences import (
    MIN_PAIRS,
    MIN_PERMUTED,
    RESAMPLES,
    Differences,
    differences,
    effect_sizes,
)
lazy from evocore.stats.intervals import adjust


def _plan(sources: Sources, keywords: Mapping[str, Any]) -> Experiment:
    draft = read_draft("compare", sources, keywords, ["precision", "pairs"])
    draft.refuse_ranges("compare", "Use sweep for a range, and then effects.")
    if len(draft.scenarios) < 2:
        raise InputError("compare needs at least two scenarios: presets or TOML files.")
    experiment = draft.build("compare")
    if asked := experiment.precision:
        asked = replace(asked, of_differences=True, all_pairs=draft.options.get("pairs") == "all")
    return replace(experiment, precision=asked)


class Comparison(Analysis):
    """`table` has scenario, metric, difference, ci_low, ci_high, p and p_adjusted.

    For all pairs it also has each row's baseline, and effect_size with its _low and _high.
    """

    name = "comparison"

    @classmethod
    def check(
        cls, experiment: Experiment, metrics: Metrics = None, pairs: str = "first"
    ) -> dict[str, Any]:
        if len(experiment.scenarios) < 2 or experiment.cells_per_scenario > 1:
            raise InputError(
                "compare needs at least two scenarios with one setting each. "
                "For a sweep, use effects."
            )
        check_choice("pairs", pairs, ("first", "all"))
        return super().check(experiment, metrics) | ({"pairs": pairs} if pairs == "all" else {})

    def analyse(self, metrics: list[str], pairs: str = "first") -> None:
        experiment, paired = self.experiment, self.experiment.paired
        names = experiment.varying["scenario"]
        compared = [
            pair for pair in combinations(range(len(names)), 2) if pairs == "all" or pair[0] == 0
        ]
        outcomes = [self.result.outcome(name, common_length=True) for name in metrics]
        values = np.stack([runs.values for runs in outcomes], axis=1)
        steps = np.stack([runs.step for runs in outcomes], axis=1)
        found = differences(values, paired, experiment.sampling.seed, compared, steps)
        widest = np.array([runs.width for runs in outcomes])
        low, high = np.clip([found.low, found.high], -widest, widest)
        adjusted, counted = adjust(found.p.T, values.swapaxes(0, 1))
        self.table = table = pd.DataFrame(
            {
                "scenario": [names[second] for _, second in compared for _ in metrics],
                "metric": metrics * len(compared),
                "difference": found.value.ravel(),
                "ci_low": low.ravel(),
                "ci_high": high.ravel(),
                "p": found.p.ravel(),
                "p_adjusted": adjusted.T.ravel(),
            }
        )
        sentences = [
            f"{self._subject}, over {self.runs_in_words()}.",
            _tests_in_words(found, paired),
            f"Benjamini–Hochberg over {count_tests(table['p'][counted.T.ravel()])}.",
        ]
        if pairs == "all":
            table.insert(1, "baseline", [names[first] for first, _ in compared for _ in metrics])
            sizes = effect_sizes(values, paired, compared, found)
            for end, column in zip(("", "_low", "_high"), sizes, strict=True):
                table[f"effect_size{end}"] = column.ravel()
            sentences.append(
                "The effect size is Hedges' g, from the mean of the two scenarios' variances."
            )
        unit = "pairs" if paired else "runs"
        for row, used in zip(table.itertuples(), found.runs.ravel(), strict=True):
            if 0 < used < experiment.sampling.runs:
                sentences.append(f"{row.metric} of {row.scenario} rests on {used:,} {unit}.")
        own = {hook.name for plugin in experiment.plugins for hook in plugin.of_kind("metric")}
        if empty := sorted(own.intersection(table["metric"][table["difference"].isna()])):
            sentences.append(
                f"Only scenarios with the plug-in measure {', '.join(empty)}, so rows are empty. "
                "Give it to every scenario, and switch its mechanism off by a parameter."
            )
        self.method = " ".join(sentences) + self.notes(metrics)

    @property
    def baseline(self) -> str:
        """The scenario that the others are compared with."""
        return self.experiment.scenarios[0].name

    @property
    def _subject(self) -> str:
        others = "each earlier one" if "pairs" in self.question else self.baseline
        return f"Each scenario minus {others}"

    def plot(
        self, metrics: Metrics = None, *, x: str | None = None, ax: Any = None, **look: Unpack[Look]
    ) -> Figure:
        """Draw the differences with their intervals, in a panel for each metric.

        With a metric as `x`, draw the scenarios themselves, as `Result.plot` does.
        """
        if x is not None:
            return self.result.plot(metrics, x=x, ax=ax, **look)
        table, shown = self.table, self.plotted(metrics)
        if "baseline" in table:
            table = table.assign(scenario=table["scenario"] + " − " + table["baseline"])
        note = f"{when(self.experiment)}. {self._subject}.{self.missing_values(shown)}"
        drawing = forest(
            self.experiment, table, "scenario", "difference", shown, "Difference", note
        )
        return facets(drawing, ax, **look)


def _tests_in_words(found: Differences, paired: bool) -> str:
    if paired:
        resampling, t, cases = (
            "sign-flip",
            "paired t",
            f"rare differences, long tails or fewer than {MIN_PAIRS} pairs",
        )
    else:
        resampling, t, cases = (
            "permutation",
            "Welch's t",
            f"rare events, long tails, unequal counts or fewer than {MIN_PERMUTED} values",
        )
    start = "95% intervals and two-sided p from"
    if found.by_t.any() and (found.by_t | np.isnan(found.low)).all():
        return f"{start} {t}-tests, since a {resampling} test is no use with {cases}."
    others = f", or from {t}-tests in rows with {cases}" if found.by_t.any() else ""
    return f"{start} {resampling} tests with up to {RESAMPLES:,} resamples{others}."


@study(_plan, Comparison, planner_needs=["pairs"])
def compare(
    *sources: Source | Result | Analysis,
    pairs: Literal["first", "all"] = "first",
    metrics: Metrics = None,
    **keywords: Unpack[Keywords],
) -> Comparison:
    """Compare scenarios with the first of them.

    Gives differences, intervals, resampling p-values and their Benjamini–Hochberg adjustment.
    Parameters apply to all scenarios.

    Parameters
    ----------
    *sources
        Presets or TOML files, or one finished result. A scenario may also be a mapping of
        parameters, and `scenarios={name: ...}` names them.
    pairs : first|all
        Compare with the first scenario, or all pairs with effect sizes.
    metrics
        Those to compare. By default, all that say something in this setting.

    Returns
    -------
    Comparison
        The table of differences, with the result behind it.

    Examples
    --------
    $ evocore compare level4 level4-mutation mine.toml

    >>> evocore.compare({"beta": 1}, {"beta": 15}, metrics="fitness").table.shape
    (1, 7)
    """
    answer: Comparison = conduct(compare, sources, keywords, metrics=metrics, pairs=pairs)
    return answer
