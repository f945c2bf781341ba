"""The numbers that plots show: a metric's means and bands, for groups of cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evocore.experiment.experiment import Experiment
from evocore.experiment.factors import Factor, Indices
from evocore.experiment.tables import Columns, Tables, evenly, take
from evocore.figures.words import label, listing, missing_values, noun, restriction, when
from evocore.parameters import off_value
from evocore.stats.intervals import Floats
from evocore.stats.regression import bins, curve_scale, group_means, shares
from evocore.stats.summary import Outcome, outcome, summarise

Spread = Literal["ci", "sd"]
MAX_GENERATIONS = 2000
"""A curve over time has at most this many points."""
MIN_CLUSTERS = 10
"""Fewer sets of related points than this say too little about an error."""


def level_text(value: Any, factor: str = "") -> str:
    """Write one level of a factor for a tick or a legend."""
    if isinstance(value, str):
        return value
    if value == off_value(factor):
        return "off"
    # A number that someone typed keeps its digits. One from a logarithmic range is rounded.
    style = ".8g" if float(f"{value:.8g}") == value else ".3g"
    text = f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else format(value, style)
    return text.replace("inf", "∞").replace("-", "−")


@dataclass(frozen=True)
class Grouping:
    """The places along an axis, the curves of a panel, or the rows of a figure.

    The default puts every cell in one nameless group.
    """

    name: str = ""
    """The factor that it comes from, or several with spaces between them."""
    label: str = ""
    levels: NDArray[Any] = field(default_factory=lambda: np.array([""]))
    """The value of each group, in the order of drawing. A level that means off comes last."""
    codes: Indices | int = 0
    """Each cell's group, or -1 if it is left out."""
    ranges: Sequence[str] = ()
    """If groups are bins of many levels, the range of each."""
    log: bool = False
    note: str = ""
    """A sentence for the caption on what is left out."""

    @property
    def named(self) -> bool:
        return self.levels.dtype.kind not in "iuf"

    @property
    def amounts(self) -> NDArray[Any]:
        """The levels that a line may join: the numbers, without one that means off."""
        return self.levels[:0] if self.named else self.levels[self.levels != off_value(self.name)]

    def text(self, group: int) -> str:
        """What a legend calls a group."""
        return self.ranges[group] if self.ranges else level_text(self.levels[group], self.name)

    def title(self, group: int) -> str:
        """What a panel's title calls a group."""
        bare = not self.label or self.name == "scenario"
        return self.text(group) if bare else f"{self.label} = {self.text(group)}"


def by_level(factor: Factor, limit: int | None = None) -> Grouping:
    """Make a group of each level of a factor, or of `limit` levels spread over its range."""
    count, named = len(factor.levels), factor.scale == "named"
    order = np.arange(count) if named else np.lexsort([factor.array, ~factor.on])
    kept = order[evenly(count, limit)] if limit and count > limit else order
    group = np.full(count, -1)
    group[kept] = np.arange(len(kept))
    amounts = factor.array[factor.on]
    log = factor.scale == "log"
    if factor.scale == "linear" and 2 < len(amounts) < 50 and np.ptp(amounts / 2) < 1e100:
        log = curve_scale(amounts.tolist()).linear_within is not None
    note = f"{len(kept)} of the {count:,} levels of {noun(factor.name)} are shown."
    return Grouping(
        factor.name,
        label(factor.name),
        factor.array[kept],
        group[factor.codes],
        log=log,
        note=note if len(kept) < count else "",
    )


def by_range(factor: Factor, limit: int) -> Grouping:
    """Group a numeric factor's levels into at most `limit` equally full bins, at their medians."""
    if factor.scale == "named" or len(factor.levels) <= limit:
        return by_level(factor)
    codes = bins(factor, limit)
    values = pd.Series(factor.values()).groupby(codes)
    medians = values.quantile(0.5, interpolation="lower")
    grouping = by_level(replace(factor, levels=tuple(medians), codes=codes))
    ranges = {
        median: " to ".join(dict.fromkeys(level_text(end, factor.name) for end in ends))
        for median, *ends in zip(medians, values.min(), values.max(), strict=True)
    }
    return replace(
        grouping,
        ranges=[ranges[median] for median in grouping.levels],
        log=factor.scale == "log",
        note="Neighbouring values are averaged in ranges, which are drawn at their medians.",
    )


def by_setting(experiment: Experiment, names: Sequence[str], limit: int) -> Grouping:
    """Make a group of each combination of these factors' levels, or of `limit` spread over them.

    Groups are sorted by these factors, and named by the first three.
    """
    if len(names) < 2:
        return by_level(experiment.factors[names[0]], limit) if names else Grouping()
    factors = [by_level(experiment.factors[name]) for name in names]
    settings = _combined(factors)
    count = settings.max() + 1
    kept, group = evenly(count, limit), np.full(count, -1)
    group[kept] = np.arange(len(kept))
    titles = [
        ", ".join(factor.title(int(np.take(factor.codes, cell))) for factor in factors[:3])
        for cell in (np.argmax(settings == setting) for setting in kept)
    ]
    note = f"{len(kept)} of the {count:,} settings are shown." if len(kept) < count else ""
    return Grouping(" ".join(names), levels=np.array(titles), codes=group[settings], note=note)


