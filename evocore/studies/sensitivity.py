"""Which parameters decide a metric: Sobol indices of its expected value."""

from collections.abc import Mapping
from math import sqrt
from typing import Any, Literal, Unpack

lazy import numpy as np
lazy import pandas as pd
lazy from matplotlib.figure import Figure
lazy from numpy.typing import NDArray
lazy from scipy.stats import qmc

from evocore.errors import InputError, check_choice, not_allowed
from evocore.metrics import Metrics
from evocore.parameters import UNSEEDED, Sampling
from evocore.studies.analysis import Analysis
from evocore.studies.keywords import Keywords
from evocore.studies.study import conduct, study
lazy from evocore.experiment import ranges
lazy from evocore.experiment.experiment import Experiment, Sample, Values
lazy from evocore.experiment.planning import Source, Sources, read_draft
lazy from evocore.figures.answers import sobol_indices
lazy from evocore.figures.canvas import Look, facets
lazy from evocore.figures.plots import responses
lazy from evocore.figures.summary import Summariser
lazy from evocore.result import Result
lazy from evocore.stats.sobol import Integers, sobol

SAMPLES, MIN_SAMPLES = 512, 16
MAX_POINTS = 500_000
"""The points are listed before a job's memory is estimated. This many take about a second."""
MIN_RUNS = 2
"""The fewest runs of each point. Their differences measure the noise."""
BITS = 30
"""The binary digits of each number in the Sobol sequence."""
MAX_LEADING = 4
MIN_LEADING_INDEX = 0.01
"""A total index below this is not worth naming."""


def _plan(sources: Sources, keywords: Mapping[str, Any]) -> Experiment:
    draft = read_draft("sensitivity", sources, keywords, ["samples"], sampled=True)
    sampling = Sampling(**{"independent": True} | draft.sampling)
    if len(draft.scenarios) > 1:
        raise InputError("sensitivity takes one scenario. Run it for each.")
    if not sampling.independent:
        raise not_allowed(
            "independent",
            False,
            "sensitivity needs independent runs, "
            "or luck that all points share would pass for an effect.",
        )
    if sampling.runs < MIN_RUNS:
        raise not_allowed(
            "runs",
            sampling.runs,
            f"sensitivity needs {MIN_RUNS} of each point to tell noise from effects.",
        )
    points, sample = _draw(draft.axes, draft.spans, draft.options.get("samples"), sampling.seed)
    # Where points repeat, as with short lists, each gets the runs of all its draws.
    runs = MIN_RUNS * len(sample.cells) // (max(sample.cells) + 1)
    return draft.build("sensitivity", points, sample, independent=True, runs=runs)


def _draw(
    axes: Values, spans: Mapping[str, ranges.Span], samples: Any, seed: int
) -> tuple[Values, Sample]:
    """Draw samples A and B, and for each parameter A with B's values of that parameter.

    A parameter in `spans` takes any value between its ends, and the others one of their levels.
    """
    if constant := [key for key in axes if len(axes[key]) < 2]:
        raise InputError(f"{constant[0]} has one value. Give it a range, or that value alone.")
    if not axes:
        raise InputError(
            "sensitivity needs ranges or lists to sample, such as rho = 0:1 and beta = log:1:50."
        )
    width = len(axes)
    count = _sample_count(samples, width + 2)
    a, b = np.hsplit(qmc.Sobol(2 * width, bits=BITS, rng=seed).random(count), 2)
    mixed = (np.where(np.arange(width) == place, b, a) for place in range(width))
    columns = [
        _from_span(spans[key], isinstance(spans[key].low, int), shares)
        if key in spans
        else [axes[key][at] for at in (shares * len(axes[key])).astype(int).tolist()]
        for key, shares in zip(axes, np.vstack([a, b, *mixed]).T, strict=True)
    ]
    # A point has the same runs wherever it occurs, so it is one cell.
    points: dict[tuple[Any, ...], int] = {}
    cells = tuple(points.setdefault(point, len(points)) for point in zip(*columns, strict=True))
    typed = {key: str(spans[key]) if key in spans else axes[key] for key in axes}
    values = dict(zip(axes, zip(*points, strict=True), strict=True))
    return values, Sample(typed, cells)


