"""Which parameters decide a metric: Sobol indices of its expected value."""

from dataclasses import dataclass
from typing import Any, Literal, Self, Unpack

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from evocore.errors import InputError, check_choice
from evocore.experiment.design import Experiment, Sample
from evocore.figures.look import Look, styled
from evocore.results.analysis import Derivable, runs_in_words
from evocore.results.result import Metrics, Result
from evocore.stats.sobol import Integers, sobol
lazy from evocore.figures.sensitivity import index_plot, response_plot

MOST_LEADING = 4
LEAST_LEADING = 0.01
"""A total index below this is not worth naming."""


@dataclass(eq=False, repr=False)
class Sensitivity(Derivable):
    """`table` has metric, parameter, and the first and total indices with their intervals.

    Each metric's parameters are ranked by their total index.
    """

    name = "sensitivity"
    other_figures = ("responses",)
    noise: dict[str, float]
    """For each metric, the share of a single run's variance that is run-to-run noise."""

    @classmethod
    def checked(cls, experiment: Experiment, **question: Any) -> dict[str, Any]:
        _sample(experiment)
        return super().checked(experiment, **question)

    @classmethod
    def of(cls, result: Result, metrics: Metrics = None) -> Self:
        """Estimate the indices from the runs of `sensitivity`."""
        experiment = result.experiment
        question, sample = cls.checked(experiment, metrics=metrics), _sample(experiment)
        cells, frames, noise = np.reshape(sample.cells, (-1, sample.size)), [], {}
        ranks, streams = _ranks_and_streams(experiment)
        for name in question["metrics"]:
            found = sobol(
                result.outcome(name, common_length=True).values,
                cells,
                ranks,
                streams,
                experiment.sampling.seed,
            )
            ends = {"": found.value, "_low": found.low, "_high": found.high}
            columns = {
                order + end: ends[end][row]
                for row, order in enumerate(("first", "total"))
                for end in ends
            }
            frame = pd.DataFrame({"metric": name, "parameter": list(sample.ranges), **columns})
            frames.append(frame.sort_values("total", ascending=False, kind="stable"))
            noise[name] = found.noise
        return cls(result, pd.concat(frames, ignore_index=True), question, noise)

    def only(self, /, **levels: Any) -> Result:
        """`Result.only`: a list of points, since Sobol indices need the whole sample."""
        return self.result.only(**levels)

    def leading(self, metric: str) -> list[str]:
        """The few parameters that matter most to a metric, and clearly do."""
        rows = self.table[self.table["metric"] == check_choice("metric", metric, self.noise)]
        clear = rows[(rows["total_low"] > 0) & (rows["total"] >= LEAST_LEADING)]
        return list(clear["parameter"].head(MOST_LEADING))

    @property
    def statement(self) -> str:
        """The answer in plain words, a line for each metric of the `headline`."""
        return "\n".join(map(self._sentence, self.headline))

    def _sentence(self, metric: str) -> str:
        if np.isnan(noise := self.noise[metric]):
            return f"{metric} has no indices, since some runs have no value of it."
        totals = self.table[self.table["metric"] == metric].set_index("parameter")["total"]
        named = ", ".join(f"{key} ({totals[key]:.2f})" for key in self.leading(metric))
        finding = f"depends most on {named}" if named else "depends clearly on no parameter"
        advice = "" if named else " More runs or samples may show an effect."
        return f"{metric} {finding}. Noise is {noise:.0%} of a single run's variance.{advice}"

    @property
    def method(self) -> str:
        experiment = self.experiment
        return (
            f"Sobol indices of each metric's expected value, from {_sample(experiment).size:,} "
            f"samples: {experiment.cell_count:,} points with {runs_in_words(experiment)} of each. "
            "First is the share of its variance that a parameter explains alone, and total adds "
            "the interactions. Main effects are fitted to all points, and Saltelli's and Jansen's "
            "estimators are applied to the residuals. Noise between a point's runs is subtracted. "
            "95% intervals are Fieller's, with jackknife errors."
        ) + self._notes(self.question["metrics"])

    def plot(
        self,
        metrics: Metrics = None,
        *,
        kind: Literal["indices", "curves"] = "indices",
        ax: Any = None,
        **look: Unpack[Look],
    ) -> Figure:
        """The ranked "indices", or "curves" of each metric along its `leading` parameters."""
        chosen = self._plotted(metrics)
        if check_choice("kind", kind, ("indices", "curves")) == "indices":
            noise = {name: self.noise[name] for name in chosen}
            return styled(index_plot(self.experiment, self.table, noise, ax), ax, **look)
        ranked = self.table.groupby("metric")["parameter"].first()
        keys = {name: self.leading(name) or [ranked[name]] for name in chosen}
        means = {name: self.result.outcome(name, common_length=True) for name in chosen}
        return styled(response_plot(self.experiment, means, keys, ax), ax, **look)

    def figures(self) -> dict[str, Figure]:
        return super().figures() | {"responses": self.plot(kind="curves")}

    def __repr__(self) -> str:
        return f"{self.statement}\n\n{super().__repr__()}"


def _sample(experiment: Experiment) -> Sample:
    if experiment.sample is None:
        raise InputError(
            "Sobol indices need all the points that sensitivity drew. For a sweep, use effects."
        )
    return experiment.sample


def _ranks_and_streams(experiment: Experiment) -> tuple[Integers, Integers]:
    """Rank each cell's values, and number the sets of cells that share their random numbers."""
    columns = {key: experiment.factors[key].values() for key in _sample(experiment).ranges}
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns.values()])
    # A longer run continues a shorter one, so `generations` does not change the random numbers.
    seeding = np.array([key != "generations" for key in columns])
    return ranks, np.unique(ranks * seeding[:, None], axis=1, return_inverse=True)[1]