def _combined(factors: Sequence[Factor | Grouping]) -> Indices:
    """Number the combinations of these factors' levels that occur, in order, for each cell."""
    codes = np.zeros(1, np.int64)
    for factor in factors:
        codes = pd.factorize(codes * len(factor.levels) + factor.codes, sort=True)[0]
    return codes


def is_complete(experiment: Experiment, names: Sequence[str]) -> bool:
    """Whether each combination of these factors' levels occurs once with each setting of the rest.

    If so, their groups differ in nothing else, and need no bins.
    """
    factors = experiment.factors
    combinations = prod(len(factors[name].levels) for name in names)
    others = int(_combined([factors[name] for name in factors if name not in names]).max()) + 1
    return bool(combinations * others == experiment.cell_count and not experiment.repeats.any())


class View(NamedTuple):
    """Which grouping goes where in a figure. Other factors are averaged."""

    x: Grouping = Grouping()
    hue: Grouping = Grouping()
    """The curves, or a heat map's y axis."""
    row: Grouping = Grouping()
    over: Literal["levels", "points", "time"] = "levels"
    """What a mean is taken over: the same levels of the other factors in every group, whichever
    points fall into the group, or one cell's runs at a generation."""


@dataclass(frozen=True)
class Summariser:
    """A result's rows, ready to be summarised for one figure."""

    experiment: Experiment
    tables: Tables
    band: Spread = "ci"
    common_length: bool = False
    """Whether censored times are restricted to the shortest run's length."""
    _shares: dict[str, dict[str, float]] = field(default_factory=dict, init=False)

    def outcome(self, metric: str) -> Outcome:
        return outcome(self.experiment, metric, self.tables["runs"][metric], self.common_length)

    def label(self, metric: str) -> str:
        """What an axis calls a metric. The mean of a censored time is a lower bound."""
        declared = self.experiment.metric(metric)
        if declared.censored and self._missing([metric]):
            return f"{declared.label}, at least"
        return declared.label

    def cell_means(self, metric: str) -> Floats:
        """Each cell's mean over the runs that have a value."""
        return pd.DataFrame(self.outcome(metric).values).mean(axis=1).to_numpy(float)

    def shares(self, metric: str) -> dict[str, float]:
        """The share of a metric's variance that goes with each factor."""
        if metric not in self._shares:
            self._shares[metric] = shares(self.experiment, self.cell_means(metric))
        return self._shares[metric]

    def ranked(self, metrics: Sequence[str]) -> list[str]:
        """The factors that vary, with those first that move these metrics most."""
        names = list(self.experiment.varying)
        if len(names) < 2:
            return names
        return sorted(names, key=lambda name: -sum(self.shares(metric)[name] for metric in metrics))

    def generations(self) -> Grouping:
        """The recorded generations, as an axis."""
        levels = np.sort(pd.unique(self.tables["trajectories"]["generation"]))
        return Grouping(label="Generation", levels=levels)

    def summary(self, metric: str, view: View) -> pd.DataFrame:
        """Summarise a metric, with a row for each group that has cells.

        The columns `row`, `hue` and `x` number the group, and rows are sorted by them. `low` and
        `high` are the ends of the band around `mean`, and lie within the metric's limits.
        """
        runs, groupings = self.outcome(metric), (view.row, view.hue, view.x)
        shape = [len(grouping.levels) for grouping in groupings]
        codes = [np.broadcast_to(part.codes, len(runs.values)) for part in groupings]
        cells = np.flatnonzero((codes[0] >= 0) & (codes[1] >= 0) & (codes[2] >= 0))
        group = np.ravel_multi_index([own[cells] for own in codes], shape)
        cells = cells[np.argsort(group, kind="stable")]
        groups = np.flatnonzero(sizes := np.bincount(group))
        sizes = sizes[groups]
        if view.over == "levels":
            members = cells.reshape(len(groups), -1)
            parts = _with_limits(runs.averaged(members) if sizes[0] > 1 else runs.take(cells))
        elif view.over == "points":
            samples = np.split(cells, sizes.cumsum()[:-1])
            parts = _joined(_sample_summary(self.experiment, runs, some) for some in samples)
        else:
            # Of points that were listed twice, the first stands for both.
            courses = [self._course(metric, runs, cell) for cell in cells[sizes.cumsum() - sizes]]
            parts = _joined(courses)
            groups = groups.repeat([len(course["mean"]) for course in courses])
            groups += np.searchsorted(view.x.levels, parts["generation"])
        mean, ends = parts["mean"], (parts["ci_low"], parts["ci_high"])
        if self.band == "sd":
            ends = mean - parts["sd"], mean + parts["sd"]
        low, high = np.clip(ends, parts["min"], parts["max"])
        row, hue, x = np.unravel_index(groups, shape)
        return pd.DataFrame(
            {"row": row, "hue": hue, "x": x, "mean": mean, "low": low, "high": high}
        )

    def _course(self, metric: str, runs: Outcome, cell: int) -> Columns:
        """Summarise one cell at each recorded generation."""
        table = self.tables["trajectories"]
        found = summarise(self.experiment, table, [metric], range(cell, cell + 1))
        found = take(found, evenly(len(found["generation"]), MAX_GENERATIONS))
        parts = {part: found[f"{metric}_{part}"] for part in ("mean", "sd", "ci_low", "ci_high")}
        # A user's metric that ends as a yes or no in every run need not have been one all along.
        unbounded = runs.binary and ((table[metric] < 0) | (table[metric] > 1)).any()
        limits = (-np.inf, np.inf) if unbounded else (runs.low[cell], runs.high[cell])
        low, high = (np.full(len(parts["mean"]), limit) for limit in limits)
        return parts | {"generation": found["generation"], "min": low, "max": high}

    def caption(self, metrics: Sequence[str], views: Sequence[View], bands: bool = True) -> str:
        """Say what the means and bands of these views are, and what they leave out."""
        experiment, kinds = self.experiment, {view.over for view in views}
        count = experiment.sampling.runs
        sentences = [] if "time" in kinds else [f"{when(experiment)}."]
        sentences.append(
            f"Means of {count:,} runs of each setting." if count > 1 else "One run of each setting."
        )
        pooled = "points" in kinds and (self.band == "sd" or not experiment.paired)
        if bands and (count > 1 or pooled):
            sentences.append(f"Bands and bars: {self.band_words()}.")
        sentences += [part.note for view in views for part in view[:3]]
        hidden = {
            frozenset(experiment.varying).difference(*(part.name.split() for part in view[:3]))
            for view in views
        }
        if "time" not in kinds and any(hidden):
            names = listing(sorted(map(noun, hidden.pop()))) if len(hidden) == 1 else ""
            sentences.append(
                f"Averaged over {names or 'the parameters that a panel does not show'}."
            )
        missing = "" if "time" in kinds else self._missing(metrics)
        return " ".join(filter(None, dict.fromkeys(sentences))) + restriction(experiment) + missing

    def runs_caption(self, metrics: Sequence[str]) -> str:
        """Say which runs a figure of single runs shows."""
        opening = f"{when(self.experiment)} of each run, {self.experiment.run_count:,} in all."
        return opening + restriction(self.experiment) + self._missing(metrics)

    def band_words(self) -> str:
        return "± 1 standard deviation" if self.band == "sd" else "95% confidence intervals"

    def _missing(self, metrics: Sequence[str]) -> str:
        return missing_values(self.experiment, self.tables["runs"], metrics, self.common_length)