def _sample_count(samples: Any, points_per_sample: int) -> int:
    """Read and check the number of samples that the user asked for."""
    digits = str(SAMPLES if samples is None else samples).strip().removesuffix(".0")
    count = int(digits) if digits.isdecimal() else 0
    largest = 2 ** ((MAX_POINTS // points_per_sample).bit_length() - 1)
    if count > largest:
        raise InputError(
            f"samples = {samples!r} is not allowed: each takes {points_per_sample} points, and the "
            f"limit is {MAX_POINTS:,} points. Give at most {largest}."
        )
    if count < MIN_SAMPLES or count.bit_count() != 1:
        above = max(MIN_SAMPLES, 2 ** count.bit_length()) if count else SAMPLES
        raise InputError(
            f"samples = {samples!r} is not allowed: a Sobol sequence needs a power of 2 from "
            f"{MIN_SAMPLES}, such as {above}."
        )
    return count


def _from_span(span: ranges.Span, whole: bool, shares: NDArray[np.float64]) -> list[Any]:
    """Return the values that lie these shares of the way along a span.

    A whole number stands for the stretch up to the next, so that the last is drawn as well.
    """
    low, high = span.low, span.high + whole
    values = _geometric(low, high, shares) if span.logarithmic else low + (high - low) * shares
    values = np.minimum(values, span.high)
    return list((np.floor(values).astype(int) if whole else values).tolist())


def _geometric(low: float, high: float, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return low × (high / low) ** shares, with the same bits on every processor.

    A point's values seed its runs, and `power` rounds differently from one processor to another.
    Square roots and products do not, and each binary digit of a share stands for one more root.
    """
    digits = (shares * 2**BITS).astype(np.int64)
    values, root = np.full(len(shares), float(low)), sqrt(high) / sqrt(low)
    for place in reversed(range(BITS)):
        values *= np.where(digits >> place & 1, root, 1.0)
        root = sqrt(root)
    return values


class Sensitivity(Analysis):
    """`table` has metric, parameter, and the first and total indices with their intervals.

    Each metric's parameters are ranked by their total index.
    """

    name = "sensitivity"
    other_figures = ("responses",)
    shows_result = False
    noise: dict[str, float]
    """For each metric, the share of a single run's variance that is run-to-run noise."""

    @classmethod
    def check(cls, experiment: Experiment, metrics: Metrics = None) -> dict[str, Any]:
        if experiment.sample is None:
            raise InputError(
                "Sobol indices need all the points that sensitivity drew. For a sweep, use effects."
            )
        return super().check(experiment, metrics)

    def analyse(self, metrics: list[str]) -> None:
        experiment, sample = self.experiment, self.experiment.sample
        assert sample
        cells, frames, self.noise = np.reshape(sample.cells, (-1, sample.size)), [], {}
        ranks, streams = _ranks_and_streams(experiment)
        for name in metrics:
            values = self.result.outcome(name, common_length=True).values
            found = sobol(values, cells, ranks, streams, experiment.sampling.seed)
            ends = {"": found.value, "_low": found.low, "_high": found.high}
            columns = {
                order + end: ends[end][row]
                for row, order in enumerate(("first", "total"))
                for end in ends
            }
            frame = pd.DataFrame({"metric": name, "parameter": list(experiment.axes), **columns})
            frames.append(frame.sort_values("total", ascending=False, kind="stable"))
            self.noise[name] = found.noise
        self.table = pd.concat(frames, ignore_index=True)
        self.statement = "\n".join(map(self._sentence, self.headline))
        self.method = (
            f"Sobol indices of each metric's expected value, from {sample.size:,} samples: "
            f"{experiment.cell_count:,} points with {self.runs_in_words()} of each. "
            "First is the share of its variance that a parameter explains alone, and total adds "
            "the interactions. Main effects are fitted to all points, and Saltelli's and Jansen's "
            "estimators are applied to the residuals. Noise between a point's runs is subtracted. "
            "95% intervals are Fieller's, with jackknife errors."
        ) + self.notes(metrics)

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"noise": self.noise}

    def leading(self, metric: str) -> list[str]:
        """The few parameters that matter most to a metric, and clearly do."""
        rows = self.table[self.table["metric"] == check_choice("metric", metric, self.noise)]
        clear = rows[(rows["total_low"] > 0) & (rows["total"] >= MIN_LEADING_INDEX)]
        return list(clear["parameter"].head(MAX_LEADING))

    def _sentence(self, metric: str) -> str:
        if np.isnan(noise := self.noise[metric]):
            return f"{metric} has no indices, since some runs have no value of it."
        totals = self.table[self.table["metric"] == metric].set_index("parameter")["total"]
        named = ", ".join(f"{key} ({totals[key]:.2f})" for key in self.leading(metric))
        finding = f"depends most on {named}" if named else "shows no clear effect of any parameter"
        advice = "" if named else " More runs or samples may show an effect."
        return f"{metric} {finding}. Noise is {noise:.0%} of a single run's variance.{advice}"

    def plot(
        self,
        metrics: Metrics = None,
        *,
        kind: Literal["indices", "curves"] = "indices",
        ax: Any = None,
        **look: Unpack[Look],
    ) -> Figure:
        """The ranked "indices", or "curves" of each metric along its top parameters."""
        chosen = self.plotted(metrics)
        if check_choice("kind", kind, ("indices", "curves")) == "indices":
            noise = {name: self.noise[name] for name in chosen}
            return facets(sobol_indices(self.experiment, self.table, noise), ax, **look)
        table = self.table
        ranked = {name: list(table.loc[table["metric"] == name, "parameter"]) for name in chosen}
        source = Summariser(self.experiment, self.result.tables, common_length=True)
        return facets(responses(source, ranked), ax, **look)

    def figures(self) -> dict[str, Figure]:
        figures = super().figures() | {"responses": self.plot(kind="curves")}
        if self.experiment.sampling.explain:
            figures["causes"] = self.result.plot(kind="causes")
        return figures


def _ranks_and_streams(experiment: Experiment) -> tuple[Integers, Integers]:
    """Rank each cell's values, and number the sets of cells that share their random numbers."""
    columns = {key: experiment.factors[key].values() for key in experiment.axes}
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns.values()])
    seeding = np.array([key not in UNSEEDED for key in columns])
    return ranks, np.unique(ranks * seeding[:, None], axis=1, return_inverse=True)[1]


@study(_plan, Sensitivity, omitted=["precision"], defaults={"runs": MIN_RUNS, "independent": True})
def sensitivity(
    *sources: Source | Result | Analysis,
    samples: int | None = None,
    metrics: Metrics = None,
    **keywords: Unpack[Keywords],
) -> Sensitivity:
    """Find which parameters matter most.

    Samples each range or list, and gives Sobol indices with intervals. 0:1 is sampled evenly,
    log:1:50 evenly in the logarithm, and a list by its levels. Each point gets 2 runs by default.

    Parameters
    ----------
    *sources
        A preset or a TOML file to start from, or a finished result of this study.
    samples : N
        A power of 2, by default 512. Each takes two points, and one for each parameter.
    metrics
        Those to analyse. By default, all that say something in this setting.

    Returns
    -------
    Sensitivity
        The table of indices, and the share of each metric's variance that is `noise`.

    Examples
    --------
    $ evocore sensitivity --rho 0:1 --beta log:1:50 --population 50:500

    >>> evocore.sensitivity(rho="0:1", beta="log:1:50", samples=64).leading("true_value")[0]
    'rho'
    """
    answer: Sensitivity = conduct(
        sensitivity, sources, {**keywords, "samples": samples}, metrics=metrics
    )
    return answer