def _with_limits(runs: Outcome) -> Columns:
    return runs.summary() | {"min": runs.low, "max": runs.high}


def _joined(tables: Iterable[Columns]) -> Columns:
    parts = list(tables)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _sample_summary(experiment: Experiment, runs: Outcome, cells: Indices) -> Columns:
    """Summarise some cells as a sample of the region that they cover.

    The interval allows for their scatter, and for any random numbers that their runs share.
    """
    runs = runs.take(cells)
    step, least, most = np.array([[runs.step.max()], [runs.low.min()], [runs.high.max()]])
    parts = _with_limits(Outcome(runs.values.reshape(1, -1), step, least, most, runs.binary))
    if len(cells) == 1:
        return parts
    means = runs.means(experiment.paired)
    estimate = group_means(means, np.zeros(len(cells), int))
    residuals = (means.means - estimate.value)[means.counts > 0]
    shared = max(
        _clustered_error(residuals, factor.codes[cells[means.counts > 0]])
        for factor in experiment.factors.values()
    )
    low, high = estimate._replace(error=np.maximum(estimate.error, shared)).interval()
    if runs.binary:
        low, high = np.minimum(low, parts["ci_low"]), np.maximum(high, parts["ci_high"])
    return parts | {"mean": estimate.value, "ci_low": low, "ci_high": high}


def _clustered_error(residuals: Floats, clusters: Indices) -> float:
    """The standard error of a mean, if points that share a value are not independent draws.

    Sobol's design, for one, uses each drawn value in several points.
    """
    sums = np.bincount(pd.factorize(clusters)[0], residuals)
    if not MIN_CLUSTERS <= len(sums) < len(residuals):
        return 0.0
    return float(np.sqrt(sums @ sums * len(sums) / (len(sums) - 1))) / len(residuals)
